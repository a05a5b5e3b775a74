//! Failover: what must not be lost when an operation passes from one replica to another.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use calor_engine::{
    Action, Batch, Document, Doubt, Message, Phase, RecordId, ResourceRecord, StackId, StackQuery,
    StackRecord,
};
use calor_model::Value;
use calor_openstack::fenced;
use parking_lot::Mutex;
use tracing::Instrument;

use super::{Service, StackMetadata};
use crate::error::Result;

const CANCEL: &str = "cancel";

const LOOK_AGAIN: Duration = Duration::from_secs(2);
const MOST_FAILURES: u32 = 5;

/// The creates that an operation has announced and not yet recorded the answer to.
#[derive(Default)]
pub(super) struct Intents(Mutex<(Option<StackId>, Open)>);

type Open = BTreeMap<RecordId, Arc<ResourceRecord>>;

impl Intents {
    /// Notes the creates that `batch` announces, and gives the records that it leaves in no doubt.
    pub(super) fn follow(&self, batch: &Batch) -> Vec<RecordId> {
        let (stack, open) = &mut *self.0.lock();
        *stack = Some(batch.stack_id);
        for record in &batch.records {
            if record.doubt == Doubt::Sent && record.physical_id.is_none() {
                open.insert(record.id, record.clone());
            }
        }
        let known = batch.records.iter().filter(|record| record.physical_id.is_some());
        known.map(|record| record.id).chain(batch.removed.iter().copied()).collect()
    }

    /// Only once `answered` is durable: the next holder knows nothing of a batch that was refused.
    pub(super) fn settle(&self, answered: &[RecordId]) {
        let (_, open) = &mut *self.0.lock();
        answered.iter().for_each(|id| drop(open.remove(id)));
    }
}

impl Service {
    /// A message reaches only the present holder, who may be dead, so the wish is recorded too.
    pub(crate) async fn cancel(&self, stack: &StackRecord, rollback: bool) -> Result<()> {
        self.record_cancel(stack, stack.serial, rollback).await?;
        Ok(self.store.send(&stack.key, Message::Cancel { rollback }).await?)
    }

    /// Passes on a cancel that the operation's last holder did not get to carry out.
    pub(super) async fn repeat_cancel(&self, stack: &StackRecord) -> Result<()> {
        let wish = self.store.documents().get(CANCEL, &stack.id.to_string()).await?;
        let Some(Document { body, .. }) = wish else { return Ok(()) };
        // It is for one operation, which the serial names until it is resumed under the next.
        let serial = body["serial"].as_i64().map(i64::cast_unsigned);
        if serial < Some(stack.serial) || stack.status.action == Action::Rollback {
            return Ok(());
        }
        let rollback = body["rollback"].as_bool().unwrap_or_default();
        self.record_cancel(stack, stack.serial + 1, rollback).await?;
        Ok(self.store.send(&stack.key, Message::Cancel { rollback }).await?)
    }

    pub(super) async fn forget_cancel(&self, stack: &StackRecord) -> Result<()> {
        Ok(self.store.documents().remove(CANCEL, &stack.id.to_string()).await?)
    }

    /// A request that was past its fence when this replica stalled can land after the next holder
    /// has stopped looking for it. Only this replica knows that, so it looks itself.
    pub(super) fn watch_for_duplicates(self: &Arc<Self>, Intents(intents): Intents) {
        let (stack, open) = intents.into_inner();
        let Some(stack) = stack.filter(|_| !open.is_empty()) else { return };
        let (service, open) = (self.clone(), open.into_values().collect::<Vec<_>>());
        let watch = async move {
            tokio::time::sleep(service.engine.late_request_window).await;
            let mut failures = 0;
            while failures < MOST_FAILURES {
                match service.sweep_if_idle(stack, &open).await {
                    Ok(true) => return,
                    Ok(false) => {}
                    Err(error) => {
                        tracing::warn!(error = error.message, "the search for twins failed");
                        failures += 1;
                    }
                }
                tokio::time::sleep(LOOK_AGAIN).await;
            }
        };
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(watch).in_current_span());
    }

    /// Whether it is done.
    async fn sweep_if_idle(&self, id: StackId, intents: &[Arc<ResourceRecord>]) -> Result<bool> {
        let stacks = self.select(StackQuery::Id(id.0)).await?;
        let Some(stack) = stacks.into_iter().find(|stack| stack.id == id) else { return Ok(true) };
        let Some(delegation) = StackMetadata::of(&stack).delegation else { return Ok(true) };
        if stack.status.phase == Phase::InProgress {
            return Ok(false);
        }
        let Some(lease) = self.take_if_free(&stack.key).await? else { return Ok(false) };
        let engine = self.engine(Some(&self.keystone.session_of(&delegation)));
        let left = tokio::select! {
            left = fenced(lease.fence(), engine.sweep_late(&stack, intents)) => left?,
            // The lease is lost, or someone wants it.
            _ = lease.receive() => return Ok(false),
        };
        if !left.is_empty() {
            tracing::warn!(ids = ?left, "these have the stack's marker and no record");
        }
        Ok(true)
    }

    async fn record_cancel(&self, stack: &StackRecord, serial: u64, rollback: bool) -> Result<()> {
        let (id, serial) = (stack.id.to_string(), Value::from(serial.cast_signed()));
        let body = Value::map([("serial", serial), ("rollback", rollback.into())]);
        Ok(self.store.documents().put(CANCEL, Document { owner: id.clone(), id, body }).await?)
    }
}
