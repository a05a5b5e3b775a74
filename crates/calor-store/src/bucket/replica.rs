//! The state's tables, in SQLite in memory. They only ever hold what a head has named.
//!
//! A change is tried out here and rolled back, which gives the rows that it would change. So the
//! object store holds data and no SQL, and nothing reaches it that the tables would refuse.

use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, Row as _, SqliteConnection};
use tokio::sync::Mutex;

use super::version::{Cells, RowIds, Rows};
use crate::database::Row;
use crate::sqlite::{MIGRATIONS, render, run};
use crate::statement::{Change, Column, Statement};
use crate::store::TABLES;

pub(super) struct Replica(Mutex<SqliteConnection>);

/// What some changes would do.
pub(super) struct Trial {
    /// One that fails leaves the others as they are.
    pub(super) outcomes: Vec<sqlx::Result<()>>,
    pub(super) changed: Rows,
    /// Those and the others that were asked for, as they would be.
    pub(super) widened: Rows,
}

impl Replica {
    pub(super) async fn new() -> sqlx::Result<Self> {
        let options = SqliteConnectOptions::new().in_memory(true).row_buffer_size(1024);
        let mut connection = options.pragma("temp_store", "MEMORY").connect().await?;
        let mut script = MIGRATIONS.steps.concat();
        script += "CREATE TABLE on_trial (yes); CREATE TABLE touched (name TEXT, id INTEGER);";
        for (table, _) in TABLES {
            for (event, row) in [("INSERT", "NEW"), ("UPDATE", "NEW"), ("DELETE", "OLD")] {
                script += &format!(
                    "CREATE TRIGGER {table}_{event} AFTER {event} ON {table}
                     WHEN EXISTS (SELECT 1 FROM on_trial)
                     BEGIN INSERT INTO touched VALUES ('{table}', {row}.rowid); END;"
                );
            }
        }
        connection.execute(AssertSqlSafe(script)).await?;
        Ok(Self(connection.into()))
    }

    pub(super) async fn read<T: Row>(&self, query: &Statement) -> sqlx::Result<Vec<T>> {
        let mut connection = self.0.lock().await;
        render(query, 0..query.row_count()).build_query_as().fetch_all(&mut *connection).await
    }

    /// `widen` sees what would change, and names more rows to read.
    pub(super) async fn try_out(
        &self,
        changes: &[&Change],
        widen: impl FnOnce(&Rows) -> Vec<RowIds>,
    ) -> sqlx::Result<Trial> {
        let mut connection = self.0.lock().await;
        let mut trial = connection.begin().await?;
        trial.execute("INSERT INTO on_trial VALUES (1)").await?;
        let mut outcomes = Vec::new();
        for change in changes {
            let mut one = trial.begin().await?;
            let outcome = run_all(&mut one, &change.steps).await;
            if outcome.is_ok() {
                one.commit().await?
            } else {
                one.rollback().await?
            }
            outcomes.push(outcome);
        }
        let touched: Vec<(String, i64)> =
            sqlx::query_as("SELECT name, id FROM touched").fetch_all(&mut *trial).await?;
        let mut ids = RowIds::new();
        touched.into_iter().for_each(|(table, id)| _ = ids.entry(table).or_default().insert(id));
        let changed = rows(&mut trial, &ids).await?;
        for (table, more) in widen(&changed).into_iter().flatten() {
            ids.entry(table).or_default().extend(more);
        }
        let widened = rows(&mut trial, &ids).await?;
        trial.rollback().await?;
        Ok(Trial { outcomes, changed, widened })
    }

    /// Lays each of `parts` over the tables, or with `afresh` over empty ones.
    pub(super) async fn apply(&self, afresh: bool, parts: Vec<Rows>) -> sqlx::Result<()> {
        let clear = |(table, _): &(&str, _)| Statement::new(format!("DELETE FROM {table}"));
        let mut steps: Vec<_> = TABLES.iter().filter(|_| afresh).map(clear).collect();
        for Rows(mut tables) in parts {
            // A delete sets off the tables' triggers, so all come before the rows that stay.
            let mut writes = Vec::new();
            for (table, columns) in TABLES {
                let rows = tables.remove(table).unwrap_or_default();
                let gone = rows.iter().filter(|(_, cells)| cells.is_none()).map(|(id, _)| *id);
                let sql = format!("DELETE FROM {table} WHERE rowid IN (SELECT column1 FROM ?)");
                steps.push(Statement::new(sql).rows([Column::numbers(gone)]));
                let kept = rows.into_iter().filter_map(|(id, cells)| Some((id, cells?)));
                writes.push(replace(table, columns, kept.collect()));
            }
            steps.extend(writes);
        }
        let mut connection = self.0.lock().await;
        let mut transaction = connection.begin().await?;
        run_all(&mut transaction, &steps).await?;
        transaction.commit().await
    }
}

async fn run_all(connection: &mut SqliteConnection, steps: &[Statement]) -> sqlx::Result<()> {
    for step in steps {
        run(connection, step).await?;
    }
    Ok(())
}

async fn rows(connection: &mut SqliteConnection, ids: &RowIds) -> sqlx::Result<Rows> {
    let mut all = Rows::default();
    for (table, columns) in TABLES {
        let Some(ids) = ids.get(table) else { continue };
        let cells: Vec<_> = columns.iter().map(|it| format!("CAST(it.{it} AS TEXT)")).collect();
        let sql = format!(
            "SELECT wanted.value, it.rowid IS NOT NULL, {} FROM json_each(?) AS wanted
             LEFT JOIN {table} AS it ON it.rowid = wanted.value",
            cells.join(", ")
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(serde_json::json!(ids).to_string());
        let read = |row: SqliteRow| {
            let cells = (0..columns.len()).map(|index| row.try_get(index + 2));
            let (cells, exists): (sqlx::Result<Cells>, bool) = (cells.collect(), row.try_get(1)?);
            Ok((row.try_get(0)?, exists.then_some(cells?)))
        };
        all.0.insert(table.to_owned(), query.try_map(read).fetch_all(&mut *connection).await?);
    }
    Ok(all)
}

/// A row that it replaces sets off no trigger.
fn replace(table: &str, columns: &[&str], mut rows: Vec<(i64, Cells)>) -> Statement {
    let mut given = vec![Column::numbers(rows.iter().map(|(id, _)| *id))];
    for index in 0..columns.len() {
        given.push(Column::texts(rows.iter_mut().map(|(_, cells)| cells.get_mut(index)?.take())));
    }
    let columns = columns.join(", ");
    Statement::new(format!("INSERT OR REPLACE INTO {table} (rowid, {columns}) SELECT * FROM ?"))
        .rows(given)
}
