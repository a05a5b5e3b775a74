//! Group commit for signals: all that arrive during one transaction share the next.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use calor_engine::StoreError;
use calor_engine::mail::{Delivery, MailKey, MailKind};
use sqlx::{QueryBuilder, Sqlite, SqliteConnection};
use tokio::sync::oneshot;

use super::{ROWS_A_STATEMENT, SqliteStore, Writing};
use crate::failed;
use crate::mail_rows::kind_named;
use crate::sqlite::explain;

#[derive(Default)]
pub(super) struct Deliveries(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    waiting: Vec<Pending>,
    has_writer: bool,
}

struct Pending {
    key: String,
    sealed: String,
    answer: oneshot::Sender<Result<Delivery, String>>,
}

/// What a piece of mail has taken so far.
struct Tally {
    kind: MailKind,
    signals: i64,
    bytes: i64,
}

pub(super) async fn deliver(
    store: &SqliteStore,
    key: &MailKey,
    sealed: String,
) -> Result<Delivery, StoreError> {
    let (answer, answered) = oneshot::channel();
    {
        let mut queue = store.mail.deliveries.queue();
        queue.waiting.push(Pending { key: key.as_str().to_owned(), sealed, answer });
        // A task of its own, as a caller that hangs up must not strand the others.
        if !std::mem::replace(&mut queue.has_writer, true) {
            tokio::spawn(drain(store.clone()));
        }
    }
    let answer = answered.await.unwrap_or_else(|dropped| Err(dropped.to_string()));
    answer.map_err(|cause| failed("record a signal", cause))
}

impl Deliveries {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// With none left, the writer's work is over.
    fn next_batch(&self) -> Option<Vec<Pending>> {
        let mut queue = self.queue();
        let count = queue.waiting.len().min(ROWS_A_STATEMENT);
        queue.has_writer = count > 0;
        queue.has_writer.then(|| queue.waiting.drain(..count).collect())
    }
}

async fn drain(store: SqliteStore) {
    while let Some(batch) = store.mail.deliveries.next_batch() {
        let outcomes = match commit(&store, &batch).await {
            Ok(outcomes) => outcomes.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(explain(error).to_string()); batch.len()],
        };
        for (pending, outcome) in batch.into_iter().zip(outcomes) {
            pending.answer.send(outcome).ok();
        }
    }
}

async fn commit(store: &SqliteStore, batch: &[Pending]) -> sqlx::Result<Vec<Delivery>> {
    let mut writing = Writing::begin(store).await?;
    let outcomes = insert(&mut writing.transaction, batch).await?;
    let stored = batch.iter().zip(&outcomes).filter(|(_, outcome)| **outcome == Delivery::Stored);
    let topics = stored.map(|(pending, _)| pending.key.clone()).collect();
    writing.commit(topics).await.map(|()| outcomes)
}

async fn insert(
    connection: &mut SqliteConnection,
    batch: &[Pending],
) -> sqlx::Result<Vec<Delivery>> {
    let mut tallies = tallies(connection, batch).await?;
    let (mut outcomes, mut rows) = (Vec::new(), Vec::new());
    for pending in batch {
        let Some(tally) = tallies.get_mut(&pending.key) else {
            outcomes.push(Delivery::Unknown);
            continue;
        };
        let (number, bytes) = (tally.signals + 1, tally.bytes + pending.sealed.len() as i64);
        let fits = tally.kind.holds(number.cast_unsigned(), bytes.cast_unsigned());
        outcomes.push(if fits { Delivery::Stored } else { Delivery::Full });
        if fits {
            (tally.signals, tally.bytes) = (number, bytes);
            rows.push((pending, number, bytes));
        }
    }
    if !rows.is_empty() {
        let mut query =
            QueryBuilder::<Sqlite>::new("INSERT INTO signals (key, number, bytes, body) ");
        query.push_values(rows, |mut values, (pending, number, bytes)| {
            values.push_bind(&pending.key).push_bind(number).push_bind(bytes);
            values.push_bind(&pending.sealed);
        });
        query.build().persistent(false).execute(connection).await?;
    }
    Ok(outcomes)
}

async fn tallies(
    connection: &mut SqliteConnection,
    batch: &[Pending],
) -> sqlx::Result<HashMap<String, Tally>> {
    let sql = "SELECT mail.key, kind, COALESCE(last.number, 0), COALESCE(last.bytes, 0)
               FROM mail LEFT JOIN signals AS last ON last.key = mail.key
                   AND last.number = (SELECT MAX(number) FROM signals WHERE key = mail.key)
               WHERE mail.key IN (SELECT value FROM json_each($1))";
    let keys = serde_json::Value::from_iter(batch.iter().map(|pending| pending.key.as_str()));
    let rows: Vec<(String, String, i64, i64)> =
        sqlx::query_as(sql).bind(keys.to_string()).fetch_all(connection).await?;
    let tally = |(key, kind, signals, bytes): (String, String, i64, i64)| {
        Some((key, Tally { kind: kind_named(&kind)?, signals, bytes }))
    };
    Ok(rows.into_iter().filter_map(tally).collect())
}
