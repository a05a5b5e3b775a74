//! What a replica does unasked: resumes orphaned operations, shows that it lives, and purges.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{Batch, StackKey, StackQuery, StackRecord};
use jiff::{SignedDuration, Timestamp};

use super::replicas::HEARTBEAT;
use super::{Service, StackMetadata};
use crate::error::Result;

const LOOK_FOR_ORPHANS: Duration = Duration::from_millis(500);
const PURGE: Duration = Duration::from_secs(3600);

impl Service {
    /// Does the replica's own work until `stop` ends, and then drains.
    pub async fn run(self: Arc<Self>, stop: impl Future<Output = ()>) {
        let drained = async {
            stop.await;
            self.drain().await;
        };
        tokio::join!(drained, self.maintain());
    }

    async fn maintain(self: &Arc<Self>) {
        let chores = async {
            tokio::join!(
                self.keystone.check_own_user(),
                every(LOOK_FOR_ORPHANS, || self.resume_orphans()),
                every(HEARTBEAT, || self.beat()),
                every(HEARTBEAT, || self.revoke_forgotten_trusts()),
                every(PURGE, || self.purge()),
            )
        };
        self.draining.run_until_cancelled(chores).await;
        self.forget_replica(self.replica).await.ok();
    }

    async fn purge(&self) -> Result<()> {
        self.forget_silent_replicas().await?;
        let age = |time: Timestamp| Timestamp::now().duration_since(time);
        let kept = SignedDuration::from_hours(24 * i64::from(self.settings.keep_deleted_days));
        let is_due = |stack: &StackRecord| stack.updated_at.is_some_and(|time| age(time) > kept);
        for stack in self.select(StackQuery::Deleted(None)).await?.into_iter().filter(is_due) {
            // Its name may be another stack's by now.
            let key = StackKey { name: format!("/{}", stack.id), ..stack.key.clone() };
            let Some(lease) = self.take_if_free(&key).await? else { continue };
            if let Err(error) = self.discard_snapshots(&stack).await {
                tracing::warn!(stack = %stack.id, error.message, "a deleted stack could not be purged");
                continue;
            }
            lease.commit(Batch { remove_stack: true, ..Batch::new(stack.id) }).await?;
        }
        Ok(())
    }

    /// A stack's deletion takes its snapshots, so only a stack from a released format has any left.
    async fn discard_snapshots(&self, stack: &StackRecord) -> Result<()> {
        let snapshots = self.snapshots(stack).await?;
        let delegation = StackMetadata::of(stack).delegation.filter(|_| !snapshots.is_empty());
        let Some(delegation) = delegation else { return Ok(()) };
        let engine = self.engine(&stack.project_id, Some(&self.keystone.session_of(&delegation)));
        for snapshot in &snapshots {
            if let Err(error) = engine.discard_snapshot(&stack.key, snapshot).await {
                tracing::warn!(%error, snapshot = %snapshot.id, "a snapshot could not be deleted");
            }
        }
        self.revoke_last(stack, None).await;
        Ok(())
    }
}

async fn every<F: Future<Output = Result<()>>>(interval: Duration, task: impl Fn() -> F) {
    loop {
        // An error of the store is logged where it is made, and the next round tries again.
        task().await.ok();
        tokio::time::sleep(interval).await;
    }
}
