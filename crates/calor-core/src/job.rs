use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use calor_model::{Address, Map, Name, StackIdentity, Value};
use parking_lot::Mutex;

use crate::guest::{Endpoint, SignalStore};
use crate::{
    Catalog, DeletionPolicy, Failure, Marker, OwnedResource, Permit, Place, RecordId,
    ResourceRecord, Role, Secrets, StackId, StackQuery, Store,
};

/// The note of the ids that were left to go along with a record's resource.
const LEFT_TO_IT: &str = "left_to_it";
/// The weight from which a value is worth comparing with the properties before it is searched.
const LARGE: usize = 1 << 10;

/// A resource type's view of the one resource that it is working on.
///
/// What is set here is written with the next commit; [`Job::save`] waits for that. While planning,
/// nothing is written.
pub struct Job {
    host: Arc<dyn Host>,
    /// The record as it was when this step began, with the properties that the step aims for.
    record: Arc<ResourceRecord>,
    /// The job is about something else than the record's resource, and must not touch the record.
    is_detached: bool,
    /// Where attributes go in place of the record, if the job is translated.
    translated: Option<Mutex<Map>>,
    /// Those among its properties.
    secrets: OnceLock<Secrets>,
}

/// The engine's side of a [`Job`]. Each method serves the one of [`Job`] with a like name.
#[async_trait]
pub trait Host: Send + Sync {
    fn stack_id(&self) -> Option<StackId>;

    /// The stack that a module's record stands for, or the top one.
    fn identity(&self, module: Option<RecordId>) -> StackIdentity;

    /// Marks what repeats a secret of any part of the stack, and takes note of new ones.
    fn mark(&self, value: &Value) -> Value;

    /// The top module's parameters.
    fn parameters(&self) -> &Value;

    fn is_rolling_back(&self) -> bool;

    fn is_repairing(&self) -> bool;

    fn is_healing(&self) -> bool;

    fn is_carried(&self, id: RecordId) -> bool;

    fn is_unwanted(&self, id: RecordId) -> bool;

    fn catalog(&self) -> &dyn Catalog;

    fn store(&self) -> Option<&dyn Store>;

    fn record(&self, id: RecordId) -> Option<Arc<ResourceRecord>>;

    fn children(&self, parent: Option<RecordId>) -> Vec<Arc<ResourceRecord>>;

    fn child(&self, parent: Option<RecordId>, name: &Name) -> Option<Arc<ResourceRecord>>;

    fn with_physical_id(&self, place: &Place, physical_id: &str) -> Option<Arc<ResourceRecord>>;

    fn with_reference(&self, reference: &Value) -> Option<Arc<ResourceRecord>>;

    fn with_short_id(&self, short_id: &str) -> Option<Arc<ResourceRecord>>;

    fn change(&self, id: RecordId, change: Box<dyn FnOnce(&mut ResourceRecord) + '_>);

    fn set_endpoint(&self, id: RecordId, endpoint: Endpoint);

    fn note(&self, record: &ResourceRecord, text: &str);

    fn warn(&self, record: &ResourceRecord, text: &str);

    fn scrub(&self, record: &ResourceRecord, text: &str) -> String;

    fn waiting_for(&self, id: RecordId, what: String);

    fn delayed_by(&self, id: RecordId, cause: Option<String>);

    fn permit_cascade(&self, record: &ResourceRecord) -> Option<Permit>;

    fn wipe(&self, host: &ResourceRecord);

    fn adopt_owned(&self, owner: &ResourceRecord, owned: &OwnedResource) -> Result<(), Failure>;

    fn is_being_imported(&self, physical_id: &str) -> bool;

    async fn save(&self);

    async fn holder_of(
        &self,
        asker: &ResourceRecord,
        physical_id: &str,
    ) -> Result<Option<String>, Failure>;

    async fn converge_owned(
        self: Arc<Self>,
        owner: &ResourceRecord,
        key: &str,
        type_name: &str,
        properties: &Value,
    ) -> Result<Arc<ResourceRecord>, Failure>;

    async fn remove_owned(self: Arc<Self>, owner: RecordId, key: &str) -> Result<(), Failure>;
}

impl Job {
    pub fn new(host: Arc<dyn Host>, record: Arc<ResourceRecord>) -> Self {
        Self { host, record, is_detached: false, translated: None, secrets: OnceLock::new() }
    }

    /// A job for something that bears `record`'s marker and is not its resource, or not yet.
    pub fn detached(
        host: Arc<dyn Host>,
        record: &ResourceRecord,
        physical_id: Option<String>,
    ) -> Self {
        let mut record = record.clone();
        (record.physical_id, record.deletion_policy) = (physical_id, DeletionPolicy::Delete);
        Self { is_detached: true, ..Self::new(host, record.into()) }
    }

    /// The same job in the terms of another type, which then does the work. The attributes that
    /// are set on it are not recorded, but kept for [`Job::translated_attributes`].
    pub fn translated(&self, translate: impl Fn(&Value) -> Value) -> Self {
        let mut record = ResourceRecord::clone(&self.record);
        record.properties = translate(&self.record.properties);
        record.attempted = self.record.attempted.iter().map(&translate).collect();
        record.attributes = Value::NULL;
        let (is_detached, translated) = (self.is_detached, Some(Mutex::default()));
        Self { is_detached, translated, ..Self::new(self.host.clone(), record.into()) }
    }

    pub fn translated_attributes(&self) -> Value {
        self.translated.as_ref().map(|attributes| attributes.lock().clone()).into()
    }

    /// It is about a duplicate, or something that is yet to be imported.
    pub fn is_detached(&self) -> bool {
        self.is_detached
    }

    /// No plan has announced what a rollback deletes.
    pub fn is_rolling_back(&self) -> bool {
        self.host.is_rolling_back()
    }

    /// The user has asked for drift to be repaired.
    pub fn is_repairing(&self) -> bool {
        self.host.is_repairing()
    }

    /// The user has asked for something to be replaced.
    pub fn is_healing(&self) -> bool {
        self.host.is_healing()
    }

    /// It is deleted because what it stands on is made anew, and may be broken.
    pub fn is_carried(&self) -> bool {
        self.host.is_carried(self.record.id)
    }

    /// The installation is deleted as [`crate::Occasion::Delete`] says, and not displaced.
    pub fn is_unwanted(&self) -> bool {
        self.host.is_unwanted(self.record.id)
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
        Marker::new(self.host.identity(None).name.as_str().unwrap_or_default(), &self.record)
    }

    /// Heat's name for a resource that is given none, `STACK-RESOURCE-` and twelve characters,
    /// shortened to `limit` characters as Heat shortens it.
    pub fn physical_name(&self, limit: usize) -> String {
        self.record.physical_name(self.stack().name.as_str().unwrap_or_default(), limit)
    }

    /// The stack, nested or not, that directly holds the resource.
    pub fn stack(&self) -> StackIdentity {
        self.host.identity(self.record.parent)
    }

    /// One of the type's own notes; null if it was never set.
    pub fn data(&self, key: &str) -> Value {
        self.current().data[key].clone()
    }

    /// What is secret, or repeats a secret, is encrypted in the store. Null removes the note.
    pub fn set_data(&self, key: &str, value: impl Into<Value>) {
        let value = self.mark(&value.into());
        self.change(|record| {
            record.data = if value.is_null() {
                record.data.without(key)
            } else {
                record.data.with(key, value)
            };
        });
    }

    /// Adds to the attributes. One that repeats a secret is marked secret.
    pub fn set_attributes<K: Into<Name>>(&self, values: impl IntoIterator<Item = (K, Value)>) {
        if let Some(kept) = &self.translated {
            return kept
                .lock()
                .extend(values.into_iter().map(|(name, value)| (name.into(), value)));
        }
        let kind = self.host.catalog().kind(&self.record.implementation);
        let schema = |name: &str| kind.as_ref()?.schema().attributes.get(name);
        let is_volatile = |name: &str| schema(name).is_some_and(|schema| schema.volatile);
        let values: Vec<(Name, Value)> =
            values.into_iter().map(|(name, value)| (name.into(), self.mark(&value))).collect();
        // Where a template may choose the names, they can be secrets too.
        let chosen = values.iter().filter(|(name, _)| schema(name).is_none());
        let chosen = self.mark(&Value::map(chosen.map(|(name, _)| (name.clone(), Value::NULL))));
        self.change(|record| {
            let (mut attributes, mut latest) =
                (record.attributes.entries().clone(), record.latest.entries().clone());
            for (name, value) in values {
                // Dependants keep the value that they were made with, or no plan would stay empty.
                let is_pinned = record.is_ready() && is_volatile(&name);
                if is_pinned && attributes.get(&name).is_some_and(|pinned| *pinned != value) {
                    latest.insert(name, value);
                } else {
                    latest.shift_remove(&name);
                    attributes.insert(name, value);
                }
            }
            record.attributes =
                Value::from(attributes).keyed_like(&record.attributes).keyed_like(&chosen);
            record.latest = if latest.is_empty() { Value::NULL } else { latest.into() };
        });
    }

    /// Sets what `get_resource` gives, where that is not the physical id.
    pub fn set_reference(&self, reference: Value) {
        let reference = self.mark(&reference);
        self.change(|record| record.reference = reference);
    }

    /// For an update that changes a natural key. Keep the reference, which the plan took to stay.
    pub fn set_physical_id(&self, physical_id: String) {
        self.change(|record| record.physical_id = Some(physical_id));
    }

    /// Waits until all that was set so far would survive a crash.
    pub async fn save(&self) -> Result<(), Failure> {
        self.host.save().await;
        Ok(())
    }

    /// Adds an event.
    pub fn note(&self, text: &str) {
        self.host.note(&self.current(), &self.host.scrub(&self.record, text));
    }

    /// Adds a warning to the operation's outcome. `text` follows the resource's address.
    pub fn warn(&self, text: &str) {
        self.host.warn(&self.current(), text);
    }

    /// What has been [shared](Job::share) with the sibling of this name.
    pub fn shared(&self, sibling: &Name) -> Value {
        let holder = self.host.child(self.record.parent, sibling);
        holder.map(|holder| holder.shared().clone()).unwrap_or_default()
    }

    /// Leaves a value with the sibling of this name, if there is one, for any step or expression
    /// to read. It is dropped when something in the cloud that the sibling is, or stands on, is
    /// replaced or rebuilt. The value must have its marks.
    pub fn share(&self, sibling: &Name, value: Value) {
        if let Some(holder) = self.host.child(self.record.parent, sibling) {
            self.host.change(holder.id, Box::new(|record| record.set_shared(value)));
        }
    }

    /// The records beside this one, of every generation.
    pub fn siblings(&self) -> Vec<Arc<ResourceRecord>> {
        self.host.children(self.record.parent)
    }

    /// As [`Catalog::look_up`], in the stack's own place.
    pub async fn look_up(&self, kind: &str, name: &str) -> Result<String, Failure> {
        self.host.catalog().look_up(kind, name).await
    }

    /// Says what the step is waiting for: "the server to boot". It is shown after half a minute,
    /// and if the operation times out.
    pub fn waiting_for(&self, what: impl Into<String>) {
        self.host.waiting_for(self.record.id, what.into());
    }

    /// Gives a way to say which refusal or outage lies behind the wait, or that none does any more.
    pub fn delay_reporter(&self) -> impl Fn(Option<String>) + Send + Sync + use<> {
        let (host, id) = (self.host.clone(), self.record.id);
        move |cause| host.delayed_by(id, cause)
    }

    /// The resource of this stack that has a physical id, at any depth. A name counts only in
    /// the job's own region and project.
    pub fn peer(&self, physical_id: &str) -> Option<Arc<ResourceRecord>> {
        self.host.with_physical_id(&self.record.place, physical_id)
    }

    /// The resource of this stack in the job's own place for which `get_resource` gives this. It
    /// reads every record, unless the value is a physical id.
    pub fn peer_referred_to(&self, reference: &Value) -> Option<Arc<ResourceRecord>> {
        let peer = self.peer(reference.as_str()?).or_else(|| self.host.with_reference(reference));
        peer.filter(|peer| peer.place.is(&self.record.place))
    }

    /// Asks the gate whether the resource with this id may go along with the one that is being
    /// deleted. It must be this stack's own, on its way out, and not to be retained or copied.
    pub fn permit_cascade(&self, physical_id: &str) -> Option<Permit> {
        self.host.permit_cascade(&*self.peer(physical_id)?)
    }

    /// The same for what an unanswered request has made, which is known only by its marker.
    pub fn permit_cascade_by_marker(&self, marker: &str) -> Option<Permit> {
        let short_id = marker.strip_prefix(self.marker().stack_tag())?.strip_prefix('-')?;
        let record = self.host.with_short_id(short_id).filter(|it| it.unanswered.is_some())?;
        self.host.permit_cascade(&record)
    }

    /// Says that a rebuild of the resource has begun, so the stack's installations on it are gone.
    pub fn wipe_installations(&self) {
        self.host.wipe(&self.record);
    }

    /// In place of deleting the resource, leaves it to go along with the one that has this id.
    /// That one's record remembers it, since its own is about to go.
    pub fn leave_to(&self, physical_id: &str, _: &Permit) {
        let Some(heir) = self.peer(physical_id) else { return };
        let note = |record: &mut ResourceRecord| {
            let ids = [record.data[LEFT_TO_IT].items(), &[self.physical_id().into()]].concat();
            record.data = record.data.with(LEFT_TO_IT, ids);
        };
        self.host.change(heir.id, Box::new(note));
    }

    /// The list of the ids that were left to the resource with this id.
    pub fn left_to(&self, physical_id: &str) -> Value {
        self.peer(physical_id).map(|heir| heir.data[LEFT_TO_IT].clone()).unwrap_or_default()
    }

    /// Which other record, of any stack, holds this id as its own: "`data` of stack `prod`".
    pub async fn holder_of(&self, physical_id: &str) -> Result<Option<String>, Failure> {
        self.host.holder_of(&self.record, physical_id).await
    }

    /// The records of other stacks, of any type, that hold this id as their own, each named as by
    /// [`Job::holder_of`]. The id must mean the same in every project and region.
    pub async fn holders_elsewhere(
        &self,
        physical_id: &str,
    ) -> Result<Vec<(String, ResourceRecord)>, Failure> {
        let (store, project_id) = (self.store()?, self.host.identity(None).project_id);
        let mut holders = Vec::new();
        for stack in store.select(StackQuery::Holding(physical_id)).await? {
            if Some(stack.id) == self.host.stack_id() {
                continue;
            }
            for record in store.salvaged_resources(stack.id).await? {
                if record.physical_id.as_deref() == Some(physical_id) && !record.is_external() {
                    let whose = match project_id.as_str() == Some(&stack.project_id) {
                        true => format!("`{}` of stack `{}`", record.address, stack.key.name),
                        false => "in a stack of another project".to_owned(),
                    };
                    holders.push((whose, record));
                }
            }
        }
        Ok(holders)
    }

    /// The record whose address this one has taken, until clean-up.
    pub fn predecessor(&self) -> Option<Arc<ResourceRecord>> {
        let siblings = self.host.children(self.record.parent).into_iter();
        let earlier = siblings.filter(|it| it.superseded && it.name == self.record.name);
        earlier.max_by_key(|record| record.id)
    }

    /// The siblings of `record` that depend on it directly.
    pub fn dependants_of(&self, record: &ResourceRecord) -> Vec<Arc<ResourceRecord>> {
        let mut siblings = self.host.children(record.parent);
        siblings.retain(|other| !other.superseded && other.requires.contains(&record.id));
        siblings
    }

    /// As [`Job::peer`], but it goes on to the other stacks of the project.
    pub async fn peer_in_project(
        &self,
        physical_id: &str,
    ) -> Result<Option<Arc<ResourceRecord>>, Failure> {
        if let Some(peer) = self.peer(physical_id) {
            return Ok(Some(peer));
        }
        let (store, project_id) = (self.store()?, self.host.identity(None).project_id);
        for stack in store.select(StackQuery::Holding(physical_id)).await? {
            if Some(stack.id) != self.host.stack_id()
                && project_id.as_str() == Some(&stack.project_id)
            {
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
        let project_id = self.host.identity(None).project_id;
        Ok(document
            .filter(|document| Some(&*document.owner) == project_id.as_str())
            .map(|document| document.body))
    }

    /// Sets the resource's endpoint, in the same commit as its data.
    pub fn set_endpoint(&self, endpoint: Endpoint) {
        if !self.is_detached {
            self.host.set_endpoint(self.record.id, endpoint);
        }
    }

    /// It shows the job's own endpoint only after [`Job::save`].
    pub fn signal_store(&self) -> Result<Arc<dyn SignalStore>, Failure> {
        Ok(self.store()?.signal_store())
    }

    /// Masks the resource's secrets. The engine does so in notes and failures, but cannot find a
    /// secret that was cut short.
    pub fn scrub(&self, text: &str) -> String {
        self.host.scrub(&self.current(), text)
    }

    /// Marks what repeats any secret that the resource may have passed on, for a guest's answer.
    pub fn mark_echoes(&self, value: &Value) -> Value {
        let (current, parameters) = (self.current(), self.host.parameters());
        let passed = [self.properties(), &self.record.late_inputs, &current.data, parameters];
        self.host.mark(&Secrets::of(passed).mark(value))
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
        self.host.clone().converge_owned(&self.record, key, type_name, &properties).await
    }

    /// Records as owned what the resource's former owner made for it.
    pub fn adopt_owned(&self, owned: &OwnedResource) -> Result<(), Failure> {
        self.host.adopt_owned(&self.record, owned)
    }

    /// Whether this operation is to take in the resource with this id. It reads all the imports.
    pub fn is_being_imported(&self, physical_id: &str) -> bool {
        self.host.is_being_imported(physical_id)
    }

    /// The resources that it owns, oldest first. Each one's `name` is its key.
    pub fn owned(&self) -> Vec<Arc<ResourceRecord>> {
        let mut owned = self.host.children(Some(self.record.id));
        owned
            .retain(|record| record.role == Role::Owned && !record.superseded && !self.is_detached);
        owned.sort_by_key(|record| record.id);
        owned
    }

    /// Deletes an owned resource now, if there is one with this key.
    pub async fn remove_owned(&self, key: &str) -> Result<(), Failure> {
        if self.is_detached {
            return Ok(());
        }
        self.host.clone().remove_owned(self.record.id, key).await
    }

    fn mark(&self, value: &Value) -> Value {
        // One of the properties has its marks, and a large one is worth sparing the search.
        let is_it = |given: &Value| given == value && given.holds_secret() == value.holds_secret();
        if value.weight() > LARGE && self.properties().children().any(is_it) {
            return value.clone();
        }
        let record = &self.record;
        let own =
            || Secrets::of([self.properties(), &record.id_value(), &record.displaced_secrets()]);
        self.host.mark(&self.secrets.get_or_init(own).mark(value))
    }

    fn store(&self) -> Result<&dyn Store, Failure> {
        self.host.store().ok_or_else(|| Failure::new("there is no state to read"))
    }

    fn current(&self) -> Arc<ResourceRecord> {
        self.host.record(self.record.id).unwrap_or_else(|| self.record.clone())
    }

    fn change(&self, change: impl FnOnce(&mut ResourceRecord)) {
        if !self.is_detached {
            self.host.change(self.record.id, Box::new(change));
        }
    }
}
