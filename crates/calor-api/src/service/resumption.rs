//! Resumes the operations whose process has died, from what their stacks record.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{Goal, OnFailure, Phase, StackKey, StackRecord};

use super::supervision::Run;
use super::{Caller, Order, Service, StackMetadata, plan};
use crate::error::Result;

/// Each try holds the stack, which whoever mends it needs.
const PAUSE_AFTER_DAMAGE: Duration = Duration::from_secs(30);

impl Service {
    pub(crate) async fn cancel(
        self: &Arc<Self>,
        caller: &Caller,
        stack: &StackRecord,
        then: OnFailure,
    ) -> Result<()> {
        calor_engine::cancel(&*self.store, stack, then).await?;
        // With no trust, no replica would take up what a command has left unfinished.
        let has_trust = StackMetadata::of(stack).delegation.is_some();
        if !has_trust && self.store.holder(&stack.key).await?.is_none() {
            self.start(caller, Order::on(stack, Goal::Resume.into())).await?;
        }
        Ok(())
    }

    pub(super) async fn resume_orphans(self: &Arc<Self>) -> Result<()> {
        for stack in self.store.maybe_orphans().await? {
            if !self.serves(&stack.key) || StackMetadata::of(&stack).delegation.is_none() {
                continue;
            }
            if self.damaged.lock().contains(&stack.id) {
                continue;
            }
            let service = self.clone();
            tokio::spawn(self.draining.clone().run_until_cancelled_owned(async move {
                if let Err(error) = service.resume(&stack.key).await {
                    let (id, stack, is_damage) = (stack.id, stack.key.name, error.is_damage());
                    tracing::warn!(
                        stack,
                        error = error.message,
                        "an operation could not be resumed yet"
                    );
                    if is_damage {
                        service.damaged.lock().insert(id);
                        tokio::time::sleep(PAUSE_AFTER_DAMAGE).await;
                        service.damaged.lock().remove(&id);
                    }
                }
            }));
        }
        Ok(())
    }

    async fn resume(self: &Arc<Self>, key: &StackKey) -> Result<()> {
        let Some(lease) = self.take_if_free(key).await? else { return Ok(()) };
        let stack = self.store.stack(key).await?;
        let Some(stack) = stack.filter(|stack| stack.status.phase == Phase::InProgress) else {
            return Ok(());
        };
        let metadata = StackMetadata::of(&stack);
        let Some(delegation) = &metadata.delegation else { return Ok(()) };
        tracing::info!(stack = key.name, "taking over");
        let engine = self.engine(Some(&self.keystone.session_of(delegation)));
        let plan = plan(&engine, key, Goal::Resume.into()).await?;
        tracing::info!(stack = key.name, status = %stack.status, "resuming an operation");
        self.metrics.resumed.inc();
        self.launch(Run { lease, plan, metadata, caller: None, trust_note: None }).await.map(drop)
    }
}
