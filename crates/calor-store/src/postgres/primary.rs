//! Finds which of a URL's hosts takes writes, and finds it again after a fail-over.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{BETWEEN_TRIES, address, code, explain, may_pass};
use crate::Cause;

/// Beside these, a process has one connection for its session.
const CONNECTIONS: u32 = 10;
/// A stock PgBouncer has 20 for all processes together, and makes any further client wait.
const CONNECTIONS_THROUGH_POOLER: u32 = 4;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A host that has lost its power or its network closes no connection, so silence is the only sign.
const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(2);
/// How long the other hosts get to answer, once one has been found that takes writes.
const STRAGGLERS: Duration = Duration::from_millis(500);

pub(super) const READ_ONLY: &str = "25006";

/// Every statement has an index, and a plan cached while a table was small must go on using it.
/// An intent that the server could lose would not stop a second create.
const SETTINGS: &str = "SET enable_seqscan = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// Its timeline if it takes writes, and its own port. Each promotion starts a higher timeline.
const ROLE: &str = "SELECT CASE WHEN current_setting('transaction_read_only') = 'off'
        THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END, current_setting('port')";
/// For a server that keeps its log to itself.
const BARE_ROLE: &str = "SELECT CASE WHEN current_setting('transaction_read_only') = 'off'
        THEN '' END, current_setting('port')";

pub(super) struct Primary {
    hosts: Vec<PgConnectOptions>,
    link: Mutex<Arc<Link>>,
    /// When the last search ended. It is locked during one.
    searched: tokio::sync::Mutex<Instant>,
}

/// The way to one host, for as long as that is the primary.
pub(super) struct Link {
    host: usize,
    timeline: Option<String>,
    pub(super) pool: PgPool,
    pub(super) superseded: CancellationToken,
}

struct Found {
    host: usize,
    connection: PgConnection,
    role: Role,
}

struct Role {
    /// None for a standby.
    timeline: Option<String>,
    port: String,
}

impl Primary {
    /// Also gives a connection outside the pool, which would wait for a server that may never have
    /// been there. A lone host may be a standby, since that can still be read.
    pub(super) async fn open(hosts: Vec<PgConnectOptions>) -> Result<(Self, PgConnection), Cause> {
        let found = search(&hosts, CONNECT_TIMEOUT, hosts.len() == 1).await?;
        let link = Mutex::new(Arc::new(Link::new(&hosts, &found)));
        Ok((Self { hosts, link, searched: Instant::now().into() }, found.connection))
    }

    pub(super) fn link(&self) -> Arc<Link> {
        self.link.lock().clone()
    }

    /// Runs `work` on the primary. It fails as on a broken connection if another takes over.
    pub(super) async fn run<T, F>(&self, work: impl FnOnce(PgPool) -> F) -> sqlx::Result<T>
    where
        F: Future<Output = sqlx::Result<T>>,
    {
        let link = self.link();
        let watch = async {
            loop {
                sleep(SUSPICIOUS_SILENCE).await;
                self.look_again(&link, false).await;
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = work(link.pool.clone()) => outcome,
            () = link.superseded.cancelled() => Err(superseded()),
            _ = watch => Err(superseded()),
        };
        if let Some(error) = outcome.as_ref().err().filter(|error| may_pass(error)) {
            self.look_again(&link, code(error).as_deref() == Some(READ_ONLY)).await;
        }
        outcome
    }

    /// Supersedes `suspect` if another host has taken over, or if its connections have reached a
    /// standby and new ones do not, as when one name has moved to another server.
    pub(super) async fn look_again(&self, suspect: &Link, has_met_standby: bool) {
        if self.hosts.len() == 1 && !has_met_standby {
            return;
        }
        let mut searched = self.searched.lock().await;
        if suspect.superseded.is_cancelled() || searched.elapsed() < BETWEEN_TRIES {
            return;
        }
        let found = search(&self.hosts, SUSPICIOUS_SILENCE, false).await;
        *searched = Instant::now();
        let Ok(found) = found else { return };
        // An old primary that comes back by mistake lacks all that was written since.
        let is_behind = self.hosts.len() > 1 && found.role.timeline < suspect.timeline;
        if !is_behind && (has_met_standby || found.host != suspect.host) {
            *self.link.lock() = Arc::new(Link::new(&self.hosts, &found));
            suspect.superseded.cancel();
            let host = address::host(&self.hosts[found.host]);
            tracing::info!(host, "the database has a new primary");
        }
        found.connection.close().await.ok();
    }
}

impl Link {
    fn new(hosts: &[PgConnectOptions], found: &Found) -> Self {
        let (options, has_others) = (&hosts[found.host], hosts.len() > 1);
        let is_direct = found.role.port == options.get_port().to_string();
        let timeline = found.role.timeline.clone();
        let pool = PgPoolOptions::new()
            .max_connections(if is_direct { CONNECTIONS } else { CONNECTIONS_THROUGH_POOLER })
            .test_before_acquire(false)
            .acquire_timeout(CONNECT_TIMEOUT)
            .after_connect(move |connection, _| {
                Box::pin(async move {
                    // The host may have come back as a standby, whose reads would be stale.
                    if has_others && Role::of(connection).await?.timeline.is_none() {
                        return Err(superseded());
                    }
                    connection.execute(SETTINGS).await.map(drop)
                })
            })
            .connect_lazy_with(options.clone());
        Self { host: found.host, timeline, pool, superseded: CancellationToken::new() }
    }
}

impl Role {
    async fn of(connection: &mut PgConnection) -> sqlx::Result<Self> {
        let (timeline, port) = match sqlx::query_as(ROLE).fetch_one(&mut *connection).await {
            Err(error) if error.as_database_error().is_some() && !may_pass(&error) => {
                sqlx::query_as(BARE_ROLE).fetch_one(connection).await?
            }
            row => row?,
        };
        Ok(Self { timeline, port })
    }
}

/// Asks all hosts at once. Of several that take writes, the one that was promoted last is the true
/// primary, and after that the order of the URL decides.
async fn search(
    hosts: &[PgConnectOptions],
    patience: Duration,
    takes_standby: bool,
) -> Result<Found, Cause> {
    let any_found = CancellationToken::new();
    let visit = async |host: usize| -> Result<Found, Cause> {
        let mut connection = hosts[host].connect().await.map_err(explain)?;
        let role = Role::of(&mut connection).await.map_err(explain)?;
        if role.timeline.is_none() && !takes_standby {
            connection.close().await.ok();
            return Err("it is read-only".into());
        }
        any_found.cancel();
        Ok(Found { host, connection, role })
    };
    let mut visits = Vec::new();
    for host in 0..hosts.len() {
        let (visit, any_found) = (visit(host), &any_found);
        visits.push(async move {
            let too_late = async {
                any_found.cancelled().await;
                sleep(STRAGGLERS).await;
            };
            let outcome = tokio::select! {
                outcome = timeout(patience, visit) => outcome.ok(),
                () = too_late => None,
            };
            outcome.unwrap_or_else(|| Err("it does not answer".into()))
        });
    }
    let (mut found, mut reasons) = (Vec::new(), Vec::new());
    for (options, outcome) in hosts.iter().zip(join_all(visits).await) {
        match outcome {
            Ok(writable) => found.push(writable),
            Err(cause) if hosts.len() == 1 => return Err(cause),
            Err(cause) => reasons.push(format!("`{}`: {cause}", address::host(options))),
        }
    }
    let best = found.into_iter().rev().max_by_key(|found| found.role.timeline.clone());
    best.ok_or_else(|| format!("no host takes writes ({})", reasons.join("; ")).into())
}

fn superseded() -> sqlx::Error {
    std::io::Error::other("it is no longer the primary").into()
}
