//! The changes that the cloud has been sent and has not answered: a measure of how busy it is.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

/// When a change was sent, and a number that tells it from others sent then.
type Sent = (Instant, u64);

#[derive(Default)]
pub(crate) struct Backlog {
    /// Listeners are woken only when it empties.
    unanswered: watch::Sender<BTreeSet<Sent>>,
    serial: AtomicU64,
}

pub(crate) struct Unanswered<'a>(&'a Backlog, Sent);

impl Backlog {
    /// Counts a change until the result is dropped.
    pub(crate) fn enter(&self) -> Unanswered<'_> {
        let sent = (Instant::now(), self.serial.fetch_add(1, Ordering::Relaxed));
        self.unanswered.send_if_modified(|all| {
            all.insert(sent);
            false
        });
        Unanswered(self, sent)
    }

    /// How long the oldest change has waited.
    pub(crate) fn age(&self) -> Duration {
        self.unanswered.borrow().first().map_or(Duration::ZERO, |(sent, _)| sent.elapsed())
    }

    pub(crate) async fn cleared(&self) {
        // The sender outlives this call.
        let _ = self.unanswered.subscribe().wait_for(BTreeSet::is_empty).await;
    }
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.0.unanswered.send_if_modified(|all| all.remove(&self.1) && all.is_empty());
    }
}
