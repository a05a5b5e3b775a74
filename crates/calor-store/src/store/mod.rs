//! The store's traits, on any database.

mod coalesced_reads;
mod damage;
mod deliveries;
mod document_store;
mod dump;
mod queue;
mod rotation;
mod sealing;
mod signal_store;
mod statuses;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use calor_core::guest::SignalStore;
use calor_core::{
    Batch, DamagedRow, DocumentStore, Event, Fence, Lease, Message, Part, ResourceRecord, Revision,
    StackId, StackKey, StackQuery, StackRecord, Store, StoreError,
};
use parking_lot::Mutex;

use crate::body::Body;
use crate::database::{Database, Held};
use crate::encoding::decode_row;
use crate::rows::{self, Table};
use crate::selection::{self, HAS_KEY, SELECT, key_parts};
use crate::sharing::{self, Decoded, Shares};
use crate::statement::Statement;
use crate::{Bucket, Keyring, Lifetime, bucket, postgres, sqlite, stand_ins};
use coalesced_reads::CoalescedReads;
use deliveries::Deliveries;
pub use dump::Dump;
pub(crate) use dump::TABLES;
pub use rotation::Resealed;
use sealing::LastVerdict;

/// Stacks in a folder on a local disk, on a PostgreSQL server or in an object store. Clones share
/// their connections.
#[derive(Clone)]
pub struct SqlStore {
    pub(crate) database: Arc<Database>,
    keyring: Arc<Keyring>,
    last_verdict: Arc<LastVerdict>,
    deliveries: Arc<Deliveries>,
    statuses: Arc<statuses::Statuses>,
    coalesced_reads: Arc<CoalescedReads>,
}

struct SqlLease {
    held: Held,
    store: SqlStore,
    /// Taken for a commit and put back after it, so that nothing links to a row that was lost.
    shares: Mutex<Option<Shares>>,
}

impl SqlStore {
    /// Makes the folder if need be, and brings an older format up to date. A read-only folder is
    /// left as it is, and refuses every change with [`StoreError::ReadOnly`].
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

    /// Reads the whole state into memory, which takes the key unless it is empty. Nothing is made
    /// in the bucket until the first write.
    pub async fn in_bucket(
        bucket: Arc<dyn Bucket>,
        keyring: Keyring,
        lifetime: Lifetime,
    ) -> Result<Self, StoreError> {
        let keyring = Arc::new(keyring);
        let remote = bucket::Remote::open(bucket, keyring.clone(), lifetime).await?;
        let store = Self::new(Database::Bucket(remote), keyring);
        store.upgrade().await.map(|()| store)
    }

    /// Nothing is lost if this is never called, though leases outside a folder then have to run out.
    pub async fn close(&self) {
        self.database.close().await;
    }

    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    fn new(database: Database, keyring: Arc<Keyring>) -> Self {
        Self {
            database: database.into(),
            keyring,
            last_verdict: Arc::default(),
            deliveries: Arc::default(),
            statuses: Arc::default(),
            coalesced_reads: Arc::default(),
        }
    }

    pub(crate) async fn rows(
        &self,
        table: Table,
        stack: StackId,
        first: i64,
        limit: usize,
    ) -> Result<Vec<(i64, Body)>, StoreError> {
        let sql = format!(
            "SELECT number, body FROM {} WHERE stack_id = ? AND number >= ?
             ORDER BY number LIMIT ?",
            table.name()
        );
        let most = i64::try_from(limit).unwrap_or(i64::MAX);
        let query = Statement::new(sql).text(stack).number(first).number(most);
        let folder = match &*self.database {
            Database::Sqlite(folder) if Table::HISTORY.contains(&table) => folder,
            database => return database.read(query).await,
        };
        let rows = match folder.read(&query).await {
            Err(error) if sqlite::is_corruption(&error) => {
                let all = folder.salvage(table, &stack.to_string()).await;
                all.map(|all| all.into_iter().filter(|row| row.0 >= first).take(limit).collect())
            }
            read => read,
        };
        rows.map_err(|error| self.database.failure("read", error))
    }

    async fn all_rows(&self, table: Table, stack: StackId) -> Result<Vec<(i64, Body)>, StoreError> {
        self.rows(table, stack, i64::MIN, usize::MAX).await
    }

    async fn shares(&self, stack: StackId) -> Result<Shares, StoreError> {
        let sql = "SELECT number, body FROM resources
                   WHERE stack_id = ? AND (number < 0 OR substr(body, 1, 1) <> '{') ORDER BY number";
        let rows = self.database.read(Statement::new(sql).text(stack)).await?;
        Ok(Shares::new(&self.keyring, stack, &rows))
    }

    async fn has_stacks(&self) -> Result<bool, StoreError> {
        let any = Statement::new("SELECT id FROM stacks LIMIT 1");
        Ok(!self.database.read::<(Body,)>(any).await?.is_empty())
    }

    /// `query` begins with [`SELECT`].
    async fn read_stacks(&self, query: Statement) -> Result<Vec<StackRecord>, StoreError> {
        let rows = self.database.read(query).await?.into_iter();
        Ok(rows.filter_map(|row| Some(selection::read(&self.keyring, row)?.0)).collect())
    }

    async fn decoded_resources(&self, stack: StackId) -> Result<Decoded, StoreError> {
        let rows = self.all_rows(Table::Resources, stack).await?;
        Ok(sharing::decode_records(&self.keyring, stack, rows))
    }

    /// None if it is damaged.
    fn event(&self, stack: StackId, number: i64, body: &str) -> Option<Event> {
        decode_row(&self.keyring, &Table::Events.identity(stack, number), body)
    }

    /// None if it is damaged.
    fn revision(&self, stack: StackId, number: i64, body: &str) -> Option<Revision> {
        let revision = decode_row(&self.keyring, &Table::Revisions.identity(stack, number), body);
        revision.filter(|revision: &Revision| i64::from(revision.number) == number)
    }
}

#[async_trait]
impl Store for SqlStore {
    async fn stacks(&self) -> Result<Vec<StackRecord>, StoreError> {
        let sql =
            format!("{SELECT} WHERE standing <> 'deleted' ORDER BY cloud, region, project, name");
        self.read_stacks(Statement::new(sql)).await
    }

    async fn stack(&self, key: &StackKey) -> Result<Option<StackRecord>, StoreError> {
        let query = Statement::new(format!("{SELECT} WHERE {HAS_KEY}"));
        Ok(self.read_stacks(query.texts(key_parts(key))).await?.pop())
    }

    async fn select(&self, query: StackQuery<'_>) -> Result<Vec<StackRecord>, StoreError> {
        self.read_stacks(selection::statement(query)).await
    }

    async fn resources(&self, stack: StackId) -> Result<Vec<ResourceRecord>, StoreError> {
        let records = self.salvaged_resources(stack).await?;
        match records.iter().find(|record| record.damaged) {
            Some(record) => Err(self.damage(stack, Part::Resource(record.address.clone())).await),
            None => Ok(records),
        }
    }

    async fn salvaged_resources(&self, stack: StackId) -> Result<Vec<ResourceRecord>, StoreError> {
        let decoded = self.decoded_resources(stack).await?;
        let (stand_ins, mut records) = (self.stand_ins(stack, &decoded).await?, decoded.records);
        if !stand_ins.is_empty() {
            records.extend(stand_ins);
            records.sort_by_key(|record| record.id);
        }
        Ok(records)
    }

    async fn damaged_rows(&self, stack: StackId) -> Result<Vec<DamagedRow>, StoreError> {
        self.find_damage(stack).await
    }

    async fn events(
        &self,
        stack: StackId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Event>, StoreError> {
        let first = i64::try_from(after).unwrap_or(i64::MAX).saturating_add(1);
        let mut events = Vec::new();
        for (number, body) in self.rows(Table::Events, stack, first, limit).await? {
            let event = self.event(stack, number, &body);
            let event = event.unwrap_or_else(|| stand_ins::event(events.last()));
            events.push(Event { sequence: number.cast_unsigned(), ..event });
        }
        Ok(events)
    }

    async fn revisions(&self, stack: StackId) -> Result<Vec<Revision>, StoreError> {
        let read = |(number, body): (i64, Body)| {
            self.revision(stack, number, &body)
                .unwrap_or_else(|| stand_ins::revision(number as u32))
        };
        Ok(self.all_rows(Table::Revisions, stack).await?.into_iter().map(read).collect())
    }

    async fn source(&self, stack: StackId, revision: u32) -> Result<Option<Arc<str>>, StoreError> {
        let number = revision.into();
        let row = self.rows(Table::Sources, stack, number, 1).await?.pop();
        let Some((_, sealed)) = row.filter(|(found, _)| *found == number) else { return Ok(None) };
        match self.keyring.open_row(&Table::Sources.identity(stack, number), &sealed)? {
            Some(source) => Ok(Some(source.into())),
            None => Err(self.damage(stack, Part::Source(revision)).await),
        }
    }

    async fn lock(&self, key: &StackKey, holder: &str) -> Result<Box<dyn Lease>, StoreError> {
        let held = self.database.lock(key, holder).await?;
        Ok(Box::new(SqlLease { held, store: self.clone(), shares: Mutex::default() }))
    }

    async fn holder(&self, key: &StackKey) -> Result<Option<String>, StoreError> {
        self.database.holder(key).await
    }

    async fn maybe_orphans(&self) -> Result<Vec<StackRecord>, StoreError> {
        let unheld = match &*self.database {
            Database::Sqlite(_) | Database::Bucket(_) => "",
            Database::Postgres(_) => {
                "AND (cloud, region, project, name)
                     NOT IN (SELECT cloud, region, project, name FROM live_leases)"
            }
        };
        self.read_stacks(Statement::new(format!("{SELECT} WHERE standing = 'unfinished' {unheld}")))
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
        // A source shows others which key is the state's, so that must be known and not remembered.
        if !batch.sources.is_empty() {
            self.store.forget_verdict();
        }
        let sealing = self.store.sealing().await?;
        let change = rows::change(&sealing.sealer, &mut shares, &batch)?;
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
