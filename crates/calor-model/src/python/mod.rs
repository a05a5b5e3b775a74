//! Python's quirks, where they show through templates: how values are spelt, read and compared.
//!
//! These functions look through the secret mark and expect known values. Callers carry the marks.

mod compare;
mod json;
mod number;
mod spell;

pub(crate) use compare::whole;
pub use compare::{Loose, equal, truthy};
pub use json::{JsonBuilder, JsonError, loads, loads_with};
pub use number::{MOST_DIGITS, boolean, float, int, number, to_int};
pub use spell::{dumps, dumps_sorted, float_repr, repr, str};
