use std::sync::Arc;

use calor_model::{Address, Map, Name, Value};
use parking_lot::Mutex;

use crate::context::{Context, Secrets};
use crate::guest::{Endpoint, SignalStore};
use crate::{Failure, Marker, ResourceRecord, Role, StackQuery, Store, lifecycle};

/// A resource type's view of the one resource that it is working on.
///
/// What is set here is written with the next commit; [`Job::save`] waits for that. While planning,
/// nothing is written.
pub struct Job {
    context: Arc<Context>,
    /// The record as it was when this step began, with the properties that the step aims for.
    record: Arc<ResourceRecord>,
    /// The job is about a twin or a leftover, and must not touch the record.
    stray: bool,
    /// Where attributes go in place of the record, if the job is translated.
    translated: Option<Mutex<Map>>,
}

impl Job {
    pub(crate) fn new(context: &Arc<Context>, record: Arc<ResourceRecord>) -> Self {
        Self { context: context.clone(), record, stray: false, translated: None }
    }

    /// A job for something that bears `record`'s marker and is not its resource.
    pub(crate) fn stray(
        context: &Arc<Context>,
        record: &ResourceRecord,
        physical_id: Option<String>,
    ) -> Self {
        let deletion_policy = crate::DeletionPolicy::Delete;
        let record = Arc::new(ResourceRecord { physical_id, deletion_policy, ..record.clone() });
        Self { context: context.clone(), record, stray: true, translated: None }
    }

    /// The same job in the terms of another type, which then does the work. The attributes that
    /// are set on it are not recorded, but kept for [`Job::translated_attributes`].
    pub fn translated(&self, translate: impl Fn(&Value) -> Value) -> Self {
        let record = ResourceRecord {
            properties: translate(&self.record.properties),
            attempted: self.record.attempted.iter().map(&translate).collect(),
            attributes: Value::NULL,
            ..ResourceRecord::clone(&self.record)
        };
        let (context, translated) = (self.context.clone(), Some(Mutex::default()));
        Self { context, record: record.into(), stray: self.stray, translated }
    }

    pub fn translated_attributes(&self) -> Value {
        self.translated.as_ref().map(|attributes| attributes.lock().clone()).into()
    }

    /// The record as it was when this step began.
    pub fn record(&self) -> &ResourceRecord {
        &self.record
    }

    /// A map. Index it by name: an unset property is null.
    pub fn properties(&self) -> &Value {
        &self.record.properties
    }

    pub fn address(&self) -> &Address {
        &self.record.address
    }

    /// Empty in `prepare`, `create` and `find`.
    pub fn physical_id(&self) -> &str {
        self.record.physical_id.as_deref().unwrap_or_default()
    }

    pub fn marker(&self) -> Marker {
        Marker::new(&self.context.key.name, &self.record)
    }

    /// Heat's name for a resource that is given none, `STACK-RESOURCE-` and twelve characters,
    /// shortened to `limit` characters as Heat shortens it.
    pub fn physical_name(&self, limit: usize) -> String {
        self.context.physical_name(&self.record, limit)
    }

    /// The stack, nested or not, that directly holds the resource.
    pub fn stack(&self) -> calor_model::StackIdentity {
        self.context.identity(self.record.parent)
    }

    /// One of the type's own notes; null if it was never set.
    pub fn data(&self, key: &str) -> Value {
        self.current().data[key].clone()
    }

    /// Secret values are encrypted in the store. Null removes the note.
    pub fn set_data(&self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        self.change(|record| {
            record.data = if value.is_null() {
                record.data.without(key)
            } else {
                record.data.with(key, value)
            };
        });
    }

    /// Adds to the attributes. One that repeats a secret property is marked secret.
    pub fn set_attributes<K: Into<Name>>(&self, values: impl IntoIterator<Item = (K, Value)>) {
        if let Some(kept) = &self.translated {
            return kept
                .lock()
                .extend(values.into_iter().map(|(name, value)| (name.into(), value)));
        }
        let kind = self.context.catalog.kind(&self.record.implementation);
        let is_volatile = |name: &str| {
            kind.as_ref()
                .and_then(|kind| kind.schema().attributes.get(name))
                .is_some_and(|schema| schema.volatile)
        };
        let secrets = Secrets::of([self.properties()]);
        let values: Vec<(Name, Value)> =
            values.into_iter().map(|(name, value)| (name.into(), secrets.mark(&value))).collect();
        self.change(|record| {
            let (mut attributes, mut latest) =
                (record.attributes.entries().clone(), record.latest.entries().clone());
            for (name, value) in values {
                // Dependants keep the value that they were made with, or no plan would stay empty.
                let is_pinned = record.ready && is_volatile(&name);
                if is_pinned && attributes.get(&name).is_some_and(|pinned| *pinned != value) {
                    latest.insert(name, value);
                } else {
                    latest.shift_remove(&name);
                    attributes.insert(name, value);
                }
            }
            record.attributes = attributes.into();
            record.latest = if latest.is_empty() { Value::NULL } else { latest.into() };
        });
    }

    /// Sets what `get_resource` gives, where that is not the physical id.
    pub fn set_reference(&self, reference: Value) {
        self.change(|record| record.reference = reference);
    }

    /// For an update that changes a natural key. Keep the reference, which the plan took to stay.
    pub fn set_physical_id(&self, physical_id: String) {
        self.change(|record| record.physical_id = Some(physical_id));
    }

    /// Waits until all that was set so far would survive a crash.
    pub async fn save(&self) -> Result<(), Failure> {
        self.context.durable().await;
        Ok(())
    }

    /// Adds an event.
    pub fn note(&self, text: &str) {
        self.context.event(&self.current(), &self.context.scrub(&self.record, text));
    }

    /// Says what the step is waiting for, should the operation time out: "the server to boot".
    pub fn waiting_for(&self, what: impl Into<String>) {
        self.context.set_awaited(self.record.id, what.into());
    }

    /// The resource of this stack that has a physical id, at any depth.
    pub fn peer(&self, physical_id: &str) -> Option<Arc<ResourceRecord>> {
        self.context.ledger().with_physical_id(physical_id).next().cloned()
    }

    /// The resource of this stack for which `get_resource` gives this. It reads every record,
    /// unless the value is a physical id.
    pub fn peer_referred_to(&self, reference: &Value) -> Option<Arc<ResourceRecord>> {
        self.peer(reference.as_str()?).or_else(|| {
            self.context.ledger().all().find(|record| record.reference == *reference).cloned()
        })
    }

    /// Whether the clean-up under way is to take `record` too. Ask only while deleting.
    pub fn is_leaving(&self, record: &ResourceRecord) -> bool {
        !self.context.is_kept(record.id)
    }

    /// The siblings of `record` that depend on it directly.
    pub fn dependants_of(&self, record: &ResourceRecord) -> Vec<Arc<ResourceRecord>> {
        let ledger = self.context.ledger();
        let siblings = ledger.children(record.parent).filter(|other| !other.superseded);
        siblings.filter(|other| other.requires.contains(&record.id)).cloned().collect()
    }

    /// As [`Job::peer`], but it goes on to read every other stack of the project, which is slow.
    pub async fn peer_in_project(
        &self,
        physical_id: &str,
    ) -> Result<Option<Arc<ResourceRecord>>, Failure> {
        if let Some(peer) = self.peer(physical_id) {
            return Ok(Some(peer));
        }
        let (store, project_id) = (self.store()?, self.context.identity.project_id.as_str());
        for stack in store.select(StackQuery::Project(project_id.unwrap_or_default())).await? {
            if Some(stack.id) != self.context.stack_id {
                let mut records = store.resources(stack.id).await?.into_iter();
                let found =
                    records.rfind(|record| record.physical_id.as_deref() == Some(physical_id));
                if let Some(record) = found {
                    return Ok(Some(record.into()));
                }
            }
        }
        Ok(None)
    }

    /// The body of a document that belongs to the stack's project.
    pub async fn document(&self, kind: &str, id: &str) -> Result<Option<Value>, Failure> {
        let document = self.store()?.documents().get(kind, id).await?;
        let project_id = self.context.identity.project_id.as_str();
        Ok(document
            .filter(|document| Some(&*document.owner) == project_id)
            .map(|document| document.body))
    }

    /// Sets the resource's endpoint, in the same commit as its data.
    pub fn set_endpoint(&self, endpoint: Endpoint) {
        if let Some(journal) = self.context.journal.as_ref().filter(|_| !self.stray) {
            journal.add(|batch| batch.endpoints.push((self.record.id, endpoint)));
        }
    }

    /// It shows the job's own endpoint only after [`Job::save`].
    pub fn signal_store(&self) -> Result<Arc<dyn SignalStore>, Failure> {
        Ok(self.store()?.signal_store())
    }

    /// Masks the resource's secrets. The engine does so in notes and failures, but cannot find a
    /// secret that was cut short.
    pub fn scrub(&self, text: &str) -> String {
        self.context.scrub(&self.current(), text)
    }

    /// Marks what repeats any secret that the resource may have passed on, for a guest's answer.
    pub fn mark_echoes(&self, value: &Value) -> Value {
        Secrets::of([self.properties(), &self.current().data, &self.context.parameters]).mark(value)
    }

    /// Makes or updates something that belongs to this resource, journalled like any resource and
    /// deleted after its owner. `key` tells it from the owner's others. Ids in `properties` are
    /// taken as they are.
    pub async fn converge_owned(
        &self,
        key: &str,
        type_name: &str,
        properties: Value,
    ) -> Result<Arc<ResourceRecord>, Failure> {
        lifecycle::converge_owned(&self.context, &self.record, key, type_name, &properties).await
    }

    /// Records as owned what the resource's former owner made for it.
    pub fn adopt_owned(
        &self,
        key: &str,
        type_name: &str,
        properties: &Value,
        physical_id: &str,
    ) -> Result<(), Failure> {
        let (context, owner) = (&self.context, &self.record);
        let properties = context.type_of(type_name)?.schema().check(properties).value;
        let (id, address) = (context.ledger().next_id(), Address::new(Some(&owner.address), key));
        let record = ResourceRecord {
            parent: Some(owner.id),
            role: Role::Owned,
            status: crate::Action::Adopt.complete(),
            physical_id: Some(physical_id.to_owned()),
            properties,
            ready: true,
            ..ResourceRecord::new(id, context.new_uuid(), key.into(), address, type_name.into())
        };
        context.write(|ledger| ledger.insert(record));
        Ok(())
    }

    /// The resources that it owns, oldest first. Each one's `name` is its key.
    pub fn owned(&self) -> Vec<Arc<ResourceRecord>> {
        let ledger = self.context.ledger();
        let is_live = |record: &&Arc<ResourceRecord>| {
            record.role == Role::Owned && !record.superseded && !self.stray
        };
        let mut owned: Vec<_> =
            ledger.children(Some(self.record.id)).filter(is_live).cloned().collect();
        owned.sort_by_key(|record| record.id);
        owned
    }

    /// Deletes an owned resource now, if there is one with this key.
    pub async fn remove_owned(&self, key: &str) -> Result<(), Failure> {
        if self.stray {
            return Ok(());
        }
        lifecycle::delete_owned(&self.context, self.record.id, |record| &*record.name == key).await
    }

    fn store(&self) -> Result<&dyn Store, Failure> {
        self.context.store.as_deref().ok_or_else(|| Failure::new("there is no state to read"))
    }

    fn current(&self) -> Arc<ResourceRecord> {
        self.context.record(self.record.id).unwrap_or_else(|| self.record.clone())
    }

    fn change(&self, change: impl FnOnce(&mut ResourceRecord)) {
        if !self.stray {
            self.context.change(self.record.id, change);
        }
    }
}
