//! Gathers concurrent callers into rounds, each of which is served by one piece of work.

use std::sync::{Arc, Weak};

use futures_util::future::{BoxFuture, FutureExt, WeakShared};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

/// Callers bring an `I`, and all those of one round get the same `O`.
pub(super) struct Gathering<I, O>(Mutex<Option<Latest<I, O>>>);

struct Latest<I, O> {
    round: Arc<Round<I>>,
    work: WeakShared<BoxFuture<'static, O>>,
}

impl<I, O> Default for Gathering<I, O> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<I, O: Clone> Gathering<I, O> {
    /// Joins the open round, or opens one that `serve` will serve. Returns the caller's seat in
    /// the round and its outcome. An item that is dropped before the round closes is left out.
    pub(super) async fn join<F>(
        &self,
        item: &Arc<I>,
        due: Instant,
        seats: usize,
        serve: impl FnOnce(Arc<Round<I>>) -> F,
    ) -> (usize, O)
    where
        F: Future<Output = O> + Send + 'static,
    {
        let (seat, work) = {
            let mut latest = self.0.lock();
            let joined = latest.as_ref().and_then(|Latest { round, work }| {
                let work = work.upgrade()?;
                Some((round.admit(item, due, seats)?, work))
            });
            joined.unwrap_or_else(|| {
                let members = Members { items: vec![Arc::downgrade(item)], due, is_open: true };
                let round =
                    Arc::new(Round { members: Mutex::new(members), hurried: Notify::new() });
                let work = serve(Arc::clone(&round)).boxed().shared();
                *latest = work.downgrade().map(|work| Latest { round, work });
                (0, work)
            })
        };
        (seat, work.await)
    }

    /// Has the open round served without more waiting.
    pub(super) fn hurry(&self) {
        if let Some(Latest { round, .. }) = &*self.0.lock() {
            round.advance(&mut round.members.lock(), Instant::now());
        }
    }
}

pub(super) struct Round<I> {
    members: Mutex<Members<I>>,
    hurried: Notify,
}

struct Members<I> {
    items: Vec<Weak<I>>,
    due: Instant,
    is_open: bool,
}

impl<I> Round<I> {
    /// Waits for the earliest time that any member has asked for.
    pub(super) async fn due(&self) {
        loop {
            let due = self.members.lock().due;
            if tokio::time::timeout_at(due, self.hurried.notified()).await.is_err() {
                return;
            }
        }
    }

    /// Admits no more, and returns the members that are still waiting, with their seats.
    pub(super) fn close(&self) -> Vec<(usize, Arc<I>)> {
        let mut members = self.members.lock();
        members.is_open = false;
        let items = std::mem::take(&mut members.items).into_iter().enumerate();
        items.filter_map(|(seat, item)| Some((seat, item.upgrade()?))).collect()
    }

    fn admit(&self, item: &Arc<I>, due: Instant, seats: usize) -> Option<usize> {
        let mut members = self.members.lock();
        let seat = members.items.len();
        if !members.is_open || seat >= seats {
            return None;
        }
        members.items.push(Arc::downgrade(item));
        self.advance(&mut members, due);
        Some(seat)
    }

    fn advance(&self, members: &mut Members<I>, due: Instant) {
        if due < members.due {
            members.due = due;
            self.hurried.notify_one();
        }
    }
}
