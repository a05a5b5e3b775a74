//! Which entries of a list are a resource's to remove, where others can add to that list too.

use calor_model::Value;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value as Json, json};

use super::{Items, Outcome, Work};

/// An entry goes by a key: itself in a list, and its name in a map.
pub(crate) struct Tenure<'a> {
    work: Work<'a>,
    property: &'static str,
    /// What the old properties list, and what an unfinished step may have added.
    ours: IndexSet<Json>,
    /// Those that were there when the resource first asked for them, with their values in a map.
    earlier: IndexMap<Json, Json>,
    /// The list is the resource's own, so that what others add to it is drift.
    is_sole: bool,
}

impl<'a> Tenure<'a> {
    /// For a list that is only shared. `applied` is what the recorded properties ask for.
    pub(crate) fn new(
        work: &Work<'a>,
        property: &'static str,
        applied: impl IntoIterator<Item = Json>,
    ) -> Self {
        let mut ours = IndexSet::from_iter(applied);
        ours.extend(work.job.data(property).to_json().items().iter().cloned());
        let noted = work.job.data(&earlier_note(property)).to_json();
        let earlier = noted.items().iter().map(|pair| (pair[0].clone(), pair[1].clone()));
        let earlier = earlier.filter(|(key, _)| ours.contains(key)).collect();
        Self { work: *work, property, ours, earlier, is_sole: false }
    }

    pub(crate) fn sole(self) -> Self {
        Self { is_sole: true, ..self }
    }

    /// Stores what a crash must not lose. Call it before the list is changed.
    pub(crate) async fn begin(
        &mut self,
        wanted: &IndexSet<Json>,
        held: &IndexMap<Json, Json>,
    ) -> Outcome {
        self.earlier.retain(|key, _| held.contains_key(key));
        let found =
            held.iter().filter(|(key, _)| wanted.contains(*key) && !self.ours.contains(*key));
        self.earlier.extend(found.map(|(key, value)| (key.clone(), value.clone())));
        let pairs: Vec<_> = self.earlier.iter().map(|(key, value)| json!([key, value])).collect();
        self.note(&earlier_note(self.property), pairs.iter());
        self.note(self.property, self.ours.union(wanted));
        Ok(self.work.job.save().await?)
    }

    /// The list is as wanted.
    pub(crate) fn end(&self, wanted: &IndexSet<Json>) {
        self.note(self.property, wanted.iter());
    }

    /// Whether the resource had asked for it before this step.
    pub(crate) fn is_ours(&self, key: &Json) -> bool {
        self.ours.contains(key)
    }

    /// Whether an entry that is not wanted goes.
    pub(crate) fn may_remove(&self, key: &Json) -> bool {
        self.is_repair() || (self.is_ours(key) && self.earlier_value(key).is_none())
    }

    /// What an entry that is no longer wanted goes back to. One that a template drops from the
    /// resource's own list goes, whoever made it: the plan shows that.
    pub(crate) fn earlier_value(&self, key: &Json) -> Option<&Json> {
        self.earlier.get(key).filter(|_| !self.is_sole || self.work.job.is_rolling_back())
    }

    /// Drift was to be repaired, and the plan has shown what the list holds. A type under other
    /// names has it pending under one of those.
    fn is_repair(&self) -> bool {
        let pending = &self.work.job.record().pending;
        let is_shown = match pending.get(self.property) {
            Some(seen) => seen.is_known(),
            None => pending.children().any(Value::is_known),
        };
        self.is_sole && self.work.job.is_repairing() && is_shown
    }

    fn note<'k>(&self, name: &str, items: impl Iterator<Item = &'k Json>) {
        let (job, items) = (self.work.job, Value::list(items));
        let note = match items.items() {
            [] => Value::NULL,
            _ => items.marked_like(&job.properties()[self.property]).marked_like(&job.data(name)),
        };
        job.set_data(name, note);
    }
}

fn earlier_note(property: &str) -> String {
    format!("earlier_{property}")
}
