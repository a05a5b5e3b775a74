//! Coalesced reads of endpoints and signals. A step of a deployment wakes all its guests at once,
//! and a query for each would cost more than all else that the step does.

use calor_core::StoreError;

use super::SqlStore;
use super::queue::Queue;
use crate::body::Body;
use crate::database::Database;
use crate::failed;
use crate::statement::{Column, Statement};

/// It bounds the bodies held at once, and lets the first callers go on while the rest are read.
const CALLERS_A_READ: usize = 64;

/// A queue for each [`ReadKind`].
#[derive(Default)]
pub(super) struct CoalescedReads([Queue<ReadKey, Vec<Found>>; 4]);

#[derive(Clone, Copy)]
pub(super) enum ReadKind {
    EndpointByKey,
    EndpointsByServer,
    EndpointByOwner,
    Signals,
}

pub(super) struct ReadKey {
    /// A key, a server's key or a stack's id.
    pub(super) name: String,
    pub(super) kind: &'static str,
    /// A record's id, or the last signal that is not wanted.
    pub(super) number: i64,
}

pub(super) struct Found {
    pub(super) number: i64,
    pub(super) key: String,
    pub(super) body: String,
}

impl ReadKind {
    /// `CROSS JOIN` keeps SQLite from starting with the large table.
    fn sql(self) -> &'static str {
        match self {
            Self::EndpointByKey => {
                "SELECT column1, number, key, body FROM ? CROSS JOIN mail WHERE key = column2"
            }
            Self::EndpointsByServer => {
                "SELECT column1, number, key, body FROM ? CROSS JOIN mail
                 WHERE board = column2 AND kind = column3 ORDER BY position"
            }
            Self::EndpointByOwner => {
                "SELECT column1, number, key, body FROM ? CROSS JOIN mail
                 WHERE stack_id = column2 AND number = column4"
            }
            Self::Signals => {
                "SELECT column1, number, key, body FROM ? CROSS JOIN signals
                 WHERE key = column2 AND number > column4 AND body IS NOT NULL ORDER BY number"
            }
        }
    }
}

/// The read always starts after this call does.
pub(super) async fn coalesced_read(
    store: &SqlStore,
    read_kind: ReadKind,
    read_key: ReadKey,
) -> Result<Vec<Found>, StoreError> {
    let found = store.coalesced_reads.0[read_kind as usize]
        .ask(read_key, || drain(store.clone(), read_kind))
        .await;
    found.map_err(|cause| failed("read a guest's mail", cause))
}

async fn drain(store: SqlStore, read_kind: ReadKind) {
    while let Some((batch, callers)) =
        store.coalesced_reads.0[read_kind as usize].next_batch(CALLERS_A_READ)
    {
        callers.answer(read(&store.database, read_kind, &batch).await);
    }
}

async fn read(
    database: &Database,
    read_kind: ReadKind,
    batch: &[ReadKey],
) -> Result<Vec<Vec<Found>>, StoreError> {
    let query = Statement::new(read_kind.sql()).rows([
        Column::numbers((0..).take(batch.len())),
        Column::texts(batch.iter().map(|read_key| read_key.name.clone())),
        Column::texts(batch.iter().map(|read_key| read_key.kind.to_owned())),
        Column::numbers(batch.iter().map(|read_key| read_key.number)),
    ]);
    let rows: Vec<(i64, i64, String, Body)> = database.read(query).await?;
    let mut answers: Vec<Vec<Found>> = batch.iter().map(|_| Vec::new()).collect();
    for (caller, number, key, Body(body)) in rows {
        answers[caller as usize].push(Found { number, key, body });
    }
    Ok(answers)
}
