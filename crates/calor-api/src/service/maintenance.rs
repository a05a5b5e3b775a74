//! What a replica does unasked: resumes orphaned operations, shows that it lives, and purges.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{Batch, StackKey, StackQuery, StackRecord};
use jiff::{SignedDuration, Timestamp};

use super::Service;
use super::replicas::HEARTBEAT;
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
}

async fn every<F: Future<Output = Result<()>>>(interval: Duration, task: impl Fn() -> F) {
    loop {
        // An error of the store is logged where it is made, and the next round tries again.
        task().await.ok();
        tokio::time::sleep(interval).await;
    }
}
