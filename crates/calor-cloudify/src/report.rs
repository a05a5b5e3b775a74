use std::collections::HashSet;
use std::ops::Range;

use calor_model::{Diagnostic, Span, did_you_mean};

/// Diagnostics, each once however many instances meet it.
#[derive(Default)]
pub(crate) struct Report {
    pub diagnostics: Vec<Diagnostic>,
    seen: HashSet<(Option<String>, Range<usize>, String)>,
}

impl Report {
    pub(crate) fn add(&mut self, diagnostic: Diagnostic) {
        let span = &diagnostic.span;
        if self.seen.insert((span.location(), span.range(), diagnostic.message.clone())) {
            self.diagnostics.push(diagnostic);
        }
    }

    pub(crate) fn error(
        &mut self,
        span: &Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.add(Diagnostic::error(span, message).with_hint(hint.into()));
    }

    pub(crate) fn warn(&mut self, span: &Span, message: impl Into<String>, hint: &str) {
        self.add(Diagnostic::warning(span, message).with_hint(hint.to_owned()));
    }

    /// `what` is a noun, such as "node type".
    pub(crate) fn unknown<S: AsRef<str>>(
        &mut self,
        span: &Span,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) {
        self.add(unknown(span, what, name, known));
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

pub(crate) fn unknown<S: AsRef<str>>(
    span: &Span,
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> Diagnostic {
    const MOST_LISTED: usize = 20;
    let known: Vec<S> = known.into_iter().collect();
    let names: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let import = name.starts_with("cloudify.").then(|| "import the file that defines it".into());
    let listed = (1..=MOST_LISTED)
        .contains(&names.len())
        .then(|| format!("use one of `{}`", names.join("`, `")));
    let hint = did_you_mean(name, &names).or(import).or(listed);
    Diagnostic::error(span, format!("there is no {what} `{name}`")).with_hint(hint)
}

/// "`a` → `b` → `a`".
pub(crate) fn ring<S: AsRef<str>>(members: &[S]) -> String {
    let names = members.iter().chain(members.first());
    names.map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(" → ")
}
