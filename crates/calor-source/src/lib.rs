//! A stack's files: found, bundled, and parsed to trees with spans.
//!
//! 1. Make a [`Source`]: [`Disk::open`] for the command line, [`Source::from_request`] for the
//!    service.
//! 2. A front end follows the names in it with [`Source::load`], which asks a [`Reader`].
//! 3. The front end compiles each [`File`]'s [`Document`]. By then the source holds all that the
//!    stack needs, so it can be stored and compiled again with no disk.
//!
//! YAML is YAML 1.1 as PyYAML reads it. This crate does not know what a template means.

mod disk;
mod file;
mod jinja;
mod json;
mod key;
pub mod limits;
mod node;
mod purpose;
mod report;
mod source;
mod yaml;

pub use disk::{Disk, Fetch, Folder, starts_line};
pub use file::{Document, File, conceal};
pub use jinja::{check_jinja, render_jinja};
pub use node::{Entry, Node};
pub use purpose::Purpose;
pub use report::{Report, one_of};
pub use source::{Given, Origin, ReadError, Reader, Request, Size, Source, Unread, Values};
pub use yaml::dump as dump_yaml;
