//! The three databases, behind what the store asks of each.

use calor_core::guest::Notifier;
use calor_core::{Fence, Message, StackKey, StoreError};
use sqlx::FromRow;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;

use crate::statement::{Change, Statement};
use crate::{Cause, bucket, failed, postgres, sqlite};

pub(crate) enum Database {
    Sqlite(sqlite::Folder),
    Postgres(postgres::Server),
    Bucket(bucket::Remote),
}

/// The right to one stack.
pub(crate) enum Held {
    Sqlite(sqlite::Held),
    Postgres(postgres::Held),
    Bucket(bucket::Held),
}

pub(crate) trait Row:
    for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin
{
}

impl<T> Row for T where T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin
{}

impl Database {
    pub(crate) async fn read<T: Row>(&self, query: Statement) -> Result<Vec<T>, StoreError> {
        let rows = match self {
            Self::Sqlite(folder) => folder.read(&query).await,
            Self::Postgres(server) => server.read(&query).await,
            Self::Bucket(remote) => remote.read(&query).await,
        };
        rows.map_err(|error| self.failure("read", error))
    }

    pub(crate) fn require_writable(&self) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(folder) if folder.is_read_only => {
                Err(StoreError::ReadOnly(folder.place.clone()))
            }
            _ => Ok(()),
        }
    }

    /// For a change that needs no lease, and does no more when made twice.
    pub(crate) async fn write(&self, change: impl Into<Change>) -> Result<(), StoreError> {
        self.require_writable()?;
        self.try_write(change.into()).await.map_err(|error| self.failure("write", error))
    }

    pub(crate) async fn try_write(&self, change: Change) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(folder) => folder.write(change).await,
            Self::Postgres(server) => server.write(change).await,
            Self::Bucket(remote) => remote.write(None, change).await,
        }
    }

    /// One transaction of any size, in which each step sees those before it.
    pub(crate) async fn write_in_turn(&self, steps: Vec<Statement>) -> Result<(), StoreError> {
        let written = match self {
            Self::Postgres(server) => server.write_in_turn(&steps).await,
            _ => self.try_write(Change { steps, ..Change::default() }).await,
        };
        written.map_err(|error| self.failure("write", error))
    }

    pub(crate) async fn commit(&self, held: &Held, change: Change) -> Result<(), StoreError> {
        let written = match (self, held) {
            (Self::Postgres(server), Held::Postgres(held)) => server.commit(held, change).await,
            (Self::Bucket(remote), Held::Bucket(held)) => remote.write(Some(held), change).await,
            _ => self.try_write(change).await,
        };
        written.map_err(|error| self.failure("write", error))
    }

    pub(crate) async fn lock(&self, key: &StackKey, holder: &str) -> Result<Held, StoreError> {
        self.require_writable()?;
        let taken = match self {
            Self::Sqlite(folder) => {
                folder.locks.take(key, holder).map(|it| it.map(Held::Sqlite)).map_err(Cause::from)
            }
            Self::Postgres(server) => {
                server.take(key, holder).await.map(|it| it.map(Held::Postgres))
            }
            Self::Bucket(remote) => Ok(remote.take(key, holder).await?.map(Held::Bucket)),
        };
        let taken = taken.map_err(|cause| lock_failure(key, cause))?;
        taken.map_err(|holder| StoreError::Busy { name: key.name.clone(), holder })
    }

    pub(crate) async fn holder(&self, key: &StackKey) -> Result<Option<String>, StoreError> {
        match self {
            Self::Sqlite(folder) => folder.locks.holder(key).map_err(Cause::from),
            Self::Postgres(server) => server.holder(key).await,
            Self::Bucket(remote) => return remote.holder(key).await,
        }
        .map_err(|cause| lock_failure(key, cause))
    }

    pub(crate) async fn send(&self, key: &StackKey, message: &Message) -> Result<(), StoreError> {
        self.require_writable()?;
        match self {
            Self::Sqlite(folder) => folder.locks.send(key, message).map_err(Cause::from),
            Self::Postgres(server) => server.send(key, message).await,
            Self::Bucket(remote) => return remote.send(key, message).await,
        }
        .map_err(|cause| lock_failure(key, cause))
    }

    pub(crate) fn notifier(&self) -> &Notifier {
        match self {
            Self::Sqlite(folder) => folder.notifier(),
            Self::Postgres(server) => server.notifier(),
            Self::Bucket(remote) => remote.notifier(),
        }
    }

    pub(crate) async fn close(&self) {
        match self {
            Self::Sqlite(folder) => folder.close().await,
            Self::Postgres(server) => server.close().await,
            Self::Bucket(remote) => remote.close().await,
        }
    }

    pub(crate) fn failure(&self, verb: &str, error: sqlx::Error) -> StoreError {
        let (place, cause) = match self {
            Self::Sqlite(folder) => (&folder.place, sqlite::explain(error)),
            Self::Postgres(server) => (&server.place, postgres::explain(error)),
            Self::Bucket(remote) => return remote.failure(verb, error),
        };
        failed(format!("{verb} the state in {place}"), cause)
    }
}

impl Held {
    pub(crate) async fn receive(&self) -> Result<Message, StoreError> {
        match self {
            Self::Sqlite(held) => held.receive().await,
            Self::Postgres(held) => held.receive().await,
            Self::Bucket(held) => held.receive().await,
        }
    }

    pub(crate) fn fence(&self) -> Option<Fence> {
        match self {
            Self::Sqlite(_) => None,
            Self::Postgres(held) => Some(held.fence()),
            Self::Bucket(held) => Some(held.fence()),
        }
    }
}

fn lock_failure(key: &StackKey, cause: Cause) -> StoreError {
    failed(format!("use the lock of stack `{}`", key.name), cause)
}
