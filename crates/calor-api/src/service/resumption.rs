//! Resumes the operations whose process has died, from what their stacks record.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{Goal, OnFailure, Phase, StackKey, StackRecord};

use super::deaths::Verdict;
use super::supervision::Run;
use super::{Caller, Order, Service, StackMetadata, plan};
use crate::error::Result;

/// Each try holds the stack, which whoever mends it needs.
const PAUSE_AFTER_DAMAGE: Duration = Duration::from_secs(30);
const KILLER: &str = "the operation is not resumed, as the process that ran it has died twice";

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
        let mut orphans = self.store.maybe_orphans().await?;
        orphans.retain(|it| self.serves(&it.key) && StackMetadata::of(it).delegation.is_some());
        // Those that are resumed run beside what this replica has already.
        let is_alone = orphans.len() == 1 && *self.running.borrow() == 0;
        for stack in orphans {
            if self.damaged.lock().contains(&stack.id) {
                continue;
            }
            let service = self.clone();
            tokio::spawn(self.stopped.clone().run_until_cancelled_owned(async move {
                if let Err(error) = service.resume(&stack.key, is_alone).await {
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

    async fn resume(self: &Arc<Self>, key: &StackKey, is_alone: bool) -> Result<()> {
        let Some(lease) = self.take_if_free(key).await? else { return Ok(()) };
        let stack = self.store.stack(key).await?;
        let Some(stack) = stack.filter(|stack| stack.status.phase == Phase::InProgress) else {
            return Ok(());
        };
        let metadata = StackMetadata::of(&stack);
        let Some(delegation) = &metadata.delegation else { return Ok(()) };
        let engine = self.engine(&stack.project_id, Some(&self.keystone.session_of(delegation)));
        let (plan, trial) = match self.judge(&stack, is_alone).await? {
            Verdict::Wait => return Ok(()),
            Verdict::Fail => {
                tracing::error!(stack = key.name, stack_id = %stack.id, "{KILLER}");
                let why = format!("Stack {} failed: {KILLER}", stack.status.action.name());
                (engine.plan_failure(&stack, &why).await?, None)
            }
            Verdict::Resume(trial) => {
                tracing::info!(stack = key.name, "taking over");
                let planned = plan(&engine, key, Goal::Resume.into());
                match self.draining.run_until_cancelled(planned).await {
                    Some(Ok(plan)) => (plan, trial),
                    unplanned => {
                        self.note_leaving(key).await;
                        return unplanned.transpose().map(drop);
                    }
                }
            }
        };
        tracing::info!(stack = key.name, status = %stack.status, "resuming an operation");
        self.metrics.resumed.inc();
        self.launch(Run { lease, plan, metadata, caller: None, trust_note: None }).await?;
        if let Some(place) = trial {
            let trial = self.clone().sit_out_trial(key.clone(), place);
            tokio::spawn(self.draining.clone().run_until_cancelled_owned(trial));
        }
        Ok(())
    }
}
