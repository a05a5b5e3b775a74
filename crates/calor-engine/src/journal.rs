//! Group commit. Changes pile up in memory and are written in order, as one batch, when someone
//! needs them durable or after a short while. A later batch never lands without the earlier ones,
//! so only a step that is about to change the cloud has to wait.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::ledger::Ledger;
use calor_core::{Batch, Lease, RecordId, ResourceRecord, StackId, StoreError};

/// How long a change that nobody waits for may stay unwritten.
const LINGER: Duration = Duration::from_millis(100);

/// How many turns the operation is given to add to endpoints that are about to be written.
const GATHERING_TURNS: usize = 256;

pub(crate) struct Journal {
    /// The next batch, but for its records, and its number.
    next: Mutex<(Batch, u64)>,
    changed: Notify,
    is_active: AtomicBool,
    awaited: Notify,
    /// The last batch that is durable. A `watch` would wake its waiters in a random order.
    committed: AtomicU64,
    advanced: Notify,
    /// The records whose creates have been announced, and whose answers are not durable.
    intents: Mutex<BTreeMap<RecordId, Arc<ResourceRecord>>>,
}

impl Journal {
    pub(crate) fn new(stack_id: StackId) -> Self {
        Self {
            next: Mutex::new((Batch::new(stack_id), 1)),
            changed: Notify::new(),
            is_active: AtomicBool::new(false),
            awaited: Notify::new(),
            committed: AtomicU64::new(0),
            advanced: Notify::new(),
            intents: Mutex::default(),
        }
    }

    pub(crate) fn add(&self, add: impl FnOnce(&mut Batch)) {
        add(&mut self.next.lock().0);
        self.note_change();
    }

    pub(crate) fn note_change(&self) {
        self.is_active.store(true, Ordering::Relaxed);
        self.changed.notify_one();
    }

    /// Waits until every change so far is committed. If the store fails, it waits for ever, and
    /// the operation is dropped.
    pub(crate) async fn durable(&self) {
        let needed = self.next.lock().1;
        self.awaited.notify_one();
        loop {
            let advanced = self.advanced.notified();
            if self.committed.load(Ordering::Acquire) >= needed {
                return;
            }
            advanced.await;
        }
    }

    /// Writes batches until the store fails.
    pub(crate) async fn write(&self, ledger: &Mutex<Ledger>, lease: &dyn Lease) -> StoreError {
        loop {
            let lingered = async {
                self.changed.notified().await;
                tokio::time::sleep(LINGER).await;
            };
            tokio::select! {
                biased;
                () = self.awaited.notified() => {}
                () = lingered => {}
            }
            self.gather_endpoints().await;
            let (mut batch, number) = {
                let mut next = self.next.lock();
                let fresh = (Batch::new(next.0.stack_id), next.1 + 1);
                std::mem::replace(&mut *next, fresh)
            };
            ledger.lock().drain_into(&mut batch);
            let answered = self.follow_intents(&batch);
            if !batch.is_empty()
                && let Err(error) = lease.commit(batch).await
            {
                return error;
            }
            // Only now: the next holder knows nothing of a batch that was refused.
            answered.iter().for_each(|id| drop(self.intents.lock().remove(id)));
            self.committed.store(number, Ordering::Release);
            self.advanced.notify_waiters();
        }
    }

    pub(crate) fn intents(&self) -> Vec<Arc<ResourceRecord>> {
        self.intents.lock().values().cloned().collect()
    }

    /// Notes the creates that `batch` announces, and gives those that it leaves in no doubt.
    fn follow_intents(&self, batch: &Batch) -> Vec<RecordId> {
        let (mut intents, mut answered) = (self.intents.lock(), batch.removed.clone());
        for record in &batch.records {
            if record.is_requested() {
                intents.insert(record.id, record.clone());
            } else if intents.contains_key(&record.id) {
                answered.push(record.id);
            }
        }
        answered
    }

    /// A guest orders only the tasks that it sees at once. So those that are ready together are
    /// written together: an endpoint waits until the operation has had a turn with nothing to add.
    async fn gather_endpoints(&self) {
        for _ in 0..GATHERING_TURNS {
            if self.next.lock().0.endpoints.is_empty()
                || !self.is_active.swap(false, Ordering::Relaxed)
            {
                return;
            }
            tokio::task::yield_now().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use calor_core::{MemoryStore, StackKey, Store};
    use futures_util::future::join_all;

    use super::*;
    use crate::ledger::tests::ledger;

    /// How many commits `work` takes, with three new records in the ledger.
    async fn commits(work: impl AsyncFnOnce(&Journal)) -> Result<usize, StoreError> {
        let (store, journal) = (MemoryStore::default(), Journal::new(StackId(uuid::Uuid::nil())));
        let lease = store.lock(&StackKey::default(), "a test").await?;
        let ledger = Mutex::new(ledger(&["a", "b", "c"]));
        tokio::select! {
            biased;
            () = work(&journal) => Ok(store.commits()),
            error = journal.write(&ledger, &*lease) => Err(error),
        }
    }

    #[tokio::test(start_paused = true)]
    async fn steps_that_wait_together_share_a_commit_and_an_empty_one_is_not_made() {
        let work = async |journal: &Journal| {
            join_all([journal.durable(), journal.durable(), journal.durable()]).await;
            journal.durable().await;
        };
        assert_eq!(commits(work).await.ok(), Some(1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_change_that_nobody_waits_for_is_written_after_a_while() {
        for (wait, expected) in [(LINGER / 2, 0), (LINGER * 2, 1)] {
            let work = async |journal: &Journal| {
                journal.note_change();
                tokio::time::sleep(wait).await;
            };
            assert_eq!(commits(work).await.ok(), Some(expected));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_batch_that_only_removes_the_stack_is_committed() {
        let work = async |journal: &Journal| {
            journal.durable().await;
            journal.add(|batch| batch.remove_stack = true);
            journal.durable().await;
        };
        assert_eq!(commits(work).await.ok(), Some(2));
    }
}
