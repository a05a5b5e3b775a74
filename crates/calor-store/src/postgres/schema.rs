//! The format's version, and the steps from each version to the next.

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use super::explain;
use crate::Cause;
use crate::migrations::Migrations;

const MIGRATIONS: Migrations = Migrations {
    oldest: 2,
    steps: &[
        include_str!("../../migrations/postgres/2.sql"),
        include_str!("../../migrations/postgres/3.sql"),
    ],
};

/// One process migrates at a time, and one that stalls meanwhile is cut off.
const TAKE_TURN: &str = "SET LOCAL idle_in_transaction_session_timeout = '10s';
    SELECT pg_advisory_xact_lock(hashtext('calor_format'));
    CREATE TABLE IF NOT EXISTS calor_format (version INTEGER NOT NULL)";

pub(super) async fn migrate(connection: &mut PgConnection) -> Result<(), Cause> {
    // A new database has no table to read.
    if MIGRATIONS.after(version(connection).await.unwrap_or(0))?.is_empty() {
        return Ok(());
    }
    let mut transaction = connection.begin().await.map_err(explain)?;
    transaction.execute(TAKE_TURN).await.map_err(explain)?;
    let steps = MIGRATIONS.after(version(&mut transaction).await.map_err(explain)?)?;
    let (steps, version) = (steps.concat(), MIGRATIONS.newest());
    let script =
        format!("{steps} DELETE FROM calor_format; INSERT INTO calor_format VALUES ({version})");
    transaction.execute(AssertSqlSafe(script)).await.map_err(explain)?;
    transaction.commit().await.map_err(explain)
}

async fn version(connection: &mut PgConnection) -> sqlx::Result<u32> {
    let query = sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM calor_format");
    query.fetch_one(connection).await.map(i32::cast_unsigned)
}
