//! Tables of JSON records, with indexes, deadlines and transactions.
//!
//! Fields that start with `_` are the sandbox's own and reach no client. Every operation on one record
//! costs O(log n). A store is cheap to clone: a table is copied when it is first changed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeBounds;
use std::sync::Arc;

use serde_json::Value;

use crate::collection::RecordKind;
use crate::json::Json;

/// The project, or for some kinds the user, that a record belongs to.
pub(crate) const OWNER: &str = "_owner";
/// When a record's kind is to advance it, in milliseconds since the epoch.
pub(crate) const DUE: &str = "_due";
/// Set in a record that was always there in effect, and was stored when it was first asked for.
pub(crate) const IMPLICIT: &str = "_implicit";

pub(crate) type Record = Arc<Value>;
/// A record's place in the order of creation.
pub(crate) type Position = u64;

#[derive(Clone, Default)]
pub(crate) struct Store {
    tables: BTreeMap<&'static str, Arc<Table>>,
    deadlines: BTreeMap<(i64, Position), &'static RecordKind>,
    /// Counts up through the cloud's whole life. Positions and random values both come from it.
    pub(super) serial: u64,
    undo: Vec<Change>,
}

#[derive(Clone, Default)]
struct Table {
    rows: BTreeMap<Position, Record>,
    positions: BTreeMap<String, Position>,
    vacated: BTreeMap<String, Position>,
    indexes: BTreeMap<&'static str, BTreeMap<String, BTreeSet<Position>>>,
}

/// What one position of a table holds, or held.
#[derive(Clone)]
pub(super) struct Change {
    pub(super) kind: &'static RecordKind,
    pub(super) position: Position,
    pub(super) record: Option<Record>,
}

impl Store {
    pub(crate) fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub(crate) fn position(&self, kind: &RecordKind, id: &str) -> Option<Position> {
        self.tables.get(kind.table())?.positions.get(id).copied()
    }

    /// Where a page that follows this record starts.
    pub(crate) fn marker(&self, kind: &RecordKind, id: &str) -> Option<Position> {
        self.position(kind, id).or_else(|| self.tables.get(kind.table())?.vacated.get(id).copied())
    }

    pub(crate) fn at(&self, kind: &RecordKind, position: Position) -> Option<&Record> {
        self.tables.get(kind.table())?.rows.get(&position)
    }

    pub(crate) fn get(&self, kind: &RecordKind, id: &str) -> Option<Record> {
        self.at(kind, self.position(kind, id)?).cloned()
    }

    pub(crate) fn scan(
        &self,
        kind: &RecordKind,
        range: impl RangeBounds<Position>,
    ) -> impl DoubleEndedIterator<Item = &Record> {
        self.tables
            .get(kind.table())
            .map(|table| table.rows.range(range))
            .into_iter()
            .flatten()
            .map(|row| row.1)
    }

    /// The positions of the records whose indexed `field` is, or contains, `key`.
    pub(crate) fn matches(&self, kind: &RecordKind, field: &str, key: &str) -> &BTreeSet<Position> {
        static NONE: BTreeSet<Position> = BTreeSet::new();
        debug_assert!(
            kind.indexed().any(|indexed| indexed == field),
            "{}.{field} has no index",
            kind.table()
        );
        self.tables
            .get(kind.table())
            .and_then(|table| table.indexes.get(field)?.get(key))
            .unwrap_or(&NONE)
    }

    pub(crate) fn find(&self, kind: &RecordKind, field: &str, key: &str) -> Vec<Record> {
        self.matches(kind, field, key)
            .iter()
            .filter_map(|&position| self.at(kind, position).cloned())
            .collect()
    }

    pub(crate) fn first(&self, kind: &RecordKind, field: &str, key: &str) -> Option<Record> {
        self.at(kind, *self.matches(kind, field, key).first()?).cloned()
    }

    /// Adds a record, or replaces the one with its id.
    pub(crate) fn put(&mut self, kind: &'static RecordKind, record: Value) -> Record {
        let position = self.position(kind, record.id()).unwrap_or_else(|| self.next_serial());
        let record = Arc::new(record);
        let before = self.apply(Change { kind, position, record: Some(Arc::clone(&record)) });
        self.undo.push(before);
        record
    }

    pub(crate) fn remove(&mut self, kind: &'static RecordKind, id: &str) {
        if let Some(position) = self.position(kind, id) {
            let before = self.apply(Change { kind, position, record: None });
            self.undo.push(before);
        }
    }

    /// Removes what [`find`](Self::find) gives, and runs no hook.
    pub(crate) fn remove_all(&mut self, kind: &'static RecordKind, field: &str, key: &str) {
        for record in self.find(kind, field, key) {
            self.remove(kind, record.id());
        }
    }

    pub(super) fn next_due(&self) -> Option<(i64, &'static RecordKind, Record)> {
        let (&(due, position), &kind) = self.deadlines.first_key_value()?;
        Some((due, kind, Arc::clone(self.at(kind, position)?)))
    }

    /// A point in the open transaction to roll back to.
    pub(crate) fn savepoint(&self) -> usize {
        self.undo.len()
    }

    pub(crate) fn roll_back(&mut self, savepoint: usize) {
        for change in self.undo.split_off(savepoint).into_iter().rev() {
            self.apply(change);
        }
    }

    /// The present state of each record that the open transaction changed.
    pub(super) fn changes(&self) -> Vec<Change> {
        let touched: BTreeMap<_, _> =
            self.undo.iter().map(|change| (change.position, change.kind)).collect();
        let now =
            |(position, kind)| Change { kind, position, record: self.at(kind, position).cloned() };
        touched.into_iter().map(now).collect()
    }

    pub(crate) fn commit(&mut self) {
        self.undo.clear();
    }

    /// Every record, as the changes that would make this store from an empty one.
    pub(super) fn snapshot(&self) -> Vec<Change> {
        let rows = |kind: &'static RecordKind| {
            let rows = self.tables.get(kind.table()).into_iter().flat_map(|table| &table.rows);
            rows.map(move |(&position, record)| Change {
                kind,
                position,
                record: Some(Arc::clone(record)),
            })
        };
        RecordKind::all().flat_map(rows).collect()
    }

    /// Makes a change outside any transaction, and returns its inverse.
    pub(super) fn apply(&mut self, Change { kind, position, record }: Change) -> Change {
        let table = Arc::make_mut(self.tables.entry(kind.table()).or_default());
        let before = table.rows.remove(&position);
        for field in kind.indexed() {
            let [old, new] = [&before, &record]
                .map(|record| record.as_ref().map_or(&Value::Null, |row| &row[field]));
            if old != new {
                reindex(table.indexes.entry(field).or_default(), position, old, new);
            }
        }
        if let Some(before) = &before {
            let vacated = table.positions.remove_entry(before.id());
            table.vacated.extend(vacated.filter(|_| kind.leaves_marker && record.is_none()));
            self.deadlines.remove(&(before.number(DUE), position));
        }
        if let Some(record) = record {
            table.positions.insert(record.id().to_owned(), position);
            self.deadlines.extend(record[DUE].as_i64().map(|due| ((due, position), kind)));
            table.rows.insert(position, record);
        }
        Change { kind, position, record: before }
    }
}

fn reindex(
    index: &mut BTreeMap<String, BTreeSet<Position>>,
    position: Position,
    old: &Value,
    new: &Value,
) {
    for key in keys(old) {
        if index
            .get_mut(key)
            .is_some_and(|positions| positions.remove(&position) && positions.is_empty())
        {
            index.remove(key);
        }
    }
    for key in keys(new) {
        index.entry(key.to_owned()).or_default().insert(position);
    }
}

fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}
