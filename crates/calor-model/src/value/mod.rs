mod convert;
mod marks;
mod stored;

use std::sync::Arc;

use indexmap::IndexMap;
use num_bigint::BigInt;

use crate::{Address, Name, Step};

pub use marks::{MASK, names_a_secret};

/// A JSON-like value that may be, or hold, something unknown or secret.
///
/// Cloning shares the contents. `Display` and `Debug` mask secrets. What a value holds is
/// summed up when it is built, so asking about marks or size costs nothing.
#[derive(Clone, Default)]
pub struct Value {
    data: Data,
    weight: u32,
    depth: u8,
    secret: bool,
    holds_secret: bool,
    holds_unknown: bool,
}

/// Maps keep the order in which their keys were written.
pub type Map = IndexMap<Name, Value>;

#[derive(Clone, Default)]
pub enum Data {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Only for integers that do not fit [`Data::Int`].
    BigInt(Arc<BigInt>),
    Float(f64),
    String(Arc<str>),
    List(Arc<Vec<Value>>),
    Map(Arc<Map>),
    Unknown(Unknown),
}

/// Why a value is not known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unknown {
    /// Nobody has given it, or a mistake that is already reported hides it.
    Missing,
    /// It is exactly the id of a resource that is yet to be made.
    IdOf(Address),
    /// It depends on a resource that is yet to be made or changed.
    From(Address),
    /// It is a stored secret and the key is not at hand. The text is written back unchanged.
    Sealed(Arc<str>),
}

/// Roughly what a value costs beyond its text.
const OVERHEAD: usize = 8;

static NO_ENTRIES: std::sync::LazyLock<Map> = std::sync::LazyLock::new(Map::new);

impl Value {
    pub const NULL: Value = Value {
        data: Data::Null,
        weight: 0,
        depth: 0,
        secret: false,
        holds_secret: false,
        holds_unknown: false,
    };

    pub fn new(data: Data) -> Self {
        let mut value = Self::NULL;
        match &data {
            Data::String(text) => value.add_weight(text.len()),
            Data::BigInt(number) => {
                value.add_weight(usize::try_from(number.bits() / 3).unwrap_or(usize::MAX))
            }
            Data::List(items) => items.iter().for_each(|item| value.absorb(0, item)),
            Data::Map(map) => map.iter().for_each(|(key, item)| value.absorb(key.len(), item)),
            Data::Unknown(_) => value.holds_unknown = true,
            Data::Null | Data::Bool(_) | Data::Int(_) | Data::Float(_) => {}
        }
        Self { data, ..value }
    }

    pub fn list(items: impl IntoIterator<Item: Into<Value>>) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<Value>>().into()
    }

    pub fn map<K: Into<Name>, V: Into<Value>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect::<Map>().into()
    }

    pub fn empty_map() -> Self {
        static EMPTY: std::sync::LazyLock<Value> = std::sync::LazyLock::new(|| Map::new().into());
        EMPTY.clone()
    }

    /// The contents, secret or not. Carry the marks to whatever is made from them with
    /// [`Value::marked_like`].
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// About how many bytes the value would take if nothing in it were shared.
    pub fn weight(&self) -> usize {
        self.weight as usize
    }

    /// About how much memory dropping this value would free. Linear in that.
    pub fn unshared_bytes(&self) -> usize {
        const SLOT: usize = size_of::<Value>();
        let text = |text: &Arc<str>| if Arc::strong_count(text) == 1 { text.len() } else { 0 };
        match &self.data {
            Data::String(own) => text(own),
            Data::List(items) if Arc::strong_count(items) == 1 => {
                items.iter().map(|item| SLOT + item.unshared_bytes()).sum()
            }
            Data::Map(map) if Arc::strong_count(map) == 1 => {
                map.iter().map(|(key, item)| 2 * SLOT + text(key) + item.unshared_bytes()).sum()
            }
            _ => 0,
        }
    }

    /// Levels of lists and maps, up to 255.
    pub fn depth(&self) -> usize {
        self.depth.into()
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(flag) = self.data { Some(flag) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Data::Int(number) = self.data { Some(number) } else { None }
    }

    /// Any number, as a float.
    pub fn as_f64(&self) -> Option<f64> {
        match &self.data {
            Data::Int(number) => Some(*number as f64),
            Data::BigInt(number) => num_traits::ToPrimitive::to_f64(&**number),
            Data::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Data::String(text) = &self.data { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Data::List(items) = &self.data { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Data::Map(map) = &self.data { Some(map) } else { None }
    }

    /// A list's items; none for any other value.
    pub fn items(&self) -> &[Value] {
        self.as_list().unwrap_or_default()
    }

    /// A map's entries; none for any other value.
    pub fn entries(&self) -> &Map {
        self.as_map().unwrap_or(&NO_ENTRIES)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    pub fn at(&self, path: &[Step]) -> Option<&Value> {
        path.iter().try_fold(self, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.items().get(*index),
        })
    }

    /// This map with `key` set. Any other value counts as an empty map.
    pub fn with(&self, key: impl Into<Name>, value: impl Into<Value>) -> Value {
        let mut map = self.entries().clone();
        map.insert(key.into(), value.into());
        Value::from(map).keyed_like(self)
    }

    /// This map without `key`.
    pub fn without(&self, key: &str) -> Value {
        let mut map = self.entries().clone();
        map.shift_remove(key);
        Value::from(map).keyed_like(self)
    }

    /// This value with the part at `path` replaced, if there is one.
    pub fn replacing(&self, path: &[Step], part: Value) -> Value {
        let Some((step, rest)) = path.split_first() else { return part };
        let Some(inner) = self.at(std::slice::from_ref(step)) else { return self.clone() };
        let inner = inner.replacing(rest, part);
        match step {
            Step::Key(key) => self.with(key.clone(), inner),
            Step::Index(index) => {
                let mut items = self.items().to_vec();
                items[*index] = inner;
                Value::from(items).keyed_like(self)
            }
        }
    }

    /// Follows an attribute's path: keys into maps, integers (negative ones from the end) into
    /// lists and strings. A path that misses gives null.
    pub fn select(&self, path: &[Value]) -> Value {
        let mut value = self.clone();
        for step in path {
            if let Some(unknown) = step.derived_unknown() {
                return unknown;
            }
            let position = |length: usize| {
                let index = step.as_i64().or(step.as_bool().map(i64::from))?;
                usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
            };
            let found = match &value.data {
                Data::Unknown(_) => value.derived_unknown(),
                Data::Map(map) => step.as_str().and_then(|key| map.get(key)).cloned(),
                Data::List(items) => position(items.len()).and_then(|at| items.get(at)).cloned(),
                Data::String(text) => position(text.chars().count())
                    .and_then(|at| text.chars().nth(at))
                    .map(|letter| Value::from(letter.to_string()).marked_like(&value)),
                _ => None,
            };
            value = found.unwrap_or_default();
        }
        value
    }

    /// What kind of value this is, for messages: "a list", "text".
    pub fn kind(&self) -> &'static str {
        match self.data {
            Data::Null => "null",
            Data::Bool(_) => "a boolean",
            Data::Int(_) | Data::BigInt(_) => "an integer",
            Data::Float(_) => "a decimal number",
            Data::String(_) => "a string",
            Data::List(_) => "a list",
            Data::Map(_) => "a map",
            Data::Unknown(_) => "an unknown value",
        }
    }

    fn absorb(&mut self, key_length: usize, item: &Value) {
        self.add_weight(OVERHEAD + key_length + item.weight());
        self.depth = self.depth.max(item.depth.saturating_add(1));
        self.holds_secret |= item.holds_secret;
        self.holds_unknown |= item.holds_unknown;
    }

    fn add_weight(&mut self, bytes: usize) {
        self.weight = self.weight.saturating_add(u32::try_from(bytes).unwrap_or(u32::MAX));
    }
}

/// A map's entry, or null.
impl std::ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        static NULL: Value = Value::NULL;
        self.get(key).unwrap_or(&NULL)
    }
}

/// Compares contents, whatever their secrecy and key order. `1` and `1.0` differ, and an unknown
/// value equals nothing.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        if self.holds_unknown || other.holds_unknown || self.weight != other.weight {
            return false;
        }
        match (&self.data, &other.data) {
            (Data::Null, Data::Null) => true,
            (Data::Bool(left), Data::Bool(right)) => left == right,
            (Data::Int(left), Data::Int(right)) => left == right,
            (Data::BigInt(left), Data::BigInt(right)) => left == right,
            (Data::Float(left), Data::Float(right)) => {
                left == right || (left.is_nan() && right.is_nan())
            }
            (Data::String(left), Data::String(right)) => Arc::ptr_eq(left, right) || left == right,
            (Data::List(left), Data::List(right)) => Arc::ptr_eq(left, right) || left == right,
            (Data::Map(left), Data::Map(right)) => Arc::ptr_eq(left, right) || left == right,
            _ => false,
        }
    }
}
