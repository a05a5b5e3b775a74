//! Values from Rust's types, and to and from plain JSON.

use std::fmt;
use std::sync::Arc;

use num_bigint::BigInt;
use serde::ser::{Error, Serialize, Serializer};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::{Data, Map, Unknown, Value};

/// How an unknown value reads in JSON and in messages.
const UNKNOWN: &str = "(known after apply)";

/// The most characters of a value that a message quotes.
const BRIEF: usize = 120;

macro_rules! value_from {
    ($($source:ty => $data:expr),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Value::new(($data)(source))
            }
        }
    )*};
}

value_from! {
    bool => Data::Bool,
    i64 => Data::Int,
    i32 => |number: i32| Data::Int(number.into()),
    f64 => Data::Float,
    &str => |text: &str| Data::String(text.into()),
    String => |text: String| Data::String(text.into()),
    Arc<str> => Data::String,
    Vec<Value> => |items| Data::List(Arc::new(items)),
    Map => |map| Data::Map(Arc::new(map)),
    Unknown => Data::Unknown,
    BigInt => |number| i64::try_from(&number).map_or_else(|_| Data::BigInt(Arc::new(number)), Data::Int),
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        BigInt::from(number).into()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map(Into::into).unwrap_or_default()
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Value::NULL,
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) => match number.as_i128() {
                Some(integer) => BigInt::from(integer).into(),
                None => number.as_f64().into(),
            },
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Value::list(items),
            Json::Object(map) => Value::map(map.iter().map(|(key, item)| (key.as_str(), item))),
        }
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        (&json).into()
    }
}

impl Value {
    /// Serialises as plain JSON with secrets in the clear and big integers exact.
    /// Call [`Value::masked`] first for anything that is shown.
    pub fn revealed(&self) -> impl Serialize + '_ {
        Revealed(self)
    }

    /// Plain JSON with secrets in the clear. Integers beyond 64 bits are rounded.
    pub fn to_json(&self) -> Json {
        serde_json::to_value(self.revealed()).unwrap_or_default()
    }

    /// The value for a message: masked, and cut short if it is long.
    pub fn brief(&self) -> String {
        if self.weight() > BRIEF * 100 {
            return format!("{} of about {} bytes", self.kind(), self.weight());
        }
        let text = self.to_string();
        match text.char_indices().nth(BRIEF) {
            Some((cut, _)) => format!("{}…", &text[..cut]),
            None => text,
        }
    }
}

struct Revealed<'a>(&'a Value);

impl Serialize for Revealed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0.data {
            Data::Null => serializer.serialize_unit(),
            Data::Bool(flag) => serializer.serialize_bool(*flag),
            Data::Int(number) => serializer.serialize_i64(*number),
            Data::BigInt(number) => RawValue::from_string(number.to_string())
                .map_err(Error::custom)?
                .serialize(serializer),
            Data::Float(number) => serializer.serialize_f64(*number),
            Data::String(text) => serializer.serialize_str(text),
            Data::List(items) => serializer.collect_seq(items.iter().map(Revealed)),
            Data::Map(map) => {
                serializer.collect_map(map.iter().map(|(key, item)| (key, Revealed(item))))
            }
            Data::Unknown(_) => serializer.serialize_str(UNKNOWN),
        }
    }
}

/// Compact JSON with secrets masked.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.data {
            Data::Unknown(_) => formatter.write_str(UNKNOWN),
            _ if self.secret => formatter.write_str(super::MASK),
            _ => formatter.write_str(
                &serde_json::to_string(&self.masked().revealed()).map_err(|_| fmt::Error)?,
            ),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
