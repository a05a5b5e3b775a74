//! What every step of one validation, plan or operation shares.

mod pace;
mod secrets;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use calor_model::{Name, StackIdentity, Value};
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;
use uuid::Uuid;

pub(crate) use pace::{Pace, Stop};
pub use secrets::Secrets;

use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::plan::Announced;
use crate::walk::Parent;
use crate::{
    Catalog, Event, Failure, Observer, RecordId, ResourceRecord, ResourceType, Role, Settings,
    StackId, StackKey, Status, Store, TypeKind,
};

pub(crate) struct Context {
    pub key: StackKey,
    /// The top of the stack.
    pub identity: StackIdentity,
    pub catalog: Arc<dyn Catalog>,
    pub settings: Settings,
    pub ledger: Mutex<Ledger>,
    /// Only an operation has one. Without it, changes stay in memory.
    pub journal: Option<Journal>,
    /// Validation has none.
    pub store: Option<Arc<dyn Store>>,
    pub stack_id: Option<StackId>,
    pub observer: Option<Observer>,
    pub announced: Announced,
    /// The top module's parameters, for the secrets among them.
    pub parameters: Value,
    /// Read when an expression first asks for them.
    pub zones: tokio::sync::OnceCell<Value>,
    pub pace: Pace,
    pub started: Instant,
    /// Deleted records whose creating request may yet land.
    pub tombstones: Mutex<Vec<Arc<ResourceRecord>>>,
    /// Properties through which a record has given up its claims.
    pub released: Mutex<HashSet<(RecordId, Name)>>,
    /// The records that the walk has found to be wanted. Clean-up takes the rest.
    kept: Mutex<HashSet<RecordId>>,
    awaited: Mutex<HashMap<RecordId, String>>,
    seeded: Option<Mutex<fastrand::Rng>>,
}

impl Context {
    /// A context that records nothing. What is not given about the stack is unknown.
    pub(crate) fn new(
        key: StackKey,
        id: Option<StackId>,
        project_id: Option<&str>,
        catalog: Arc<dyn Catalog>,
        settings: Settings,
        ledger: Ledger,
    ) -> Self {
        let known = |text: Option<&str>| text.map_or_else(Value::unknown, Value::from);
        let is_placed = project_id.is_some();
        Self {
            identity: StackIdentity {
                name: known(is_placed.then_some(&key.name)),
                id: known(id.map(|id| id.to_string()).as_deref()),
                project_id: known(project_id),
                region: known(is_placed.then_some(&key.region)),
            },
            key,
            catalog,
            seeded: settings.seed.map(|seed| Mutex::new(fastrand::Rng::with_seed(seed))),
            settings,
            ledger: Mutex::new(ledger),
            journal: None,
            store: None,
            stack_id: id,
            observer: None,
            announced: Announced::default(),
            parameters: Value::NULL,
            zones: Default::default(),
            pace: Pace::default(),
            started: Instant::now(),
            tombstones: Mutex::default(),
            released: Mutex::default(),
            kept: Mutex::default(),
            awaited: Mutex::default(),
        }
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }

    pub(crate) fn record(&self, id: RecordId) -> Option<Arc<ResourceRecord>> {
        self.ledger().get(id).cloned()
    }

    /// A record that a step is working on.
    pub(crate) fn present(&self, id: RecordId) -> Result<Arc<ResourceRecord>, Failure> {
        self.record(id)
            .ok_or_else(|| Failure::new("it was deleted to make way for another resource"))
    }

    pub(crate) fn change(&self, id: RecordId, change: impl FnOnce(&mut ResourceRecord)) {
        self.write(|ledger| ledger.change(id, change));
    }

    pub(crate) fn write<T>(&self, write: impl FnOnce(&mut Ledger) -> T) -> T {
        let result = write(&mut self.ledger());
        self.journal.iter().for_each(Journal::note_change);
        result
    }

    pub(crate) async fn durable(&self) {
        if let Some(journal) = &self.journal {
            journal.durable().await;
        }
    }

    /// Takes in a new record, which this operation wants.
    pub(crate) fn add(&self, record: ResourceRecord) -> RecordId {
        let id = record.id;
        self.write(|ledger| ledger.insert(record));
        self.keep(id);
        id
    }

    pub(crate) fn keep(&self, id: RecordId) {
        self.kept.lock().insert(id);
    }

    pub(crate) fn is_kept(&self, id: RecordId) -> bool {
        self.kept.lock().contains(&id)
    }

    /// Hands some of a group's members to clean-up after all.
    pub(crate) fn let_go(&self, group: Parent, members: &[Name]) {
        for record in self.members(group, members) {
            self.kept.lock().remove(&record.id);
        }
    }

    /// Every generation of these members of a group, and all inside them.
    pub(crate) fn members(&self, group: Parent, members: &[Name]) -> Vec<Arc<ResourceRecord>> {
        let Some(group) = group.id() else { return Vec::new() };
        let ledger = self.ledger();
        ledger.with_descendants(
            members.iter().flat_map(|name| ledger.generations(Some(group), name)).collect(),
        )
    }

    /// Moves a record to `status`, with an event.
    pub(crate) fn set_status(&self, id: RecordId, status: Status, reason: &str) {
        self.change(id, |record| {
            record.status = status;
            record.reason = reason.to_owned();
            record.interrupted = false;
        });
        self.awaited.lock().remove(&id);
        if let Some(record) = self.record(id).filter(|record| record.role != Role::Owned) {
            self.event(&record, reason);
        }
    }

    pub(crate) fn event(&self, record: &ResourceRecord, reason: &str) {
        self.emit(Event::about(record, self.scrub(record, reason)));
    }

    pub(crate) fn emit(&self, event: Event) {
        self.observer.iter().for_each(|observer| observer(&event));
        if let Some(journal) = &self.journal {
            journal.add(|batch| batch.events.push(event));
        }
    }

    /// `text` without the secrets that could have reached it through `record`.
    pub(crate) fn scrub(&self, record: &ResourceRecord, text: &str) -> String {
        if text.is_empty() {
            return String::new();
        }
        let values = [
            &record.properties,
            &record.unresolved,
            &record.metadata,
            &record.late_inputs,
            &record.data,
            &record.attributes,
        ];
        Secrets::of(values.into_iter().chain([&self.parameters])).scrub(text)
    }

    pub(crate) fn set_awaited(&self, id: RecordId, what: String) {
        self.awaited.lock().insert(id, what);
    }

    pub(crate) fn awaited(&self, id: RecordId) -> Option<String> {
        self.awaited.lock().get(&id).cloned()
    }

    pub(crate) fn type_of(&self, implementation: &str) -> Result<Arc<dyn ResourceType>, Failure> {
        match self.catalog.kind(implementation) {
            Some(TypeKind::Resource(kind)) => Ok(kind),
            _ => Err(Failure::new(format!("this calor does not implement `{implementation}`"))),
        }
    }

    pub(crate) fn new_uuid(&self) -> Uuid {
        match &self.seeded {
            Some(seeded) => {
                uuid::Builder::from_random_bytes(seeded.lock().u128(..).to_le_bytes()).into_uuid()
            }
            None => Uuid::new_v4(),
        }
    }

    /// The stack that the module record `id` stands for, or the top one. An owned resource's is its
    /// owner's.
    pub(crate) fn identity(&self, id: Option<RecordId>) -> StackIdentity {
        match id.and_then(|id| self.record(id)) {
            None => self.identity.clone(),
            Some(owner) if owner.role != Role::Module => self.identity(owner.parent),
            Some(module) => {
                let around = self.identity(module.parent);
                let name = module.nested_stack_name(around.name.as_str().unwrap_or_default());
                StackIdentity { name: name.into(), id: module.uuid.to_string().into(), ..around }
            }
        }
    }

    pub(crate) fn physical_name(&self, record: &ResourceRecord, limit: usize) -> String {
        record.physical_name(self.identity(record.parent).name.as_str().unwrap_or_default(), limit)
    }
}
