//! Changes the key that secrets are sealed with, while other processes go on working.
//!
//! The new key is first added to the file, then made the one that seals, and then each row is
//! sealed again. No key leaves the file, so every row opens wherever this is cut short.

use std::time::Duration;

use calor_core::StoreError;
use tokio::time::{Instant, sleep};

use super::{SqlStore, document_store};
use crate::database::Database;
use crate::postgres::Peer;
use crate::rows::{Table, stack_identity};
use crate::statement::{Bound, Column, Statement};
use crate::{encoding, endpoint_rows, failed};

/// A process that shares the key file tells of a change to it with its next renewal.
const TIME_TO_NOTICE: Duration = Duration::from_secs(5);
const LOOK_AGAIN: Duration = Duration::from_millis(100);

const ROWS_A_PAGE: i64 = 100;
const MOST_PASSES: usize = 5;

/// A table that holds secrets.
struct SealedTable {
    table: &'static str,
    /// The columns that tell its rows apart.
    key: [&'static str; 2],
    /// Whether a body is sealed whole, or is JSON with sealed parts.
    is_whole: bool,
    identity: fn(&str, &str) -> String,
}

const NUMBERED: [&str; 2] = ["stack_id", "number"];

const SEALED_TABLES: [SealedTable; 7] = [
    SealedTable::new("stacks", ["id", "id"], |id, _| stack_identity(id)),
    SealedTable::new("resources", NUMBERED, |id, number| Table::Resources.identity(id, number)),
    SealedTable::new("revisions", NUMBERED, |id, number| Table::Revisions.identity(id, number)),
    SealedTable::new("sources", NUMBERED, |id, number| Table::Sources.identity(id, number)).whole(),
    SealedTable::new("mail", ["key", "key"], |key, _| endpoint_rows::identity(key)),
    SealedTable::new("signals", ["key", "number"], |key, _| endpoint_rows::identity(key)).whole(),
    SealedTable::new("documents", ["kind", "id"], document_store::identity),
];

impl SqlStore {
    /// For a process that stays: lets the others know which keys it has, and refuses a key file
    /// that cannot open what they write or have written.
    pub async fn join(&self) -> Result<(), StoreError> {
        let own = self.keyring_for_sealing().await?.ids();
        let sql = "SELECT stack_id, number, body FROM sources LIMIT 1";
        for (id, number, body) in
            self.database.read::<(String, i64, String)>(Statement::new(sql)).await?
        {
            self.keyring.open(&Table::Sources.identity(id, number), &body)?;
        }
        let is_foreign = |peer: &Peer| peer.keys.first().is_some_and(|key| !own.contains(key));
        match self.peers_that(is_foreign, Duration::ZERO).await? {
            Some(peers) => Err(StoreError::Key(format!(
                "secrets are encrypted by {peers}, and the key file lacks that key"
            ))),
            None => Ok(()),
        }
    }

    /// Makes a new key the one that seals, and gives its id. If another process could not open
    /// what it seals, the key is only added to the file, and the next call goes on from there.
    pub async fn renew_key(&self) -> Result<String, StoreError> {
        let id = self.keyring.stage()?;
        let lacks_it = |peer: &Peer| !peer.keys.is_empty() && !peer.keys.contains(&id);
        if let Some(peers) = self.peers_that(lacks_it, TIME_TO_NOTICE).await? {
            let cause = format!("copy the key file, which now holds it, for {peers} and try again");
            return Err(failed("start using the new key", cause));
        }
        self.keyring.promote(&id).map(|()| id)
    }

    /// Seals under the first key all that is under another, and gives the number of rows. Once it
    /// succeeds, the state needs no other key.
    pub async fn reseal(&self) -> Result<usize, StoreError> {
        self.keyring.check()?;
        let own = self.keyring.ids();
        let differs = |peer: &Peer| !peer.keys.is_empty() && peer.keys.first() != own.first();
        if let Some(peers) = self.peers_that(differs, TIME_TO_NOTICE).await? {
            let cause = format!("another key still seals for {peers}: copy the key file there");
            return Err(failed("seal the state again", cause));
        }
        let mut total = 0;
        // A commit that was sealed before the change may land behind a pass.
        for _ in 0..MOST_PASSES {
            let before = total;
            for sealed_table in &SEALED_TABLES {
                total += self.reseal_table(sealed_table).await?;
            }
            if total == before {
                return Ok(total);
            }
        }
        Err(failed("seal the state again", "some process goes on writing with another key"))
    }

    async fn reseal_table(&self, sealed_table: &SealedTable) -> Result<usize, StoreError> {
        let (mut count, mut after) = (0, None);
        loop {
            let page: Vec<(String, String, String)> =
                self.database.read(sealed_table.page(after)).await?;
            let Some((first, second, _)) = page.last() else { return Ok(count) };
            after = Some((first.clone(), second.clone()));
            let mut rows = Vec::new();
            for (first, second, old) in page {
                let identity = (sealed_table.identity)(&first, &second);
                let new = match sealed_table.is_whole {
                    true => self.keyring.reseal(&identity, &old)?,
                    false => encoding::reseal(&self.keyring, &identity, &old)?,
                };
                rows.extend(new.map(|new| [first, second, old, new]));
            }
            count += rows.len();
            if !rows.is_empty() {
                self.database.write(sealed_table.swap(&rows)).await?;
            }
        }
    }

    /// Names the other processes of which `is_so` still holds after `limit`. Those that share
    /// a folder are not known, and are taken to share the key file too.
    async fn peers_that(
        &self,
        is_so: impl Fn(&Peer) -> bool,
        limit: Duration,
    ) -> Result<Option<String>, StoreError> {
        let Database::Postgres(server) = &*self.database else { return Ok(None) };
        let deadline = Instant::now() + limit;
        loop {
            let peers = server.peers().await.map_err(|cause| failed("list the replicas", cause))?;
            let found: Vec<_> = peers.into_iter().filter(&is_so).map(|it| it.process).collect();
            if found.is_empty() || Instant::now() >= deadline {
                return Ok((!found.is_empty()).then(|| found.join(", ")));
            }
            sleep(LOOK_AGAIN).await;
        }
    }
}

impl SealedTable {
    const fn new(
        table: &'static str,
        key: [&'static str; 2],
        identity: fn(&str, &str) -> String,
    ) -> Self {
        Self { table, key, is_whole: false, identity }
    }

    const fn whole(self) -> Self {
        Self { is_whole: true, ..self }
    }

    fn is_numbered(&self) -> bool {
        self.key[1] == "number"
    }

    /// The next rows that hold a secret, each as its key and its body.
    fn page(&self, after: Option<(String, String)>) -> Statement {
        let Self { table, key: [first, second], .. } = self;
        let pattern = if self.is_whole { "%" } else { r#"%"$sealed":%"# };
        let sql = format!(
            "SELECT {first} AS first_part, CAST({second} AS TEXT) AS second_part, body FROM {table}
             WHERE ({first}, {second}) > (?, ?) AND body LIKE ?
             ORDER BY {first}, {second} LIMIT {ROWS_A_PAGE}"
        );
        let (first, second) = after.unwrap_or_default();
        let second = match self.is_numbered() {
            true => Bound::Number(second.parse().unwrap_or_default()),
            false => Bound::Text(second),
        };
        Statement::new(sql).text(first).bind(second).text(pattern)
    }

    /// Each row is a key, the old body and the new. One that has changed meanwhile is left alone.
    fn swap(&self, rows: &[[String; 4]]) -> Statement {
        let Self { table, key: [first, second], .. } = self;
        let given = if self.is_numbered() { "CAST(column2 AS BIGINT)" } else { "column2" };
        let sql = format!(
            "UPDATE {table} SET body = column4 FROM ?
             WHERE {first} = column1 AND {second} = {given} AND body = column3"
        );
        let column = |index: usize| Column::texts(rows.iter().map(|row| row[index].clone()));
        Statement::new(sql).rows([0, 1, 2, 3].map(column))
    }
}
