//! A snapshot is a revision of a stack, and copies of what its servers and volumes held.

use std::sync::Arc;

use calor_engine::{Action, Document, Phase, StackRecord, StoreError, TypeKind, Visit};
use calor_model::{Address, Name, Value};
use calor_openstack::Session;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Caller, Contents, Order, Service, StackMetadata, Work, from_value, to_secret};
use crate::error::{ApiError, Result};

const KIND: &str = "snapshot";

#[derive(Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub id: Uuid,
    pub name: Option<String>,
    pub created_at: Timestamp,
    pub revision: u32,
    /// The stack as it would have been exported.
    pub data: Value,
    /// The resources that may have copies, each with its implementation.
    copied: Vec<(Address, Name)>,
    /// Whether it was taken in full, and the stack's words for that.
    #[serde(skip)]
    outcome: Option<(bool, String)>,
}

impl Snapshot {
    pub(crate) fn state(&self, stack: &StackRecord) -> (Phase, Option<&str>) {
        let is_running = stack.status == Action::Snapshot.in_progress()
            && StackMetadata::of(stack).last.visit == Some(Visit::Snapshot(self.id));
        match &self.outcome {
            Some((true, reason)) => (Phase::Complete, Some(reason)),
            Some((false, reason)) => (Phase::Failed, Some(reason)),
            None if is_running => (Phase::InProgress, None),
            None => (Phase::Failed, Some("it was not finished")),
        }
    }

    fn read(document: &Document) -> Result<Self> {
        let body = &document.body;
        let outcome = body["complete"].as_bool().zip(body["reason"].as_str().map(str::to_owned));
        Ok(Self { outcome, ..from_value(&body["snapshot"])? })
    }
}

impl Service {
    pub(crate) async fn take_snapshot(
        self: &Arc<Self>,
        caller: &Caller,
        stack: &StackRecord,
        name: Option<String>,
        data: Value,
    ) -> Result<Snapshot> {
        let limit = self.settings.snapshot_limit(&stack.project_id);
        if self.snapshots(stack).await?.len() >= limit {
            let message = format!("the stack is at its limit of {limit} snapshots");
            return Err(ApiError::refused("RequestLimitExceeded", message));
        }
        let (contents, catalog) =
            (Contents::recorded(self, stack).await?, self.engine(None).catalog);
        let has_copy = |name: &str| match catalog.kind(name) {
            Some(TypeKind::Resource(kind)) => kind.holds_data() && !kind.is_local(),
            _ => false,
        };
        let copied = contents.all_records().filter(|record| has_copy(&record.implementation));
        let copied = copied.map(|at| (at.address.clone(), at.implementation.clone())).collect();
        let (id, created_at, revision) = (Uuid::new_v4(), Timestamp::now(), stack.revision);
        let snapshot = Snapshot { id, name, created_at, revision, data, copied, outcome: None };

        let (document_store, body) =
            (self.store.documents(), Value::map([("snapshot", to_secret(&snapshot)?)]));
        document_store
            .put(KIND, Document { id: id.to_string(), owner: stack.id.to_string(), body })
            .await?;
        let started = self.start(caller, Order::on(stack, Work::Visit(Visit::Snapshot(id)))).await;
        if started.is_err() {
            document_store.remove(KIND, &id.to_string()).await?;
        }
        started.map(|_| snapshot)
    }

    /// Oldest first.
    pub(crate) async fn snapshots(&self, stack: &StackRecord) -> Result<Vec<Snapshot>> {
        let documents = self.store.documents().list(KIND, &stack.id.to_string()).await?;
        let mut snapshots = documents.iter().map(Snapshot::read).collect::<Result<Vec<_>>>()?;
        snapshots.sort_by_key(|snapshot| snapshot.created_at);
        Ok(snapshots)
    }

    pub(crate) async fn discard_snapshot(
        &self,
        stack: &StackRecord,
        snapshot: &Snapshot,
        session: &Session,
    ) -> Result<()> {
        let engine = self.engine(Some(session));
        engine.discard_snapshot(&stack.key, snapshot.id, &snapshot.copied).await?;
        self.forget_snapshot(snapshot).await
    }

    pub(super) async fn forget_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        Ok(self.store.documents().remove(KIND, &snapshot.id.to_string()).await?)
    }

    /// If the operation that ends with `stack` took a snapshot, records how that went.
    pub(super) async fn settle_snapshot(&self, stack: &StackRecord) -> Result<(), StoreError> {
        let Some(Visit::Snapshot(id)) = StackMetadata::of(stack).last.visit else { return Ok(()) };
        let document_store = self.store.documents();
        let Some(document) = document_store.get(KIND, &id.to_string()).await? else {
            return Ok(());
        };
        let body = document.body.with("complete", stack.status.is_complete());
        let body = body.with("reason", stack.reason.as_str());
        document_store.put(KIND, Document { body, ..document }).await
    }
}
