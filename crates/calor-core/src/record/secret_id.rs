//! A physical id that is a secret, as a container's is if a secret is its name.
//!
//! It is stored as a secret value, and a stand-in takes its place. Without the key, the stand-in is
//! all that is read back.

use calor_model::{MASK, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::ResourceRecord;
use crate::Failure;

impl ResourceRecord {
    /// The physical id with its mark, or null.
    pub fn id_value(&self) -> Value {
        let id = Value::from(self.physical_id.as_deref());
        if self.has_secret_id() { id.into_secret() } else { id }
    }

    pub fn shown_id(&self) -> Option<&str> {
        if self.has_secret_id() { Some(MASK) } else { self.physical_id.as_deref() }
    }

    pub fn has_secret_id(&self) -> bool {
        let Some(id) = &self.physical_id else { return false };
        let mut secrets = Vec::new();
        for value in self.attempted.iter().chain([&self.properties, &self.secret_id]) {
            value.collect_secrets(&mut secrets);
        }
        self.is_id_sealed() || secrets.iter().any(|secret| is_part_of(id, secret))
    }

    /// Keeps the mark of an id that was given, and is among no properties.
    pub fn mark_id_like(&mut self, given: &Value) {
        if given.is_secret() && given.is_known() {
            self.secret_id = given.clone();
        }
    }

    /// No cloud knows the stand-in, and its answer must not be taken to mean that the resource is gone.
    pub fn require_readable_id(&self) -> Result<(), Failure> {
        match self.is_id_sealed() {
            true => Err(Failure::new("its id is a secret, and the state's key is not at hand")),
            false => Ok(()),
        }
    }

    /// What a store may index the record by.
    pub fn indexed_id(&self) -> Option<String> {
        let id = self.physical_id.as_deref()?;
        let is_readable_secret = self.has_secret_id() && !self.is_id_sealed();
        Some(if is_readable_secret { Self::stand_in_for(id) } else { id.to_owned() })
    }

    /// Ids of the same length share it, so that it cannot be used to test a guess.
    pub fn stand_in_for(secret_id: &str) -> String {
        format!("{MASK}{}", secret_id.len())
    }

    fn is_id_sealed(&self) -> bool {
        self.secret_id.is_unknown() && self.physical_id.is_some()
    }
}

impl Serialize for ResourceRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_id_sealed() || !(self.has_secret_id() || self.secret_id.is_secret()) {
            return Self::serialize(self, serializer);
        }
        let mut stored = self.clone();
        stored.secret_id = Value::NULL;
        if let Some(id) = self.physical_id.as_deref().filter(|_| self.has_secret_id()) {
            stored.secret_id = Value::from(id).into_secret();
            stored.physical_id = Some(Self::stand_in_for(id));
        }
        Self::serialize(&stored, serializer)
    }
}

impl<'de> Deserialize<'de> for ResourceRecord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut record = Self::deserialize(deserializer)?;
        if let Some(id) = record.secret_id.as_str() {
            record.physical_id = Some(id.to_owned());
        }
        Ok(record)
    }
}

/// An id is made of properties and signs between them. A likeness inside a word is by chance.
fn is_part_of(id: &str, secret: &str) -> bool {
    let stands_apart = |(at, _): (usize, &str)| {
        !id[..at].ends_with(char::is_alphanumeric)
            && !id[at + secret.len()..].starts_with(char::is_alphanumeric)
    };
    id == secret
        || ((4..id.len()).contains(&secret.len()) && id.match_indices(secret).any(stands_apart))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Origin, RecordId};

    fn named(id: &str, name: &str) -> ResourceRecord {
        let (uuid, origin) = (uuid::Uuid::nil(), Origin::Made(1));
        let mut record =
            ResourceRecord::new(RecordId(1), uuid, "a".into(), "a".into(), "T".into(), origin);
        record.properties = Value::map([("name", Value::from(name).into_secret())]);
        record.existing(id.to_owned())
    }

    #[test]
    fn an_id_is_secret_if_a_secret_is_a_part_of_it() {
        for (id, name, is_secret) in [
            ("ab", "ab", true),
            ("router:10.0.0.0/8", "10.0.0.0/8", true),
            ("http://10.0.0.1/v1/secrets/7", "secret", false),
            ("http://10.0.0.1/v1/secrets/7", "0", false),
        ] {
            assert_eq!(named(id, name).reference_value().is_secret(), is_secret, "{id} {name}");
        }
    }

    #[test]
    fn a_secret_id_is_stored_as_a_secret_and_is_of_no_use_while_sealed() {
        let stored = serde_json::to_string(&named("hunter2", "hunter2")).unwrap();
        let read: ResourceRecord = serde_json::from_str(&stored).unwrap();
        assert_eq!((read.physical_id.as_deref(), read.shown_id()), (Some("hunter2"), Some(MASK)));
        assert!(read.require_readable_id().is_ok());

        let sealed = stored.replace(r#""$secret":"hunter2""#, r#""$sealed":"x""#);
        assert!(!sealed.contains("hunter2"));
        let read: ResourceRecord = serde_json::from_str(&sealed).unwrap();
        assert!(read.require_readable_id().is_err());
        assert_eq!(serde_json::to_string(&read).unwrap(), sealed);
    }
}
