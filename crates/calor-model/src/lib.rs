//! What every part of calor agrees on: values, expressions, modules and diagnostics.
//!
//! A front end compiles files to a [`Program`]: [`Module`]s whose resources and outputs are
//! [`Expr`]essions. The engine evaluates those in a [`Scope`] to get [`Value`]s, which may be
//! unknown or secret. Whatever is wrong becomes a [`Diagnostic`] that points at a [`Span`].
//!
//! This crate does no I/O and knows no template syntax.

mod address;
mod diagnostic;
mod expr;
pub mod limits;
mod module;
pub mod python;
mod redactions;
pub mod schema;
mod scope;
mod span;
mod value;

pub use address::Address;
pub use diagnostic::{
    Diagnostic, DiagnosticKind, Note, Problem, Severity, Step, closest, did_you_mean,
};
pub use expr::{Entry, Expr, ExprKind, Function};
pub use module::{
    Binding, Existing, Ground, Hook, Inline, Link, Linker, Module, Output, Parameters, Program,
    Resource, Restrictions, Schemas, Target, Upkeep,
};
pub use redactions::Redactions;
pub use scope::{EvalError, Reference, Scope, StackIdentity};
pub use span::{Position, SourceFile, Span};
pub use value::{Data, MASK, Map, Unknown, Value, names_a_secret};

/// A name that is cheap to copy: a map key, a resource, a parameter.
pub type Name = std::sync::Arc<str>;
