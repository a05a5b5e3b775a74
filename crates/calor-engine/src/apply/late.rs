//! Looks for what an operation's requests made after it had lost its stack.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::Engine;
use crate::error::{EngineError, Intents};
use crate::journal::Journal;
use crate::lifecycle::{look, sweep_earlier, tombstones};
use calor_core::{Lease, ResourceRecord, StackQuery, StoreError};
use calor_model::Diagnostic;

const LOOK_AGAIN: Duration = Duration::from_secs(2);

impl Engine {
    /// A request that was past its fence when its process stalled can land after the next holder has
    /// stopped looking for it. Only that process knows, so it waits for the stack to be at rest and
    /// looks itself. It deletes what is surely one too many, and reports the rest, in the stack's
    /// events and in what it returns.
    pub async fn sweep_late(
        &self,
        intents: &Intents,
        holder: &str,
    ) -> Result<Vec<Diagnostic>, EngineError> {
        tokio::time::sleep(self.settings.late_request_window).await;
        loop {
            let lease = match self.store.lock(&intents.key, holder).await {
                Err(StoreError::Busy { .. }) => None,
                taken => Some(taken?),
            };
            if let Some(lease) = lease {
                tokio::select! {
                    warnings = self.sweep_under(&*lease, intents) => return warnings,
                    // The lease is lost, or someone wants it.
                    _ = lease.receive() => {}
                }
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }

    async fn sweep_under(
        &self,
        lease: &dyn Lease,
        intents: &Intents,
    ) -> Result<Vec<Diagnostic>, EngineError> {
        let stacks = self.store.select(StackQuery::Id(intents.stack.0)).await?;
        let stack = stacks.into_iter().find(|stack| stack.id == intents.stack);
        let project_id = stack.as_ref().map_or(&intents.key.project, |stack| &stack.project_id);
        let mut context = self.context(&intents.key, stack.as_ref(), project_id).await?;
        context.journal = stack.as_ref().map(|stack| Journal::new(stack.id));
        let context = Arc::new(context);
        let outage = |record: &ResourceRecord, failure| {
            EngineError::Cloud(context.scrub_failure(&record.properties, failure))
        };
        let sweep = async {
            let earlier = tombstones(&*self.store, intents.stack).await?;
            if let Some((record, failure)) = sweep_earlier(&context, earlier).await.pop() {
                return Err(outage(&record, failure));
            }
            // What has no record any more may have been retained, and so is only reported.
            for intent in intents.records.iter().filter(|it| context.record(it.id).is_none()) {
                for found in look(&context, intent).await.map_err(|it| outage(intent, it))? {
                    let id = found.physical_id;
                    context.warn(intent, &format!("is no longer recorded, but the cloud holds `{id}`, which a late request may have made"));
                }
            }
            context.durable().await;
            Ok(context.warnings())
        };
        let Some(journal) = &context.journal else { return sweep.await };
        tokio::select! {
            biased;
            warnings = sweep => warnings,
            error = journal.write(&context.ledger, lease) => Err(error.into()),
        }
    }
}
