//! Python's equality and hashing: `1`, `1.0` and `true` are one key.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::{Entries, Machine, Mutability, Object, number, set};
use crate::error::{EvalError, Result};

/// An object that is fit to be a dictionary key or a set member.
#[derive(Clone)]
pub(crate) struct Key {
    object: Object,
    hash: u64,
    /// The steps that hashing took, which also bound what a comparison takes.
    weight: usize,
}

impl Key {
    pub(crate) fn new(machine: &Machine, object: Object) -> Result<Self> {
        let before = machine.steps_taken();
        let hash = hash(machine, &object)?;
        Ok(Self { object, hash, weight: machine.steps_taken() - before })
    }

    pub(crate) fn object(&self) -> Object {
        self.object.clone()
    }

    /// Pays for one more look-up of this key.
    pub(crate) fn paid(&self, machine: &Machine) -> Result<&Self> {
        machine.spend(self.weight).map(|()| self)
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
            && matches!(equal(&Machine::unlimited(), &self.object, &other.object), Ok(true))
    }
}

impl Eq for Key {}

pub(crate) fn equal(machine: &Machine, left: &Object, right: &Object) -> Result<bool> {
    let _level = machine.descend()?;
    left.readable().and(right.readable())?;
    Ok(match (left, right) {
        (Object::Null, Object::Null) => true,
        (Object::String(left), Object::String(right)) => {
            left.len() == right.len() && machine.read(left).map(|()| left == right)?
        }
        (Object::List(left_kind, left), Object::List(right_kind, right)) => {
            left_kind == right_kind && equal_items(machine, left, right)?
        }
        (Object::Dict(_, left), Object::Dict(_, right)) => equal_entries(machine, left, right)?,
        _ if left.is_set() && right.is_set() => {
            left.size() == right.size() && set::is_subset(machine, left, right)?
        }
        (Object::Stream(left), Object::Stream(right)) => Rc::ptr_eq(left, right),
        (Object::Memorized(left), Object::Memorized(right)) => Rc::ptr_eq(left, right),
        (Object::Ordered(left), Object::Ordered(right)) => Rc::ptr_eq(left, right),
        (Object::Regex(left), Object::Regex(right)) => left == right,
        (Object::DateTime(left), Object::DateTime(right)) => left.instant() == right.instant(),
        (Object::Timespan(left), Object::Timespan(right)) => left == right,
        _ => number::compare(machine, left, right)? == Some(Ordering::Equal),
    })
}

fn equal_items(machine: &Machine, left: &[Object], right: &[Object]) -> Result<bool> {
    if left.len() != right.len() {
        return Ok(false);
    }
    for (left, right) in left.iter().zip(right) {
        if !equal(machine, left, right)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn equal_entries(machine: &Machine, left: &Entries, right: &Entries) -> Result<bool> {
    if left.len() != right.len() {
        return Ok(false);
    }
    for (key, value) in left {
        match right.get(key.paid(machine)?) {
            Some(other) if equal(machine, value, other)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn hash(machine: &Machine, object: &Object) -> Result<u64> {
    let _level = machine.descend()?;
    machine.spend(2)?;
    let mut combined = 0_u64;
    match object {
        Object::List(Mutability::Frozen, items) => {
            for item in items.iter() {
                combined = digest((combined, hash(machine, item)?));
            }
        }
        // Sums, because order does not count.
        Object::Dict(Mutability::Frozen, entries) => {
            for (key, value) in entries.iter() {
                combined = combined
                    .wrapping_add(digest((hash(machine, &key.object)?, hash(machine, value)?)));
            }
        }
        Object::Set(members) => {
            for member in members.iter() {
                combined = combined.wrapping_add(digest(hash(machine, &member.object)?));
            }
        }
        _ => return hash_scalar(machine, object),
    }
    Ok(combined)
}

fn hash_scalar(machine: &Machine, object: &Object) -> Result<u64> {
    object.readable()?;
    Ok(match object {
        Object::Null => 0,
        Object::Bool(value) => digest(i64::from(*value)),
        Object::Int(value) => digest(value),
        Object::BigInt(value) => machine.spend(number::words(value)).map(|()| digest(value))?,
        Object::Float(value) => match BigInt::from_f64(*value) {
            Some(whole) if value.fract() == 0.0 => hash_scalar(machine, &whole.into())?,
            // No NaN equals another, so a shared hash would only make them collide.
            _ if value.is_nan() => digest(machine.steps_taken()),
            _ => digest(value.to_bits()),
        },
        Object::String(text) => machine.read(text).map(|()| digest(text))?,
        Object::Stream(stream) => digest(Rc::as_ptr(stream)),
        Object::Memorized(replay) => digest(Rc::as_ptr(replay)),
        Object::Ordered(ordered) => digest(Rc::as_ptr(ordered)),
        Object::Regex(pattern) => machine.read(&pattern.source).map(|()| digest(pattern))?,
        Object::DateTime(time) => digest(time.instant()),
        Object::Timespan(span) => digest(span.microseconds()),
        _ => {
            let hint = match object {
                Object::Dict(..) => "; copy it with `dict(it.items())`",
                _ if object.is_iterable() => "; copy it with `.toList()`",
                _ => "",
            };
            let name = object.type_name();
            return Err(EvalError::value(format!(
                "this {name} cannot be a key or a member of a set{hint}"
            )));
        }
    })
}
