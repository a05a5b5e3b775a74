//! This process's sign of life, on which all its leases depend.
//!
//! A session expires by the server's clock. This process reckons, by its own, a shorter time in
//! which it is sure that the session lasts, so no two clocks have to agree. A thread and a
//! connection of its own renew it, however busy the others are, and also hear notifications.

use std::collections::HashMap;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use calor_core::Message;
use calor_core::guest::Notifier;
use parking_lot::Mutex;
use sqlx::Executor;
use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::primary::{Link, Primary};
use super::{BETWEEN_TRIES, RETRY_BUDGET, Server, explain};
use crate::statement::Statement;
use crate::{Cause, Keyring};

/// The channel whose notifications are topics.
pub(super) const TOPICS: &str = "calor_bells";
/// The channel whose notifications name a session that has a new message.
pub(super) const MESSAGES: &str = "calor_messages";

const LIFETIME: Duration = Duration::from_secs(5);
const SURE_FOR: Duration = Duration::from_secs(4);
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// After this long without the server, the leases are given up for lost.
const LONGEST_OUTAGE: Duration = Duration::from_secs(20);

/// It begins when first needed, so a process that only reads has none.
pub(super) struct Session {
    pub(super) shared: Arc<Shared>,
    started: Once,
}

pub(super) struct Shared {
    pub(super) state: watch::Sender<Option<SessionState>>,
    pub(super) leases: Mutex<Leases>,
    /// Asks for a renewal now, which also frees the leases that were dropped.
    pub(super) wake: Notify,
    primary: Arc<Primary>,
    keyring: Arc<Keyring>,
    notifier: Notifier,
    ending: CancellationToken,
    ended: CancellationToken,
}

#[derive(Clone)]
pub(super) struct SessionState {
    pub(super) id: Arc<str>,
    renewed: Instant,
}

#[derive(Default)]
pub(super) struct Leases {
    pub(super) last_epoch: i64,
    /// By epoch: those that are held, or being taken.
    pub(super) inboxes: HashMap<i64, Inbox>,
}

/// Dropping it tells the holder that its lease is lost.
pub(super) struct Inbox {
    pub(super) session: Arc<str>,
    pub(super) sender: mpsc::UnboundedSender<Message>,
    pub(super) passed_on: usize,
}

/// Another living process.
pub(crate) struct Peer {
    pub(crate) process: String,
    /// As [`Keyring::ids`].
    pub(crate) keys: Vec<String>,
}

impl Session {
    pub(super) fn new(primary: Arc<Primary>, keyring: Arc<Keyring>) -> Self {
        let shared = Shared {
            state: watch::Sender::new(None),
            leases: Mutex::default(),
            wake: Notify::new(),
            primary,
            keyring,
            notifier: Notifier::default(),
            ending: CancellationToken::new(),
            ended: CancellationToken::new(),
        };
        Self { shared: Arc::new(shared), started: Once::new() }
    }

    pub(super) fn notifier(&self) -> &Notifier {
        &self.shared.notifier
    }

    pub(super) fn start(&self) {
        self.started.call_once(|| {
            let (shared, ended) = (self.shared.clone(), self.shared.ended.clone().drop_guard());
            let keep = move || {
                let _ended = ended;
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
                runtime.map(|runtime| runtime.block_on(shared.keep()))
            };
            // A failure shows to whoever waits for the session.
            std::thread::Builder::new().name("session".to_owned()).spawn(keep).ok();
        });
    }

    /// The session's id, once it is sure to last.
    pub(super) async fn sure(&self) -> Result<Arc<str>, Cause> {
        self.start();
        let mut state = self.shared.state.subscribe();
        let sure = state.wait_for(|now| now.as_ref().is_some_and(SessionState::is_sure));
        let sure = self.shared.ended.run_until_cancelled(timeout(RETRY_BUDGET, sure)).await;
        let id = sure.and_then(|sure| Some(sure.ok()?.ok()?.as_ref()?.id.clone()));
        id.ok_or_else(|| "this process could not renew its session in the database".into())
    }

    pub(super) async fn end(&self) {
        self.shared.ending.cancel();
        if self.started.is_completed() {
            timeout(LIFETIME, self.shared.ended.cancelled()).await.ok();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.shared.ending.cancel();
    }
}

impl SessionState {
    pub(super) fn is_sure(&self) -> bool {
        self.renewed.elapsed() < SURE_FOR
    }
}

impl Server {
    /// Begins this process's session, so that the others know of it too.
    pub(crate) async fn peers(&self) -> Result<Vec<Peer>, Cause> {
        let sql = "SELECT process, keys FROM sessions WHERE id <> ? AND NOT has_expired(sessions)";
        let query = Statement::new(sql).text(self.session.sure().await?);
        let rows: Vec<(String, String)> = self.read(&query).await.map_err(explain)?;
        let peer = |(process, keys): (String, String)| Peer {
            process,
            keys: keys.split_whitespace().map(String::from).collect(),
        };
        Ok(rows.into_iter().map(peer).collect())
    }
}

impl Shared {
    async fn keep(&self) {
        let mut was_in_touch = true;
        while !self.ending.is_cancelled() {
            let link = self.primary.link();
            let serving = self.serve(&link, &mut was_in_touch);
            if let Some(Err(cause)) = link.superseded.run_until_cancelled(serving).await {
                if std::mem::take(&mut was_in_touch) {
                    tracing::warn!(%cause, "the database is out of reach");
                }
                if self.present().is_some_and(|it| it.renewed.elapsed() > LONGEST_OUTAGE) {
                    self.give_up();
                }
                sleep(BETWEEN_TRIES).await;
                self.primary.look_again(&link, false).await;
            }
        }
        self.give_up();
    }

    /// Serves on one connection, until that fails or the session ends.
    async fn serve(&self, link: &Link, is_in_touch: &mut bool) -> Result<(), Cause> {
        let mut listener = promptly(self.listen(link)).await?;
        // Notifications were lost while there was no connection.
        self.notifier.notify_all();
        while !self.ending.is_cancelled() {
            promptly(self.renew(&mut listener)).await?;
            promptly(self.maintain_leases(&mut listener)).await?;
            if !std::mem::replace(is_in_touch, true) {
                tracing::info!("the database answers again");
            }
            tokio::select! {
                biased;
                () = self.ending.cancelled() => {}
                () = self.wake.notified() => {}
                () = sleep(RENEW_EVERY) => {}
                heard = self.relay(&mut listener) => heard?,
            }
        }
        let id = self.present().map(|state| state.id);
        self.give_up();
        let end = sqlx::query("DELETE FROM sessions WHERE id = $1").bind(id.as_deref());
        promptly(end.execute(&mut listener)).await.map(drop)
    }

    async fn listen(&self, link: &Link) -> sqlx::Result<PgListener> {
        let options = Arc::unwrap_or_clone(link.pool.connect_options());
        let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(options);
        let mut listener = PgListener::connect_with(&pool).await?;
        listener.eager_reconnect(false);
        listener.listen_all([TOPICS, MESSAGES]).await?;
        // A busy disk must not delay a renewal, and one that a crash loses is made again.
        let sql = "SET synchronous_commit = off;
            DELETE FROM sessions WHERE id IN (
                SELECT id FROM sessions WHERE has_expired(sessions) FOR UPDATE SKIP LOCKED
            ) AND id NOT IN (SELECT session FROM leases)";
        listener.execute(sql).await?;
        Ok(listener)
    }

    /// Passes on notifications, until this session has a message.
    async fn relay(&self, listener: &mut PgListener) -> Result<(), Cause> {
        loop {
            let heard = listener.try_recv().await.map_err(explain)?;
            let heard = heard.ok_or("the connection was closed")?;
            match (heard.channel(), heard.payload()) {
                (TOPICS, "") => self.notifier.notify_all(),
                (TOPICS, topic) => self.notifier.notify([topic]),
                (_, id) if self.present().is_some_and(|own| *own.id == *id) => return Ok(()),
                _ => {}
            }
        }
    }

    async fn renew(&self, listener: &mut PgListener) -> sqlx::Result<()> {
        self.keyring.refresh();
        let (keys, renewed) = (self.keyring.ids().join(" "), Instant::now());
        if let Some(SessionState { id, .. }) = self.present() {
            let sql = "UPDATE sessions SET expires_at = now() + lifetime, keys = $2 WHERE id = $1";
            let updated = sqlx::query(sql).bind(&*id).bind(&keys).execute(&mut *listener).await?;
            if updated.rows_affected() > 0 {
                self.state.send_replace(Some(SessionState { id, renewed }));
                return Ok(());
            }
            self.give_up();
        }
        let id: Arc<str> = Uuid::new_v4().to_string().into();
        let sql = "INSERT INTO sessions (id, process, keys, expires_at, lifetime)
                   VALUES ($1, $2, $3, now() + $4, $4)";
        let insert = sqlx::query(sql).bind(&*id).bind(this_process()).bind(&keys).bind(LIFETIME);
        insert.execute(listener).await?;
        self.state.send_replace(Some(SessionState { id, renewed }));
        Ok(())
    }

    /// Frees each lease that is not in use, even one whose taking was cut short, and passes on
    /// the messages of the others.
    async fn maintain_leases(&self, listener: &mut PgListener) -> sqlx::Result<()> {
        let Some(SessionState { id, .. }) = self.present() else { return Ok(()) };
        let (last, used) = {
            let mut leases = self.leases.lock();
            leases.inboxes.retain(|_, inbox| inbox.session == id);
            (leases.last_epoch, leases.epochs())
        };
        let sql = "WITH freed AS (
                       DELETE FROM leases WHERE session = $1 AND epoch IN (
                           SELECT epoch FROM leases
                           WHERE session = $1 AND epoch <= $2 AND epoch <> ALL ($3)
                           FOR UPDATE SKIP LOCKED
                       )
                   )
                   SELECT epoch, inbox FROM leases WHERE session = $1 AND inbox <> '{}'";
        let query = sqlx::query_as(sql).bind(&*id).bind(last).bind(used);
        let rows: Vec<(i64, Vec<String>)> = query.fetch_all(listener).await?;
        let mut leases = self.leases.lock();
        for (epoch, messages) in rows {
            let Some(inbox) = leases.inboxes.get_mut(&epoch) else { continue };
            let new = messages.iter().skip(std::mem::replace(&mut inbox.passed_on, messages.len()));
            // What cannot be read, such as a newer calor's message, is no reason to stop.
            for message in new.filter_map(|text| serde_json::from_str(text).ok()) {
                inbox.sender.send(message).ok();
            }
        }
        Ok(())
    }

    pub(super) fn present(&self) -> Option<SessionState> {
        self.state.borrow().clone()
    }

    fn give_up(&self) {
        self.state.send_replace(None);
        self.leases.lock().inboxes.clear();
    }
}

impl Leases {
    pub(super) fn epochs(&self) -> Vec<i64> {
        self.inboxes.keys().copied().collect()
    }
}

async fn promptly<T>(step: impl Future<Output = sqlx::Result<T>>) -> Result<T, Cause> {
    timeout(SURE_FOR - RENEW_EVERY, step).await.map_err(|_| "it does not answer")?.map_err(explain)
}

fn this_process() -> String {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    format!("process {} on `{}`", std::process::id(), host.trim())
}
