//! The store as a folder: one SQLite database, and a lock file for each running operation.

mod cabinet;
mod locks;
mod mail;
mod schema;
mod write;

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use calor_engine::mail::PostOffice;
use calor_engine::{
    Batch, Cabinet, Event, Lease, Message, ResourceRecord, Revision, StackId, StackKey, StackQuery,
    StackRecord, Store, StoreError,
};
use serde::de::DeserializeOwned;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, SqlitePool};

use crate::rows::{Row, Rows, Table, stack_identity};
use crate::{Cause, Keyring, decode, failed, selection};
use locks::{Held, Locks};

/// How long a write waits for another process's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);

/// How often a running operation looks for messages.
const MESSAGE_INTERVAL: Duration = Duration::from_millis(100);

/// Stacks in a folder on a local disk. Clones share their connections.
#[derive(Clone)]
pub struct SqliteStore {
    folder: PathBuf,
    pool: SqlitePool,
    keyring: Arc<Keyring>,
    locks: Locks,
    turn_to_write: Arc<tokio::sync::Mutex<()>>,
    mail: Arc<mail::Shared>,
}

struct SqliteLease {
    store: SqliteStore,
    held: Held,
}

impl SqliteStore {
    /// Makes the folder if need be, and brings an older format up to date.
    pub async fn open(folder: &Path, keyring: Keyring) -> Result<Self, StoreError> {
        let refusal =
            |cause: Cause| failed(format!("open the state in `{}`", folder.display()), cause);
        let locks = folder.join("locks");
        (std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&locks))
            .map_err(|error| refusal(error.into()))?;
        let options = SqliteConnectOptions::new()
            .filename(std::path::absolute(folder.join("state.db")).map_err(|e| refusal(e.into()))?)
            .create_if_missing(true)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(BUSY_TIMEOUT)
            .row_buffer_size(1024);
        let pool = SqlitePoolOptions::new().max_connections(4).test_before_acquire(false);
        let pool = pool.acquire_timeout(2 * BUSY_TIMEOUT).connect_lazy_with(options);
        schema::migrate(&pool, &locks.join("migration")).await.map_err(refusal)?;
        let (folder, keyring) = (folder.to_owned(), Arc::new(keyring));
        Ok(Self {
            folder,
            pool,
            keyring,
            locks: Locks::in_folder(locks),
            turn_to_write: Arc::default(),
            mail: Arc::default(),
        })
    }

    /// Folds the write-ahead log into the database. Nothing is lost if this is never called.
    pub async fn close(&self) {
        self.pool.close().await;
    }

    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    /// The keyring, with its file made if this is its first use. Every stack has a sealed source,
    /// so once there is a stack a missing file is a lost key, and a new one would only hide that.
    pub async fn keyring_for_sealing(&self) -> Result<&Keyring, StoreError> {
        if self.keyring.is_missing() {
            let any = sqlx::query("SELECT 1 FROM stacks LIMIT 1").fetch_optional(&self.pool).await;
            if any.map_err(|error| self.failure("read", error))?.is_none() {
                self.keyring.create()?;
            }
        }
        Ok(&self.keyring)
    }

    async fn rows(
        &self,
        table: Table,
        stack: StackId,
        first: i64,
        limit: usize,
    ) -> Result<Vec<Row>, StoreError> {
        let sql = format!(
            "SELECT number, body FROM {} WHERE stack_id = $1 AND number >= $2
             ORDER BY number LIMIT $3",
            table.name()
        );
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(stack.to_string()).bind(first);
        query.bind(limit).fetch_all(&self.pool).await.map_err(|error| self.failure("read", error))
    }

    async fn records<T: DeserializeOwned>(
        &self,
        table: Table,
        stack: StackId,
    ) -> Result<Vec<T>, StoreError> {
        let rows = self.rows(table, stack, i64::MIN, usize::MAX).await?.into_iter();
        rows.map(|(number, body)| decode(&self.keyring, &table.identity(stack, number), &body))
            .collect()
    }

    fn decode_stack(&self, (id, body): (String, String)) -> Result<StackRecord, StoreError> {
        decode(&self.keyring, &stack_identity(&id), &body)
    }

    fn failure(&self, verb: &str, error: sqlx::Error) -> StoreError {
        failed(format!("{verb} the state in `{}`", self.folder.display()), explain(error))
    }

    fn lock_failure(&self, key: &StackKey, error: std::io::Error) -> StoreError {
        failed(format!("use the lock of stack `{}`", key.name), error)
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn stacks(&self) -> Result<Vec<StackRecord>, StoreError> {
        let sql = "SELECT id, body FROM stacks WHERE standing <> 'deleted'
                   ORDER BY cloud, region, project, name";
        let rows = sqlx::query_as(sql).fetch_all(&self.pool).await;
        let rows = rows.map_err(|error| self.failure("read", error))?;
        rows.into_iter().map(|row| self.decode_stack(row)).collect()
    }

    async fn stack(&self, key: &StackKey) -> Result<Option<StackRecord>, StoreError> {
        let sql = "SELECT id, body FROM stacks
                   WHERE cloud = $1 AND region = $2 AND project = $3 AND name = $4";
        let query = sqlx::query_as(sql).bind(&key.cloud).bind(&key.region).bind(&key.project);
        let row = query.bind(&key.name).fetch_optional(&self.pool).await;
        let row = row.map_err(|error| self.failure("read", error))?;
        row.map(|row| self.decode_stack(row)).transpose()
    }

    async fn select(&self, query: StackQuery<'_>) -> Result<Vec<StackRecord>, StoreError> {
        let (sql, values) = selection::statement(query);
        let query = sqlx::query_as(AssertSqlSafe(sql));
        let query = values.into_iter().fold(query, |query, value| query.bind(value));
        let rows =
            query.fetch_all(&self.pool).await.map_err(|error| self.failure("read", error))?;
        rows.into_iter().map(|row| self.decode_stack(row)).collect()
    }

    async fn resources(&self, stack: StackId) -> Result<Vec<ResourceRecord>, StoreError> {
        self.records(Table::Resources, stack).await
    }

    async fn events(
        &self,
        stack: StackId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Event>, StoreError> {
        let first = i64::try_from(after).unwrap_or(i64::MAX).saturating_add(1);
        let rows = self.rows(Table::Events, stack, first, limit).await?.into_iter();
        rows.map(|(number, body)| {
            let event = decode(&self.keyring, &Table::Events.identity(stack, number), &body)?;
            Ok(Event { sequence: number.cast_unsigned(), ..event })
        })
        .collect()
    }

    async fn revisions(&self, stack: StackId) -> Result<Vec<Revision>, StoreError> {
        self.records(Table::Revisions, stack).await
    }

    async fn source(&self, stack: StackId, revision: u32) -> Result<Option<Arc<str>>, StoreError> {
        let number = revision.into();
        let row = self.rows(Table::Sources, stack, number, 1).await?.pop();
        let Some((_, sealed)) = row.filter(|(found, _)| *found == number) else { return Ok(None) };
        Ok(Some(self.keyring.open(&Table::Sources.identity(stack, number), &sealed)?.into()))
    }

    async fn lock(&self, key: &StackKey, holder: &str) -> Result<Box<dyn Lease>, StoreError> {
        match self.locks.take(key, holder).map_err(|error| self.lock_failure(key, error))? {
            Ok(held) => Ok(Box::new(SqliteLease { store: self.clone(), held })),
            Err(holder) => Err(StoreError::Busy { name: key.name.clone(), holder }),
        }
    }

    async fn holder(&self, key: &StackKey) -> Result<Option<String>, StoreError> {
        self.locks.holder(key).map_err(|error| self.lock_failure(key, error))
    }

    async fn send(&self, key: &StackKey, message: Message) -> Result<(), StoreError> {
        self.locks.send(key, &message).map_err(|error| self.lock_failure(key, error))
    }

    fn cabinet(&self) -> Arc<dyn Cabinet> {
        Arc::new(self.clone())
    }

    fn post_office(&self) -> Arc<dyn PostOffice> {
        Arc::new(self.clone())
    }
}

#[async_trait]
impl Lease for SqliteLease {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let rows = Rows::new(self.store.keyring_for_sealing().await?, &batch)?;
        let written = write::commit(&self.store, rows).await;
        written.map_err(|error| self.store.failure("write", error))
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        loop {
            match self.held.next_message().map_err(|error| failed("read a message", error))? {
                Some(message) => return Ok(message),
                None => tokio::time::sleep(MESSAGE_INTERVAL).await,
            }
        }
    }
}

/// SQLite's error in words that say what to look at.
fn explain(error: sqlx::Error) -> Cause {
    const IO_ERROR: u32 = 10;
    const FULL: u32 = 13;
    let Some(refusal) = error.as_database_error() else { return error.to_string().into() };
    let extended = refusal.code().and_then(|code| code.parse::<u32>().ok());
    match extended.map(|code| code & 0xff) {
        Some(FULL) => "the disk is full".into(),
        Some(IO_ERROR) => "the disk is full, over quota or failing".into(),
        _ => refusal.message().into(),
    }
}
