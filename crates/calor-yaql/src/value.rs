//! The data that goes into an expression and comes out of it.

use std::sync::Arc;

use num_bigint::BigInt;

/// JSON-like data, cheap to clone and to send between threads.
///
/// In a result, sets and lazy sequences are lists, and a datetime is a string such as
/// `2024-02-29T13:05:00.000000`. `==` compares structure and order, unlike yaql's `=`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// In a result, only an integer that does not fit [`Value::Int`].
    BigInt(Arc<BigInt>),
    Float(f64),
    String(Arc<str>),
    List(Arc<[Value]>),
    /// Entries in order. Keys need not be strings; in a result they are distinct scalars.
    Map(Arc<[(Value, Value)]>),
    /// It must not be read: an evaluation that does so fails with this message. A result
    /// therefore never depends on what it stands for.
    Withheld(Arc<str>),
}

impl Value {
    /// Builds a list.
    pub fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// Builds a map. If a key is repeated, an expression sees its last value.
    pub fn map(entries: impl IntoIterator<Item = (impl Into<Value>, impl Into<Value>)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<BigInt> for Value {
    fn from(value: BigInt) -> Self {
        i64::try_from(&value).map_or_else(|_| Self::BigInt(Arc::new(value)), Self::Int)
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::String(value.into())
    }
}

impl From<String> for Value {
    fn from(value: String) -> Self {
        Self::String(value.into())
    }
}
