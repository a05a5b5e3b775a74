//! The walk that holds given properties against their schema.

use std::fmt::Write;

use super::{Checked, Fields, Lookup, PropertySchema, TypeSchema, ValueType};
use crate::{MASK, Map, Name, Problem, Step, Unknown, Value, closest, python};

/// Checks a resource's properties or its update policy. `noun` is what one key of it is called.
pub(super) fn section(owner: &TypeSchema, noun: &str, fields: &Fields, given: &Value) -> Checked {
    let mut checker = Checker { owner, noun, problems: Vec::new(), lookups: Vec::new() };
    let value = match ValueType::Map.convert(given) {
        Ok(map) if owner.any_property || map.is_unknown() => map,
        Ok(map) => checker.map(None, fields, &map),
        Err(reason) => {
            checker
                .problems
                .push(Problem::error(Vec::<Step>::new(), format!("the {noun} section {reason}")));
            Value::unknown()
        }
    };
    for problem in &mut checker.problems {
        problem.hide_excerpt |= given.at(&problem.path).is_some_and(Value::holds_secret);
    }
    Checked { value, problems: checker.problems, lookups: checker.lookups }
}

struct Checker<'a> {
    owner: &'a TypeSchema,
    noun: &'a str,
    problems: Vec<Problem>,
    lookups: Vec<Lookup>,
}

/// Where a value stands. It lives on the call stack, so a sound value costs no path.
struct ValuePath<'a> {
    parent: Option<&'a ValuePath<'a>>,
    position: Position<'a>,
}

enum Position<'a> {
    Index(usize),
    /// `written` leads to it in what was given, where it may have an older name.
    Key {
        name: &'a Name,
        written: &'a [Name],
    },
}

impl Checker<'_> {
    fn map(&mut self, parent: Option<&ValuePath<'_>>, fields: &Fields, given: &Value) -> Value {
        let meant = self.unknown_keys(parent, fields, given);
        let mut checked = Map::new();
        for (name, field) in fields.iter().filter(|(_, field)| !field.dropped) {
            let mut place = ValuePath::key(parent, name);
            let mut value = given.get(name).cloned();
            if let Some(older) = older_value(field, given) {
                let is_taken = value.as_ref().is_some_and(is_surely_set);
                if is_taken && is_surely_set(older) {
                    let message = format!(
                        "is the newer name of `{}`, and both are set",
                        field.formerly.join(".")
                    );
                    self.report(&place, &message, format!("keep only `{name}`"));
                } else if !is_taken
                    && (value.is_none() || older.is_unknown() || is_surely_set(older))
                {
                    place.position = Position::Key { name, written: &field.formerly };
                    value = Some(older.clone());
                }
            }
            let value = match with_appended(field, given, value) {
                Some(_) if field.refused => {
                    self.report(&place, "is reserved and cannot be used", "remove it".to_owned());
                    continue;
                }
                Some(value) => value,
                None if !field.default.is_null() => field.default.clone(),
                None => {
                    if field.required && !meant.contains(&name) {
                        self.missing(parent, name, field);
                    }
                    continue;
                }
            };
            checked.insert(name.clone(), self.value(&place, field, value, None));
        }
        keeping_secrecy(checked.into(), given)
    }

    fn value(
        &mut self,
        place: &ValuePath<'_>,
        field: &PropertySchema,
        mut given: Value,
        resolve: Option<&Name>,
    ) -> Value {
        if given.is_null() && field.value_type != ValueType::Any {
            given = field.default.clone();
        }
        if !field.secret {
            return self.converted(place, field, &given, resolve);
        }
        let reported = self.problems.len();
        let value = self.converted(place, field, &given.into_secret(), resolve);
        self.problems.iter_mut().skip(reported).for_each(|problem| problem.hide_excerpt = true);
        value
    }

    /// A value that is refused comes back unknown, so that one mistake is reported once.
    fn converted(
        &mut self,
        place: &ValuePath<'_>,
        field: &PropertySchema,
        given: &Value,
        resolve: Option<&Name>,
    ) -> Value {
        let value = match field.value_type.convert(given) {
            Ok(value) if value.is_unknown() => return value,
            Ok(value) => value,
            Err(reason) => {
                self.report(place, &reason, field.value_type.hint(given));
                return Value::unknown();
            }
        };
        let resolve = field.resolve.as_ref().or(resolve);
        let value = match (&field.schema, &field.items) {
            (Some(fields), _) => self.map(Some(place), fields, &value),
            (_, Some(items)) => {
                let checked = value.items().iter().enumerate().map(|(index, item)| {
                    self.value(&ValuePath::index(place, index), items, item.clone(), resolve)
                });
                keeping_secrecy(Value::list(checked), &value)
            }
            _ => {
                if let Some(kind) =
                    resolve.or_else(|| field.constraints.iter().find_map(|rule| rule.cloud_kind()))
                {
                    self.look_up(place, kind, &value, resolve.is_some());
                }
                value
            }
        };
        let reported = self.problems.len();
        for problem in
            field.constraints.iter().filter_map(|rule| rule.check(field.value_type, &value))
        {
            self.place(place, problem);
        }
        if self.problems.len() == reported { value } else { Value::unknown() }
    }

    fn look_up(&mut self, place: &ValuePath<'_>, kind: &Name, value: &Value, resolve: bool) {
        if value.as_str().is_some_and(|name| !name.is_empty()) {
            self.lookups.push(Lookup {
                path: place.path(false),
                kind: kind.clone(),
                name: value.clone(),
                resolve,
            });
        }
        for (index, item) in value.items().iter().enumerate() {
            self.look_up(&ValuePath::index(place, index), kind, item, resolve);
        }
    }

    /// Reports them, and returns the names that they look like misspellings of.
    fn unknown_keys<'f>(
        &mut self,
        parent: Option<&ValuePath<'_>>,
        fields: &'f Fields,
        given: &Value,
    ) -> Vec<&'f Name> {
        const MOST_LISTED: usize = 12;
        let mut meant = Vec::new();
        for key in given.entries().keys().filter(|key| !fields.contains_key(*key)) {
            let offered = || {
                fields
                    .iter()
                    .filter(|(_, field)| field.support.is_offered() && !field.refused)
                    .map(|(name, _)| name)
            };
            let guess = closest(key, offered()).filter(|_| !given.is_secret());
            let hint = match (guess, offered().count()) {
                (Some(guess), _) => format!("did you mean `{guess}`?"),
                (None, 0) => "remove it".into(),
                (None, 1..=MOST_LISTED) => {
                    format!("it takes `{}`", offered().cloned().collect::<Vec<_>>().join("`, `"))
                }
                (None, _) => format!("`calor types {}` lists what it takes", self.owner.name),
            };
            let shown = if given.is_secret() { MASK } else { key };
            let (holder, noun) = self.holder(parent);
            let problem = Problem::error(
                ValuePath::key(parent, key).path(true),
                format!("`{holder}` has no {noun} `{shown}`"),
            );
            self.problems.push(problem.at_key().with_hint(hint));
            meant.extend(guess);
        }
        meant
    }

    fn missing(&mut self, parent: Option<&ValuePath<'_>>, name: &str, field: &PropertySchema) {
        let (holder, noun) = self.holder(parent);
        let path = parent.map(|place| place.path(true)).unwrap_or_default();
        let hint =
            (!field.description.is_empty()).then(|| format!("add `{name}`: {}", field.description));
        self.problems.push(
            Problem::error(path, format!("`{holder}` needs the {noun} `{name}`")).with_hint(hint),
        );
    }

    /// What to call a map, and one of its keys.
    fn holder(&self, place: Option<&ValuePath<'_>>) -> (String, &str) {
        place.map_or_else(|| (self.owner.name.clone(), self.noun), |place| (place.label(), "key"))
    }

    fn report(&mut self, place: &ValuePath<'_>, predicate: &str, hint: impl Into<Option<String>>) {
        self.place(place, Problem::error(Vec::<Step>::new(), predicate).with_hint(hint));
    }

    /// The problem's message goes on from the name of what is at `place`.
    fn place(&mut self, place: &ValuePath<'_>, problem: Problem) {
        let message = format!("{} `{}` {}", self.noun, place.label(), problem.message);
        self.problems.push(Problem { path: place.path(true), message, ..problem });
    }
}

impl<'a> ValuePath<'a> {
    fn key(parent: Option<&'a ValuePath<'a>>, name: &'a Name) -> Self {
        Self { parent, position: Position::Key { name, written: std::slice::from_ref(name) } }
    }

    fn index(parent: &'a ValuePath<'a>, index: usize) -> Self {
        Self { parent: Some(parent), position: Position::Index(index) }
    }

    fn path(&self, as_written: bool) -> Vec<Step> {
        let mut path = self.parent.map(|parent| parent.path(as_written)).unwrap_or_default();
        match self.position {
            Position::Index(index) => path.push(index.into()),
            Position::Key { written, .. } if as_written => {
                path.extend(written.iter().cloned().map(Step::Key))
            }
            Position::Key { name, .. } => path.push(Step::Key(name.clone())),
        }
        path
    }

    /// `fixed_ips[0].subnet`.
    fn label(&self) -> String {
        self.path(true).iter().fold(String::new(), |mut label, step| {
            // Writing to a string cannot fail.
            let _ = match step {
                Step::Index(index) => write!(label, "[{index}]"),
                Step::Key(key) if label.is_empty() => write!(label, "{key}"),
                Step::Key(key) => write!(label, ".{key}"),
            };
            label
        })
    }
}

fn older_value<'a>(field: &PropertySchema, given: &'a Value) -> Option<&'a Value> {
    let (first, rest) = field.formerly.split_first()?;
    let older = rest.iter().try_fold(given.get(first)?, |map, key| {
        if map.is_unknown() { Some(map) } else { map.get(key) }
    });
    older.filter(|older| !older.is_null())
}

fn with_appended(field: &PropertySchema, given: &Value, list: Option<Value>) -> Option<Value> {
    let Some(append) = &field.append else { return list };
    let older = &given[&*append.from];
    let is_extensible = list.as_ref().is_none_or(|list| list.is_null() || list.as_list().is_some());
    if !is_extensible || !(older.is_unknown() || python::truthy(older)) {
        return list;
    }
    let item =
        append.key.clone().map_or_else(|| older.clone(), |key| Value::map([(key, older.clone())]));
    Some(Value::list(list.iter().flat_map(Value::items).cloned().chain([item])))
}

/// Neither empty nor able to turn out so.
fn is_surely_set(value: &Value) -> bool {
    if value.is_unknown() {
        matches!(value.first_unknown(), Some(Unknown::IdOf(_)))
    } else {
        python::truthy(value)
    }
}

fn keeping_secrecy(checked: Value, given: &Value) -> Value {
    if given.is_secret() { checked.into_secret() } else { checked }
}
