//! Group commit for signals: all that arrive during one transaction share the next.

use std::collections::HashMap;

use calor_core::StoreError;
use calor_core::guest::{Delivery, EndpointKey, EndpointKind};

use super::SqlStore;
use super::queue::Queue;
use crate::database::Database;
use crate::endpoint_rows::kind_named;
use crate::failed;
use crate::sqlite::ROWS_A_STATEMENT;
use crate::statement::{Change, Column, Statement};

pub(super) type Deliveries = Queue<Pending, Delivery>;

pub(super) struct Pending {
    key: String,
    sealed: String,
}

/// What an endpoint has taken so far.
struct Tally {
    kind: EndpointKind,
    signals: i64,
    bytes: i64,
}

/// A signal with its number, and the running total of bytes.
type Admitted<'a> = (&'a Pending, i64, i64);

pub(super) async fn deliver(
    store: &SqlStore,
    key: &EndpointKey,
    sealed: String,
) -> Result<Delivery, StoreError> {
    let pending = Pending { key: key.as_str().to_owned(), sealed };
    let answer = store.deliveries.ask(pending, || drain(store.clone())).await;
    answer.map_err(|cause| failed("record a signal", cause))
}

async fn drain(store: SqlStore) {
    while let Some((batch, callers)) = store.deliveries.next_batch(ROWS_A_STATEMENT) {
        callers.answer(commit(&store.database, &batch).await);
    }
}

/// Takes no lock. Of processes that choose the same number one wins, and the others count again.
async fn commit(database: &Database, batch: &[Pending]) -> Result<Vec<Delivery>, StoreError> {
    loop {
        let (outcomes, rows) = admit(batch, tallies(database, batch).await?);
        let Some((first, number, _)) = rows.first() else { return Ok(outcomes) };
        let Err(error) = database.try_write(insert(&rows)).await else { return Ok(outcomes) };
        let is_conflict = (error.as_database_error())
            .is_some_and(|error| error.is_unique_violation() || error.is_foreign_key_violation());
        if !is_conflict {
            return Err(database.failure("write", error));
        }
        // The winner may be an earlier attempt whose answer was lost. Sealed text is never repeated.
        let sql = "SELECT number FROM signals WHERE key = ? AND body = ? AND number = ?";
        let query = Statement::new(sql).texts([&first.key, &first.sealed]).number(*number);
        if !database.read::<(i64,)>(query).await?.is_empty() {
            return Ok(outcomes);
        }
    }
}

fn admit(
    batch: &[Pending],
    mut tallies: HashMap<String, Tally>,
) -> (Vec<Delivery>, Vec<Admitted<'_>>) {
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
    (outcomes, rows)
}

/// A signal whose endpoint has gone since it was counted goes with that endpoint.
fn insert(rows: &[Admitted<'_>]) -> Change {
    let keys = || rows.iter().map(|(pending, ..)| pending.key.clone());
    let sql = "INSERT INTO signals (key, number, bytes, body)
               SELECT * FROM ? WHERE EXISTS (SELECT 1 FROM mail WHERE key = column1)";
    let insert = Statement::new(sql).rows([
        Column::texts(keys()),
        Column::numbers(rows.iter().map(|(_, number, _)| *number)),
        Column::numbers(rows.iter().map(|(.., bytes)| *bytes)),
        Column::texts(rows.iter().map(|(pending, ..)| pending.sealed.clone())),
    ]);
    Change { steps: vec![insert], topics: keys().collect() }
}

async fn tallies(
    database: &Database,
    batch: &[Pending],
) -> Result<HashMap<String, Tally>, StoreError> {
    let last = |column: &str| {
        let last = "FROM signals WHERE key = mail.key ORDER BY number DESC LIMIT 1";
        format!("COALESCE((SELECT {column} {last}), 0)")
    };
    let (signals, bytes) = (last("number"), last("bytes"));
    let sql = format!(
        "SELECT key, kind, {signals}, {bytes} FROM mail WHERE key IN (SELECT column1 FROM ?)"
    );
    let keys = Column::texts(batch.iter().map(|pending| pending.key.clone()));
    let rows = database.read(Statement::new(sql).rows([keys])).await?;
    let tally = |(key, kind, signals, bytes): (String, String, i64, i64)| {
        Some((key, Tally { kind: kind_named(&kind)?, signals, bytes }))
    };
    Ok(rows.into_iter().filter_map(tally).collect())
}
