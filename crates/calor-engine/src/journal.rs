//! Group commit. Changes pile up in memory and are written in order, as one batch, when someone
//! needs them durable or after a short while. A later batch never lands without the earlier ones,
//! so only a step that is about to change the cloud has to wait.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::ledger::Ledger;
use crate::{Batch, Lease, StackId, StoreError};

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
            let is_empty = batch.stack.is_none()
                && batch.records.is_empty()
                && batch.endpoints.is_empty()
                && batch.removed.is_empty()
                && batch.events.is_empty();
            if !is_empty && let Err(error) = lease.commit(batch).await {
                return error;
            }
            self.committed.store(number, Ordering::Release);
            self.advanced.notify_waiters();
        }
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
