//! Queues for what takes one change at a time, where the properties alone do not name it.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

pub(crate) type Turn = OwnedMutexGuard<()>;

#[derive(Default)]
pub(crate) struct Turns(Mutex<BTreeMap<String, Weak<Queue<()>>>>);

impl Turns {
    /// Waits for those who asked before. Hold one turn at a time.
    pub(crate) async fn take(&self, id: &str) -> Turn {
        self.queue(id).lock_owned().await
    }

    fn queue(&self, id: &str) -> Arc<Queue<()>> {
        let mut queues = self.0.lock();
        let entry = queues.entry(id.to_owned()).or_default();
        let queue = entry.upgrade().unwrap_or_default();
        *entry = Arc::downgrade(&queue);
        queue
    }
}
