//! Opens the connections to one server a moment apart.
//!
//! A connection stays with the worker process that accepted it. Under eventlet, as in Neutron, one
//! worker accepts a whole burst and the others stay idle. Spaced out, each goes to one that is free.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

/// Apache closes an idle connection after five seconds, and a create that races with the close has
/// an unknown outcome.
pub(crate) const KEPT_IDLE: Duration = Duration::from_secs(4);
const GAP: Duration = Duration::from_millis(30);
/// Beyond this many the workers are all busy. It also bounds a request's wait, at as many gaps.
const MOST_SPACED: usize = 12;

#[derive(Default)]
pub(crate) struct Ramp {
    /// When the next connection may be opened. Whoever holds it is first in line.
    next: tokio::sync::Mutex<Option<Instant>>,
    pool: Mutex<Pool>,
    freed: Notify,
}

/// A reckoning of the HTTP client's pool, which it does not show.
#[derive(Default)]
struct Pool {
    busy: usize,
    idle_since: Vec<Instant>,
}

pub(crate) struct InUse<'a>(&'a Ramp);

impl Ramp {
    /// Waits until a kept connection is free, or another may be opened.
    pub(crate) async fn admit(&self) -> InUse<'_> {
        let mut next = self.next.lock().await;
        while !self.pool.lock().take_at_once() {
            let now = Instant::now();
            let Some(due) = next.filter(|due| *due > now) else {
                *next = Some(now + GAP);
                break;
            };
            tokio::time::timeout_at(due, self.freed.notified()).await.ok();
        }
        self.pool.lock().busy += 1;
        InUse(self)
    }
}

impl Pool {
    fn take_at_once(&mut self) -> bool {
        self.idle_since.retain(|since| since.elapsed() < KEPT_IDLE);
        self.idle_since.pop().is_some() || self.busy >= MOST_SPACED
    }
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        let mut pool = self.0.pool.lock();
        pool.busy -= 1;
        pool.idle_since.push(Instant::now());
        self.0.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// When each of a burst of requests is let go, in milliseconds.
    async fn starts(ramp: &Ramp, count: usize, takes_ms: u64) -> Vec<u128> {
        let began = Instant::now();
        let request = |_| async move {
            let _in_use = ramp.admit().await;
            let start = began.elapsed().as_millis();
            tokio::time::sleep(Duration::from_millis(takes_ms)).await;
            start
        };
        join_all((0..count).map(request)).await
    }

    #[tokio::test(start_paused = true)]
    async fn only_new_connections_are_spaced() {
        let ramp = Ramp::default();
        assert_eq!(starts(&ramp, 3, 1000).await, [0, 30, 60]);
        assert_eq!(starts(&ramp, 5, 1000).await, [0, 0, 0, 0, 30]);
        tokio::time::sleep(KEPT_IDLE).await;
        assert_eq!(starts(&ramp, 3, 1000).await, [0, 30, 60]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_quick_server_needs_no_more_connections() {
        assert_eq!(starts(&Ramp::default(), 4, 5).await, [0, 5, 10, 15]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_large_burst_is_held_up_no_longer_than_a_dozen() {
        assert_eq!(starts(&Ramp::default(), 128, 1000).await.into_iter().max(), Some(330));
    }
}
