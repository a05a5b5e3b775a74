//! Resumes the operations whose process has died, from what their stacks record.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{
    Action, Batch, EngineError, Event, FailureKind, Goal, Phase, Request, StackKey, StackRecord,
    Visit,
};
use jiff::Timestamp;

use super::supervision::Run;
use super::{Service, StackMetadata, Work};
use crate::error::{ApiError, Result};

impl Service {
    pub(super) async fn resume_orphans(self: &Arc<Self>) -> Result<()> {
        for stack in self.store.maybe_orphans().await? {
            if !self.serves(&stack.key) || StackMetadata::of(&stack).delegation.is_none() {
                continue;
            }
            let service = self.clone();
            tokio::spawn(async move {
                if let Err(error) = service.resume(&stack.key).await {
                    let (stack, error) = (stack.key.name, error.message);
                    tracing::warn!(stack, error, "an operation could not be resumed yet");
                }
            });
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
        let left = stack.deadline.map(|deadline| deadline.duration_since(Timestamp::now()));
        let timeout = left.and_then(|left| left.try_into().ok()).unwrap_or(Duration::ZERO);
        let engine = self.engine(Some(&self.keystone.session_of(delegation)));
        match unfinished_work(&stack, &metadata).plan(&engine, key).await {
            Ok(plan) => {
                tracing::info!(stack = key.name, status = %stack.status, "resuming an operation");
                self.metrics.resumed.inc();
                self.repeat_cancel(&stack).await?;
                self.launch(Run { lease, plan, metadata, timeout, caller: None }).await.map(drop)
            }
            Err(error) if may_pass(&error) && !timeout.is_zero() => Err(error.into()),
            Err(error) => {
                let error = ApiError::from(error);
                Ok(lease.commit(failed(stack, &error.message)).await?)
            }
        }
    }
}

fn unfinished_work(stack: &StackRecord, metadata: &StackMetadata) -> Work {
    let (action, last) = (stack.status.action, metadata.last.clone());
    let visit = last.visit.filter(|visit| visit.action() == action);
    let goal = match (action, visit) {
        (_, Some(visit)) if !matches!(visit, Visit::Restore(_)) => return Work::Visit(visit),
        (Action::Delete, _) => Goal::Nothing,
        (Action::Rollback, _) => stack.good_revision.map_or(Goal::Nothing, Goal::Revision),
        _ => Goal::Stored,
    };
    let request =
        Request { goal, action: Some(action), visit, retain: last.retain, ..Request::default() };
    Work::Converge(match action {
        Action::Adopt => Request { imports: last.imports, inherited: last.inherited, ..request },
        Action::Update => {
            let resize = last.resized.map(|group| calor_engine::Resize { group, order: None });
            Request { refresh: last.refresh, resize, ..request }
        }
        _ => request,
    })
}

fn may_pass(error: &EngineError) -> bool {
    match error {
        EngineError::Store(_) => true,
        EngineError::Cloud(failure) => failure.kind == FailureKind::Uncertain,
        _ => false,
    }
}

/// The next update or delete goes on from where the operation stopped.
fn failed(stack: StackRecord, cause: &str) -> Batch {
    let (status, serial) = (stack.status.action.failed(), stack.serial + 1);
    let reason = format!("it was interrupted, and could not be resumed: {cause}");
    let stack = StackRecord { status, serial, reason, deadline: None, ..stack };
    Batch {
        events: vec![Event::about_stack(&stack)],
        stack: Some(stack.clone()),
        ..Batch::new(stack.id)
    }
}
