//! Deletes an item of a service that queues its work, and shows it only some time later.

use tokio::time::Instant;

use super::{Remote, State};
use crate::cloud::{Outcome, RetryBudget};

/// The note that the service has shown the item, so that its absence means that it is gone.
const SEEN: &str = "seen";

impl Remote<'_> {
    /// An item that had failed may go on saying so after its delete is accepted.
    pub(crate) async fn remove_queued(&self) -> Outcome {
        let is_seen = self.job.record().is_ready() || !self.job.data(SEEN).is_null();
        let mut retry_budget = RetryBudget::new(self.rest.lag);
        let mut item = loop {
            match self.read().await? {
                Some(item) => break item,
                None if !is_seen && retry_budget.wait().await => {
                    self.job.waiting_for(format!("the new {} to be listed", self.rest.noun()));
                }
                None => return Ok(()),
            }
        };
        if !is_seen {
            self.job.set_data(SEEN, true);
            self.job.save().await?;
        }
        // A second delete upsets Trove's count of the quota, so one under way gets time to end.
        // But Trove says the same of an instance that has only lost its server.
        let mut retry_budget = RetryBudget::new(self.rest.lag);
        while matches!(self.state(&item), State::Going) && retry_budget.wait().await {
            self.job.waiting_for(format!("the {} to be deleted", self.rest.noun()));
            let Some(later) = self.read().await? else { return Ok(()) };
            item = later;
        }
        if !self.session.remove(&self.rest.collection, self.id()).await? {
            return Ok(());
        }
        self.job.waiting_for(format!("the {} to be deleted", self.rest.noun()));
        let mut believed_from = Instant::now() + self.rest.lag;
        let mut watch = self.watch();
        while let Some(item) = watch.next().await? {
            match self.state(&item) {
                State::Gone => break,
                State::Going => believed_from = Instant::now(),
                State::Failed { why, .. } if Instant::now() >= believed_from => {
                    return Err(self.failed(&why).into());
                }
                _ => {}
            }
        }
        Ok(())
    }
}
