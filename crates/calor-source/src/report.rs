//! Collects diagnostics, with the checks that every section of a file needs.

use std::collections::HashSet;
use std::ops::Range;

use calor_model::{Diagnostic, Severity, Span, did_you_mean, python};

use crate::{Entry, Node, conceal};

/// Holds each diagnostic once, however often a front end meets it.
#[derive(Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    seen: HashSet<(Option<String>, Range<usize>, String)>,
}

impl Report {
    pub fn add(&mut self, diagnostic: Diagnostic) {
        let span = &diagnostic.span;
        let file = span.file().map(|file| file.name().to_owned());
        if self.seen.insert((file, span.range(), diagnostic.message.clone())) {
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub fn extend(&mut self, diagnostics: &[Diagnostic]) {
        diagnostics.iter().for_each(|diagnostic| self.add(diagnostic.clone()));
    }

    pub fn error(&mut self, span: &Span, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Diagnostic::error(span, message).with_hint(hint.into()));
    }

    pub fn warn(&mut self, span: &Span, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Diagnostic::warning(span, message).with_hint(hint.into()));
    }

    /// The entries of `node`, which must be a map. `what` names it in the error.
    pub fn map<'a>(&mut self, node: &'a Node, what: &str, hint: &str) -> Option<&'a [Entry]> {
        if node.as_map().is_none() {
            self.error(
                node.span(),
                format!("{what} must be a map, not {}", node.value().kind()),
                hint,
            );
        }
        node.as_map()
    }

    /// The entries of the section `name`, which may be absent or empty.
    pub fn section<'a>(&mut self, root: &'a Node, name: &str) -> &'a [Entry] {
        let section = root.get(name).filter(|section| python::truthy(section.value()));
        let hint = "write each entry as `name:` with its definition indented below, and no `-`";
        section
            .and_then(|section| self.map(section, &format!("`{name}`"), hint))
            .unwrap_or_default()
    }

    /// Reports each key of `node` that is not `allowed`. `hint` may know better than spelling does.
    pub fn check_keys(
        &mut self,
        node: &Node,
        allowed: &[&str],
        what: &str,
        severity: Severity,
        hint: impl Fn(&str) -> Option<String>,
    ) {
        for entry in node.entries().iter().filter(|entry| !allowed.contains(&&*entry.key)) {
            let ignored = if severity == Severity::Warning { ", and is ignored" } else { "" };
            let message = format!("`{}` is not a key of {what}{ignored}", entry.key);
            let hint = hint(&entry.key).unwrap_or_else(|| one_of(&entry.key, allowed));
            self.add(Diagnostic {
                severity,
                ..Diagnostic::error(&entry.key_span, message).with_hint(hint)
            });
        }
    }

    pub fn finish(self) -> Vec<Diagnostic> {
        let shown = |it: Diagnostic| if it.span.is_hidden() { conceal(it) } else { it };
        self.diagnostics.into_iter().map(shown).collect()
    }
}

/// A hint that offers the nearest of `allowed`, or else all of them.
pub fn one_of(name: &str, allowed: &[&str]) -> String {
    did_you_mean(name, allowed).unwrap_or_else(|| format!("use one of `{}`", allowed.join("`, `")))
}
