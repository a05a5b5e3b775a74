//! The evaluator: run-time objects, operators, and the meter that enforces the limits.

mod convert;
pub(crate) mod cursor;
pub(crate) mod equality;
mod evaluate;
mod flat;
mod machine;
pub(crate) mod number;
mod object;
pub(crate) mod operators;
mod scope;
pub(crate) mod set;
pub(crate) mod text;
pub(crate) mod time;

pub(crate) use convert::{export, import};
pub(crate) use cursor::Cursor;
pub(crate) use equality::{Key, equal};
pub(crate) use evaluate::evaluate;
pub(crate) use machine::Machine;
pub(crate) use object::{Entries, Mutability, Object, View};
pub(crate) use scope::{Lambda, Scope};
