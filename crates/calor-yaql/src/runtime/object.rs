//! What an expression computes with: data, and the things that cannot leave an evaluation.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use num_bigint::BigInt;

use super::cursor::Replay;
use super::flat::Flat;
use super::set::Members;
use super::time::{DateTime, Timespan};
use super::{Cursor, Key, Scope};
use crate::error::{ErrorKind, EvalError, Result};
use crate::library::{Ordered, Pattern};

pub(crate) type Entries = IndexMap<Key, Object>;

#[derive(Clone, Default)]
pub(crate) enum Object {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Never a number that fits `Int`.
    BigInt(Arc<BigInt>),
    Float(f64),
    String(Arc<str>),
    List(Mutability, Rc<Flat<Vec<Object>>>),
    Dict(Mutability, Rc<Flat<Entries>>),
    Set(Rc<Flat<Members>>),
    View(View, Rc<Flat<Entries>>),
    /// A lazy sequence. Clones share one position, so each item is seen once.
    Stream(Rc<RefCell<Cursor>>),
    /// A lazy sequence that remembers its items and can be read again.
    Memorized(Rc<Replay>),
    Ordered(Rc<Ordered>),
    Context(Scope),
    Regex(Rc<Pattern>),
    DateTime(DateTime),
    Timespan(Timespan),
    /// Only ever inside a list or a dictionary: see [`Object::readable`].
    Withheld(Arc<str>),
}

/// Which of Python's types a collection has in yaql: `tuple` or `list`, frozen or plain `dict`.
///
/// Nothing is ever changed in place, but the difference shows: a mutable collection cannot be a
/// key, and a mutable list prints differently from a frozen one and never equals it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mutability {
    Frozen,
    Mutable,
}

/// A side of a dictionary. Keys and items count as sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    Keys,
    Values,
    Items,
}

impl Object {
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Int(_) | Self::BigInt(_) => "integer",
            Self::Float(_) => "float",
            Self::String(_) => "string",
            Self::List(..) => "list",
            Self::Dict(..) => "dict",
            Self::Set(_) => "set",
            Self::View(View::Keys, _) => "dict keys",
            Self::View(View::Values, _) => "dict values",
            Self::View(View::Items, _) => "dict items",
            Self::Stream(_) | Self::Memorized(_) => "lazy sequence",
            Self::Ordered(_) => "ordered sequence",
            Self::Context(_) => "context",
            Self::Regex(_) => "regex",
            Self::DateTime(_) => "datetime",
            Self::Timespan(_) => "timespan",
            Self::Withheld(_) => "withheld value",
        }
    }

    /// Whatever takes an object out of a collection, or looks into one, asks this first.
    pub(crate) fn readable(&self) -> Result<()> {
        match self {
            Self::Withheld(why) => Err(EvalError::new(ErrorKind::Withheld, &**why)),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Float(value) => *value != 0.0,
            Self::String(text) => !text.is_empty(),
            Self::Timespan(span) => span.microseconds() != 0,
            _ => self.size() != Some(0),
        }
    }

    /// The number of items, if it is known without reading them.
    pub(crate) fn size(&self) -> Option<usize> {
        match self {
            Self::List(_, items) => Some(items.len()),
            Self::Dict(_, entries) | Self::View(_, entries) => Some(entries.len()),
            Self::Set(members) => Some(members.len()),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self, Self::Int(_) | Self::BigInt(_))
    }

    pub(crate) fn is_number(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float(_))
    }

    pub(crate) fn is_list(&self) -> bool {
        matches!(self, Self::List(..))
    }

    pub(crate) fn is_set(&self) -> bool {
        matches!(self, Self::Set(_) | Self::View(View::Keys | View::Items, _))
    }

    pub(crate) fn is_lazy(&self) -> bool {
        matches!(self, Self::Stream(_) | Self::Memorized(_))
    }

    /// Strings and dictionaries are not iterable in yaql.
    pub(crate) fn is_iterable(&self) -> bool {
        self.is_lazy()
            || matches!(self, Self::List(..) | Self::Set(_) | Self::View(..) | Self::Ordered(_))
    }

    /// A position or a count. Booleans pass for 0 and 1, and huge integers are clamped.
    pub(crate) fn as_index(&self) -> Option<i64> {
        match self {
            Self::Bool(value) => Some(i64::from(*value)),
            Self::Int(value) => Some(*value),
            Self::BigInt(value) => Some(if **value < BigInt::ZERO { i64::MIN } else { i64::MAX }),
            _ => None,
        }
    }
}

impl From<usize> for Object {
    fn from(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }
}

impl From<BigInt> for Object {
    fn from(value: BigInt) -> Self {
        i64::try_from(&value).map_or_else(|_| Self::BigInt(Arc::new(value)), Self::Int)
    }
}
