//! The tables that hold secrets, and statements that find and replace those.

use crate::encoding::SEALED;
use crate::endpoint_rows;
use crate::keyring::key_id;
use crate::rows::{Table, document_identity, stack_identity};
use crate::statement::{Bound, Column, Statement};

const ROWS_A_PAGE: i64 = 100;

/// A table that holds secrets.
pub(crate) struct SealedTable {
    pub(crate) table: &'static str,
    /// The columns that tell its rows apart.
    key: [&'static str; 2],
    /// Whether a body is sealed whole, or is JSON with sealed parts.
    pub(crate) is_whole: bool,
    pub(crate) identity: fn(&str, &str) -> String,
}

const NUMBERED: [&str; 2] = ["stack_id", "number"];

/// Sources come first, as every stack has one.
pub(crate) const SEALED_TABLES: [SealedTable; 7] = [
    SealedTable::new("sources", NUMBERED, |id, number| Table::Sources.identity(id, number)).whole(),
    SealedTable::new("stacks", ["id", "id"], |id, _| stack_identity(id)),
    SealedTable::new("resources", NUMBERED, |id, number| Table::Resources.identity(id, number)),
    SealedTable::new("revisions", NUMBERED, |id, number| Table::Revisions.identity(id, number)),
    SealedTable::new("mail", ["key", "key"], |key, _| endpoint_rows::identity(key)),
    SealedTable::new("signals", ["key", "number"], |key, _| endpoint_rows::identity(key)).whole(),
    SealedTable::new("documents", ["kind", "id"], document_identity),
];

impl SealedTable {
    const fn new(
        table: &'static str,
        key: [&'static str; 2],
        identity: fn(&str, &str) -> String,
    ) -> Self {
        Self { table, key, is_whole: false, identity }
    }

    const fn whole(self) -> Self {
        Self { is_whole: true, ..self }
    }

    fn is_numbered(&self) -> bool {
        self.key[1] == "number"
    }

    /// The condition that it holds a secret under a key whose id is `LIKE` this pattern.
    pub(crate) fn holds(&self, id: &str) -> String {
        let condition = match self.is_whole {
            true => format!("substr(body, 1, {}) LIKE '{id}:'", id.len() + 1),
            false => format!("body LIKE '%{SEALED}\"{id}:%'"),
        };
        format!("EXISTS (SELECT 1 FROM {} WHERE {condition})", self.table)
    }

    /// The ids of the keys that a body's secrets are under.
    pub(crate) fn key_ids<'a>(&self, body: &'a str) -> Vec<&'a str> {
        match self.is_whole {
            true => key_id(body).into_iter().collect(),
            false => body
                .split(SEALED)
                .skip(1)
                .filter_map(|rest| key_id(rest.strip_prefix('"')?))
                .collect(),
        }
    }

    /// The next rows that hold a secret, each as its key and its body.
    pub(crate) fn page(&self, after: Option<(String, String)>) -> Statement {
        let Self { table, key: [first, second], .. } = self;
        let pattern = if self.is_whole { "%" } else { r#"%"$sealed":%"# };
        let sql = format!(
            "SELECT {first} AS first_part, CAST({second} AS TEXT) AS second_part, body FROM {table}
             WHERE ({first}, {second}) > (?, ?) AND body LIKE ?
             ORDER BY {first}, {second} LIMIT {ROWS_A_PAGE}"
        );
        let (first, second) = after.unwrap_or_default();
        let second = match self.is_numbered() {
            true => Bound::Number(second.parse().unwrap_or_default()),
            false => Bound::Text(second),
        };
        Statement::new(sql).text(first).bind(second).text(pattern)
    }

    /// Each row is a key, the old body and the new. One that has changed meanwhile is left alone.
    pub(crate) fn swap(&self, rows: &[[String; 4]]) -> Statement {
        let Self { table, key: [first, second], .. } = self;
        let given = if self.is_numbered() { "CAST(column2 AS BIGINT)" } else { "column2" };
        let sql = format!(
            "UPDATE {table} SET body = column4 FROM ?
             WHERE {first} = column1 AND {second} = {given} AND body = column3"
        );
        let column = |index: usize| Column::texts(rows.iter().map(|row| row[index].clone()));
        Statement::new(sql).rows([0, 1, 2, 3].map(column))
    }
}
