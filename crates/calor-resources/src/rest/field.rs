use calor_model::schema::{TypeSchema, ValueType};
use calor_model::{Value, python};

use serde_json::{Value as Json, json};

use super::Compare;
use crate::cloud::Work;

/// How one property becomes a field of the item.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(super) property: &'a str,
    pub(crate) name: &'a str,
    pub(crate) route: Route,
    pub(super) compare: Compare,
    encoding: Encoding,
    cleared: Option<fn() -> Json>,
}

/// How a field reaches the cloud.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// In the creating request and in updates.
    Body,
    /// In the creating request. Any change to it is the hooks' work.
    Create,
    /// In the creating request, next to the envelope.
    Beside,
    /// In the creating request, and then by a `PUT` to `ITEM/FIELD`.
    Own,
    /// Only by a `PUT` to `ITEM/FIELD`.
    OwnOnly,
    /// It is no field. The hooks or the type's rules honour the property.
    None,
}

#[derive(Clone, Copy)]
enum Encoding {
    Plain,
    Records(&'static [(&'static str, &'static str)]),

    Strings,
    Custom(fn(&Value) -> Option<Json>),
}

impl<'a> Field<'a> {
    pub(crate) const fn new(property: &'a str) -> Self {
        Self {
            property,
            name: property,
            route: Route::Body,
            compare: Compare::Unordered,
            encoding: Encoding::Plain,
            cleared: None,
        }
    }

    /// A property that is no field.
    pub(crate) const fn apart(property: &'a str) -> Self {
        Self::new(property).via(Route::None)
    }

    /// The field has another name than the property.
    pub(crate) const fn to(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    pub(crate) const fn via(self, route: Route) -> Self {
        Self { route, ..self }
    }

    pub(crate) const fn compared(self, compare: Compare) -> Self {
        Self { compare, ..self }
    }

    /// It holds maps of fixed keys, at any depth. These keys are renamed, and empty ones left out.
    pub(crate) const fn records(self, renames: &'static [(&'static str, &'static str)]) -> Self {
        Self { encoding: Encoding::Records(renames), ..self }
    }

    /// It is a map whose values must be strings; any other is sent as its JSON.
    pub(crate) const fn strings(self) -> Self {
        Self { encoding: Encoding::Strings, ..self }
    }

    /// `encode` gives what to send, or nothing to treat the property as unset.
    pub(crate) const fn encoded(self, encode: fn(&Value) -> Option<Json>) -> Self {
        Self { encoding: Encoding::Custom(encode), ..self }
    }

    /// What to send when the property is taken away, if that is not an empty list or map, or null.
    pub(crate) const fn cleared(self, cleared: fn() -> Json) -> Self {
        Self { cleared: Some(cleared), ..self }
    }

    pub(super) fn has_own_path(&self) -> bool {
        matches!(self.route, Route::Own | Route::OwnOnly)
    }

    /// What the field is to hold after an update.
    pub(super) fn target(&self, work: &Work<'_>) -> Json {
        self.encode(&work.properties()[self.property])
            .unwrap_or_else(|| self.cleared_value(work.schema))
    }

    pub(super) fn cleared_value(&self, schema: &TypeSchema) -> Json {
        let value_type = schema.properties.get(self.property).map(|property| property.value_type);
        match (self.cleared, value_type) {
            (Some(cleared), _) => cleared(),
            (None, Some(ValueType::List)) => json!([]),
            (None, Some(ValueType::Map)) => json!({}),
            (None, _) => Json::Null,
        }
    }

    /// Nothing if the property counts as unset, as an empty string does.
    pub(super) fn encode(&self, value: &Value) -> Option<Json> {
        Some(match self.encoding {
            Encoding::Custom(encode) => return encode(value),
            _ if is_blank(value) => return None,
            Encoding::Plain => value.to_json(),
            Encoding::Records(renames) => rename(value, renames, |(from, to)| (from, to)).to_json(),
            Encoding::Strings => {
                let spell = |item: &Value| match item.as_str() {
                    Some(_) => item.clone(),
                    None => python::dumps(item).into(),
                };
                value.map_children(spell).to_json()
            }
        })
    }

    /// The property's name for a key of one of the cloud's records.
    pub(super) fn key_of<'k>(&self, name: &'k str) -> &'k str {
        let Encoding::Records(renames) = self.encoding else { return name };
        renames.iter().find(|(_, to)| *to == name).map_or(name, |(from, _)| from)
    }

    /// As [`Field::decode`], but each part that is as `wanted` stays as it was `given`, so that
    /// the cloud's defaults, order and spelling show as no difference.
    pub(super) fn as_given(&self, given: &Value, wanted: &Json, held: &Json) -> Value {
        match (wanted, held) {
            _ if self.compare.matches(wanted, held) => given.clone(),
            (Json::Array(wanted), Json::Array(held))
                if wanted.len() == given.items().len()
                    && !matches!(self.compare, Compare::Ordered) =>
            {
                let (is_held, spare) = self.compare.pair_off(wanted, held);
                let kept = given.items().iter().zip(is_held).filter(|(_, is_held)| *is_held);
                let added = spare.into_iter().map(|item| self.decode(item));
                Value::list(kept.map(|(item, _)| item.clone()).chain(added))
            }
            (Json::Object(wanted), Json::Object(held)) if given.as_map().is_some() => {
                let added = held.keys().filter(|key| {
                    matches!(self.compare, Compare::Entries(ignored) if !ignored.contains(&key.as_str()))
                        && !wanted.contains_key(*key)
                });
                wanted.keys().chain(added).fold(given.clone(), |seen, name| {
                    let (key, wanted) = (self.key_of(name), wanted.get(name));
                    match (wanted, held.get(name), self.compare) {
                        (_, None, Compare::Entries(_)) => seen.without(key),
                        (_, None, _) => seen,
                        (Some(wanted), Some(held), Compare::Entries(_)) if wanted == held => seen,
                        (None, Some(held), _) | (_, Some(held), Compare::Entries(_)) => {
                            seen.with(key, self.decode(held))
                        }
                        (Some(wanted), Some(held), _) => {
                            seen.with(key, self.as_given(&given[key], wanted, held))
                        }
                    }
                })
            }
            _ => self.decode(held),
        }
    }

    /// What the cloud holds, in the property's terms.
    pub(super) fn decode(&self, held: &Json) -> Value {
        match self.encoding {
            Encoding::Records(renames) => rename(&held.into(), renames, |(from, to)| (to, from)),
            _ => held.into(),
        }
    }
}

type Rename = (&'static str, &'static str);

fn rename(value: &Value, renames: &[Rename], direction: fn(Rename) -> Rename) -> Value {
    let inner = |item: &Value| rename(item, renames, direction);
    if let Some(items) = value.as_list() {
        return Value::list(items.iter().map(inner).filter(|item| *item != Value::empty_map()));
    }
    let Some(map) = value.as_map() else { return value.clone() };
    Value::map(map.iter().filter(|(_, item)| !is_blank(item)).map(|(key, item)| {
        let renamed = renames.iter().copied().map(direction).find(|(from, _)| *from == &**key);
        (renamed.map_or_else(|| key.clone(), |(_, to)| to.into()), inner(item))
    }))
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("")
}
