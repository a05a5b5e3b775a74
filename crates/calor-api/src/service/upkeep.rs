//! What a replica does unasked: resumes orphaned operations, shows that it lives, and purges.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{
    Action, Batch, Document, EngineError, Event, FailureKind, Goal, Lease, Phase, Request,
    StackKey, StackQuery, StackRecord, StoreError, Visit,
};
use calor_model::Value;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::supervision::Run;
use super::{Notes, Service, Work};
use crate::fault::Result;

const LOOK_FOR_ORPHANS: Duration = Duration::from_millis(500);
const HEARTBEAT: Duration = Duration::from_secs(30);
const PURGE: Duration = Duration::from_secs(3600);
/// How long a silent replica stays in the list.
const MOURNING: SignedDuration = SignedDuration::from_hours(24);
const REPLICA: &str = "replica";

#[derive(Serialize, Deserialize)]
pub(crate) struct Replica {
    pub id: uuid::Uuid,
    pub host: String,
    pub started: Timestamp,
    pub seen: Timestamp,
    pub interval_seconds: u64,
}

impl Replica {
    pub(crate) fn is_up(&self) -> bool {
        Timestamp::now().duration_since(self.seen).unsigned_abs() <= 2 * HEARTBEAT
    }
}

impl Service {
    /// Runs until the service drains.
    pub(crate) async fn keep_up(self: Arc<Self>) {
        let chores = async {
            tokio::join!(
                every(LOOK_FOR_ORPHANS, || self.resume_orphans()),
                every(HEARTBEAT, || self.beat()),
                every(HEARTBEAT, || self.revoke_forgotten_trusts()),
                every(PURGE, || self.purge()),
            )
        };
        self.draining.run_until_cancelled(chores).await;
        self.store.cabinet().remove(REPLICA, &self.replica.to_string()).await.ok();
    }

    pub(crate) async fn replicas(&self) -> Result<Vec<Replica>> {
        let documents = self.store.cabinet().list(REPLICA, &self.cloud).await?;
        let read = |document: Document| Ok(serde_json::from_value(document.body.to_json())?);
        documents.into_iter().map(read).collect()
    }

    async fn beat(&self) -> Result<()> {
        let host = tokio::fs::read_to_string("/proc/sys/kernel/hostname").await.unwrap_or_default();
        let replica = Replica {
            id: self.replica,
            host: host.trim().to_owned(),
            started: self.started,
            seen: Timestamp::now(),
            interval_seconds: HEARTBEAT.as_secs(),
        };
        let (id, body) = (self.replica.to_string(), Value::from(serde_json::to_value(replica)?));
        Ok(self
            .store
            .cabinet()
            .put(REPLICA, Document { id, owner: self.cloud.clone(), body })
            .await?)
    }

    async fn purge(&self) -> Result<()> {
        let age = |time: Timestamp| Timestamp::now().duration_since(time);
        for replica in self.replicas().await?.iter().filter(|replica| age(replica.seen) > MOURNING)
        {
            self.store.cabinet().remove(REPLICA, &replica.id.to_string()).await?;
        }
        let kept = SignedDuration::from_hours(24 * i64::from(self.settings.keep_deleted_days));
        let is_due = |stack: &StackRecord| stack.updated_at.is_some_and(|time| age(time) > kept);
        for stack in self.select(StackQuery::Deleted(None)).await?.into_iter().filter(is_due) {
            // Its name may be another stack's by now.
            let key = StackKey { name: format!("/{}", stack.id), ..stack.key.clone() };
            let Some(lease) = self.take_if_free(&key).await? else { continue };
            if !self.snapshots(&stack).await?.is_empty() {
                self.tidy_after(&stack, None).await;
            }
            for snapshot in self.snapshots(&stack).await? {
                self.forget_snapshot(&snapshot).await?;
            }
            self.forget_cancel(&stack).await?;
            lease.commit(Batch { remove_stack: true, ..Batch::new(stack.id) }).await?;
        }
        Ok(())
    }

    async fn resume_orphans(self: &Arc<Self>) -> Result<()> {
        for stack in self.store.maybe_orphans().await? {
            if !self.serves(&stack.key) || Notes::of(&stack).delegation.is_none() {
                continue;
            }
            let service = self.clone();
            tokio::spawn(async move {
                if let Err(fault) = service.resume(&stack.key).await {
                    let (stack, error) = (stack.key.name, fault.message);
                    tracing::warn!(stack, error, "an operation could not be resumed yet");
                }
            });
        }
        Ok(())
    }

    pub(super) async fn take_if_free(&self, key: &StackKey) -> Result<Option<Box<dyn Lease>>> {
        match self.store.lock(key, &self.holder()).await {
            Err(StoreError::Busy { .. }) => Ok(None),
            taken => Ok(Some(taken?)),
        }
    }

    async fn resume(self: &Arc<Self>, key: &StackKey) -> Result<()> {
        let Some(lease) = self.take_if_free(key).await? else { return Ok(()) };
        let stack = self.store.stack(key).await?;
        let Some(stack) = stack.filter(|stack| stack.status.phase == Phase::InProgress) else {
            return Ok(());
        };
        let notes = Notes::of(&stack);
        let Some(delegation) = &notes.delegation else { return Ok(()) };
        tracing::info!(stack = key.name, "taking over");
        let left = stack.deadline.map(|deadline| deadline.duration_since(Timestamp::now()));
        let timeout = left.and_then(|left| left.try_into().ok()).unwrap_or(Duration::ZERO);
        let engine = self.engine(Some(&self.keystone.session_of(delegation)));
        match unfinished_work(&stack, &notes).plan(&engine, key).await {
            Ok(plan) => {
                tracing::info!(stack = key.name, status = %stack.status, "resuming an operation");
                self.metrics.resumed.inc();
                self.repeat_cancel(&stack).await?;
                self.launch(Run { lease, plan, notes, timeout, caller: None }).await.map(drop)
            }
            Err(error) if may_pass(&error) && !timeout.is_zero() => Err(error.into()),
            Err(error) => {
                let fault = crate::fault::Fault::from(error);
                Ok(lease.commit(failed(stack, &fault.message)).await?)
            }
        }
    }
}

async fn every<F: Future<Output = Result<()>>>(interval: Duration, chore: impl Fn() -> F) {
    loop {
        // A fault of the store is logged where it is made, and the next round tries again.
        chore().await.ok();
        tokio::time::sleep(interval).await;
    }
}

fn unfinished_work(stack: &StackRecord, notes: &Notes) -> Work {
    let (action, last) = (stack.status.action, notes.last.clone());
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
