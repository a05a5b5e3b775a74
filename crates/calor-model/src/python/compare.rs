use std::hash::{DefaultHasher, Hash, Hasher};

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use crate::{Data, Value};

/// `==`, under which `1`, `1.0` and `true` are equal.
pub fn equal(left: &Value, right: &Value) -> bool {
    match (left.data(), right.data()) {
        (Data::List(left), Data::List(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(a, b)| equal(a, b))
        }
        (Data::Map(left), Data::Map(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, a)| right.get(key).is_some_and(|b| equal(a, b)))
        }
        (Data::Float(left), Data::Float(right)) => left == right,
        _ => left == right || whole(left).is_some_and(|left| Some(left) == whole(right)),
    }
}

/// `bool()`.
pub fn truthy(value: &Value) -> bool {
    match value.data() {
        Data::Null => false,
        Data::Bool(flag) => *flag,
        Data::Int(number) => *number != 0,
        Data::Float(number) => *number != 0.0,
        Data::String(text) => !text.is_empty(),
        Data::List(items) => !items.is_empty(),
        Data::Map(map) => !map.is_empty(),
        Data::BigInt(_) | Data::Unknown(_) => true,
    }
}

/// A value as a member of a hash set, compared with [`equal`].
pub struct Loose<'a>(pub &'a Value);

impl PartialEq for Loose<'_> {
    fn eq(&self, other: &Self) -> bool {
        equal(self.0, other.0)
    }
}

impl Eq for Loose<'_> {}

impl Hash for Loose<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0.data() {
            Data::String(text) => text.hash(state),
            Data::List(items) => items.iter().for_each(|item| Loose(item).hash(state)),
            // A sum, so that the order of keys does not count.
            Data::Map(map) => state.write_u64(map.iter().fold(0, |sum: u64, (key, item)| {
                let mut entry = DefaultHasher::new();
                (key, Loose(item)).hash(&mut entry);
                sum.wrapping_add(entry.finish())
            })),
            Data::Float(number) if number.fract() != 0.0 => number.to_bits().hash(state),
            _ => whole(self.0).hash(state),
        }
    }
}

/// The integer that a boolean or a number is equal to.
pub(crate) fn whole(value: &Value) -> Option<BigInt> {
    match value.data() {
        Data::Bool(flag) => Some(u8::from(*flag).into()),
        Data::Int(number) => Some((*number).into()),
        Data::BigInt(number) => Some((**number).clone()),
        Data::Float(number) if number.fract() == 0.0 => BigInt::from_f64(*number),
        _ => None,
    }
}
