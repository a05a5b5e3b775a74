//! A batch as rows of text, whatever the database.

use std::collections::HashSet;

use calor_engine::mail::Owner;
use calor_engine::{Batch, StackId, StoreError};

use crate::mail_rows::MailRow;
use crate::selection::Columns;
use crate::{Keyring, encode};

/// The tables whose rows are a stack's id, a number and a body.
#[derive(Clone, Copy)]
pub(crate) enum Table {
    Resources,
    Revisions,
    Sources,
    Events,
    /// The body is a bare id.
    OwnIds,
}

pub(crate) type Row = (i64, String);

pub(crate) struct Rows {
    pub(crate) stack_id: String,
    pub(crate) stack: Option<(Columns, String)>,
    pub(crate) written: [(Table, Vec<Row>); 4],
    pub(crate) mail: Vec<MailRow>,
    pub(crate) removed: Vec<i64>,
    /// Bodies, to be numbered inside the transaction. They hold no secret.
    pub(crate) events: Vec<String>,
    pub(crate) remove_stack: bool,
}

impl Table {
    pub(crate) const ALL: [Table; 5] =
        [Table::Resources, Table::Revisions, Table::Sources, Table::Events, Table::OwnIds];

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
    pub(crate) fn identity(self, stack: StackId, number: i64) -> String {
        format!("row {number} in `{}` of stack {stack}", self.name())
    }
}

/// As [`Table::identity`], for a stack's own row.
pub(crate) fn stack_identity(id: &str) -> String {
    format!("record of stack {id}")
}

impl Rows {
    pub(crate) fn new(keyring: &Keyring, batch: &Batch) -> Result<Self, StoreError> {
        let (id, stack_id) = (batch.stack_id, batch.stack_id.to_string());
        let own_identity = stack_identity(&stack_id);
        let stack = batch.stack.as_ref().map(|stack| {
            encode(keyring, &own_identity, stack).map(|body| (Columns::of(stack), body))
        });
        let resources = batch.records.iter().map(|record| {
            let number = record.id.0.cast_signed();
            Ok((number, encode(keyring, &Table::Resources.identity(id, number), record)?))
        });
        let revisions = batch.revisions.iter().map(|revision| {
            let number = revision.number.into();
            Ok((number, encode(keyring, &Table::Revisions.identity(id, number), revision)?))
        });
        let sources = batch.sources.iter().map(|(number, source)| {
            let number = (*number).into();
            Ok((number, keyring.seal(&Table::Sources.identity(id, number), source)?))
        });
        let own_ids = batch.records.iter().filter(|record| record.has_own_id());
        let own_ids = own_ids.map(|record| (record.id.0.cast_signed(), record.uuid.to_string()));
        let events = batch.events.iter().map(|event| encode(keyring, &own_identity, event));
        // Only a record's last mail counts, and none if the record goes.
        let mut settled: HashSet<_> = batch.removed.iter().collect();
        let latest: Vec<_> = batch.mail.iter().rev().filter(|(id, _)| settled.insert(id)).collect();
        let mail = latest.into_iter().rev().map(|(record, mail)| {
            MailRow::new(keyring, Owner { stack: id, record: *record }, mail)
        });
        Ok(Self {
            mail: mail.collect::<Result<_, _>>()?,
            stack: stack.transpose()?,
            written: [
                (Table::Resources, resources.collect::<Result<_, StoreError>>()?),
                (Table::Revisions, revisions.collect::<Result<_, StoreError>>()?),
                (Table::Sources, sources.collect::<Result<_, StoreError>>()?),
                (Table::OwnIds, own_ids.collect()),
            ],
            removed: batch.removed.iter().map(|id| id.0.cast_signed()).collect(),
            events: events.collect::<Result<_, _>>()?,
            remove_stack: batch.remove_stack,
            stack_id,
        })
    }
}
