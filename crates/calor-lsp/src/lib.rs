//! The language server: diagnostics, completion, hover and definitions, over stdin and stdout.
//!
//! 1. Give [`serve`] a [`Host`]: the validator and the resource types.
//! 2. `diagnostics` runs that validator on a `project`, which is the disk with the editor's
//!    buffers laid over it.
//! 3. For the other features, `sketch` finds the cursor's place in a file that need not parse, and
//!    `symbols` says which names can stand there. Completion lists them; hover and definitions
//!    pick the one under the cursor.
//!
//! This crate knows nothing of clouds or storage, and fetches no URL.

mod buffers;
mod diagnostics;
mod environments;
mod features;
mod lines;
mod project;
mod server;
mod sketch;
mod symbols;

use std::sync::Arc;

use calor_model::Diagnostic;
use calor_model::schema::{PropertySchema, TypeSchema};
use calor_source::{Disk, Reader, Source};

pub use server::{Error, serve};

/// What the server shares with the command line, so that the two cannot disagree.
pub struct Host {
    /// Adds every file that a source's files name.
    pub gather: fn(&mut Source, &dyn Reader),
    pub validate: Box<Validate>,
    pub types: Vec<Type>,
    /// What is declared of a property (true), or of a key inside one, in one line.
    pub facts: fn(&PropertySchema, bool) -> String,
}

/// Says what is wrong with a source that has been gathered from the template at this path.
pub type Validate = dyn Fn(&Disk, &str, &Source) -> Vec<Finding>;

/// A lint comes with its code.
pub type Finding = (Diagnostic, Option<&'static str>);

pub struct Type {
    pub schema: Arc<TypeSchema>,
    /// Otherwise templates that use it can only be validated.
    pub deploys: bool,
}

impl Host {
    fn type_named(&self, name: &str) -> Option<&Type> {
        self.types.iter().find(|known| known.schema.name == name)
    }
}
