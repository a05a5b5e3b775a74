//! A snapshot is a revision of a stack, and copies of what its servers and volumes held.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use calor_model::{Address, Name, Value};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::documents::{from_secret, to_secret};
use crate::engine::Engine;
use crate::error::EngineError;
use calor_core::{
    Document, OperationKind, Phase, Place, ResourceRecord, StackAction, StackId, StackRecord,
    Store, StoreError, TypeKind,
};

const KIND: &str = "snapshot";

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub id: Uuid,
    pub name: Option<String>,
    pub created_at: Timestamp,
    pub revision: u32,
    /// Whatever its maker wants to show of it. The engine does not read it.
    pub data: Value,
    /// The resources that may have copies, each with its implementation.
    pub(crate) copied: Vec<(Address, Name)>,
    /// Where those of them are that are not in the stack's own place.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) places: BTreeMap<Address, Place>,
    /// Whether it was taken in full, and the stack's words for that.
    #[serde(skip)]
    outcome: Option<(bool, String)>,
}

impl Snapshot {
    /// Oldest first.
    pub async fn all(store: &dyn Store, stack: StackId) -> Result<Vec<Self>, StoreError> {
        let documents = store.documents().list(KIND, &stack.to_string()).await?;
        let mut snapshots = documents.iter().map(Self::read).collect::<Result<Vec<_>, _>>()?;
        snapshots.sort_by_key(|snapshot| snapshot.created_at);
        Ok(snapshots)
    }

    /// Those that can be read, in any order.
    pub(crate) async fn readable(
        store: &dyn Store,
        stack: StackId,
    ) -> Result<Vec<Self>, StoreError> {
        let documents = store.documents().list_sound(KIND, &stack.to_string()).await?;
        Ok(documents.iter().filter_map(|document| Self::read(document).ok()).collect())
    }

    pub fn state(&self, stack: &StackRecord) -> (Phase, Option<&str>) {
        let taking = OperationKind::Action(StackAction::Snapshot(self.id));
        match &self.outcome {
            Some((true, reason)) => (Phase::Complete, Some(reason)),
            Some((false, reason)) => (Phase::Failed, Some(reason)),
            None if stack.unfinished().is_some_and(|it| it.kind == taking) => {
                (Phase::InProgress, None)
            }
            None => (Phase::Failed, Some("it was not finished")),
        }
    }

    /// Drops the record, and leaves any copies.
    pub async fn forget(&self, store: &dyn Store) -> Result<(), StoreError> {
        store.documents().remove(KIND, &self.id.to_string()).await
    }

    /// Those of `records` that its copies are restored into. One that was added since has none.
    pub(crate) fn originals<'a>(
        &self,
        records: impl Iterator<Item = &'a Arc<ResourceRecord>>,
    ) -> Vec<Arc<ResourceRecord>> {
        let copied: HashSet<_> =
            self.copied.iter().map(|(address, kind)| (address, kind)).collect();
        let own = records.filter(|record| !record.superseded && !record.is_external());
        let own = own.filter(|record| record.place.is(&self.place_of(&record.address)));
        own.filter(|it| copied.contains(&(&it.address, &it.implementation))).cloned().collect()
    }

    pub(crate) fn place_of(&self, address: &Address) -> Place {
        self.places.get(address).cloned().unwrap_or_default()
    }

    pub(crate) async fn complete(
        store: &dyn Store,
        stack: &StackRecord,
        id: Uuid,
    ) -> Result<Self, EngineError> {
        let mut snapshots = Self::all(store, stack.id).await?.into_iter();
        let found = snapshots.find(|it| it.id == id && it.state(stack).0 == Phase::Complete);
        found.ok_or_else(|| EngineError::refused("only a complete snapshot can be restored", None))
    }

    /// Records how the operation that took it has ended.
    pub(crate) async fn settle(
        store: &dyn Store,
        stack: &StackRecord,
        id: Uuid,
    ) -> Result<(), StoreError> {
        let documents = store.documents();
        let Some(document) = documents.get(KIND, &id.to_string()).await? else { return Ok(()) };
        let body = document.body.with("complete", stack.status.is_complete());
        let body = body.with("reason", stack.reason.as_str());
        documents.put(KIND, Document { body, ..document }).await
    }

    fn read(Document { body, .. }: &Document) -> Result<Self, StoreError> {
        let outcome = body["complete"].as_bool().zip(body["reason"].as_str().map(str::to_owned));
        Ok(Self { outcome, ..from_secret(&body["snapshot"])? })
    }
}

impl Engine {
    /// Records a snapshot, ahead of the [`StackAction::Snapshot`] that makes its copies.
    pub async fn record_snapshot(
        &self,
        stack: &StackRecord,
        name: Option<String>,
        data: Value,
    ) -> Result<Snapshot, EngineError> {
        stack.require_sound()?;
        let records = self.store.resources(stack.id).await?;
        if let Some(moved) = records.iter().find(|record| record.pending_move().is_some()) {
            let message = format!("`{}` has been moved: update the stack first", moved.address);
            return Err(EngineError::refused(message, None));
        }
        let has_copy = |record: &ResourceRecord| match self.catalog.kind(&record.implementation) {
            Some(TypeKind::Resource(kind)) => {
                kind.holds_data() && !kind.is_local() && !record.superseded && !record.is_external()
            }
            _ => false,
        };
        let elsewhere = records.iter().filter(|it| has_copy(it) && it.place != Place::default());
        let places = elsewhere.map(|it| (it.address.clone(), it.place.clone())).collect();
        let copied = records.into_iter().filter(has_copy);
        let copied = copied.map(|record| (record.address, record.implementation)).collect();
        let (id, created_at, revision) = (Uuid::new_v4(), Timestamp::now(), stack.revision);
        let snapshot =
            Snapshot { id, name, created_at, revision, data, copied, places, outcome: None };
        let body = Value::map([("snapshot", to_secret(&snapshot)?)]);
        let document = Document { id: id.to_string(), owner: stack.id.to_string(), body };
        self.store.documents().put(KIND, document).await?;
        Ok(snapshot)
    }
}
