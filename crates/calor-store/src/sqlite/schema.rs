//! The format's version, and the steps from each version to the next.

use std::path::Path;

use sqlx::{AssertSqlSafe, Executor, SqlitePool};

use super::explain;
use crate::Cause;
use crate::migrations::Migrations;

pub(crate) const MIGRATIONS: Migrations = Migrations {
    oldest: 4,
    steps: &[include_str!("../../migrations/4.sql"), include_str!("../../migrations/5.sql")],
};

pub(super) async fn migrate(pool: &SqlitePool, lock: &Path) -> Result<(), Cause> {
    if pending(pool).await?.is_empty() {
        return Ok(());
    }
    // The change to WAL mode fails, rather than waits, if another process is making it too.
    let lock = fs_err::File::create(lock)?.into_file();
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    run_pending(pool).await
}

/// Neither the tables nor any stack's records are in an older form.
pub(super) async fn is_up_to_date(pool: &SqlitePool) -> Result<bool, Cause> {
    let none_old = sqlx::query_scalar("SELECT NOT EXISTS (SELECT 1 FROM stacks WHERE layout = 1)");
    Ok(pending(pool).await?.is_empty() && none_old.fetch_one(pool).await.map_err(explain)?)
}

pub(super) async fn run_pending(pool: &SqlitePool) -> Result<(), Cause> {
    let steps = pending(pool).await?;
    let run = async {
        pool.execute("PRAGMA journal_mode = WAL").await?;
        let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
        let script = format!("{}\nPRAGMA user_version = {};", steps.concat(), MIGRATIONS.newest());
        transaction.execute(AssertSqlSafe(script)).await?;
        transaction.commit().await
    };
    run.await.map_err(explain)
}

async fn pending(pool: &SqlitePool) -> Result<&'static [&'static str], Cause> {
    let version: u32 =
        sqlx::query_scalar("PRAGMA user_version").fetch_one(pool).await.map_err(explain)?;
    MIGRATIONS.after(version)
}
