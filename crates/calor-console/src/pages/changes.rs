//! A plan or a drift as a diff, in the command line's words.

use calor_engine::{Change, Drift, Plan};
use calor_report::{Detail, Entry, Tone};

/// With more entries than this, the properties of what is new start folded.
const MOST_UNFOLDED: usize = 8;

const EXPANDER: &str = "“Show everything”";

pub(super) struct Changes<'a> {
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Changes<'a> {
    /// Its resources, and then its outputs.
    pub(super) fn of_plan(plan: &'a Plan, full: bool) -> Self {
        let mut changes = Self::new(&plan.changes, full);
        let detail = Detail { full, show_secrets: false };
        changes.entries.extend(calor_report::output_entries(&plan.outputs, detail, EXPANDER));
        changes
    }

    pub(super) fn new(changes: &'a [Change], full: bool) -> Self {
        let detail = Detail { full, show_secrets: false };
        Self { entries: calor_report::entries(changes, detail, EXPANDER) }
    }

    pub(super) fn of_drift(drift: &'a [Drift], full: bool) -> Self {
        let detail = Detail { full, show_secrets: false };
        Self { entries: calor_report::drift_entries(drift, detail, "“Show everything”") }
    }

    pub(super) fn is_open(&self, entry: &Entry) -> bool {
        entry.tone != Tone::Added || self.entries.len() <= MOST_UNFOLDED
    }

    pub(super) fn class(&self, tone: &Tone) -> &'static str {
        match tone {
            Tone::Plain => "plain",
            Tone::Quiet => "quiet",
            Tone::Note => "aside",
            Tone::Added => "added",
            Tone::Changed => "changed",
            Tone::Replaced => "replaced",
            Tone::Removed => "removed",
        }
    }
}
