//! Gets past damaged pages in the tables of history, which nothing depends on.
//!
//! SQLite fails a whole statement that meets such a page. A table and its index are apart, so one
//! tells what the other has lost. A lost row reads as an empty one, and so as damaged.

use sqlx::{AssertSqlSafe, Executor};
use uuid::Uuid;

use super::{Folder, is_corruption, run};
use crate::body::Body;
use crate::database::Row;
use crate::rows::Table;
use crate::statement::{Column, Statement};

impl Folder {
    /// The rows that a stack has in one of [`Table::HISTORY`], in order.
    pub(crate) async fn salvage(
        &self,
        table: Table,
        stack: &str,
    ) -> sqlx::Result<Vec<(i64, Body)>> {
        let name = table.name();
        let select = |columns: &str, from: &str| {
            let sql = format!("SELECT {columns} FROM {from} WHERE stack_id = ? ORDER BY number");
            Statement::new(sql).text(stack)
        };
        if let Some(rows) = self.read_if_sound(&select("number, body", name)).await? {
            return Ok(rows);
        }
        let lost = || Body(String::new());
        if let Some(numbers) = self.read_if_sound::<(i64,)>(&select("number", name)).await? {
            let mut rows = Vec::new();
            for (number,) in numbers {
                let sql = format!("SELECT body FROM {name} WHERE stack_id = ? AND number = ?");
                let query = Statement::new(sql).text(stack).number(number);
                let found = self.read_if_sound(&query).await?.and_then(|mut rows| rows.pop());
                rows.push((number, found.map_or_else(lost, |(body,)| body)));
            }
            return Ok(rows);
        }
        let scan = select("number, body", &format!("{name} NOT INDEXED"));
        if let Some(rows) = self.read_if_sound(&scan).await? {
            return Ok(rows);
        }
        // Both are damaged. Each source has a revision, and one event stands for however many.
        let numbers = match table {
            Table::Revisions => self.read(&select("number", Table::Sources.name())).await?,
            _ => vec![(1,)],
        };
        Ok(numbers.into_iter().map(|(number,)| (number, lost())).collect())
    }

    /// Every stack's rows.
    pub(crate) async fn salvage_all(&self, table: Table) -> sqlx::Result<Vec<(String, i64, Body)>> {
        let mut all = Vec::new();
        for (Body(stack),) in self.read(&Statement::new("SELECT id FROM stacks")).await? {
            let rows = self.salvage(table, &stack).await?.into_iter();
            all.extend(rows.map(|(number, body)| (stack.clone(), number, body)));
        }
        Ok(all)
    }

    /// Puts a new table, with what can be salvaged, in the place of each damaged one. That cannot be
    /// dropped, and stays under another name.
    pub(super) async fn renew_history(&self) -> sqlx::Result<()> {
        // The reads go by other connections, as one that meets damage can write no more.
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        for table in Table::HISTORY {
            let name = table.name();
            let check = Statement::new(format!("PRAGMA integrity_check({name})"));
            let verdict = self.read_if_sound::<(String,)>(&check).await?;
            if verdict.is_some_and(|lines| lines.iter().all(|(line,)| line == "ok")) {
                continue;
            }
            let aside = format!("damaged_{name}_{}", Uuid::new_v4().simple());
            tracing::warn!(table = name, aside, "a table with a damaged page is made anew");
            let definition = sqlx::query_scalar("SELECT sql FROM sqlite_schema WHERE name = $1");
            let definition: String = definition.bind(name).fetch_one(&mut *transaction).await?;
            let rows = self.salvage_all(table).await?;
            let script = format!("ALTER TABLE {name} RENAME TO {aside}; {definition}");
            transaction.execute(AssertSqlSafe(script)).await?;
            let sql = format!("INSERT INTO {name} (stack_id, number, body) SELECT * FROM ?");
            let insert = Statement::new(sql).rows([
                Column::texts(rows.iter().map(|(stack, ..)| stack.clone())),
                Column::numbers(rows.iter().map(|(_, number, _)| *number)),
                Column::texts(rows.into_iter().map(|(.., Body(body))| body)),
            ]);
            run(&mut transaction, &insert).await?;
        }
        transaction.commit().await
    }

    async fn read_if_sound<T: Row>(&self, query: &Statement) -> sqlx::Result<Option<Vec<T>>> {
        match self.read(query).await {
            Err(error) if is_corruption(&error) => Ok(None),
            read => read.map(Some),
        }
    }
}
