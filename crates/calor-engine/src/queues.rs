//! Lets one step at a time work on something, such as a server that takes one change at a time.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::cancellation::Cancellation;
use calor_core::Failure;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

#[derive(Default)]
pub(crate) struct Queues(Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>);

impl Queues {
    /// Waits for a turn in each queue. They are taken in order, so two callers cannot deadlock.
    pub(crate) async fn take_turns(
        &self,
        cancellation: &Cancellation,
        names: BTreeSet<String>,
    ) -> Result<Vec<OwnedMutexGuard<()>>, Failure> {
        let mut turns = Vec::new();
        for name in names {
            let queue = self.0.lock().entry(name).or_default().clone();
            turns.push(cancellation.step(queue.lock_owned().map(Ok)).await?);
        }
        Ok(turns)
    }
}
