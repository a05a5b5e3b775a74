//! Collects diagnostics, with the checks that every section of a file needs.

use calor_model::{Diagnostic, Severity, Span, Value, did_you_mean, python};
use calor_source::{Entry, Node, conceal};

#[derive(Default)]
pub(crate) struct Report {
    diagnostics: Vec<Diagnostic>,
    /// Where secrets are written.
    secrets: Vec<Span>,
}

impl Report {
    pub(crate) fn add(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    pub(crate) fn extend(&mut self, diagnostics: &[Diagnostic]) {
        self.diagnostics.extend_from_slice(diagnostics);
    }

    pub(crate) fn error(
        &mut self,
        span: &Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.add(Diagnostic::error(span, message).with_hint(hint.into()));
    }

    pub(crate) fn warn(
        &mut self,
        span: &Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.add(Diagnostic::warning(span, message).with_hint(hint.into()));
    }

    /// No diagnostic will quote the lines of `span`.
    pub(crate) fn hide(&mut self, span: &Span) {
        self.secrets.push(span.clone());
    }

    /// The entries of `node`, which must be a map. `what` names it in the error.
    pub(crate) fn map<'a>(
        &mut self,
        node: &'a Node,
        what: &str,
        hint: &str,
    ) -> Option<&'a [Entry]> {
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
    pub(crate) fn section<'a>(&mut self, root: &'a Node, name: &str) -> &'a [Entry] {
        let section = root.get(name).filter(|section| python::truthy(section.value()));
        let hint = "write each entry as `name:` with its definition indented below, and no `-`";
        section
            .and_then(|section| self.map(section, &format!("`{name}`"), hint))
            .unwrap_or_default()
    }

    /// Reports each key of `node` that is not `allowed`. `hint` may know better than spelling does.
    pub(crate) fn check_keys(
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

    pub(crate) fn finish(self) -> Vec<Diagnostic> {
        let mut secrets: Vec<_> = self.secrets.iter().filter_map(lines).collect();
        secrets.sort_unstable();
        let shows_secret = |span: &Span| {
            lines(span).is_some_and(|(file, first, last)| {
                let after = secrets.partition_point(|secret| (secret.0, secret.1) <= (file, last));
                secrets[..after].last().is_some_and(|secret| secret.0 == file && secret.2 >= first)
            })
        };
        let shown = |diagnostic: &Diagnostic| match shows_secret(&diagnostic.span) {
            true => conceal(diagnostic.clone()),
            false => diagnostic.clone(),
        };
        self.diagnostics.iter().map(shown).collect()
    }
}

/// A hint that offers the nearest of `allowed`, or else all of them.
pub(crate) fn one_of(name: &str, allowed: &[&str]) -> String {
    did_you_mean(name, allowed).unwrap_or_else(|| format!("use one of `{}`", allowed.join("`, `")))
}

/// `key` in backticks, unless the map or text that it comes from is secret.
pub(crate) fn quoted(key: &str, owner: &Value) -> String {
    format!("`{}`", if owner.is_secret() { calor_model::MASK } else { key })
}

/// A span's file and its first and last lines.
fn lines(span: &Span) -> Option<(&str, usize, usize)> {
    let (file, range) = (span.file()?, span.range());
    let last = range.end.saturating_sub(1).max(range.start);
    Some((file.name(), file.position(range.start).line, file.position(last).line))
}
