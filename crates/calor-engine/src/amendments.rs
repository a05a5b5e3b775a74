//! Which amendments hold in an operation, and when they are forgotten.

use crate::context::Context;
use crate::documents::{from_secret, to_secret};
use calor_core::{Amendment, Expansion, Failure, OperationKind, RecordId, ResourceRecord};
use calor_model::{Map, Value};

pub fn amendment_of(module: &ResourceRecord) -> Result<Option<Amendment>, calor_core::StoreError> {
    (!module.amendment.is_null()).then(|| from_secret(&module.amendment)).transpose()
}

/// `properties` with `changes` laid over them. Null takes a property away.
pub(crate) fn amended(properties: Value, changes: &Value) -> Value {
    if properties.is_unknown() {
        return properties;
    }
    changes.entries().iter().fold(properties, |all, (name, value)| match value.is_null() {
        true => all.without(name),
        false => all.with(name.clone(), value.clone()),
    })
}

impl Context {
    /// The module's amendment, if it holds. `expansion` is a group's.
    pub(crate) fn amendment(
        &self,
        module: &ResourceRecord,
        expansion: Option<&Expansion>,
    ) -> Result<Option<Amendment>, Failure> {
        // Outside an operation the stack is read as it is.
        let is_updating = self.operation.since != u64::MAX
            && matches!(
                self.operation.kind,
                OperationKind::Converge { .. } | OperationKind::Restore(_)
            );
        if is_updating && !expansion.is_some_and(|it| it.keeps_amendment) {
            return Ok(None);
        }
        Ok(amendment_of(module)?)
    }

    /// Forgets what no longer holds. A member's name is used again once the member is gone.
    pub(crate) fn prune_amendment(&self, id: RecordId, expansion: Option<&Expansion>) {
        let Some(record) = self.record(id).filter(|it| !it.amendment.is_null()) else { return };
        let kept = match (self.amendment(&record, expansion), expansion) {
            (Ok(None), _) => Value::NULL,
            (Ok(Some(Amendment::Members(members))), Some(expansion)) => {
                let stays = |(name, _): &(_, Value)| expansion.members.contains_key(name);
                let members: Map = members.into_iter().filter(stays).collect();
                let Ok(kept) = to_secret(&Amendment::Members(members)) else { return };
                kept
            }
            _ => return,
        };
        if kept != record.amendment {
            self.change(id, |record| record.amendment = kept);
        }
    }
}
