//! The state as a folder: one SQLite database, and a lock file for each running operation.

mod locks;
mod poller;
mod read_only;
mod salvage;
mod schema;

use std::ops::Range;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use calor_core::StoreError;
use calor_core::guest::Notifier;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{QueryBuilder, Sqlite, SqliteConnection, SqlitePool};

use crate::database::Row;
use crate::statement::{Bound, Change, Column, Statement};
use crate::{Cause, failed};
pub(crate) use locks::Held;
use locks::Locks;
use poller::Poller;
pub(crate) use schema::MIGRATIONS;

/// How long a write waits for another process's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);

/// SQLite's code for a page that makes no sense.
const CORRUPT: u32 = 11;

/// Well within the limit on a statement's parameters. A read takes no more rows than this.
pub(crate) const ROWS_A_STATEMENT: usize = 1000;

pub(crate) struct Folder {
    /// For messages.
    pub(crate) place: String,
    pub(crate) is_read_only: bool,
    pub(crate) locks: Locks,
    pool: SqlitePool,
    /// Waiting for SQLite's own lock means sleeping and trying again, which is left to other
    /// processes.
    turn_to_write: tokio::sync::Mutex<()>,
    poller: Arc<Poller>,
}

impl Folder {
    pub(crate) async fn open(folder: &Path) -> Result<Self, StoreError> {
        let place = format!("`{}`", folder.display());
        let refusal = |cause: Cause| failed(format!("open the state in {place}"), cause);
        let locks = folder.join("locks");
        let database =
            std::path::absolute(folder.join("state.db")).map_err(|e| refusal(e.into()))?;
        let is_read_only = database.exists()
            && [folder, &locks, &database].into_iter().any(read_only::is_read_only);
        let pool = match is_read_only {
            true => read_only::open(&database).await,
            false => open_writable(&database, &locks).await,
        };
        let (pool, locks) = (pool.map_err(refusal)?, Locks::in_folder(locks));
        let (turn_to_write, poller) = Default::default();
        Ok(Self { place, is_read_only, locks, pool, turn_to_write, poller })
    }

    pub(crate) async fn read<T: Row>(&self, query: &Statement) -> sqlx::Result<Vec<T>> {
        render(query, 0..query.row_count()).build_query_as().fetch_all(&self.pool).await
    }

    pub(crate) async fn write(&self, change: Change) -> sqlx::Result<()> {
        let _turn = self.turn_to_write.lock().await;
        match self.write_once(&change).await {
            Err(error) if is_corruption(&error) => self.renew_history().await?,
            written => return written,
        }
        self.write_once(&change).await
    }

    async fn write_once(&self, change: &Change) -> sqlx::Result<()> {
        // A transaction that began as a read could not wait for another writer.
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        for step in &change.steps {
            run(&mut transaction, step).await?;
        }
        self.poller.announce(&mut transaction, &change.topics).await?;
        transaction.commit().await?;
        self.poller.notify(&change.topics);
        Ok(())
    }

    pub(crate) fn notifier(&self) -> &Notifier {
        self.poller.relaying(&self.pool)
    }

    /// Folds the write-ahead log into the database.
    pub(crate) async fn close(&self) {
        self.pool.close().await;
    }
}

async fn open_writable(database: &Path, locks: &Path) -> Result<SqlitePool, Cause> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(locks)?;
    let options = SqliteConnectOptions::new()
        .filename(database)
        .create_if_missing(true)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(BUSY_TIMEOUT)
        .row_buffer_size(1024);
    let pool = SqlitePoolOptions::new().max_connections(4).test_before_acquire(false);
    let pool = pool.acquire_timeout(2 * BUSY_TIMEOUT).connect_lazy_with(options);
    schema::migrate(&pool, &locks.join("migration")).await.map(|()| pool)
}

pub(crate) async fn run(connection: &mut SqliteConnection, step: &Statement) -> sqlx::Result<()> {
    let count = step.row_count();
    for first in (0..count).step_by(ROWS_A_STATEMENT) {
        let mut query = render(step, first..count.min(first + ROWS_A_STATEMENT));
        query.build().execute(&mut *connection).await?;
    }
    Ok(())
}

/// `rows` is the piece of its [`Bound::Rows`] to run it on.
pub(crate) fn render(statement: &Statement, rows: Range<usize>) -> QueryBuilder<Sqlite> {
    let (mut query, mut values) = (QueryBuilder::new(""), statement.values.iter());
    for text in statement.sql.split('?') {
        query.push(text);
        match values.next() {
            None => &mut query,
            Some(Bound::Text(text)) => query.push_bind(text),
            Some(Bound::Number(number)) => query.push_bind(number),
            Some(Bound::Rows(columns)) => {
                query.push("(").push_values(rows.clone(), |mut row, index| {
                    for column in columns {
                        match column {
                            Column::Texts(texts) => {
                                row.push_bind(texts.get(index).and_then(Option::as_deref))
                            }
                            Column::Numbers(numbers) => row.push_bind(numbers.get(index)),
                        };
                    }
                });
                query.push(")")
            }
        };
    }
    query
}

/// SQLite's error in words that say what to look at.
pub(crate) fn explain(error: sqlx::Error) -> Cause {
    const IO_ERROR: u32 = 10;
    const FULL: u32 = 13;
    let Some(refusal) = error.as_database_error() else { return error.to_string().into() };
    match primary_code(&error) {
        Some(CORRUPT) => "a page of `state.db` is damaged; restore a backup, or copy out what is \
                          left with sqlite3's `.recover`"
            .into(),
        Some(FULL) => "the disk is full".into(),
        Some(IO_ERROR) => "the disk is full, over quota or failing".into(),
        _ => refusal.message().into(),
    }
}

pub(crate) fn is_corruption(error: &sqlx::Error) -> bool {
    primary_code(error) == Some(CORRUPT)
}

fn primary_code(error: &sqlx::Error) -> Option<u32> {
    Some(error.as_database_error()?.code()?.parse::<u32>().ok()? & 0xff)
}
