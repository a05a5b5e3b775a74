//! Reads a file of rules or of tests, in which whatever is not understood is an error.

use anyhow::Result;
use calor_engine::EngineError;
use calor_model::{Diagnostic, Severity, Span};
use calor_source::{Disk, Node, Report, one_of};

/// Gathers every mistake. A method that finds one gives nothing, so that reading can go on.
#[derive(Default)]
pub(crate) struct Strict(Report);

impl Strict {
    /// The file's top map, which may have these keys.
    pub(crate) fn open(&mut self, disk: &Disk, path: &str, keys: &[&str]) -> Option<Node> {
        let file = disk.read(path).map_err(|error| self.0.add(*error)).ok()?;
        let document = file.document().map_err(|error| self.0.add(error.clone())).ok()?;
        // A repeated key would drop a rule or an assertion.
        for warning in document.warnings.iter().cloned() {
            self.0.add(Diagnostic { severity: Severity::Error, ..warning });
        }
        let root = &document.root;
        self.record(root, &format!("`{path}`"), keys).then(|| root.clone())
    }

    /// Whether `node` is a map. It may have only these keys.
    pub(crate) fn record(&mut self, node: &Node, what: &str, keys: &[&str]) -> bool {
        let hint = format!("its keys are `{}`", keys.join("`, `"));
        let is_map = self.0.map(node, what, &hint).is_some();
        self.0.check_keys(node, keys, what, Severity::Error, |_| None);
        is_map
    }

    /// The entries of `node`, which must be a map that has some.
    pub(crate) fn entries<'a>(&mut self, node: &'a Node, what: &str) -> &'a [calor_source::Entry] {
        if node.entries().is_empty() {
            self.error(node.span(), format!("{what} must be a map with at least one entry"), None);
        }
        node.entries()
    }

    pub(crate) fn text<'a>(&mut self, node: &'a Node, what: &str) -> Option<&'a str> {
        let text = node.as_str().filter(|text| !text.trim().is_empty());
        if text.is_none() {
            let found = if node.as_str().is_some() { "empty" } else { node.value().kind() };
            let hint = "put it in quotes".to_owned();
            let hint = (node.as_str().is_none() && !node.value().is_null()).then_some(hint);
            self.error(node.span(), format!("{what} must be text, but it is {found}"), hint);
        }
        text
    }

    /// The text at `key`, if there is that key.
    pub(crate) fn text_at<'a>(&mut self, node: &'a Node, key: &str) -> Option<&'a str> {
        self.text(node.get(key)?, &format!("`{key}`"))
    }

    /// The texts at `key`, which has one or a list of them.
    pub(crate) fn texts_at<'a>(&mut self, node: &'a Node, key: &str) -> Vec<(&'a str, &'a Span)> {
        let Some(list) = node.get(key) else { return Vec::new() };
        if list.one_or_more().is_empty() {
            self.error(list.span(), format!("`{key}` is an empty list"), None);
        }
        let text = |item: &'a Node| Some((self.text(item, &format!("`{key}`"))?, item.span()));
        list.one_or_more().iter().filter_map(text).collect()
    }

    pub(crate) fn choice<'a>(&mut self, node: &Node, words: &[&'a str]) -> Option<&'a str> {
        let found = words.iter().find(|word| Some(**word) == node.as_str());
        if found.is_none() {
            let hint = one_of(node.as_str().unwrap_or_default(), words);
            self.error(node.span(), format!("{} has no meaning here", node.value().brief()), hint);
        }
        found.copied()
    }

    pub(crate) fn error(&mut self, span: &Span, message: String, hint: impl Into<Option<String>>) {
        self.add(Diagnostic::error(span, message).with_hint(hint));
    }

    pub(crate) fn add(&mut self, mistake: Diagnostic) {
        self.0.add(mistake);
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.0.finish() {
            mistakes if mistakes.is_empty() => Ok(()),
            mistakes => Err(EngineError::Invalid(mistakes).into()),
        }
    }
}
