//! A stack's records in memory, indexed, with a note of which have yet to be written.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use calor_core::{
    Action, Batch, DeletionPolicy, Operation, Place, RecordId, ResourceRecord, Role, StackRecord,
};
use calor_model::Name;

#[derive(Default)]
pub(crate) struct Ledger {
    records: BTreeMap<RecordId, Arc<ResourceRecord>>,
    by_place: BTreeSet<(Option<RecordId>, Name, RecordId)>,
    by_physical_id: HashMap<String, Vec<RecordId>>,
    unwritten: BTreeSet<RecordId>,
    last_id: u64,
    /// The stack's own record while an operation runs, and whether it has yet to be written.
    stack: Option<(StackRecord, bool)>,
}

impl Ledger {
    pub(crate) fn new(stack: Option<&StackRecord>, records: Vec<ResourceRecord>) -> Self {
        // Each operation numbers from a block of its own, so no id is ever used twice.
        let mut ledger =
            Self { last_id: stack.map_or(0, |stack| stack.serial << 32), ..Self::default() };
        // A check or a snapshot can complete over an update that did not.
        let is_clean = stack.is_some_and(|stack| {
            let has_converged = matches!(
                stack.status.action,
                Action::Create | Action::Update | Action::Rollback | Action::Restore
            );
            has_converged && stack.status.is_complete() && !stack.is_partial
        });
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

    /// The generation that holds the address.
    pub(crate) fn current(
        &self,
        parent: Option<RecordId>,
        name: &Name,
    ) -> Option<Arc<ResourceRecord>> {
        self.generations(parent, name).into_iter().rfind(|record| !record.superseded)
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

    /// The resource that a template names: `record`, or the one that owns it.
    pub(crate) fn owner<'a>(&'a self, record: &'a ResourceRecord) -> &'a ResourceRecord {
        self.lineage(record).find(|record| record.role != Role::Owned).unwrap_or(record)
    }

    /// Whether its deletion policy, or one around it, leaves the resource in the cloud.
    pub(crate) fn is_retained(&self, record: &ResourceRecord) -> bool {
        // What never finished being made holds nothing to keep.
        let is_whole = |record: &ResourceRecord| record.is_ready() || record.role == Role::Module;
        record.is_external()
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

    /// The newest record of the thing that has this id in `place`.
    pub(crate) fn known_in(
        &self,
        place: &Place,
        physical_id: &str,
    ) -> Option<&Arc<ResourceRecord>> {
        self.with_physical_id(physical_id).find(|it| it.place.shares_id(place, physical_id))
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

    pub(crate) fn is_written(&self, id: RecordId) -> bool {
        !self.unwritten.contains(&id)
    }

    /// Takes back the changes since `record` was got. They must have left its ids alone.
    pub(crate) fn put_back(&mut self, record: Arc<ResourceRecord>, was_written: bool) {
        if was_written {
            self.unwritten.remove(&record.id);
        }
        self.records.insert(record.id, record);
    }

    pub(crate) fn remove(&mut self, id: RecordId) {
        let Some(record) = self.records.remove(&id) else { return };
        self.by_place.remove(&(record.parent, record.name.clone(), id));
        self.forget_physical_id(record.physical_id.as_deref(), id);
        self.unwritten.insert(id);
    }

    pub(crate) fn stack(&self) -> Option<&StackRecord> {
        self.stack.as_ref().map(|(stack, _)| stack)
    }

    pub(crate) fn set_stack(&mut self, stack: StackRecord) {
        self.stack = Some((stack, true));
    }

    pub(crate) fn change_operation(&mut self, change: impl FnOnce(&mut Operation)) {
        if let Some((StackRecord { operation: Some(operation), .. }, is_unwritten)) =
            &mut self.stack
        {
            change(operation);
            *is_unwritten = true;
        }
    }

    /// Moves what has changed since the last call into `batch`.
    pub(crate) fn drain_into(&mut self, batch: &mut Batch) {
        if let Some((stack, is_unwritten @ true)) = &mut self.stack {
            (batch.stack, *is_unwritten) = (Some(stack.clone()), false);
        }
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

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use calor_core::{Origin, StackId};

    /// Ready resources at these addresses, parents first, each with its address as its id.
    pub(crate) fn ledger(addresses: &[&str]) -> Ledger {
        let mut ledger = Ledger::default();
        for address in addresses {
            let (outer, name) = address.rsplit_once('.').unwrap_or(("", address));
            let parent = id_at(&ledger, outer);
            let (id, uuid, origin) = (ledger.next_id(), uuid::Uuid::nil(), Origin::Made(1));
            let record =
                ResourceRecord::new(id, uuid, name.into(), (*address).into(), "T".into(), origin);
            let mut record = record.existing((*address).to_owned());
            record.parent = parent;
            ledger.insert(record);
            parent.inspect(|id| ledger.change(*id, |parent| parent.role = Role::Module));
        }
        ledger
    }

    pub(crate) fn id_at(ledger: &Ledger, physical_id: &str) -> Option<RecordId> {
        ledger.with_physical_id(physical_id).next().map(|record| record.id)
    }

    fn drained(ledger: &mut Ledger) -> (usize, usize) {
        let mut batch = Batch::new(StackId(uuid::Uuid::nil()));
        ledger.drain_into(&mut batch);
        (batch.records.len(), batch.removed.len())
    }

    #[test]
    fn each_change_is_written_once() {
        let mut ledger = ledger(&["a", "b"]);
        ledger.remove(RecordId(2));
        assert_eq!(drained(&mut ledger), (1, 1));
        assert_eq!(drained(&mut ledger), (0, 0));
    }

    #[test]
    fn the_index_follows_a_new_physical_id() {
        let mut ledger = ledger(&["a"]);
        ledger.change(RecordId(1), |record| record.physical_id = Some("new".into()));
        assert_eq!((id_at(&ledger, "a"), id_at(&ledger, "new")), (None, Some(RecordId(1))));
    }

    #[test]
    fn a_modules_policy_retains_what_is_inside_it() {
        let mut ledger = ledger(&["outer", "outer.disk", "other"]);
        ledger.change(RecordId(1), |record| record.deletion_policy = DeletionPolicy::Retain);
        let retained: Vec<bool> = ledger.all().map(|record| ledger.is_retained(record)).collect();
        assert_eq!(retained, [true, true, false]);
    }
}
