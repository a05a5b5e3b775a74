//! The store's traits, on either database.

mod coalesced_reads;
mod deliveries;
mod document_store;
mod dump;
mod queue;
mod rotation;
mod signal_store;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use calor_core::guest::SignalStore;
use calor_core::{
    Batch, DocumentStore, Event, Fence, Lease, Message, ResourceRecord, Revision, StackId,
    StackKey, StackQuery, StackRecord, Store, StoreError,
};
use parking_lot::Mutex;

use crate::database::{Database, Held};
use crate::rows::{self, Table, stack_identity};
use crate::selection::{self, HAS_KEY, key_parts};
use crate::sharing::{self, Shares};
use crate::statement::Statement;
use crate::{Keyring, decode, postgres, sqlite};
use coalesced_reads::CoalescedReads;
use deliveries::Deliveries;
pub use dump::Dump;

/// Stacks in a folder on a local disk, or on a PostgreSQL server. Clones share their connections.
#[derive(Clone)]
pub struct SqlStore {
    pub(crate) database: Arc<Database>,
    keyring: Arc<Keyring>,
    deliveries: Arc<Deliveries>,
    coalesced_reads: Arc<CoalescedReads>,
}

struct SqlLease {
    held: Held,
    store: SqlStore,
    /// Taken for a commit and put back after it, so that nothing links to a row that was lost.
    shares: Mutex<Option<Shares>>,
}

impl SqlStore {
    /// Makes the folder if need be, and brings an older format up to date.
    pub async fn open(folder: &Path, keyring: Keyring) -> Result<Self, StoreError> {
        let store =
            Self::new(Database::Sqlite(sqlite::Folder::open(folder).await?), keyring.into());
        store.upgrade().await.map(|()| store)
    }

    /// Makes the tables in the database at a `postgres://` URL, or brings them up to date.
    pub async fn connect(url: &str, keyring: Keyring) -> Result<Self, StoreError> {
        let keyring = Arc::new(keyring);
        let server = postgres::Server::connect(url, keyring.clone()).await?;
        let store = Self::new(Database::Postgres(server), keyring);
        store.upgrade().await.map(|()| store)
    }

    /// Nothing is lost if this is never called, though leases on a server then have to run out.
    pub async fn close(&self) {
        self.database.close().await;
    }

    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    /// The keyring, with its file made if this is its first use. Every stack has a sealed source,
    /// so once there is a stack a missing file is a lost key, and a new one would only hide that.
    pub async fn keyring_for_sealing(&self) -> Result<&Keyring, StoreError> {
        if self.keyring.is_missing() {
            let any = Statement::new("SELECT id FROM stacks LIMIT 1");
            if self.database.read::<(String,)>(any).await?.is_empty() {
                self.keyring.create()?;
            }
        }
        self.keyring.refresh();
        Ok(&self.keyring)
    }

    fn new(database: Database, keyring: Arc<Keyring>) -> Self {
        Self {
            database: database.into(),
            keyring,
            deliveries: Arc::default(),
            coalesced_reads: Arc::default(),
        }
    }

    pub(crate) async fn rows(
        &self,
        table: Table,
        stack: StackId,
        first: i64,
        limit: usize,
    ) -> Result<Vec<(i64, String)>, StoreError> {
        let sql = format!(
            "SELECT number, body FROM {} WHERE stack_id = ? AND number >= ?
             ORDER BY number LIMIT ?",
            table.name()
        );
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.database.read(Statement::new(sql).text(stack).number(first).number(limit)).await
    }

    async fn all_rows(
        &self,
        table: Table,
        stack: StackId,
    ) -> Result<Vec<(i64, String)>, StoreError> {
        self.rows(table, stack, i64::MIN, usize::MAX).await
    }

    async fn shares(&self, stack: StackId) -> Result<Shares, StoreError> {
        let first = self.rows(Table::Resources, stack, i64::MIN, 1).await?;
        let rows = match first.first() {
            Some((number, _)) if *number < 0 => self.all_rows(Table::Resources, stack).await?,
            _ => Vec::new(),
        };
        Shares::new(&self.keyring, stack, &rows)
    }

    /// `query` gives each stack's id and body.
    async fn read_stacks(&self, query: Statement) -> Result<Vec<StackRecord>, StoreError> {
        let rows: Vec<(String, String)> = self.database.read(query).await?;
        rows.iter().map(|(id, body)| decode(&self.keyring, &stack_identity(id), body)).collect()
    }
}

#[async_trait]
impl Store for SqlStore {
    async fn stacks(&self) -> Result<Vec<StackRecord>, StoreError> {
        let sql = "SELECT id, body FROM stacks WHERE standing <> 'deleted'
                   ORDER BY cloud, region, project, name";
        self.read_stacks(Statement::new(sql)).await
    }

    async fn stack(&self, key: &StackKey) -> Result<Option<StackRecord>, StoreError> {
        let query = Statement::new(format!("SELECT id, body FROM stacks WHERE {HAS_KEY}"));
        Ok(self.read_stacks(query.texts(key_parts(key))).await?.pop())
    }

    async fn select(&self, query: StackQuery<'_>) -> Result<Vec<StackRecord>, StoreError> {
        self.read_stacks(selection::statement(query)).await
    }

    async fn resources(&self, stack: StackId) -> Result<Vec<ResourceRecord>, StoreError> {
        sharing::decode_records(&self.keyring, stack, self.all_rows(Table::Resources, stack).await?)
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
        let identity = |number| Table::Revisions.identity(stack, number);
        let rows = self.all_rows(Table::Revisions, stack).await?.into_iter();
        rows.map(|(number, body)| decode(&self.keyring, &identity(number), &body)).collect()
    }

    async fn source(&self, stack: StackId, revision: u32) -> Result<Option<Arc<str>>, StoreError> {
        let number = revision.into();
        let row = self.rows(Table::Sources, stack, number, 1).await?.pop();
        let Some((_, sealed)) = row.filter(|(found, _)| *found == number) else { return Ok(None) };
        Ok(Some(self.keyring.open(&Table::Sources.identity(stack, number), &sealed)?.into()))
    }

    async fn lock(&self, key: &StackKey, holder: &str) -> Result<Box<dyn Lease>, StoreError> {
        let held = self.database.lock(key, holder).await?;
        Ok(Box::new(SqlLease { held, store: self.clone(), shares: Mutex::default() }))
    }

    async fn holder(&self, key: &StackKey) -> Result<Option<String>, StoreError> {
        self.database.holder(key).await
    }

    async fn maybe_orphans(&self) -> Result<Vec<StackRecord>, StoreError> {
        let on_postgres = Some(
            "SELECT id, body FROM stacks WHERE standing = 'unfinished'
             AND (cloud, region, project, name)
                 NOT IN (SELECT cloud, region, project, name FROM live_leases)",
        );
        self.read_stacks(Statement { on_postgres, ..selection::statement(StackQuery::Unfinished) })
            .await
    }

    async fn send(&self, key: &StackKey, message: Message) -> Result<(), StoreError> {
        self.database.send(key, &message).await
    }

    fn documents(&self) -> Arc<dyn DocumentStore> {
        Arc::new(self.clone())
    }

    fn signal_store(&self) -> Arc<dyn SignalStore> {
        Arc::new(self.clone())
    }
}

#[async_trait]
impl Lease for SqlLease {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let kept = self.shares.lock().take().filter(|shares| shares.stack == batch.stack_id);
        let mut shares = match kept {
            Some(shares) => shares,
            None => self.store.shares(batch.stack_id).await?,
        };
        let change = rows::change(self.store.keyring_for_sealing().await?, &mut shares, &batch)?;
        let goes_on =
            !batch.remove_stack && !batch.stack.as_ref().is_some_and(StackRecord::is_deleted);
        drop(batch);
        self.store.database.commit(&self.held, change).await?;
        *self.shares.lock() = goes_on.then_some(shares);
        Ok(())
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        self.held.receive().await
    }

    fn fence(&self) -> Option<Fence> {
        self.held.fence()
    }
}
