//! Swift's types.

mod container;

use crate::cloud::Definition;

pub(crate) const TYPES: &[&Definition] = &[&container::CONTAINER];
