//! A stack's records in memory, indexed, with a note of which have yet to be written.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use calor_model::Name;

use crate::{Batch, DeletionPolicy, RecordId, ResourceRecord, StackRecord};

#[derive(Default)]
pub(crate) struct Ledger {
    records: BTreeMap<RecordId, Arc<ResourceRecord>>,
    by_place: BTreeSet<(Option<RecordId>, Name, RecordId)>,
    by_physical_id: HashMap<String, Vec<RecordId>>,
    unwritten: BTreeSet<RecordId>,
    last_id: u64,
    /// Every record counts as having the policy `Retain`.
    pub retains_all: bool,
}

impl Ledger {
    pub(crate) fn new(stack: Option<&StackRecord>, records: Vec<ResourceRecord>) -> Self {
        // Each operation numbers from a block of its own, so no id is ever used twice.
        let mut ledger =
            Self { last_id: stack.map_or(0, |stack| stack.serial << 32), ..Self::default() };
        let is_clean = stack.is_some_and(|stack| stack.status.is_complete());
        for mut record in records {
            if is_clean {
                record.required_before.clear();
            }
            ledger.last_id = ledger.last_id.max(record.id.0);
            ledger.index(Arc::new(record));
        }
        ledger
    }

    pub(crate) fn next_id(&mut self) -> RecordId {
        self.last_id += 1;
        RecordId(self.last_id)
    }

    pub(crate) fn get(&self, id: RecordId) -> Option<&Arc<ResourceRecord>> {
        self.records.get(&id)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<ResourceRecord>> {
        self.records.values()
    }

    pub(crate) fn children(
        &self,
        parent: Option<RecordId>,
    ) -> impl Iterator<Item = &Arc<ResourceRecord>> {
        self.by_place
            .range((parent, Name::default(), RecordId(0))..)
            .take_while(move |place| place.0 == parent)
            .filter_map(|place| self.get(place.2))
    }

    /// Every generation of one resource, oldest first.
    pub(crate) fn generations(
        &self,
        parent: Option<RecordId>,
        name: &Name,
    ) -> Vec<Arc<ResourceRecord>> {
        self.by_place
            .range((parent, name.clone(), RecordId(0))..=(parent, name.clone(), RecordId(u64::MAX)))
            .filter_map(|place| self.get(place.2).cloned())
            .collect()
    }

    /// `roots` and all that lies inside them.
    pub(crate) fn with_descendants(
        &self,
        mut roots: Vec<Arc<ResourceRecord>>,
    ) -> Vec<Arc<ResourceRecord>> {
        let mut next = 0;
        while let Some(id) = roots.get(next).map(|record| record.id) {
            roots.extend(self.children(Some(id)).cloned());
            next += 1;
        }
        roots
    }

    /// `record`, then its parent, and so on.
    pub(crate) fn lineage<'a>(
        &'a self,
        record: &'a ResourceRecord,
    ) -> impl Iterator<Item = &'a ResourceRecord> {
        std::iter::successors(Some(record), |record| self.get(record.parent?).map(Arc::as_ref))
    }

    /// Whether deleting the record leaves its resource in the cloud.
    pub(crate) fn is_retained(&self, record: &ResourceRecord) -> bool {
        // What never finished being made holds nothing to keep.
        let is_whole = |record: &ResourceRecord| record.ready || record.role == crate::Role::Module;
        record.external
            || self.retains_all
            || self
                .lineage(record)
                .take_while(|record| is_whole(record))
                .any(|record| record.deletion_policy == DeletionPolicy::Retain)
    }

    pub(crate) fn with_physical_id(
        &self,
        physical_id: &str,
    ) -> impl Iterator<Item = &Arc<ResourceRecord>> {
        self.by_physical_id
            .get(physical_id)
            .into_iter()
            .flatten()
            .rev()
            .filter_map(|id| self.get(*id))
    }

    pub(crate) fn insert(&mut self, record: ResourceRecord) {
        self.unwritten.insert(record.id);
        self.index(Arc::new(record));
    }

    /// The change must leave `id`, `parent` and `name` alone.
    pub(crate) fn change(&mut self, id: RecordId, change: impl FnOnce(&mut ResourceRecord)) {
        let Some(record) = self.records.get_mut(&id) else { return };
        let before = record.physical_id.clone();
        change(Arc::make_mut(record));
        self.unwritten.insert(id);
        if record.physical_id != before {
            if let Some(after) = record.physical_id.clone() {
                self.by_physical_id.entry(after).or_default().push(id);
            }
            self.forget_physical_id(before.as_deref(), id);
        }
    }

    pub(crate) fn remove(&mut self, id: RecordId) {
        let Some(record) = self.records.remove(&id) else { return };
        self.by_place.remove(&(record.parent, record.name.clone(), id));
        self.forget_physical_id(record.physical_id.as_deref(), id);
        self.unwritten.insert(id);
    }

    /// Moves what has changed since the last call into `batch`.
    pub(crate) fn drain_into(&mut self, batch: &mut Batch) {
        for id in std::mem::take(&mut self.unwritten) {
            match self.records.get(&id) {
                Some(record) => batch.records.push(record.clone()),
                None => batch.removed.push(id),
            }
        }
    }

    fn index(&mut self, record: Arc<ResourceRecord>) {
        self.by_place.insert((record.parent, record.name.clone(), record.id));
        if let Some(physical_id) = &record.physical_id {
            self.by_physical_id.entry(physical_id.clone()).or_default().push(record.id);
        }
        self.records.insert(record.id, record);
    }

    fn forget_physical_id(&mut self, physical_id: Option<&str>, id: RecordId) {
        if let Some(ids) =
            physical_id.and_then(|physical_id| self.by_physical_id.get_mut(physical_id))
        {
            ids.retain(|other| *other != id);
        }
    }
}
