//! Heat's templates (HOT and the CloudFormation formats) and environments, as a program.
//!
//! 1. [`gather`] follows the file names in a [`calor_source::Source`] until it holds every file.
//!    A source that came whole, from the store or in a request, needs no gathering.
//! 2. [`compile`] makes a [`calor_model::Program`] of it, with no I/O. Nested templates are
//!    compiled when the engine first links to them.
//!
//! Values come out as Heat's do, Python's quirks included. What Heat refuses is an error; what it
//! accepts but nobody would mean is a warning. This crate knows nothing of clouds or storage.

mod built_in;
pub mod describe;
mod environment;
mod functions;
mod gather;
pub mod global;
mod linker;
mod parameters;
mod program;
mod report;
mod secret_keys;
mod template;
mod version;

pub use built_in::built_in_types;
pub use calor_source::Purpose;
pub use gather::{gather, is_template};
pub use program::compile;

/// Whether a map with only this key is a call, in any version.
pub fn is_function(key: &str) -> bool {
    functions::Definition::named(key).is_some()
}
