//! Lenient access to JSON objects. A missing or mistyped field reads as empty, so no request can cause a panic.

use serde_json::{Map, Value};

pub(crate) trait Json {
    fn text(&self, key: &str) -> &str;
    fn flag(&self, key: &str) -> bool;
    fn number(&self, key: &str) -> i64;
    fn list(&self, key: &str) -> &[Value];
    fn set(&mut self, key: &str, value: impl Into<Value>);
    /// Removes a field and returns it, or null.
    fn unset(&mut self, key: &str) -> Value;
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;

    fn id(&self) -> &str {
        self.text("id")
    }

    /// The text of a field, unless it is missing or empty.
    fn given(&self, key: &str) -> Option<&str> {
        Some(self.text(key)).filter(|text| !text.is_empty())
    }

    fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.list(key).iter().filter_map(Value::as_str)
    }

    /// Sets each field of `other`.
    fn merge(&mut self, other: Value) {
        if let Value::Object(fields) = other {
            fields.into_iter().for_each(|(key, value)| self.set(&key, value));
        }
    }

    /// A copy with only the fields that `keep` accepts.
    fn select(&self, keep: impl Fn(&str) -> bool) -> Value {
        self.entries()
            .filter(|(key, _)| keep(key))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    }
}

impl Json for Value {
    fn text(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
    }

    fn flag(&self, key: &str) -> bool {
        boolean(&self[key]).unwrap_or_default()
    }

    fn number(&self, key: &str) -> i64 {
        integer(&self[key]).unwrap_or_default()
    }

    fn list(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        if !self.is_object() {
            *self = Map::new().into();
        }
        self[key] = value.into();
    }

    fn unset(&mut self, key: &str) -> Value {
        self.as_object_mut().and_then(|fields| fields.shift_remove(key)).unwrap_or_default()
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }
}

/// A boolean in any of the spellings that the services take.
pub(crate) fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::Null => None,
        other => match plain(other).to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Some(true),
            "false" | "0" | "no" | "off" => Some(false),
            _ => None,
        },
    }
}

/// An integer, or the text of one.
pub(crate) fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// A value as it stands in a query string or a message: text has no quotes.
pub(crate) fn plain(value: &Value) -> std::borrow::Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Into::into)
}

/// An object of one field.
pub(crate) fn wrap(key: &str, value: impl Into<Value>) -> Value {
    [(key, value.into())].into_iter().collect()
}
