//! The names that can stand at a place in a file, with what they mean and where they are defined.

mod blueprint;
mod declared;
mod environment;
mod files;
mod project_file;
mod template;
mod types;
mod words;

use std::collections::HashSet;

use calor_model::{Span, Step};
use calor_source::{File, Node};
use gen_lsp_types::CompletionItemKind;

use crate::project::{FileKind, Project};
use crate::sketch;

#[derive(Clone)]
pub(crate) struct Symbol {
    pub name: String,
    pub kind: CompletionItemKind,
    /// One line, such as its type and default.
    pub detail: String,
    /// Markdown.
    pub description: String,
    pub definitions: Vec<Span>,
    /// Otherwise it is explained, but not suggested.
    pub is_offered: bool,
    pub is_required: bool,
}

/// What can stand at one place.
#[derive(Default)]
pub(crate) struct Slot {
    /// The keys of a map there.
    pub keys: Vec<Symbol>,
    pub values: Vec<Symbol>,
    pub functions: Vec<Symbol>,
    /// The keys that are there already.
    pub present: HashSet<String>,
}

/// A [`Step`] that patterns can match.
#[derive(Clone, Copy, PartialEq)]
enum Part<'a> {
    Key(&'a str),
    Item(usize),
}

/// The file that is asked about.
struct Scope<'a> {
    project: &'a Project<'a>,
    path: &'a str,
    root: Node,
    /// The word at the cursor. What is costly to explain is explained for it alone.
    word: &'a str,
}

pub(crate) fn at(project: &Project, path: &str, file: &File, steps: &[Step], word: &str) -> Slot {
    let scope = Scope { project, path, root: sketch::tree(file), word };
    let parts = steps.iter().map(|step| match step {
        Step::Key(key) => Part::Key(key),
        Step::Index(index) => Part::Item(*index),
    });
    let parts: Vec<_> = parts.collect();
    let slot = match FileKind::of(file) {
        FileKind::Template => template::slot(&scope, &parts),
        FileKind::Blueprint => blueprint::slot(&scope, &parts),
        FileKind::Environment => environment::slot(&scope, &parts),
        FileKind::ProjectFile => project_file::slot(&scope, &parts),
        FileKind::Other if parts.is_empty() && scope.root.entries().len() <= 1 => {
            Slot::keys(words::explained(["heat_template_version", "resource_registry"]))
        }
        FileKind::Other => Slot::default(),
    };
    let present = scope.node(&parts).map(Node::entries).unwrap_or_default();
    Slot { present: present.iter().map(|entry| entry.key.to_string()).collect(), ..slot }
}

impl Symbol {
    fn new(name: impl Into<String>, kind: CompletionItemKind) -> Self {
        Self {
            name: name.into(),
            kind,
            detail: String::new(),
            description: String::new(),
            definitions: Vec::new(),
            is_offered: true,
            is_required: false,
        }
    }
}

impl Slot {
    fn keys(keys: Vec<Symbol>) -> Self {
        Self { keys, ..Self::default() }
    }

    fn values(values: Vec<Symbol>) -> Self {
        Self { values, ..Self::default() }
    }

    fn choices(names: impl IntoIterator<Item: Into<String>>) -> Self {
        let choice = |name| Symbol::new(name, CompletionItemKind::EnumMember);
        Self::values(names.into_iter().map(choice).collect())
    }
}

impl Scope<'_> {
    fn node(&self, parts: &[Part]) -> Option<&Node> {
        parts.iter().try_fold(&self.root, |node, part| match part {
            Part::Key(key) => node.get(key),
            Part::Item(index) => node.items().get(*index),
        })
    }
}
