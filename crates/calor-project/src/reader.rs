//! Takes texts, lists and paths out of the file's tree, and reports what has another shape.

use std::path::Path;

use calor_model::{Severity, Span};
use calor_source::{Entry, Node, Report};

use crate::schema::{self, Section};

/// A text, and where it is written.
#[derive(Clone)]
pub struct Text {
    pub text: String,
    pub span: Span,
}

pub(crate) struct Reader<'a> {
    pub report: Report,
    /// The file's own, which its paths start from.
    pub folder: &'a Path,
}

impl Reader<'_> {
    /// `what` names the map in an error.
    pub(crate) fn check_keys(&mut self, node: &Node, section: Section, what: &str) {
        if !node.value().is_null() {
            self.report.map(node, what, "write `key: value` on each line, indented alike");
        }
        let keys: Vec<_> = schema::keys(section).map(|(key, _)| key).collect();
        self.report.check_keys(node, &keys, what, Severity::Error, |_| None);
    }

    pub(crate) fn entries<'n>(&mut self, node: &'n Node, key: &str) -> &'n [Entry] {
        self.report.section(node, key)
    }

    pub(crate) fn text(&mut self, node: &Node, what: &str) -> Option<Text> {
        let text = node.as_str().filter(|text| !text.is_empty());
        if text.is_none() {
            let (message, hint) = match node.value() {
                it if it.is_null() || it.as_str().is_some() => {
                    (format!("{what} is empty"), "give it a value, or remove it")
                }
                it if it.depth() == 0 => {
                    (format!("{what} must be text, not {}", it.kind()), "put it in quotes")
                }
                it => (format!("{what} must be text, not {}", it.kind()), "give one value"),
            };
            self.report.error(node.span(), message, hint);
        }
        Some(Text { text: text?.to_owned(), span: node.span().clone() })
    }

    pub(crate) fn text_at(&mut self, node: &Node, key: &str) -> Option<Text> {
        self.text(node.get(key)?, &format!("`{key}`"))
    }

    /// None if the key is not there.
    pub(crate) fn texts_at(&mut self, node: &Node, key: &str) -> Option<Vec<Text>> {
        let list = node.get(key)?;
        if list.as_list().is_none() && !list.value().is_null() {
            let message = format!("`{key}` must be a list, not {}", list.value().kind());
            self.report.error(list.span(), message, format!("write `{key}: [first, second]`"));
        }
        let what = format!("an item of `{key}`");
        Some(list.items().iter().filter_map(|item| self.text(item, &what)).collect())
    }

    /// A URL stays as it is.
    pub(crate) fn place(&self, path: Text) -> Text {
        match path.text.contains("://") {
            true => path,
            false => Text { text: self.folder.join(&path.text).display().to_string(), ..path },
        }
    }

    pub(crate) fn paths_at(&mut self, node: &Node, key: &str) -> Option<Vec<Text>> {
        Some(self.texts_at(node, key)?.into_iter().map(|path| self.place(path)).collect())
    }
}
