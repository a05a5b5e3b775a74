//! Reads `calor.yaml`: a team's stacks, how they hang together, and the targets that they go to.
//!
//! 1. [`Project::read`] gives the file as one target sees it, with its stacks in dependency order.
//! 2. The caller finds each [`Input`]'s value, and hands a [`Stack`]'s directives to the engine.
//! 3. [`check`] finds the mistakes under every target, and [`schema`] says which keys there are.
//!
//! This crate reads no cloud, no state and no secret.

mod input;
mod order;
mod project;
mod reader;
pub mod schema;
mod stack;

pub use input::{Input, Parameter, Secret};
pub use project::{Project, Target, check};
pub use reader::Text;
pub use stack::Stack;

pub const FILE_NAME: &str = "calor.yaml";

/// Whether the file at this path is a project file.
pub fn is_project_file(path: &str) -> bool {
    std::path::Path::new(path).file_name().is_some_and(|name| name == FILE_NAME)
}
