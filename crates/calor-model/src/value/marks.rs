//! The two marks that pass through every function: unknown and secret.

use std::sync::Arc;

use super::{Data, Unknown, Value};

/// What stands for a secret wherever one would be shown.
pub const MASK: &str = "******";

/// Whether text that goes by this name must not be shown.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["password", "passphrase", "secret", "token", "pkey", "key_content"]
        .iter()
        .any(|end| name.ends_with(end))
}

impl Value {
    pub fn unknown() -> Self {
        Unknown::Missing.into()
    }

    /// Whether this very value is unknown. A list or map may be known in shape only.
    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_))
    }

    /// Whether nothing in the value is unknown.
    pub fn is_known(&self) -> bool {
        !self.holds_unknown
    }

    /// The first unknown part.
    pub fn first_unknown(&self) -> Option<&Unknown> {
        match &self.data {
            _ if !self.holds_unknown => None,
            Data::Unknown(unknown) => Some(unknown),
            _ => self.children().find_map(Value::first_unknown),
        }
    }

    /// If any part is unknown, the unknown result of computing something from this value.
    pub fn derived_unknown(&self) -> Option<Value> {
        let unknown = match self.first_unknown()? {
            Unknown::IdOf(address) | Unknown::From(address) => Unknown::From(address.clone()),
            Unknown::Missing | Unknown::Sealed(_) => Unknown::Missing,
        };
        Some(Value::from(unknown).marked_like(self))
    }

    /// Whether the value is secret as a whole, keys and shape included.
    pub fn is_secret(&self) -> bool {
        self.secret
    }

    pub fn holds_secret(&self) -> bool {
        self.holds_secret
    }

    /// Marks the value and every part of it, so that whatever is taken out of it stays secret.
    pub fn into_secret(self) -> Self {
        if self.secret {
            return self;
        }
        Self {
            secret: true,
            holds_secret: true,
            ..self.map_children(|item| item.clone().into_secret())
        }
    }

    /// Makes this value secret if it was computed from one that holds a secret.
    pub fn marked_like(self, source: &Value) -> Self {
        if source.holds_secret { self.into_secret() } else { self }
    }

    /// The value with [`MASK`] in place of each secret.
    pub fn masked(&self) -> Value {
        match (self.secret, self.holds_secret) {
            (true, _) if self.is_unknown() => Value::unknown(),
            (true, _) => MASK.into(),
            (false, true) => self.map_children(Value::masked),
            (false, false) => self.clone(),
        }
    }

    /// Adds the text of each secret string and number to `found`, and the keys of each secret map
    /// but those that read like a field's name.
    pub fn collect_secrets(&self, found: &mut Vec<Arc<str>>) {
        match &self.data {
            _ if !self.holds_secret => {}
            Data::String(text) => found.push(text.clone()),
            Data::Int(number) => found.push(number.to_string().into()),
            Data::BigInt(_) | Data::Float(_) => found.push(crate::python::str(self).into()),
            _ => {
                let is_plain = |letter: char| letter.is_ascii_alphabetic() || letter == '_';
                let keys = self.secret.then(|| self.entries().keys()).into_iter().flatten();
                found.extend(keys.filter(|key| !key.chars().all(is_plain)).cloned());
                self.children().for_each(|item| item.collect_secrets(found));
            }
        }
    }

    /// A list's items or a map's values.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        self.items().iter().chain(self.entries().values())
    }

    /// A list or map of the same shape with each child changed; any other value as it is.
    pub fn map_children(&self, mut change: impl FnMut(&Value) -> Value) -> Value {
        let changed = match &self.data {
            Data::List(items) => Value::list(items.iter().map(change)),
            Data::Map(map) => Value::map(map.iter().map(|(key, item)| (key.clone(), change(item)))),
            _ => return self.clone(),
        };
        if self.secret { changed.into_secret() } else { changed }
    }

    /// Makes this list or map secret if it has keys or items of one that is secret as a whole.
    pub fn keyed_like(self, source: &Value) -> Self {
        if source.secret && source.children().next().is_some() { self.into_secret() } else { self }
    }
}
