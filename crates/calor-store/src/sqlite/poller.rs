//! Notifies listeners: at once for this process's writes, and by polling a table for those of
//! others, as SQLite has no notifications.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use calor_core::guest::Notifier;
use sqlx::{SqliteConnection, SqlitePool};

const RELAY_INTERVAL: Duration = Duration::from_millis(100);

/// How many transactions' notifications the table keeps.
const KEPT: i64 = 256;

pub(super) struct Poller {
    /// Tells this store's notifications from those of other processes.
    id: i64,
    notifier: Notifier,
    relay: Once,
}

impl Default for Poller {
    fn default() -> Self {
        let id = RandomState::new().hash_one(std::process::id()).cast_signed();
        Self { id, notifier: Notifier::default(), relay: Once::new() }
    }
}

impl Poller {
    /// Records the topics for other processes, inside the transaction that makes the change.
    pub(super) async fn announce(
        &self,
        connection: &mut SqliteConnection,
        topics: &BTreeSet<String>,
    ) -> sqlx::Result<()> {
        if topics.is_empty() {
            return Ok(());
        }
        let lines = topics.iter().map(String::as_str).collect::<Vec<_>>().join("\n");
        let insert = sqlx::query("INSERT INTO rings (ringer, topics) VALUES ($1, $2)");
        let number = insert.bind(self.id).bind(lines).execute(&mut *connection).await?;
        let prune = sqlx::query("DELETE FROM rings WHERE number <= $1");
        prune.bind(number.last_insert_rowid() - KEPT).execute(connection).await.map(drop)
    }

    pub(super) fn notify(&self, topics: &BTreeSet<String>) {
        self.notifier.notify(topics.iter().map(String::as_str));
    }

    /// The notifier. Other processes are listened to only once somebody asks for them.
    pub(super) fn relaying(self: &Arc<Self>, pool: &SqlitePool) -> &Notifier {
        self.relay.call_once(|| drop(tokio::spawn(relay(pool.clone(), Arc::downgrade(self)))));
        &self.notifier
    }

    /// Notifies listeners of what came after `heard`, and gives the last number.
    async fn catch_up(&self, pool: &SqlitePool, heard: Option<i64>) -> sqlx::Result<i64> {
        let sql = "SELECT number, IIF(ringer = $1 OR $2 IS NULL, '', topics) FROM rings
                   WHERE number > COALESCE($2, 0) ORDER BY number";
        let notifications: Vec<(i64, String)> =
            sqlx::query_as(sql).bind(self.id).bind(heard).fetch_all(pool).await?;
        match heard {
            Some(heard) if notifications.first().is_none_or(|(first, _)| *first == heard + 1) => {
                self.notifier.notify(notifications.iter().flat_map(|(_, topics)| topics.lines()));
            }
            _ => self.notifier.notify_all(),
        }
        Ok(notifications.last().map(|(number, _)| *number).or(heard).unwrap_or_default())
    }
}

async fn relay(pool: SqlitePool, poller: Weak<Poller>) {
    let mut heard = None;
    while let Some(poller) = poller.upgrade().filter(|_| !pool.is_closed()) {
        heard = poller.catch_up(&pool, heard).await.ok().or(heard);
        drop(poller);
        tokio::time::sleep(RELAY_INTERVAL).await;
    }
}
