//! Group commit for endpoints' statuses. Each is the signal numbered 0, which no tally counts.

use std::collections::BTreeMap;

use calor_core::StoreError;
use calor_core::guest::EndpointKey;

use super::SqlStore;
use super::queue::Queue;
use crate::failed;
use crate::sqlite::ROWS_A_STATEMENT;
use crate::statement::{Change, Column, Statement};

/// Each is a key and its sealed status.
pub(super) type Statuses = Queue<(EndpointKey, String), ()>;

pub(super) async fn set(
    store: &SqlStore,
    key: &EndpointKey,
    sealed: String,
) -> Result<(), StoreError> {
    let answer = store.statuses.ask((key.clone(), sealed), || drain(store.clone())).await;
    answer.map_err(|cause| failed("record a guest's status", cause))
}

async fn drain(store: SqlStore) {
    while let Some((batch, callers)) = store.statuses.next_batch(ROWS_A_STATEMENT) {
        let written = store.database.write(upsert(&batch)).await;
        callers.answer(written.map(|()| vec![(); batch.len()]));
    }
}

fn upsert(batch: &[(EndpointKey, String)]) -> Change {
    // The last of each, and in one order for all processes, so that none waits for another in a ring.
    let latest: BTreeMap<_, _> = batch.iter().map(|(key, sealed)| (key.as_str(), sealed)).collect();
    let sql = "INSERT INTO signals (key, number, bytes, body)
               SELECT column1, 0, 0, column2 FROM ? WHERE EXISTS (SELECT 1 FROM mail WHERE key = column1)
               ON CONFLICT (key, number) DO UPDATE SET body = excluded.body";
    let upsert = Statement::new(sql).rows([
        Column::texts(latest.keys().map(|key| (*key).to_owned())),
        Column::texts(latest.values().map(|sealed| (*sealed).clone())),
    ]);
    Change {
        steps: vec![upsert],
        topics: batch.iter().map(|(key, _)| key.status_topic()).collect(),
    }
}
