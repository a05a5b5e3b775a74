//! Finds a stack's damaged rows, and tells of them.

use calor_core::{DamagedRow, Part, RecordId, ResourceRecord, StackId, Store, StoreError};
use calor_model::Value;

use super::SqlStore;
use crate::body::Body;
use crate::encoding::decode_row;
use crate::endpoint_rows::{decode_endpoint, open_signal};
use crate::rows::{Table, document_identity};
use crate::selection::{self, SELECT};
use crate::sharing::Decoded;
use crate::stand_ins;
use crate::statement::Statement;

impl SqlStore {
    /// The error for a damaged row. It names the stack, if `owner` is the id of one.
    pub(super) async fn damage(&self, owner: impl ToString, part: Part) -> StoreError {
        let query = Statement::new("SELECT name FROM stacks WHERE id = ?").text(owner);
        let mut names: Vec<(String,)> = self.database.read(query).await.unwrap_or_default();
        StoreError::Damaged { stack: names.pop().map(|(name,)| name), part }
    }

    /// One for each damaged record, in their order.
    pub(super) async fn stand_ins(
        &self,
        stack: StackId,
        decoded: &Decoded,
    ) -> Result<Vec<ResourceRecord>, StoreError> {
        if decoded.damaged.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT number, physical_id FROM resources WHERE stack_id = ? AND physical_id IS NOT NULL";
        let held: Vec<(i64, Body)> = self.database.read(Statement::new(sql).text(stack)).await?;
        let held = held.into_iter().map(|(number, id)| (RecordId(number.cast_unsigned()), id.0));
        let events = self.events(stack, 0, usize::MAX).await?;
        Ok(stand_ins::resources(&decoded.damaged, &decoded.records, &events, &held.collect()))
    }

    /// A secret whose key is missing is no damage.
    pub(super) async fn find_damage(&self, stack: StackId) -> Result<Vec<DamagedRow>, StoreError> {
        let (keyring, mut found) = (&*self.keyring, Vec::new());
        let of_stack = |sql: &str| Statement::new(sql).text(stack);
        let mut add = |part, Body(stored)| found.push(DamagedRow { part, stored });

        for row in self.database.read(of_stack(&format!("{SELECT} WHERE id = ?"))).await? {
            if let Some((_, Some(body))) = selection::read(keyring, row) {
                add(Part::Stack, body);
            }
        }
        let decoded = self.decoded_resources(stack).await?;
        let stand_ins = self.stand_ins(stack, &decoded).await?;
        for (stand_in, (_, body)) in stand_ins.into_iter().zip(decoded.damaged) {
            add(Part::Resource(stand_in.address), body);
        }
        decoded.damaged_values.into_iter().for_each(|body| add(Part::SharedValue, body));
        for (number, body) in self.all_rows(Table::Events, stack).await? {
            if self.event(stack, number, &body).is_none() {
                add(Part::Event(number.cast_unsigned()), body);
            }
        }
        for (number, body) in self.all_rows(Table::Revisions, stack).await? {
            if self.revision(stack, number, &body).is_none() {
                add(Part::Revision(number as u32), body);
            }
        }
        for (number, body) in self.all_rows(Table::Sources, stack).await? {
            if let Ok(None) = keyring.open_row(&Table::Sources.identity(stack, number), &body) {
                add(Part::Source(number as u32), body);
            }
        }
        let query = of_stack("SELECT number, key, body FROM mail WHERE stack_id = ?");
        for (number, key, body) in self.database.read::<(i64, Body, Body)>(query).await? {
            if decode_endpoint(keyring, &key, &body).is_none() {
                add(Part::Endpoint(RecordId(number.cast_unsigned())), body);
            }
        }
        let query = of_stack(
            "SELECT number, key, body FROM signals
             WHERE key IN (SELECT key FROM mail WHERE stack_id = ?) AND body IS NOT NULL",
        );
        for (number, key, body) in self.database.read::<(i64, Body, Body)>(query).await? {
            if let Ok(None) = open_signal(keyring, &key, number, &body) {
                add(Part::Signal, body);
            }
        }
        let query = of_stack("SELECT kind, id, body FROM documents WHERE owner = ?");
        for (Body(kind), Body(id), body) in self.database.read::<(Body, Body, Body)>(query).await? {
            if decode_row::<Value>(keyring, &document_identity(&kind, &id), &body).is_none() {
                add(Part::Document { kind, id }, body);
            }
        }
        Ok(found)
    }
}
