use std::collections::HashSet;
use std::ops::Range;

use crate::site::{Parent, Site};
use calor_model::{Diagnostic, DiagnosticKind, Note, Severity};
use parking_lot::Mutex;

/// More than anyone reads, of errors and of warnings each.
const MOST_DIAGNOSTICS: usize = 200;

/// Diagnostics without the repeats that come from a template's many instances.
#[derive(Default)]
pub(crate) struct Report(Mutex<Found>);

#[derive(Default)]
struct Found {
    diagnostics: Vec<Diagnostic>,
    seen: HashSet<Identity>,
    errors: usize,
}

type Identity = (Severity, Option<String>, Range<usize>, String);

impl Report {
    pub(crate) fn add(&self, site: Option<&Site>, mut diagnostic: Diagnostic) {
        let mut found = self.0.lock();
        let count = match diagnostic.severity {
            Severity::Error => found.errors,
            Severity::Warning => found.diagnostics.len() - found.errors,
        };
        // All that is evaluated after the first fails alike.
        let is_like =
            |it: &Diagnostic| it.kind == diagnostic.kind && it.severity <= diagnostic.severity;
        if count >= MOST_DIAGNOSTICS
            || (diagnostic.kind == DiagnosticKind::OverBudget
                && found.diagnostics.iter().any(is_like))
            || !found.seen.insert(identity(&diagnostic, diagnostic.severity))
        {
            return;
        }
        if let Some(site) = site.filter(|site| site.parent != Parent::Top) {
            diagnostic.notes.push(Note::InResource(site.address.clone()));
        }
        found.errors += usize::from(diagnostic.is_error());
        found.diagnostics.push(diagnostic);
    }

    /// In the order of the files.
    pub(crate) fn take(&self) -> Vec<Diagnostic> {
        let Found { mut diagnostics, seen, .. } = std::mem::take(&mut *self.0.lock());
        // A warning of what might fail says nothing new once it has failed.
        diagnostics
            .retain(|found| found.is_error() || !seen.contains(&identity(found, Severity::Error)));
        diagnostics.sort_by_cached_key(|diagnostic| {
            (
                diagnostic.span.file().map(|file| file.name().to_owned()),
                diagnostic.span.range().start,
            )
        });
        diagnostics
    }
}

fn identity(diagnostic: &Diagnostic, severity: Severity) -> Identity {
    let file = diagnostic.span.file().map(|file| file.name().to_owned());
    (severity, file, diagnostic.span.range(), diagnostic.message.clone())
}
