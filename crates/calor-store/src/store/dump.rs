//! A whole state, row for row, to carry it from one database to another.

use std::collections::{BTreeMap, BTreeSet};

use calor_core::StoreError;
use serde::{Deserialize, Serialize};

use super::SqlStore;
use crate::body::Body;
use crate::database::Database;
use crate::failed;
use crate::rows::Table;
use crate::sealed_tables::{SEALED_TABLES, SealedTable};
use crate::sqlite::{Folder, ROWS_A_STATEMENT, is_corruption};
use crate::statement::{Column, Statement};

const NUMBERED: &[&str] = &["stack_id", "number", "body"];

/// Every table of records with its columns, each after those that it refers to.
pub(crate) const TABLES: [(&str, &[&str]); 9] = [
    (
        "stacks",
        &["id", "cloud", "region", "project", "name", "project_id", "standing", "body", "layout"],
    ),
    ("resources", &["stack_id", "number", "body", "physical_id"]),
    ("revisions", NUMBERED),
    ("sources", NUMBERED),
    ("events", NUMBERED),
    ("own_ids", NUMBERED),
    ("mail", &["stack_id", "number", "key", "kind", "board", "body"]),
    ("signals", &["key", "number", "bytes", "body"]),
    ("documents", &["kind", "id", "owner", "body"]),
];

const WIDEST: usize = 9;

type Cell = Option<String>;
type Read = Option<Body>;
type WideRow = (String, i64, Read, Read, Read, Read, Read, Read, Read, Read, Read);

/// The rows of each table. Their secrets stay sealed.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Dump(BTreeMap<String, Vec<Vec<Cell>>>);

impl Dump {
    /// Gives a dump of format 1 the columns that it lacks. Its records are upgraded once restored.
    pub fn upgraded(mut self) -> Self {
        for (table, cell) in [("stacks", Some("1".to_owned())), ("resources", None)] {
            self.0.get_mut(table).into_iter().flatten().for_each(|row| row.push(cell.clone()));
        }
        self
    }

    /// How many events, and how many revisions, have nothing left of them.
    pub fn lost_history(&self) -> [usize; 2] {
        [Table::Events, Table::Revisions].map(|table| {
            let bodies =
                self.0.get(table.name()).into_iter().flatten().filter_map(|row| row.last());
            bodies.filter(|body| body.as_deref() == Some("")).count()
        })
    }

    /// Deleted ones included.
    pub fn stack_count(&self) -> usize {
        self.0.get("stacks").map_or(0, Vec::len)
    }
}

impl SqlStore {
    /// The state at one moment, as one statement reads it all.
    pub async fn dump(&self) -> Result<Dump, StoreError> {
        let mut rows: Vec<WideRow> = match &*self.database {
            Database::Sqlite(folder) => {
                let rows = wide_rows(folder).await;
                rows.map_err(|error| self.database.failure("read", error))?
            }
            database => database.read(select_all(&[])).await?,
        };
        rows.sort_by_key(|row| row.1);
        let mut dump = Dump::default();
        for (table, _, a, b, c, d, e, f, g, h, i) in rows {
            let row = [a, b, c, d, e, f, g, h, i].into_iter().take(width(&table));
            dump.0.entry(table).or_default().push(row.map(|cell| Some(cell?.0)).collect());
        }
        Ok(dump)
    }

    /// Fills a state that has no stack, all or nothing.
    pub async fn restore(&self, Dump(mut tables): Dump) -> Result<(), StoreError> {
        let refusal = |cause: &str| failed("import the state", cause);
        let damaged = || refusal("the export is damaged");
        self.database.require_writable()?;
        // A key file that was made now could not be the export's.
        if let Some(ids) = key_ids(&tables) {
            self.keyring.check()?;
            if let Some(id) =
                ids.into_iter().find(|id| !self.keyring.ids().iter().any(|own| own == id))
            {
                return Err(self.keyring.refusal(&format!("does not hold their key ({id})")));
            }
        }
        self.forget_verdict();
        let sealing = self.sealing().await?;
        if self.has_stacks().await? {
            return Err(refusal("this one has stacks already"));
        }
        let is_sound = |(table, rows): (&String, &Vec<Vec<Cell>>)| {
            width(table) > 0 && rows.iter().all(|row| row.len() == width(table))
        };
        if !tables.iter().all(is_sound) {
            return Err(damaged());
        }
        sealing.sealer.check()?;
        let mut steps = Vec::new();
        for (table, columns) in TABLES {
            let mut rows = tables.remove(table).unwrap_or_default();
            let inserts = rows.chunks_mut(ROWS_A_STATEMENT).map(|it| insert(table, columns, it));
            steps.extend(inserts.collect::<Option<Vec<_>>>().ok_or_else(damaged)?);
        }
        self.database.write_in_turn(steps).await?;
        self.upgrade().await
    }
}

/// Gives [`WideRow`]s.
fn select_all(except: &[Table]) -> Statement {
    let select = |(table, columns): (&str, &[&str])| {
        let cells = columns.iter().chain(&["NULL"; WIDEST]).take(WIDEST);
        let cells: Vec<_> = cells.map(|cell| format!("CAST({cell} AS TEXT)")).collect();
        let order = if table == "mail" { "position" } else { "CAST(0 AS BIGINT)" };
        format!("SELECT '{table}', {order}, {} FROM {table}", cells.join(", "))
    };
    let tables = TABLES.into_iter().filter(|(name, _)| except.iter().all(|it| it.name() != *name));
    Statement::new(tables.map(select).collect::<Vec<_>>().join(" UNION ALL "))
}

/// Where a page is damaged, the history is read by itself, a moment after the rest.
async fn wide_rows(folder: &Folder) -> sqlx::Result<Vec<WideRow>> {
    let mut rows = match folder.read(&select_all(&[])).await {
        Err(error) if is_corruption(&error) => folder.read(&select_all(&Table::HISTORY)).await?,
        read => return read,
    };
    for table in Table::HISTORY {
        for (stack, number, body) in folder.salvage_all(table).await? {
            let [a, b, c] = [Body(stack), Body(number.to_string()), body].map(Some);
            rows.push((table.name().to_owned(), 0, a, b, c, None, None, None, None, None, None));
        }
    }
    Ok(rows)
}

/// The keys of the first table that holds a secret, as for a state.
fn key_ids(tables: &BTreeMap<String, Vec<Vec<Cell>>>) -> Option<BTreeSet<&str>> {
    let ids_in = |sealed: &SealedTable| {
        let (_, columns) = TABLES.iter().find(|(name, _)| *name == sealed.table)?;
        let column = columns.iter().position(|name| *name == "body")?;
        let bodies = tables.get(sealed.table)?.iter().filter_map(|row| row.get(column)?.as_deref());
        Some(bodies.flat_map(|body| sealed.key_ids(body)).collect::<BTreeSet<_>>())
    };
    SEALED_TABLES.iter().filter_map(ids_in).find(|ids| !ids.is_empty())
}

fn width(table: &str) -> usize {
    TABLES.iter().find(|(name, _)| *name == table).map_or(0, |(_, columns)| columns.len())
}

/// None if a cell does not fit its column.
fn insert(table: &str, columns: &[&str], rows: &mut [Vec<Cell>]) -> Option<Statement> {
    let column = |(index, name): (usize, &&str)| {
        let cells = rows.iter_mut().map(|row| row.get_mut(index)?.take());
        Some(match *name {
            "number" | "bytes" | "layout" => {
                Column::Numbers(cells.map(|cell| cell?.parse().ok()).collect::<Option<_>>()?)
            }
            _ => Column::texts(cells),
        })
    };
    let given: Vec<_> = columns.iter().enumerate().map(column).collect::<Option<_>>()?;
    let sql = format!("INSERT INTO {table} ({}) SELECT * FROM ?", columns.join(", "));
    Some(Statement::new(sql).rows(given))
}
