//! A plan or a drift as a diff, in the command line's words.

use calor_engine::{Change, Drift, Plan};
use calor_model::Value;
use calor_report::{Detail, Entry, Tone};

use crate::stack::revisions::Difference;

/// With more entries than this, the properties of what is new start folded.
const MOST_UNFOLDED: usize = 8;

const EXPANDER: &str = "“Show everything”";

#[derive(Default)]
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
        Self { entries: calor_report::drift_entries(drift, detail, EXPANDER) }
    }

    pub(super) fn of_errands(runs: &'a [Change]) -> Self {
        let mut changes = Self::new(runs, true);
        changes.entries.iter_mut().for_each(|entry| entry.action = "run".to_owned());
        changes
    }

    pub(super) fn of_revisions(differences: Vec<Difference>, full: bool) -> Self {
        let entry = |Difference { kind, name, values }| {
            let (tone, sign, action) = match values.each_ref().map(Value::is_null) {
                [true, _] => (Tone::Added, '+', "added"),
                [_, true] => (Tone::Removed, '-', "removed"),
                _ => (Tone::Changed, '~', "changed"),
            };
            // A file that comes or goes is shown by its lines.
            let values =
                values.map(|it| if it.is_null() && kind == "file" { "".into() } else { it });
            let detail = Detail { full, show_secrets: false };
            let details = calor_report::difference(&name, values.each_ref(), detail, EXPANDER);
            let action = action.to_owned();
            Entry { label: name, type_name: kind, tone, sign, action, alarm: None, details }
        };
        Self { entries: differences.into_iter().map(entry).collect() }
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
