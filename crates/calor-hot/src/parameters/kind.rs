//! The five types of parameter, and how each reads a value.

use calor_model::schema::ValueType;
use calor_model::{Data, Problem, Step, Unknown, Value, python};

use crate::version::Version;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ParameterType {
    String,
    Number,
    List,
    Json,
    Boolean,
}

impl ParameterType {
    pub(crate) const ALL: [Self; 5] =
        [Self::String, Self::Number, Self::List, Self::Json, Self::Boolean];

    pub(crate) fn named(name: &str, version: Version) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name(version) == name)
    }

    pub(crate) fn name(self, version: Version) -> &'static str {
        version.word(match self {
            Self::String => "string",
            Self::Number => "number",
            Self::List => "comma_delimited_list",
            Self::Json => "json",
            Self::Boolean => "boolean",
        })
    }

    pub(crate) fn value_type(self) -> ValueType {
        match self {
            Self::String => ValueType::String,
            Self::Number => ValueType::Number,
            Self::List => ValueType::List,
            Self::Json => ValueType::Map,
            Self::Boolean => ValueType::Boolean,
        }
    }

    /// Reads a default or a given value. A problem's message goes on from the parameter's name.
    pub(crate) fn read(self, raw: &Value) -> Result<Value, Problem> {
        let wrong = |wanted: &str| problem(format!("must be {wanted}, but it is {}", raw.brief()));
        let value = match (self, raw.data()) {
            (_, Data::Unknown(_)) | (Self::String, Data::String(_)) => return Ok(raw.clone()),
            (Self::String, _) => as_text(raw),
            (Self::Number, _) => python::number(raw).ok_or_else(|| wrong("a number"))?,
            (Self::Boolean, _) => {
                python::boolean(raw).ok_or_else(|| wrong("`true` or `false`"))?.into()
            }
            (Self::List, Data::List(_)) => return Ok(raw.map_children(as_text)),
            (Self::List, Data::String(text)) => split(text),
            (Self::List, _) => {
                let hint = "write `[a, b]` or `\"a,b\"`".to_owned();
                return Err(
                    wrong("a list, or a string with commas between its items").with_hint(hint)
                );
            }
            (Self::Json, Data::String(text)) if !text.is_empty() => {
                python::loads(text).map_err(|error| {
                    let hint =
                        "JSON puts keys and strings in double quotes: `{\"key\": \"value\"}`"
                            .to_owned();
                    problem(format!("must be JSON, but at byte {} {error}", error.offset))
                        .with_hint(hint)
                })?
            }
            (Self::Json, _) => return Ok(raw.clone()),
        };
        Ok(value.marked_like(raw))
    }

    /// Reads a property of the resource that a nested template implements. This is stricter than
    /// [`ParameterType::read`], and null means empty rather than the default.
    pub(super) fn read_property(self, property: &Value) -> Result<Value, Problem> {
        let value_type = self.value_type();
        match (self, property.data()) {
            (_, Data::Unknown(_)) if self != Self::String => {
                Ok(property.derived_unknown().unwrap_or_default())
            }
            (Self::List | Self::Json, Data::String(_)) | (Self::Json, Data::List(_)) => {
                self.read(property)
            }
            (Self::List, Data::List(_)) => rejoined(property),
            _ => (value_type.convert(property))
                .map_err(|message| problem(message).with_hint(value_type.hint(property))),
        }
    }
}

pub(super) fn problem(message: impl Into<String>) -> Problem {
    Problem::error(Vec::<Step>::new(), message)
}

fn as_text(value: &Value) -> Value {
    match value.data() {
        Data::String(_) | Data::Unknown(_) => value.clone(),
        _ => value
            .derived_unknown()
            .unwrap_or_else(|| Value::from(python::repr(value)).marked_like(value)),
    }
}

fn split(text: &str) -> Value {
    Value::list(text.split(',').filter(|_| !text.is_empty()))
}

/// Heat hands a list to a nested template as one string, so items are split again at their commas.
fn rejoined(list: &Value) -> Result<Value, Problem> {
    let items = list.items();
    if items.first().is_some_and(|first| first.as_map().is_some()) {
        return flattened(list);
    }
    // The same list, not a copy, as each member of a group may be handed it.
    let stays = |item: &Value| match item.data() {
        Data::String(text) => !text.contains(','),
        Data::Unknown(why) => matches!(why, Unknown::IdOf(_)),
        _ => false,
    };
    if items.len() > 1 && !list.is_secret() && items.iter().all(stays) {
        return Ok(list.clone());
    }
    let mut pieces = Vec::new();
    for (index, item) in items.iter().enumerate() {
        match item.data() {
            Data::Null => pieces.push("".into()),
            Data::String(text) => {
                pieces.extend(text.split(',').map(|piece| Value::from(piece).marked_like(item)))
            }
            Data::Unknown(_) => pieces.push(item.clone()),
            _ => {
                let hint =
                    "put each item in quotes, or give the parameter the type `json`".to_owned();
                let message = format!("must hold only strings, but it holds {}", item.kind());
                return Err(Problem::error([index], message).with_hint(hint));
            }
        }
    }
    // Only an id is sure to hold no comma.
    let may_split =
        |item: &&Value| item.first_unknown().is_some_and(|why| !matches!(why, Unknown::IdOf(_)));
    Ok(match (items.iter().find(may_split), pieces.as_slice()) {
        (Some(unknown), _) => unknown.derived_unknown().unwrap_or_default().marked_like(list),
        (None, [only]) if only.as_str() == Some("") => Vec::new().into(),
        (None, _) => pieces.into(),
    })
}

/// A list of maps becomes the items that `Fn::MemberListToMap` reads.
fn flattened(list: &Value) -> Result<Value, Problem> {
    if let Some(unknown) = list.derived_unknown() {
        return Ok(unknown);
    }
    let mut members = Vec::new();
    for (index, item) in list.items().iter().enumerate() {
        let mixed =
            || Problem::error([index], format!("cannot hold both maps and {}", item.kind()));
        let fields = item.as_map().ok_or_else(mixed)?.iter();
        members.extend(
            fields.map(|(key, value)| format!(".member.{index}.{key}={}", python::str(value))),
        );
    }
    Ok(split(&members.join(",")).marked_like(list))
}
