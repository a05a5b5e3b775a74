use std::cmp::Ordering;
use std::fmt;

use num_traits::{Signed, Zero};
use serde::Deserialize;

use super::{CLOUD_KINDS, Custom, Format, Pattern, ValueType};
use crate::python::whole;
use crate::{Data, Name, Problem, Step, Value, did_you_mean, python};

/// A rule that a property or a parameter must keep.
#[derive(Clone, Debug, Deserialize)]
pub struct Constraint {
    #[serde(flatten)]
    pub rule: Rule,
    /// The author's own words for whoever breaks it.
    pub description: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Range(Bounds),
    Length(Bounds),
    Modulo {
        step: Value,
        offset: Value,
    },
    AllowedValues(Vec<Value>),
    AllowedPattern(Pattern),
    #[serde(rename = "custom_constraint")]
    Custom(Custom),
}

/// Inclusive. Each is a number, or null for no bound.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bounds {
    pub min: Value,
    pub max: Value,
}

impl Constraint {
    /// What is wrong with a value that is already of `value_type`. What is unknown passes.
    ///
    /// The problem has no path, and its message completes a sentence that begins with the value's
    /// name: "must be at least 1, but it is 0".
    pub fn check(&self, value_type: ValueType, value: &Value) -> Option<Problem> {
        if value.is_unknown() {
            return None;
        }
        let message = self.rule.breach(value_type, value)?;
        let hint = self.description.clone().or_else(|| self.rule.hint(value));
        let may_be_placeholder = matches!(self.rule, Rule::Custom(Custom::Format(_)));
        Some(Problem {
            may_be_placeholder,
            ..Problem::error(Vec::<Step>::new(), message).with_hint(hint)
        })
    }

    /// The kind of thing in the cloud that the value must name.
    pub fn cloud_kind(&self) -> Option<&Name> {
        if let Rule::Custom(Custom::Cloud(kind)) = &self.rule { Some(kind) } else { None }
    }
}

impl From<Rule> for Constraint {
    fn from(rule: Rule) -> Self {
        Self { rule, description: None }
    }
}

impl Rule {
    /// What is wrong with the rule itself, as one for values of this type.
    pub fn flaw(&self, value_type: ValueType) -> Option<String> {
        use ValueType::{Any, Integer, List, Map, Number, String};
        let applies = match self {
            Self::Range(_) | Self::Modulo { .. } => matches!(value_type, Integer | Number),
            Self::Length(_) => matches!(value_type, String | List | Map),
            Self::AllowedPattern(_) => value_type == String,
            Self::AllowedValues(_) | Self::Custom(_) => !matches!(value_type, Map | Any),
        };
        let name = self.name();
        let flaw = match self {
            _ if !applies => {
                return Some(format!("`{name}` cannot constrain a {} value", value_type.name()));
            }
            Self::Range(bounds) => bounds.flaw(true),
            Self::Length(bounds) => bounds.flaw(false),
            Self::Modulo { step, offset } => modulo_flaw(step, offset),
            _ => None,
        };
        flaw.map(|flaw| format!("`{name}` {flaw}"))
    }

    /// Its key in a template.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Range(_) => "range",
            Self::Length(_) => "length",
            Self::Modulo { .. } => "modulo",
            Self::AllowedValues(_) => "allowed_values",
            Self::AllowedPattern(_) => "allowed_pattern",
            Self::Custom(_) => "custom_constraint",
        }
    }

    fn breach(&self, value_type: ValueType, value: &Value) -> Option<String> {
        let unless =
            |holds: bool| (!holds).then(|| format!("must {self}, but it is {}", value.brief()));
        match self {
            Self::Range(bounds) => {
                unless(python::number(value).is_some_and(|number| bounds.hold(&number)))
            }
            Self::Length(bounds) => {
                let length = value.as_str().map_or_else(
                    || value.items().len() + value.entries().len(),
                    |text| text.chars().count(),
                );
                let length = Value::from(length).marked_like(value);
                (!bounds.hold(&length)).then(|| format!("must {self}, but its length is {length}"))
            }
            Self::Modulo { step, offset } => unless(leaves(value, step, offset).unwrap_or(false)),
            Self::AllowedValues(allowed) => match value.as_list() {
                Some(items) => items
                    .iter()
                    .find(|item| {
                        item.is_known() && !allowed.iter().any(|one| python::equal(one, item))
                    })
                    .map(|item| format!("holds {}, but each item must {self}", item.brief())),
                None => match is_among(value_type, value, allowed) {
                    Ok(found) => unless(found),
                    Err(odd) => {
                        Some(format!("allows {}, which is no {}", odd.brief(), value_type.name()))
                    }
                },
            },
            Self::AllowedPattern(pattern) => match pattern.matches(&python::str(value)) {
                Some(matches) => unless(matches),
                None => {
                    Some(format!("takes too many steps to match against `{}`", pattern.as_str()))
                }
            },
            Self::Custom(Custom::Format(format)) => {
                unless(!value.is_known() || format.accepts(value))
            }
            Self::Custom(Custom::Cloud(_)) => None,
            Self::Custom(Custom::Unknown(name)) => {
                Some(format!("has the custom constraint `{name}`, which does not exist"))
            }
        }
    }

    fn hint(&self, value: &Value) -> Option<String> {
        match self {
            Self::AllowedValues(allowed) if !value.holds_secret() => {
                did_you_mean(value.as_str()?, allowed.iter().filter_map(Value::as_str))
            }
            Self::Custom(Custom::Unknown(name)) => {
                let formats = Format::ALL.iter().map(|format| format.name());
                did_you_mean(name, formats.chain(CLOUD_KINDS.iter().copied()))
            }
            _ => None,
        }
    }
}

/// What follows "must": "be at least 1".
impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_LISTED: usize = 30;
        match self {
            Self::Range(bounds) => write!(formatter, "be {bounds}"),
            Self::Length(bounds) => write!(formatter, "have a length that is {bounds}"),
            Self::Modulo { step, offset } => {
                write!(formatter, "leave {offset} when divided by {step}")
            }
            Self::AllowedValues(allowed) => {
                let listed: Vec<_> = allowed.iter().take(MOST_LISTED).map(Value::brief).collect();
                let rest = if allowed.len() > MOST_LISTED { ", …" } else { "" };
                write!(formatter, "be one of [{}{rest}]", listed.join(", "))
            }
            Self::AllowedPattern(pattern) => {
                write!(formatter, "match `{}` as a whole", pattern.as_str())
            }
            Self::Custom(Custom::Format(format)) => write!(formatter, "be {}", format.phrase()),
            Self::Custom(Custom::Cloud(kind) | Custom::Unknown(kind)) => {
                write!(formatter, "name an existing `{kind}`")
            }
        }
    }
}

impl Bounds {
    fn hold(&self, number: &Value) -> bool {
        compare(number, &self.min) != Some(Ordering::Less)
            && compare(number, &self.max) != Some(Ordering::Greater)
    }

    fn flaw(&self, allows_fractions: bool) -> Option<&'static str> {
        let mut given =
            [&self.min, &self.max].into_iter().filter(|bound| !bound.is_null()).peekable();
        if given.peek().is_none() {
            return Some("needs `min`, `max` or both");
        }
        given.find_map(|bound| match bound.data() {
            Data::Bool(_) | Data::Int(_) | Data::BigInt(_) => None,
            _ if !allows_fractions => Some("needs integers for `min` and `max`"),
            Data::Float(_) => None,
            _ => Some("needs numbers for `min` and `max`"),
        })
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { min, max } = self;
        match (min.is_null(), max.is_null()) {
            (_, true) => write!(formatter, "at least {min}"),
            (true, false) => write!(formatter, "at most {max}"),
            (false, false) => write!(formatter, "between {min} and {max}"),
        }
    }
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    let rounded = |number: &Value| number.as_f64().or(number.as_bool().map(f64::from));
    match rounded(left)?.partial_cmp(&rounded(right)?)? {
        // Large integers that differ may round to one float.
        Ordering::Equal => Some(whole(left).cmp(&whole(right))),
        order => Some(order),
    }
}

/// Whether `value % step == offset`, where the remainder takes the step's sign.
fn leaves(value: &Value, step: &Value, offset: &Value) -> Option<bool> {
    let step = whole(step).filter(|step| !step.is_zero())?;
    Some(((whole(&python::number(value)?)? - whole(offset)?) % step).is_zero())
}

fn modulo_flaw(step: &Value, offset: &Value) -> Option<&'static str> {
    let (Some(step), Some(offset)) = (whole(step), whole(offset)) else {
        return Some("needs integers for both `step` and `offset`");
    };
    if offset.abs() >= step.abs() {
        Some("needs a `step` that is further from 0 than its `offset`")
    } else {
        (step * offset).is_negative().then_some("needs `step` and `offset` to have the same sign")
    }
}

/// Compares after reading both sides as the type. The error is an allowed value that is not of it.
fn is_among<'a>(
    value_type: ValueType,
    value: &Value,
    allowed: &'a [Value],
) -> Result<bool, &'a Value> {
    if value_type == ValueType::String {
        let text = python::str(value);
        return Ok(allowed.iter().any(|one| python::str(one) == text));
    }
    let read = |value: &Value| match value_type {
        ValueType::Integer => {
            python::number(value).filter(|number| !matches!(number.data(), Data::Float(_)))
        }
        ValueType::Number => python::number(value),
        ValueType::Boolean => python::boolean(value).map(Value::from),
        _ => Some(value.clone()),
    };
    let value = read(value);
    allowed.iter().try_fold(false, |found, one| {
        let one = read(one).ok_or(one)?;
        Ok(found || value.as_ref().is_some_and(|value| python::equal(value, &one)))
    })
}
