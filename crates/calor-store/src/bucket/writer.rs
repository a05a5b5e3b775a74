//! The task that talks to the object store. All that is asked of it during one round shares the
//! next version, which also renews this process's leases.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use calor_core::guest::Notifier;
use calor_core::{StackKey, StoreError};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::chain::{Chain, Draft, Merge, Needed};
use super::lease::{Hold, Lease, Lifetime, Moment, Renewal};
use crate::failed;
use crate::statement::Change;

/// How old a read of a stack that this process does not hold may be.
const RECENT: Duration = Duration::from_secs(1);
/// After this long in doubt, the leases are given up for lost.
const LONGEST_DOUBT: Duration = Duration::from_secs(30);
/// How long a round may lose to other writers.
const LONGEST_CONTEST: Duration = Duration::from_secs(120);
/// A writer that never paused would always be ahead of those who have to read its version first.
const LONGEST_STREAK: u32 = 8;
/// An object is kept this long for those who are still reading it.
const SWEEP_EVERY: Duration = Duration::from_secs(2);
/// A lease that has run out is left this long, for a holder that is only stalled.
const LAPSED_LEASE_KEPT: SignedDuration = SignedDuration::from_hours(1);

pub(super) struct Request {
    pub(super) ask: Ask,
    pub(super) reply: oneshot::Sender<Result<Answer, StoreError>>,
}

pub(super) enum Ask {
    Refresh,
    Write { lease: Option<u64>, change: Change },
    Take { id: u64, key: StackKey, holder: String },
    Send { key: StackKey, message: String },
    Rewrite,
    Close,
}

pub(super) enum Answer {
    Done,
    /// With this holder.
    Busy(String),
    Lost,
    Refused(sqlx::Error),
}

pub(super) struct Shared {
    pub(super) writer: u64,
    pub(super) lifetime: Lifetime,
    /// By id, the leases that are held or being taken.
    pub(super) holds: Mutex<HashMap<u64, Hold>>,
    /// Asks for a round now, which frees the leases that were dropped.
    pub(super) wake: Notify,
    pub(super) notifier: Notifier,
    pub(super) is_listening: AtomicBool,
    seen: Mutex<Seen>,
}

/// The leases at the last look, with the cloud's time and this machine's.
struct Seen(Vec<Lease>, Timestamp, Moment);

pub(super) struct Writer {
    chain: Chain,
    shared: Arc<Shared>,
    /// What the next sweep is to leave, and since when.
    to_keep: (Needed, Instant),
    sweeping: Option<JoinHandle<()>>,
    /// What leases are given, by how long the last write took.
    lifetime: Lifetime,
}

impl Shared {
    /// While a stack is held the writer keeps up by itself, and a read must not fail: in an outage
    /// the operation is to be dropped and resumed, and not to fail one of its resources.
    pub(super) fn is_recent(&self) -> bool {
        self.holds_any() || self.seen.lock().2.elapsed() < RECENT
    }

    pub(super) fn live_leases(&self) -> Vec<Lease> {
        let Seen(leases, time, _) = &*self.seen.lock();
        leases.iter().filter(|lease| self.is_live(lease, *time)).cloned().collect()
    }

    fn is_live(&self, lease: &Lease, time: Timestamp) -> bool {
        match lease.writer == self.writer {
            true => self.holds.lock().contains_key(&lease.id),
            false => time < lease.expires_at,
        }
    }

    fn holds_any(&self) -> bool {
        self.since_renewal().is_some()
    }

    fn since_renewal(&self) -> Option<Duration> {
        self.holds.lock().values().filter_map(Hold::since_renewal).max()
    }
}

impl Writer {
    /// It runs until the sender is dropped.
    pub(super) fn start(
        chain: Chain,
        lifetime: Lifetime,
    ) -> (Arc<Shared>, mpsc::UnboundedSender<Request>) {
        let shared = Arc::new(Shared {
            writer: chain.writer,
            lifetime,
            holds: Mutex::default(),
            wake: Notify::new(),
            notifier: Notifier::default(),
            is_listening: false.into(),
            seen: Seen(chain.leases.clone(), chain.head.time, chain.asked_at).into(),
        });
        let ((sender, requests), to_keep) = (mpsc::unbounded_channel(), chain.needed());
        let to_keep = (to_keep, Instant::now());
        tokio::spawn(
            Self { chain, shared: shared.clone(), to_keep, sweeping: None, lifetime }.run(requests),
        );
        (shared, sender)
    }

    async fn run(mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        let (interval, mut streak) = (RECENT.min(self.shared.lifetime.renew_after()), 0);
        loop {
            let (mut batch, idle_since) = (Vec::new(), Instant::now());
            let watches =
                self.shared.holds_any() || self.shared.is_listening.load(Ordering::Relaxed);
            tokio::select! {
                biased;
                count = requests.recv_many(&mut batch, usize::MAX) => if count == 0 { break },
                () = self.shared.wake.notified() => {}
                () = sleep(interval), if watches => {}
            }
            let (asks, replies): (Vec<_>, Vec<_>) =
                batch.into_iter().map(|Request { ask, reply }| (ask, reply)).unzip();
            let started = Instant::now();
            let answers = self.round(&asks).await;
            let took = started.elapsed();
            self.tidy(asks.iter().any(|ask| matches!(ask, Ask::Close))).await;
            match answers {
                Ok(answers) => {
                    if self.has_dropped_leases() {
                        self.shared.wake.notify_one();
                    }
                    replies.into_iter().zip(answers).for_each(|(to, it)| _ = to.send(Ok(it)));
                }
                Err(error) => {
                    self.give_up(&asks, &error);
                    replies.into_iter().for_each(|reply| _ = reply.send(Err(copy(&error))));
                }
            }
            streak = if started - idle_since < took { streak + 1 } else { 0 };
            let is_other = |lease: &Lease| lease.writer != self.shared.writer;
            if streak >= LONGEST_STREAK && self.shared.live_leases().iter().any(is_other) {
                streak = 0;
                sleep((3 * took).min(interval)).await;
            }
        }
        self.shared.holds.lock().clear();
    }

    async fn round(&mut self, asks: &[Ask]) -> Result<Vec<Answer>, StoreError> {
        let is_idle = asks.iter().all(|ask| matches!(ask, Ask::Close));
        let wants_news = asks.is_empty() || asks.iter().any(|ask| matches!(ask, Ask::Refresh));
        let deadline = Instant::now() + LONGEST_CONTEST;
        let (mut is_fresh, mut losses) = (false, 0);
        // A lease is reckoned from the last look, which must leave it most of its time.
        let mut must_look = self.chain.asked_at.elapsed() > self.shared.lifetime.renew_after();
        loop {
            if is_idle && !wants_news && !self.has_dropped_leases() {
                return Ok(asks.iter().map(|_| Answer::Done).collect());
            }
            if std::mem::take(&mut must_look) {
                self.chain.catch_up().await?;
                self.spread(None);
                is_fresh = true;
            }
            let (started, renewal) =
                (Instant::now(), Renewal(self.chain.asked_at, self.lifetime.sure_for()));
            let (leases, mut answers, mut must_write) = self.decide(asks);
            let changes = asks.iter().zip(&answers).enumerate().filter_map(|(at, it)| match it {
                (Ask::Write { change, .. }, Answer::Done) => Some((at, change)),
                _ => None,
            });
            let (places, changes): (Vec<_>, Vec<_>) = changes.unzip();
            // A writer that has lost keeps its version small, to be quicker.
            let merge = match asks.iter().any(|ask| matches!(ask, Ask::Rewrite)) {
                true => Merge::All,
                false if losses < 2 => Merge::Small,
                false => Merge::None,
            };
            let (outcomes, draft) = self.chain.draft(&changes, merge).await?;
            for (at, outcome) in places.into_iter().zip(outcomes) {
                answers[at] = outcome.map_or_else(Answer::Refused, |()| Answer::Done);
            }
            must_write |= !draft.is_empty();
            // An answer holds if it was made on the present head, or if its version comes next.
            if !must_write && is_fresh {
                return Ok(answers);
            } else if !must_write {
                must_look = true;
                continue;
            }
            // The first version is empty, so that objects with no head are known to be a loss.
            if self.chain.head.name.is_none() {
                self.chain.publish(Vec::new(), Draft::default()).await?;
                continue;
            }
            let has_won = self.chain.publish(leases, draft).await?;
            self.spread(has_won.then_some(renewal));
            if has_won {
                self.lifetime = self.shared.lifetime.stretched(started.elapsed());
                let changes = changes.iter().flat_map(|change| &change.topics);
                self.shared.notifier.notify(changes.map(String::as_str));
                return Ok(answers);
            }
            if Instant::now() > deadline {
                return Err(self.chain.failure("write", "other processes kept coming first"));
            }
            (is_fresh, losses) = (true, losses + 1);
            if losses > 1 {
                sleep(started.elapsed().min(RECENT).mul_f64(fastrand::f64())).await;
                must_look = true;
            }
        }
    }

    /// The leases of the next version, the answers but for the tables' own, and whether the leases
    /// call for a version.
    fn decide(&self, asks: &[Ask]) -> (Vec<Lease>, Vec<Answer>, bool) {
        let (shared, time) = (&self.shared, self.chain.head.time);
        let (writer, expires_at) = (shared.writer, self.lifetime.after(time));
        let is_due = shared.since_renewal().is_some_and(|it| it > shared.lifetime.renew_after());
        let (mut leases, mut must_write) = (self.chain.leases.clone(), is_due);
        must_write |= self.has_dropped_leases();
        leases.retain(|lease| match lease.writer == writer {
            true => shared.is_live(lease, time),
            false => time.duration_since(lease.expires_at) < LAPSED_LEASE_KEPT,
        });
        let mut answers = Vec::new();
        for ask in asks {
            let holding = |leases: &[Lease], key: &StackKey| {
                leases.iter().position(|lease| lease.key == *key && shared.is_live(lease, time))
            };
            answers.push(match ask {
                Ask::Write { lease: Some(id), .. } if leases.iter().all(|it| it.id != *id) => {
                    Answer::Lost
                }
                Ask::Take { id, key, holder } => match holding(&leases, key) {
                    Some(at) => Answer::Busy(leases[at].holder.clone()),
                    None => {
                        leases.retain(|lease| lease.key != *key);
                        let (id, key, holder, inbox) = (*id, key.clone(), holder.clone(), vec![]);
                        leases.push(Lease { id, writer, key, holder, expires_at, inbox });
                        must_write = true;
                        Answer::Done
                    }
                },
                Ask::Send { key, message } => {
                    if let Some(at) = holding(&leases, key) {
                        leases[at].inbox.push(message.clone());
                        must_write = true;
                    }
                    Answer::Done
                }
                _ => Answer::Done,
            });
        }
        for lease in leases.iter_mut().filter(|lease| lease.writer == writer) {
            lease.expires_at = lease.expires_at.max(expires_at);
        }
        (leases, answers, must_write)
    }

    fn has_dropped_leases(&self) -> bool {
        let (shared, time) = (&self.shared, self.chain.head.time);
        self.chain.leases.iter().any(|it| it.writer == shared.writer && !shared.is_live(it, time))
    }

    /// Tells the rest of the process what the chain is at, and that its leases were `renewed`.
    fn spread(&mut self, renewed: Option<Renewal>) {
        let Chain { leases, head, asked_at, .. } = &self.chain;
        *self.shared.seen.lock() = Seen(leases.clone(), head.time, *asked_at);
        self.shared.holds.lock().retain(|id, hold| {
            let Some(lease) = leases.iter().find(|lease| lease.id == *id) else {
                return hold.since_renewal().is_none();
            };
            hold.pass_on(&lease.inbox);
            if renewed.is_some() {
                hold.renewed.send_replace(renewed);
            }
            true
        });
        if std::mem::take(&mut self.chain.has_news) {
            self.shared.notifier.notify_all();
        }
    }

    /// A commit that failed may still land, so no other may follow it under the same lease.
    fn give_up(&self, asks: &[Ask], error: &StoreError) {
        tracing::warn!(error = %cause_of(error), "the state is out of reach");
        let longest = self.lifetime.sure_for() + LONGEST_DOUBT;
        self.shared.holds.lock().retain(|id, hold| {
            let is_its = |ask: &Ask| matches!(ask, Ask::Write { lease, .. } if *lease == Some(*id));
            let is_lost = asks.iter().any(is_its) || hold.since_renewal() > Some(longest);
            if is_lost {
                hold.fail(copy(error));
            }
            !is_lost
        });
    }

    async fn tidy(&mut self, is_closing: bool) {
        if !self.chain.has_written() {
            return;
        }
        if is_closing {
            self.sweeping.take().inspect(|earlier| earlier.abort());
            return self.chain.needed().sweep().await;
        }
        let is_free = self.sweeping.as_ref().is_none_or(JoinHandle::is_finished);
        let needed = self.chain.needed();
        if is_free && self.to_keep.1.elapsed() > SWEEP_EVERY && needed.is_after(&self.to_keep.0) {
            let (earlier, _) = std::mem::replace(&mut self.to_keep, (needed, Instant::now()));
            self.sweeping = Some(tokio::spawn(earlier.sweep()));
        }
    }
}

/// For each of those who shared a round.
fn copy(error: &StoreError) -> StoreError {
    match error {
        StoreError::Key(message) => StoreError::Key(message.clone()),
        StoreError::Backend { action, .. } => failed(action.clone(), cause_of(error)),
        other => failed("use the state", other.to_string()),
    }
}

fn cause_of(error: &StoreError) -> String {
    std::error::Error::source(error).unwrap_or(error).to_string()
}
