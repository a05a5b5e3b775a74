//! Cloudify blueprints, as a program.
//!
//! 1. [`gather`] adds a blueprint's imports and scripts to a [`calor_source::Source`].
//! 2. [`compile`] makes a [`calor_model::Program`] of it, with no I/O.
//!
//! For a stack that exists, [`compile_errand`] adds an operation to run, and [`Scalable`] changes
//! a size in its source.
//!
//! Compiling has Cloudify's three stages. `blueprint` parses the files. `instances` and the bound
//! inputs make a deployment of it. `install` lays that out as one resource for each operation, in
//! the order of Cloudify's workflows, and `functions` turns what they read into expressions.
//!
//! This crate knows nothing of clouds or storage.

mod blueprint;
mod credentials;
mod files;
mod functions;
mod install;
mod instances;
mod program;
mod report;
mod sizes;

pub use calor_source::Purpose;
pub use credentials::credentials;
pub use functions::FUNCTIONS;
pub use install::{Errand, Order};
pub use program::{compile, compile_errand, declared_inputs, gather, is_blueprint};
pub use sizes::{Scalable, keep_sizes};
