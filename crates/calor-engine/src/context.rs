//! What every step of one validation, plan or operation shares.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::awaited::Awaited;
use crate::cancellation::Cancellation;
use crate::departures::Departures;
use crate::engine::{Engine, Settings};
use crate::error::EngineError;
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::queues::Queues;
use crate::relay::Relay;
use crate::secrets::StackSecrets;
use crate::site::Parent;
use crate::upheaval::Upheaval;
use calor_core::{
    Catalog, Claim, Event, EventKind, Failure, Fate, Harm, Observation, Operation, OperationKind,
    Origin, Permit, Place, RecordId, ResourceRecord, ResourceType, Role, StackId, StackKey,
    StackRecord, Status, Store, StoreError, Transition, TypeKind,
};
use calor_model::{Address, Diagnostic, Name, Span, StackIdentity, Value};
use indexmap::IndexSet;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;
use tokio::time::Instant;
use uuid::Uuid;

/// Hears each event as it happens.
pub type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// What a plan has found out that its operation could not by itself.
#[derive(Default)]
pub(crate) struct Foresight {
    /// Modules in which something changes.
    pub touched: HashSet<RecordId>,
    /// Groups that roll because something inside their members changes.
    pub edited: HashSet<RecordId>,
    /// What the records on their way out hold, by key.
    pub claims: HashMap<String, Vec<(RecordId, Claim)>>,
    pub departures: Departures,
}

pub(crate) struct Context {
    pub key: StackKey,
    /// The top of the stack.
    pub identity: StackIdentity,
    /// That of the stack's own place. See [`Context::catalog_at`].
    pub catalog: Arc<dyn Catalog>,
    /// Empty if nothing says which it is.
    pub own_region: String,
    pub settings: Settings,
    pub ledger: Mutex<Ledger>,
    /// Only an operation has one. Without it, changes stay in memory.
    pub journal: Option<Journal>,
    /// Validation has none.
    pub store: Option<Arc<dyn Store>>,
    pub stack_id: Option<StackId>,
    pub observer: Option<Observer>,
    /// As it was when this run of it began. Outside an operation, it consents to nothing.
    pub operation: Operation,
    /// The [`StackRecord::serial`] under which changes are made.
    pub serial: u64,
    pub good_serial: u64,
    pub foresight: Foresight,
    pub directives: Arc<calor_core::Directives>,
    /// The top module's parameters, for the secrets among them.
    pub parameters: Value,
    pub secrets: StackSecrets,
    /// Only a plan that someone will read has them.
    pub redactions: Option<Arc<calor_model::Redactions>>,
    /// Each place's, read when an expression first asks for them.
    pub zones: Mutex<Vec<(Place, Arc<tokio::sync::OnceCell<Value>>)>>,
    pub cancellation: Cancellation,
    pub queues: Queues,
    pub awaited: Awaited,
    pub relay: Relay,
    /// Changes whenever a hook is cleared.
    pub hook_cleared: watch::Sender<()>,
    pub started: Instant,
    /// Deleted records whose creating request may yet land.
    pub tombstones: Mutex<Vec<Arc<ResourceRecord>>>,
    /// Properties through which a record has given up its claims.
    pub released: Mutex<HashSet<(RecordId, Name)>>,
    /// In a plan, the address of each resource that is to be rebuilt, by its id.
    pub rebuilt: Mutex<HashMap<String, Address>>,
    pub upheaval: Mutex<Upheaval>,
    /// The records that the walk has found to be wanted. Clean-up takes the rest.
    kept: Mutex<HashSet<RecordId>>,
    warnings: Mutex<IndexSet<String>>,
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
        let secrets = StackSecrets::default();
        for record in ledger.all() {
            let values =
                [&record.properties, &record.unresolved, &record.attributes, record.shared()];
            values.into_iter().for_each(|value| secrets.add_seen(value));
            secrets.add_seen(&record.displaced_secrets());
        }
        Self {
            identity: StackIdentity {
                name: known(is_placed.then_some(&key.name)),
                id: known(id.map(|id| id.to_string()).as_deref()),
                project_id: known(project_id),
                region: known(is_placed.then_some(&key.region)),
            },
            key,
            catalog,
            own_region: String::new(),
            seeded: settings.seed.map(|seed| Mutex::new(fastrand::Rng::with_seed(seed))),
            settings,
            ledger: Mutex::new(ledger),
            journal: None,
            store: None,
            stack_id: id,
            observer: None,
            operation: Operation { since: u64::MAX, ..Operation::default() },
            serial: 1,
            good_serial: 0,
            foresight: Foresight::default(),
            directives: Arc::default(),
            parameters: Value::NULL,
            secrets,
            redactions: None,
            zones: Default::default(),
            cancellation: Cancellation::default(),
            queues: Queues::default(),
            hook_cleared: watch::Sender::default(),
            started: Instant::now(),
            tombstones: Mutex::default(),
            released: Mutex::default(),
            rebuilt: Mutex::default(),
            upheaval: Mutex::default(),
            kept: Mutex::default(),
            awaited: Awaited::default(),
            relay: Relay::default(),
            warnings: Mutex::default(),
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

    pub(crate) fn advance(&self, id: RecordId, transition: Transition) -> Result<(), Failure> {
        let mut result = Ok(());
        self.change(id, |record| {
            tracing::trace!(address = %record.address, ?transition, "a record moves on");
            result = record.advance(transition);
        });
        Ok(result?)
    }

    /// Asks the gate.
    pub(crate) fn permit(&self, record: &ResourceRecord, harm: Harm) -> Option<Permit> {
        let permit = self.operation.permit(record, self.ledger().owner(record), harm);
        tracing::debug!(address = %record.address, ?harm, permitted = permit.is_some(), "the gate was asked");
        permit
    }

    /// An edit by hand to an ignored property is no drift.
    pub(crate) fn without_ignored(&self, address: &Address, mut seen: Observation) -> Observation {
        if let Observation::Present { differences, .. } = &mut seen {
            let ignored = self.directives.ignored(address);
            differences.retain(|name, _| !ignored.contains(name));
        }
        seen
    }

    /// Whether the record lies within the operation's extent.
    pub(crate) fn covers(&self, record: &ResourceRecord) -> bool {
        self.operation.extent.is_none() || self.operation.covers(self.ledger().owner(record))
    }

    /// Whether the resource stays in the cloud when its record goes.
    pub(crate) fn is_retained(&self, record: &ResourceRecord) -> bool {
        let (ledger, operation) = (self.ledger(), &self.operation);
        let owner = ledger.owner(record);
        ledger.is_retained(record)
            || operation.kind == OperationKind::Abandon
            || (operation.is_rolling_back && matches!(owner.origin, Origin::Imported(_)) && !owner.is_deleting() && !self.is_kept(owner.id))
            // A module's policy may have changed since the plan said so.
            || operation.fate_of(owner) == Some(Fate::LetGo)
    }

    /// Whether deleting the resource begins with a copy of what it holds.
    pub(crate) fn is_snapshotted(&self, record: &ResourceRecord) -> bool {
        record.deletion_policy == calor_core::DeletionPolicy::Snapshot
            && record.is_ready()
            && !self.is_retained(record)
            && self.type_of(record).is_ok_and(|kind| kind.holds_data())
    }

    /// Whether data goes with the record. What was never whole holds none.
    pub(crate) fn deletion_loses_data(&self, record: &ResourceRecord) -> bool {
        let is_snapshotted = self.is_snapshotted(record);
        record.is_ready()
            && !self.is_retained(record)
            && self
                .type_of(record)
                .is_ok_and(|it| it.loses_data(&record.properties, is_snapshotted))
    }

    /// The hosts that the record's software is on, if it is an installation that has begun.
    pub(crate) fn hosts_of(&self, record: &ResourceRecord) -> Vec<Value> {
        let is_there = record.role == Role::Resource && record.physical_id.is_some();
        let kind = self.type_of(record).ok().filter(|_| is_there && !record.is_external());
        kind.map(|kind| kind.relations(&record.properties).hosts).unwrap_or_default()
    }

    /// The host whose planned rebuild wipes the record's software.
    pub(crate) fn wiped_by(&self, record: &ResourceRecord) -> Option<Address> {
        if self.rebuilt.lock().is_empty() {
            return None;
        }
        let hosts = self.hosts_of(record);
        hosts.iter().find_map(|host| self.rebuilt.lock().get(host.as_str()?).cloned())
    }

    /// Whether each of the hosts is known to be wanted, or is not the stack's.
    pub(crate) fn keeps_hosts(&self, place: &Place, hosts: &[Value]) -> bool {
        let record = |host: &Value| Some(self.ledger().known_in(place, host.as_str()?)?.id);
        hosts.iter().all(|host| record(host).is_none_or(|id| self.is_kept(id)))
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
        self.set_status_as(id, status, EventKind::Status, reason);
    }

    pub(crate) fn set_status_as(
        &self,
        id: RecordId,
        status: Status,
        kind: EventKind,
        reason: &str,
    ) {
        self.change(id, |record| {
            record.status = status;
            record.reason = reason.to_owned();
            record.interrupted = false;
        });
        self.awaited.end(id);
        if let Some(record) = self.record(id).filter(|record| record.role != Role::Owned) {
            self.event(&record, kind, reason);
        }
    }

    pub(crate) fn event(&self, record: &ResourceRecord, kind: EventKind, reason: &str) {
        self.emit(Event::about(record, kind, self.scrub(record, reason)));
    }

    /// Tells the user, once, of something that stays. `text` follows the resource's address.
    pub(crate) fn warn(&self, record: &ResourceRecord, text: &str) {
        if self.add_warning(format!("`{}` {}", record.address, self.scrub(record, text))) {
            self.event(record, EventKind::Warning, &format!("it {text}"));
        }
    }

    /// Says whether it is new.
    pub(crate) fn add_warning(&self, warning: String) -> bool {
        self.warnings.lock().insert(warning)
    }

    pub(crate) fn warnings(&self) -> Vec<Diagnostic> {
        let warnings = self.warnings.lock();
        warnings.iter().map(|text| Diagnostic::warning(&Span::default(), text)).collect()
    }

    pub(crate) fn emit(&self, mut event: Event) {
        event.after = event.address.as_ref().and_then(|address| self.relay.tell(address));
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
            &record.id_value(),
        ];
        // A map that is secret for the sake of one key is full of ids and common words.
        let attributes = record.attributes.children().filter(|it| it.as_map().is_none());
        self.secrets.scrub(values.into_iter().chain(&record.attempted).chain(attributes), text)
    }

    /// The failure without the secrets that could have reached it through `value`.
    pub(crate) fn scrub_failure(&self, value: &Value, failure: Failure) -> Failure {
        let scrub = |text: &str| self.secrets.scrub([value], text);
        let (message, hint) = (scrub(&failure.message), failure.hint.as_deref().map(scrub));
        Failure { message, hint, ..failure }
    }

    pub(crate) fn set_parameters(&mut self, parameters: Value) {
        self.secrets.add_given(&parameters);
        self.parameters = parameters;
    }

    /// Says which region the stack is in, whichever one its engine was set up for.
    pub(crate) fn base_in(&mut self, region: &str) {
        if self.own_region.is_empty() && !region.is_empty() {
            self.own_region = region.to_owned();
            self.catalog = self.catalog.based_in(region).unwrap_or_else(|| self.catalog.clone());
        }
    }

    /// For a new stack: makes sure of its region, and learns its name if the key has none.
    pub(crate) async fn settle_region(&mut self) -> Result<(), EngineError> {
        let region = self.catalog.region().await.map_err(EngineError::Cloud)?;
        self.base_in(&region.unwrap_or_default());
        Ok(())
    }

    pub(crate) fn catalog_at(&self, place: &Place) -> Arc<dyn Catalog> {
        if *place == Place::default() { self.catalog.clone() } else { self.catalog.at(place) }
    }

    /// The record's type, bound to the place that the record says its resource is in.
    pub(crate) fn type_of(
        &self,
        record: &ResourceRecord,
    ) -> Result<Arc<dyn ResourceType>, Failure> {
        self.type_at(&record.place, &record.implementation)
    }

    pub(crate) fn type_at(
        &self,
        place: &Place,
        implementation: &str,
    ) -> Result<Arc<dyn ResourceType>, Failure> {
        match self.catalog_at(place).kind(implementation) {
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
                let (name, id) = (name.into(), module.uuid.to_string().into());
                StackIdentity { name, id, ..self.identity_at(&module.place) }
            }
        }
    }

    /// The top of the stack, with the project and region of `place`.
    pub(crate) fn identity_at(&self, place: &Place) -> StackIdentity {
        let mut identity = self.identity.clone();
        if !place.region.is_null() {
            identity.region = place.region.clone();
        }
        match &place.account {
            Some(account) => identity.project_id = account.project_id.as_str().into(),
            None if place.region.is_unknown() => identity.project_id = Value::unknown(),
            None => {}
        }
        identity
    }
}

impl Engine {
    /// A context over the stack's records that writes nothing.
    pub(crate) async fn context(
        &self,
        key: &StackKey,
        stack: Option<&StackRecord>,
        project_id: &str,
    ) -> Result<Context, StoreError> {
        let records = match stack {
            Some(stack) => {
                stack.require_sound()?;
                self.store.resources(stack.id).await?
            }
            None => Vec::new(),
        };
        Ok(self.context_with(key, stack, project_id, records))
    }

    pub(crate) fn context_with(
        &self,
        key: &StackKey,
        stack: Option<&StackRecord>,
        project_id: &str,
        records: Vec<ResourceRecord>,
    ) -> Context {
        let (id, ledger) = (stack.map(|stack| stack.id), Ledger::new(stack, records));
        let mut context = self.context_over(key.clone(), id, project_id, ledger);
        if let Some(stack) = stack {
            context.base_in(stack.region());
            context.set_parameters(stack.parameters.clone());
            context.directives = stack.directives.clone().unwrap_or_default();
            (context.serial, context.good_serial) = (stack.serial + 1, stack.good_serial);
        }
        context
    }

    pub(crate) fn context_over(
        &self,
        key: StackKey,
        id: Option<StackId>,
        project_id: &str,
        ledger: Ledger,
    ) -> Context {
        let (catalog, settings) = (self.catalog.clone(), self.settings.clone());
        let region = key.region.clone();
        let mut context = Context::new(key, id, Some(project_id), catalog, settings, ledger);
        context.base_in(&region);
        context.store = Some(self.store.clone());
        context
    }
}
