//! What a resource type's job may do to the operation that it is part of.

use std::sync::Arc;

use async_trait::async_trait;
use calor_core::guest::Endpoint;

use super::converge::converge_owned;
use super::delete::delete_owned;
use super::holders::{Holder, holder};
use crate::context::Context;
use calor_core::{
    Action, Catalog, DeletionPolicy, EventKind, Failure, Harm, Host, OperationKind, OwnedResource,
    Permit, Place, RecordId, ResourceRecord, Role, StackId, Store,
};
use calor_model::{Address, Name, StackIdentity, Value};

#[async_trait]
impl Host for Context {
    fn stack_id(&self) -> Option<StackId> {
        self.stack_id
    }

    fn identity(&self, module: Option<RecordId>) -> StackIdentity {
        Context::identity(self, module)
    }

    fn mark(&self, value: &Value) -> Value {
        self.secrets.mark(value)
    }

    fn parameters(&self) -> &Value {
        &self.parameters
    }

    fn is_rolling_back(&self) -> bool {
        self.operation.is_rolling_back
    }

    fn is_repairing(&self) -> bool {
        matches!(self.operation.kind, OperationKind::Converge { refresh: true, .. })
            && !self.operation.is_rolling_back
    }

    fn is_healing(&self) -> bool {
        matches!(&self.operation.kind, OperationKind::Converge { replace, .. } if !replace.is_empty())
    }

    fn is_carried(&self, id: RecordId) -> bool {
        self.foresight.departures.of(id).is_some_and(|departure| departure.is_carried)
    }

    fn is_unwanted(&self, id: RecordId) -> bool {
        self.foresight.departures.of(id).is_some_and(|departure| departure.is_unwanted)
    }

    fn catalog(&self) -> &dyn Catalog {
        &*self.catalog
    }

    fn store(&self) -> Option<&dyn Store> {
        self.store.as_deref()
    }

    fn record(&self, id: RecordId) -> Option<Arc<ResourceRecord>> {
        Context::record(self, id)
    }

    fn children(&self, parent: Option<RecordId>) -> Vec<Arc<ResourceRecord>> {
        self.ledger().children(parent).cloned().collect()
    }

    fn child(&self, parent: Option<RecordId>, name: &Name) -> Option<Arc<ResourceRecord>> {
        self.ledger().current(parent, name)
    }

    fn with_physical_id(&self, place: &Place, physical_id: &str) -> Option<Arc<ResourceRecord>> {
        self.ledger().known_in(place, physical_id).cloned()
    }

    fn with_reference(&self, reference: &Value) -> Option<Arc<ResourceRecord>> {
        self.ledger().all().find(|record| record.reference == *reference).cloned()
    }

    fn with_short_id(&self, short_id: &str) -> Option<Arc<ResourceRecord>> {
        self.ledger().all().find(|record| record.short_id() == short_id).cloned()
    }

    fn change(&self, id: RecordId, change: Box<dyn FnOnce(&mut ResourceRecord) + '_>) {
        Context::change(self, id, change);
    }

    fn set_endpoint(&self, id: RecordId, endpoint: Endpoint) {
        if let Some(journal) = &self.journal {
            journal.add(|batch| batch.endpoints.push((id, endpoint)));
        }
    }

    fn note(&self, record: &ResourceRecord, text: &str) {
        self.event(record, EventKind::Note, text);
    }

    fn warn(&self, record: &ResourceRecord, text: &str) {
        Context::warn(self, record, text);
    }

    fn scrub(&self, record: &ResourceRecord, text: &str) -> String {
        Context::scrub(self, record, text)
    }

    fn waiting_for(&self, id: RecordId, what: String) {
        self.awaited.set(id, what);
    }

    fn delayed_by(&self, id: RecordId, cause: Option<String>) {
        self.awaited.set_cause(id, cause);
    }

    fn permit_cascade(&self, record: &ResourceRecord) -> Option<Permit> {
        let needs_copy = record.deletion_policy == DeletionPolicy::Snapshot;
        if self.is_kept(record.id) || self.is_retained(record) || needs_copy {
            return None;
        }
        self.permit(record, Harm::Delete)
    }

    fn wipe(&self, host: &ResourceRecord) {
        super::installations::wipe(self, host);
    }

    fn is_being_imported(&self, physical_id: &str) -> bool {
        matches!(&self.operation.kind,
            OperationKind::Converge { imports, .. } if imports.values().any(|id| id == physical_id))
    }

    fn adopt_owned(&self, owner: &ResourceRecord, owned: &OwnedResource) -> Result<(), Failure> {
        let OwnedResource { key, type_name, properties, physical_id } = owned;
        let (key, type_name) = (key.as_str(), *type_name);
        let (id, address) = (self.ledger().next_id(), Address::new(Some(&owner.address), key));
        let (uuid, origin) = (self.new_uuid(), owner.origin);
        let mut owned =
            ResourceRecord::new(id, uuid, key.into(), address, type_name.into(), origin)
                .existing(physical_id.to_owned());
        (owned.parent, owned.role) = (Some(owner.id), Role::Owned);
        owned.status = Action::Adopt.complete();
        owned.place = owner.place.clone();
        owned.properties = self.type_of(&owned)?.schema().check(properties).value;
        self.write(|ledger| ledger.insert(owned));
        Ok(())
    }

    async fn save(&self) {
        self.durable().await;
    }

    async fn holder_of(
        &self,
        asker: &ResourceRecord,
        physical_id: &str,
    ) -> Result<Option<String>, Failure> {
        Ok(holder(self, asker, physical_id, false).await?.map(|holder| match holder {
            Holder::Here(address) => format!("`{address}` of this stack"),
            Holder::Elsewhere(whose) => whose,
        }))
    }

    async fn converge_owned(
        self: Arc<Self>,
        owner: &ResourceRecord,
        key: &str,
        type_name: &str,
        properties: &Value,
    ) -> Result<Arc<ResourceRecord>, Failure> {
        self.awaited.set(owner.id, "what it owns to be ready".to_owned());
        converge_owned(&self, owner, key, type_name, properties).await
    }

    async fn remove_owned(self: Arc<Self>, owner: RecordId, key: &str) -> Result<(), Failure> {
        delete_owned(&self, owner, |owned| &*owned.name == key).await
    }
}
