//! One operation on a stack at a time, by an entry that each version hands on to the next.
//!
//! A commit counts only if its lease is in the version before it, whatever any clock says. Time
//! decides just when another may take the stack, and until when the holder may change the cloud.
//! A lease runs out by the cloud's clock, and its holder reckons a shorter time by its own.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use calor_core::{Fence, Message, StackKey, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, mpsc, watch};

use super::writer::Shared;
use crate::failed;

/// How long a lease outlasts its last renewal.
#[derive(Clone, Copy)]
pub struct Lifetime(Duration);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Lease {
    pub(super) id: u64,
    /// The process that holds it.
    pub(super) writer: u64,
    pub(super) key: StackKey,
    pub(super) holder: String,
    pub(super) expires_at: Timestamp,
    /// Each is a [`Message`] as JSON.
    pub(super) inbox: Vec<String>,
}

/// A time on this machine. The steady clock stands still while a laptop sleeps, and the other can
/// be set back, so whichever has run further counts.
#[derive(Clone, Copy)]
pub(super) struct Moment(Instant, SystemTime);

/// When a lease's time began to run, and for how long its holder counts on it.
#[derive(Clone, Copy)]
pub(super) struct Renewal(pub(super) Moment, pub(super) Duration);

/// The writer's end of a [`Held`]. Dropping it tells the holder that its lease is lost.
pub(super) struct Hold {
    /// None until the lease is taken.
    pub(super) renewed: watch::Sender<Option<Renewal>>,
    messages: mpsc::UnboundedSender<Result<Message, StoreError>>,
    passed_on: usize,
}

pub(crate) struct Held {
    pub(super) id: u64,
    shared: Arc<Shared>,
    renewed: watch::Receiver<Option<Renewal>>,
    messages: Mutex<mpsc::UnboundedReceiver<Result<Message, StoreError>>>,
}

impl Lifetime {
    pub const SECONDS: std::ops::RangeInclusive<u64> = 3..=3600;

    /// None unless it is within [`Self::SECONDS`].
    pub fn of_seconds(seconds: u64) -> Option<Self> {
        Self::SECONDS.contains(&seconds).then_some(Self(Duration::from_secs(seconds)))
    }

    /// Long enough for a store that takes this long to write, as Neutron may under a large stack.
    pub(super) fn stretched(self, write: Duration) -> Self {
        Self((6 * write).clamp(self.0, 8 * self.0))
    }

    pub(super) fn after(self, time: Timestamp) -> Timestamp {
        time.checked_add(self.0).unwrap_or(Timestamp::MAX)
    }

    /// The cloud tells its time in whole seconds, and its servers may differ by the rest.
    pub(super) fn sure_for(self) -> Duration {
        (self.0 - Duration::from_secs(1)) * 3 / 4
    }

    pub(super) fn renew_after(self) -> Duration {
        self.sure_for() / 3
    }
}

impl Default for Lifetime {
    fn default() -> Self {
        Self(Duration::from_secs(15))
    }
}

impl Moment {
    pub(super) fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    pub(super) fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

impl Hold {
    pub(super) fn since_renewal(&self) -> Option<Duration> {
        self.renewed.borrow().map(|Renewal(moment, _)| moment.elapsed())
    }

    /// Says why it is about to be dropped.
    pub(super) fn fail(&self, error: StoreError) {
        self.messages.send(Err(error)).ok();
    }

    pub(super) fn pass_on(&mut self, inbox: &[String]) {
        let new = inbox.iter().skip(std::mem::replace(&mut self.passed_on, inbox.len()));
        // What cannot be read, such as a newer calor's message, is no reason to stop.
        for message in new.filter_map(|text| serde_json::from_str(text).ok()) {
            self.messages.send(Ok(message)).ok();
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.renewed.send_replace(None);
    }
}

impl Held {
    pub(super) fn new(shared: &Arc<Shared>) -> Result<Self, StoreError> {
        let (id, (sender, messages)) = (super::random()?, mpsc::unbounded_channel());
        let hold = Hold { renewed: watch::Sender::new(None), messages: sender, passed_on: 0 };
        let renewed = hold.renewed.subscribe();
        shared.holds.lock().insert(id, hold);
        Ok(Self { id, shared: shared.clone(), renewed, messages: messages.into() })
    }

    pub(crate) async fn receive(&self) -> Result<Message, StoreError> {
        self.messages.lock().await.recv().await.unwrap_or_else(|| Err(lost()))
    }

    pub(crate) fn fence(&self) -> Fence {
        let renewed = self.renewed.clone();
        Arc::new(move || {
            let mut renewed = renewed.clone();
            Box::pin(async move {
                let is_sure = |last: &Option<Renewal>| {
                    last.is_some_and(|Renewal(moment, sure_for)| moment.elapsed() < sure_for)
                };
                if renewed.wait_for(is_sure).await.is_err() {
                    std::future::pending::<()>().await;
                }
            })
        })
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let hold = self.shared.holds.lock().remove(&self.id);
        if hold.is_some_and(|hold| hold.since_renewal().is_some()) {
            self.shared.wake.notify_one();
        }
    }
}

pub(super) fn lost() -> StoreError {
    failed("keep the stack", "the lease ran out, and another process may have taken over")
}
