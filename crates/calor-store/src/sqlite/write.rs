//! A batch's rows as one transaction of a few statements.

use std::collections::BTreeSet;

use sqlx::{AssertSqlSafe, QueryBuilder, Sqlite, SqliteConnection, Transaction};
use tokio::sync::MutexGuard;

use super::{SqliteStore, mail};
use crate::mail_rows::MailRow;
use crate::rows::{Row, Rows, Table};

/// Well within any database's limit on a statement's parameters.
pub(super) const ROWS_A_STATEMENT: usize = 1000;

/// A write transaction, and this process's turn to have one. Waiting for SQLite's own lock means
/// sleeping and trying again, which is left to other processes.
pub(super) struct Writing<'a> {
    pub(super) transaction: Transaction<'static, Sqlite>,
    store: &'a SqliteStore,
    _turn: MutexGuard<'a, ()>,
}

impl<'a> Writing<'a> {
    pub(super) async fn begin(store: &'a SqliteStore) -> sqlx::Result<Self> {
        let turn = store.turn_to_write.lock().await;
        // A transaction that began as a read could not wait for another writer.
        let transaction = store.pool.begin_with("BEGIN IMMEDIATE").await?;
        Ok(Self { transaction, store, _turn: turn })
    }

    /// `topics` are the bells to ring.
    pub(super) async fn commit(mut self, topics: BTreeSet<String>) -> sqlx::Result<()> {
        let ringer = &self.store.mail.ringer;
        ringer.announce(&mut self.transaction, &topics).await?;
        self.transaction.commit().await?;
        ringer.ring(&topics);
        Ok(())
    }
}

pub(super) async fn commit(store: &SqliteStore, rows: Rows) -> sqlx::Result<()> {
    let mut writing = Writing::begin(store).await?;
    let topics = rows.mail.iter().flat_map(MailRow::topics).collect();
    if rows.remove_stack {
        remove_stack(&mut writing.transaction, &rows.stack_id).await?;
    } else {
        mail::write(&mut writing.transaction, &rows.mail).await?;
        write(&mut writing.transaction, rows).await?;
    }
    writing.commit(topics).await
}

async fn write(connection: &mut SqliteConnection, rows: Rows) -> sqlx::Result<()> {
    let id = &rows.stack_id;
    if let Some((key, body)) = rows.stack {
        let sql =
            "INSERT INTO stacks (id, cloud, region, project, name, project_id, standing, body)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (id) DO UPDATE
                   SET cloud = $2, region = $3, project = $4, name = $5,
                       project_id = $6, standing = $7, body = $8";
        let query = sqlx::query(sql).bind(id).bind(key.cloud).bind(key.region).bind(key.project);
        let query = query.bind(key.name).bind(key.project_id).bind(key.standing);
        query.bind(body).execute(&mut *connection).await?;
    }
    for (table, written) in &rows.written {
        upsert(connection, *table, id, written).await?;
    }
    for numbers in rows.removed.chunks(ROWS_A_STATEMENT) {
        let mut query = QueryBuilder::<Sqlite>::new("DELETE FROM resources WHERE stack_id = ");
        let mut list = query.push_bind(id).push(" AND number IN (").separated(", ");
        for number in numbers {
            list.push_bind(number);
        }
        query.push(")").build().persistent(false).execute(&mut *connection).await?;
    }
    if !rows.events.is_empty() {
        let sql = "SELECT COALESCE(MAX(number), 0) FROM events WHERE stack_id = $1";
        let last: i64 = sqlx::query_scalar(sql).bind(id).fetch_one(&mut *connection).await?;
        let numbered: Vec<Row> = (last + 1..).zip(rows.events).collect();
        upsert(connection, Table::Events, id, &numbered).await?;
    }
    Ok(())
}

async fn upsert(
    connection: &mut SqliteConnection,
    table: Table,
    stack_id: &str,
    rows: &[Row],
) -> sqlx::Result<()> {
    for chunk in rows.chunks(ROWS_A_STATEMENT) {
        let start = format!("INSERT INTO {} (stack_id, number, body) ", table.name());
        let mut query = QueryBuilder::<Sqlite>::new(start);
        query.push_values(chunk, |mut values, (number, body)| {
            values.push_bind(stack_id).push_bind(number).push_bind(body);
        });
        query.push(" ON CONFLICT (stack_id, number) DO UPDATE SET body = excluded.body");
        query.build().execute(&mut *connection).await?;
    }
    Ok(())
}

async fn remove_stack(connection: &mut SqliteConnection, id: &str) -> sqlx::Result<()> {
    for table in Table::ALL {
        let sql = format!("DELETE FROM {} WHERE stack_id = $1", table.name());
        sqlx::query(AssertSqlSafe(sql)).bind(id).execute(&mut *connection).await?;
    }
    sqlx::query("DELETE FROM stacks WHERE id = $1").bind(id).execute(connection).await.map(drop)
}
