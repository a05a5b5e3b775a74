use serde::Deserialize;

use crate::{Data, Value, python};

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum ValueType {
    String,
    Integer,
    Number,
    Boolean,
    List,
    Map,
    #[default]
    Any,
}

impl ValueType {
    /// As schemas spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::List => "list",
            Self::Map => "map",
            Self::Any => "any",
        }
    }

    /// What null becomes when there is no default.
    pub fn empty(self) -> Value {
        match self {
            Self::String => "".into(),
            Self::Integer | Self::Number => 0.into(),
            Self::Boolean => false.into(),
            Self::List => Vec::new().into(),
            Self::Map => Value::empty_map(),
            Self::Any => Value::NULL,
        }
    }

    /// Converts a property's value as Heat does. An unknown value passes and a secret stays one.
    ///
    /// The error completes a sentence that begins with the value's name: "must be a list, but…".
    pub fn convert(self, value: &Value) -> Result<Value, String> {
        let converted = match (self, value.data()) {
            (Self::Any, _)
            | (_, Data::Unknown(_))
            | (Self::String, Data::String(_))
            | (Self::Boolean, Data::Bool(_))
            | (Self::List, Data::List(_))
            | (Self::Map, Data::Map(_)) => return Ok(value.clone()),
            (_, Data::Null) => Some(self.empty()),
            (Self::String, Data::Bool(_) | Data::Int(_) | Data::BigInt(_)) => {
                Some(python::repr(value).into())
            }
            (Self::Integer, _) => python::to_int(value),
            (Self::Number, _) => python::number(value),
            (Self::Boolean, Data::String(text)) => {
                text.to_ascii_lowercase().parse::<bool>().ok().map(Value::from)
            }
            _ => None,
        };
        converted.map(|converted| converted.marked_like(value)).ok_or_else(|| {
            format!("must be {}, but it is {}: {}", self.phrase(), value.kind(), value.brief())
        })
    }

    /// What to change in a value that [`Self::convert`] refused.
    pub fn hint(self, value: &Value) -> Option<String> {
        let hint = match (self, value.data()) {
            (Self::String, Data::Float(_)) => "put it in quotes",
            (Self::List, _) => "for a list of one item, put it in square brackets",
            (Self::Map, Data::List(_)) => "write `key: value` lines with no `-` before them",
            _ => return None,
        };
        Some(hint.into())
    }

    fn phrase(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::Boolean => "`true` or `false`",
            Self::List => "a list",
            Self::Map => "a map",
            Self::Any => "a value",
        }
    }
}
