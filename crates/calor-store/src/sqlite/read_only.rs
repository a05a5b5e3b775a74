//! Reads a folder that cannot be written, and leaves it as it is.

use std::path::Path;

use rustix::fs::{Access, AtFlags, CWD, accessat};
use rustix::io::Errno;
use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqliteLockingMode, SqlitePoolOptions};
use uuid::Uuid;

use super::{explain, schema};
use crate::Cause;

/// Opening a database to find out would not do: closing it again drops this process's locks on it.
pub(super) fn is_read_only(path: &Path) -> bool {
    let access = accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS);
    matches!(access, Err(Errno::ROFS | Errno::ACCESS | Errno::PERM))
}

/// An older format is copied into memory, to be upgraded there.
pub(super) async fn open(database: &Path) -> Result<SqlitePool, Cause> {
    let pool = one_connection(options(database)).await?;
    if schema::is_up_to_date(&pool).await? {
        return Ok(pool);
    }
    let name = format!("/{}", Uuid::new_v4());
    let in_memory =
        SqliteConnectOptions::new().filename(&name).vfs("memdb").create_if_missing(true);
    let copy = one_connection(in_memory).await?;
    let vacuum = sqlx::query("VACUUM INTO $1").bind(format!("file:{name}?vfs=memdb"));
    vacuum.execute(&pool).await.map_err(explain)?;
    pool.close().await;
    schema::run_pending(&copy).await.map(|()| copy)
}

/// SQLite reads a write-ahead log through an index in a file beside it, which it cannot make here.
fn options(database: &Path) -> SqliteConnectOptions {
    let options = SqliteConnectOptions::new().filename(database).read_only(true);
    match ["db-wal", "db-shm"].map(|ending| database.with_extension(ending).exists()) {
        [true, true] => options,
        // With no index there is no writer, and an exclusive reader keeps one in memory.
        [true, false] => options.vfs("unix-none").locking_mode(SqliteLockingMode::Exclusive),
        [false, _] => options.immutable(true),
    }
}

/// It is never closed, as a database in memory would go with it.
async fn one_connection(options: SqliteConnectOptions) -> Result<SqlitePool, Cause> {
    let pool = SqlitePoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
    pool.connect_with(options).await.map_err(explain)
}
