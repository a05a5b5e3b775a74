//! A batch as statements, whatever the database.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use calor_core::{Batch, ResourceRecord, StackId, StackRecord, StoreError};

use crate::sharing::Shares;
use crate::statement::{Change, Column, Statement};
use crate::{Sealer, encode, endpoint_rows, selection};

const LAST_EVENT: &str =
    "SELECT number FROM events WHERE stack_id = ? ORDER BY number DESC LIMIT 1";

/// The tables whose rows are a stack's id, a number and a body.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Table {
    Resources,
    Revisions,
    Sources,
    Events,
    /// The body is a bare id.
    OwnIds,
}

impl Table {
    pub(crate) const ALL: [Table; 5] =
        [Table::Resources, Table::Revisions, Table::Sources, Table::Events, Table::OwnIds];

    /// Those whose loss stops no operation.
    pub(crate) const HISTORY: [Table; 2] = [Table::Events, Table::Revisions];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Table::Resources => "resources",
            Table::Revisions => "revisions",
            Table::Sources => "sources",
            Table::Events => "events",
            Table::OwnIds => "own_ids",
        }
    }

    /// The associated data of a row's secrets. It is part of the format.
    pub(crate) fn identity(self, stack: impl Display, number: impl Display) -> String {
        format!("row {number} in `{}` of stack {stack}", self.name())
    }
}

/// As [`Table::identity`], for a stack's own row.
pub(crate) fn stack_identity(id: &str) -> String {
    format!("record of stack {id}")
}

/// As [`Table::identity`], for a document.
pub(crate) fn document_identity(kind: &str, id: &str) -> String {
    format!("document {id} of kind `{kind}`")
}

pub(crate) fn change(
    sealer: &Sealer,
    shares: &mut Shares,
    batch: &Batch,
) -> Result<Change, StoreError> {
    let id = batch.stack_id;
    if batch.remove_stack {
        return Ok(remove_stack(id));
    }
    let removed: HashSet<_> = batch.removed.iter().collect();
    // Only a record's last endpoint counts, and none if the record goes.
    let mut settled = removed.clone();
    let mut endpoints: Vec<_> =
        batch.endpoints.iter().rev().filter(|(id, _)| settled.insert(id)).collect();
    endpoints.reverse();
    let Change { mut steps, topics } = endpoint_rows::upsert(sealer, id, &endpoints)?;

    let own_identity = stack_identity(&id.to_string());
    if let Some(stack) = &batch.stack {
        steps.push(selection::upsert(stack, encode(sealer, &own_identity, stack)?));
    }
    let records = batch.records.iter().filter(|record| !removed.contains(&record.id));
    let records = records.map(|record| (record.id.0.cast_signed(), record));
    let own_ids = records.clone().filter(|(_, record)| record.has_own_id());
    let revisions = batch.revisions.iter().map(|revision| (revision.number.into(), revision));
    let sources = batch.sources.iter().map(|(number, source)| ((*number).into(), source));
    let mut unused = std::mem::take(&mut shares.unused);
    if batch.stack.as_ref().is_some_and(StackRecord::is_deleted) {
        unused.clear();
        let sql = "DELETE FROM resources WHERE stack_id = ? AND number < 0";
        steps.push(Statement::new(sql).text(id));
    }
    let gone = batch.removed.iter().map(|id| id.0.cast_signed()).chain(unused);
    steps.push(remove_resources(id, gone));
    steps.extend([
        upsert_records(sealer, shares, records)?,
        upsert(Table::Resources, id, shares.fresh.drain(..), |_, body| Ok(body))?,
        upsert(Table::Revisions, id, revisions, |identity, it| encode(sealer, identity, it))?,
        upsert(Table::Sources, id, sources, |identity, it| sealer.seal(identity, it))?,
        upsert(Table::OwnIds, id, own_ids, |_, record| Ok(record.uuid.to_string()))?,
    ]);
    if let Some(kept) = batch.keep_events {
        let sql = format!("DELETE FROM events WHERE stack_id = ? AND number <= ({LAST_EVENT}) - ?");
        steps.push(Statement::new(sql).texts([id, id]).number(kept.get().into()));
    }
    // Events hold no secret, so their numbers can be left to the database.
    let events = batch.events.iter().map(|event| encode(sealer, &own_identity, event));
    steps.push(append_events(id, events.collect::<Result<_, _>>()?));
    Ok(Change { steps, topics })
}

/// Of items with the same number, the last counts.
fn upsert<T>(
    table: Table,
    stack: StackId,
    items: impl Iterator<Item = (i64, T)>,
    mut body: impl FnMut(&str, T) -> Result<String, StoreError>,
) -> Result<Statement, StoreError> {
    let (items, stack) = (items.collect::<BTreeMap<_, _>>(), stack.to_string());
    let numbers = Column::numbers(items.keys().copied());
    let bodies =
        items.into_iter().map(|(number, item)| body(&table.identity(&stack, number), item));
    let bodies = Column::texts(bodies.collect::<Result<Vec<_>, _>>()?);
    let sql = format!(
        "INSERT INTO {} (stack_id, number, body) SELECT ?, * FROM ? WHERE TRUE
         ON CONFLICT (stack_id, number) DO UPDATE SET body = excluded.body",
        table.name()
    );
    Ok(Statement::new(sql).text(stack).rows([numbers, bodies]))
}

fn upsert_records<'a>(
    sealer: &Sealer,
    shares: &mut Shares,
    records: impl Iterator<Item = (i64, &'a Arc<ResourceRecord>)>,
) -> Result<Statement, StoreError> {
    let (records, stack) = (records.collect::<BTreeMap<_, _>>(), shares.stack.to_string());
    let bodies = records.iter().map(|(number, record)| {
        shares.encode(sealer, &Table::Resources.identity(&stack, number), record)
    });
    let bodies = Column::texts(bodies.collect::<Result<Vec<_>, _>>()?);
    let held = records.values().map(|it| it.indexed_id().filter(|_| !it.has_own_id()));
    let sql =
        "INSERT INTO resources (stack_id, number, body, physical_id) SELECT ?, * FROM ? WHERE TRUE
               ON CONFLICT (stack_id, number)
               DO UPDATE SET body = excluded.body, physical_id = excluded.physical_id";
    let numbers = Column::numbers(records.keys().copied());
    Ok(Statement::new(sql).text(stack).rows([numbers, bodies, Column::texts(held)]))
}

fn append_events(stack: StackId, bodies: Vec<String>) -> Statement {
    let sql = format!(
        "INSERT INTO events (stack_id, number, body)
         SELECT ?, COALESCE(({LAST_EVENT}), 0) + ROW_NUMBER() OVER (ORDER BY column1), column2
         FROM ?"
    );
    let order = Column::numbers((0..).take(bodies.len()));
    Statement::new(sql).texts([stack, stack]).rows([order, Column::texts(bodies)])
}

/// Their endpoints and own ids go with them.
fn remove_resources(stack: StackId, numbers: impl Iterator<Item = i64>) -> Statement {
    let sql = "DELETE FROM resources WHERE stack_id = ? AND number IN (SELECT column1 FROM ?)";
    let on_postgres = Some("SELECT remove_resource(?, column1) FROM ?");
    Statement { on_postgres, ..Statement::new(sql) }.text(stack).rows([Column::numbers(numbers)])
}

fn remove_stack(id: StackId) -> Change {
    let tables = Table::ALL.map(Table::name).into_iter().chain(["mail"]);
    let deletes = tables.map(|table| format!("DELETE FROM {table} WHERE stack_id = ?"));
    let deletes = deletes.chain(
        ["DELETE FROM documents WHERE owner = ?", "DELETE FROM stacks WHERE id = ?"]
            .map(String::from),
    );
    Change { steps: deletes.map(|sql| Statement::new(sql).text(id)).collect(), ..Change::default() }
}
