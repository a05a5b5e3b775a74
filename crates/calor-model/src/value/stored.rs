//! The form in which values are stored: JSON that loses nothing.
//!
//! What JSON cannot say becomes a map with one key that starts with `$`: `$secret` (in the clear;
//! the store turns it into `$sealed`), `$int`, `$float` and `$unknown`. A user's own key that
//! starts with `$` gets a second one.

use std::fmt;

use num_bigint::BigInt;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Data, Map, Unknown, Value};

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored { value: self, inside_secret: false }.serialize(serializer)
    }
}

struct Stored<'a> {
    value: &'a Value,
    inside_secret: bool,
}

impl Serialize for Stored<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let part = |value| Stored { value, inside_secret: self.inside_secret };
        match &self.value.data {
            Data::Unknown(Unknown::Sealed(sealed)) => serializer.collect_map([("$sealed", sealed)]),
            Data::Unknown(_) => serializer.collect_map([("$unknown", ())]),
            _ if self.value.secret && !self.inside_secret => serializer
                .collect_map([("$secret", Stored { value: self.value, inside_secret: true })]),
            Data::BigInt(number) => serializer.collect_map([("$int", number.to_string())]),
            Data::Float(number) if !number.is_finite() => {
                serializer.collect_map([("$float", number.to_string())])
            }
            Data::List(items) => serializer.collect_seq(items.iter().map(part)),
            Data::Map(map) => serializer.collect_map(map.iter().map(|(key, item)| {
                (
                    if key.starts_with('$') { format!("${key}").into() } else { key.clone() },
                    part(item),
                )
            })),
            _ => self.value.revealed().serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StoredVisitor)
    }
}

struct StoredVisitor;

impl<'de> Visitor<'de> for StoredVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a stored value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::NULL)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or_else(|_| BigInt::from(number).into(), Value::from))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element::<Value>()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        let mut tagged = None;
        while let Some((key, value)) = access.next_entry::<String, Value>()? {
            match key.strip_prefix('$') {
                Some(tag) if !tag.starts_with('$') => {
                    let unreadable = || de::Error::custom(format!("unreadable `{key}` value"));
                    tagged = Some(untag(tag, value).ok_or_else(unreadable)?);
                }
                unescaped => drop(map.insert(unescaped.unwrap_or(&key).into(), value)),
            }
        }
        map.shrink_to_fit();
        Ok(tagged.unwrap_or_else(|| map.into()))
    }
}

fn untag(tag: &str, value: Value) -> Option<Value> {
    Some(match tag {
        "secret" => value.into_secret(),
        "sealed" => Value::from(Unknown::Sealed(value.as_str()?.into())).into_secret(),
        "unknown" => Value::unknown(),
        "int" => value.as_str()?.parse::<BigInt>().ok()?.into(),
        "float" => value.as_str()?.parse::<f64>().ok()?.into(),
        _ => return None,
    })
}
