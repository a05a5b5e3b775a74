use std::collections::HashSet;
use std::ops::Range;
use std::sync::Mutex;

use calor_model::{Diagnostic, Severity};

use super::{Parent, Site};
use crate::context::locked;

/// More than anyone reads, of errors and of warnings each.
const MOST_DIAGNOSTICS: usize = 200;

/// Diagnostics without the repeats that come from a template's many instances.
#[derive(Default)]
pub(crate) struct Report(Mutex<Found>);

#[derive(Default)]
struct Found {
    diagnostics: Vec<Diagnostic>,
    seen: HashSet<(Option<String>, Range<usize>, String)>,
    errors: usize,
}

impl Report {
    pub(crate) fn add(&self, site: Option<&Site>, mut diagnostic: Diagnostic) {
        let mut found = locked(&self.0);
        let count = match diagnostic.severity {
            Severity::Error => found.errors,
            Severity::Warning => found.diagnostics.len() - found.errors,
        };
        let file = diagnostic.span.file().map(|file| file.name().to_owned());
        if count >= MOST_DIAGNOSTICS
            || !found.seen.insert((file, diagnostic.span.range(), diagnostic.message.clone()))
        {
            return;
        }
        if let Some(site) = site.filter(|site| site.parent != Parent::Top) {
            diagnostic.notes.push(format!("in resource `{}`", site.address));
        }
        found.errors += usize::from(diagnostic.is_error());
        found.diagnostics.push(diagnostic);
    }

    /// In the order of the files.
    pub(crate) fn take(&self) -> Vec<Diagnostic> {
        let mut diagnostics = std::mem::take(&mut *locked(&self.0)).diagnostics;
        diagnostics.sort_by_cached_key(|diagnostic| {
            (
                diagnostic.span.file().map(|file| file.name().to_owned()),
                diagnostic.span.range().start,
            )
        });
        diagnostics
    }
}
