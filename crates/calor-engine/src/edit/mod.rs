//! Changes to a stack's record that are no operation. Each is one commit.

mod adoption;
mod export;
mod forget;
mod health;
mod import;
mod relocate;

use std::sync::Arc;

use calor_model::{Address, did_you_mean};
use jiff::Timestamp;

pub use adoption::{ForeignResource, ForeignStack, ForeignStatus, LostStack, Recovery};
pub use export::Export;
pub use forget::Forgotten;
pub use health::mark_health;
pub use relocate::relocate;

use crate::engine::existing;
use crate::error::{EngineError, Obstacle};
use crate::ledger::Ledger;
use calor_core::{
    Batch, Directives, Event, EventKind, Lease, OperationKind, RecordId, ResourceRecord, Role,
    StackAction, StackKey, StackRecord, Store,
};

/// A stack's records, being changed under its lease.
struct Edit {
    stack: StackRecord,
    ledger: Ledger,
    batch: Batch,
}

impl Edit {
    async fn begin(store: &dyn Store, key: &StackKey) -> Result<Self, EngineError> {
        let stack = existing(store, key).await?;
        let records = store.resources(stack.id).await?;
        Self::over(stack, records)
    }

    /// For forgetting, which alone may go on beside damaged records.
    async fn begin_salvaging(store: &dyn Store, key: &StackKey) -> Result<Self, EngineError> {
        let stack = existing(store, key).await?;
        let records = store.salvaged_resources(stack.id).await?;
        Self::over(stack, records)
    }

    fn over(stack: StackRecord, records: Vec<ResourceRecord>) -> Result<Self, EngineError> {
        stack.require_sound()?;
        let ledger = Ledger::new(Some(&stack), records);
        let (batch, serial) = (Batch::new(stack.id), stack.serial + 1);
        let stack = StackRecord { serial, updated_at: Some(Timestamp::now()), ..stack };
        Ok(Self { stack, ledger, batch })
    }

    /// Every generation at the address, which must have one.
    fn existing_at(&self, address: &Address) -> Result<Vec<Arc<ResourceRecord>>, EngineError> {
        let generations = self.ledger.at(address);
        if !generations.is_empty() {
            return Ok(generations);
        }
        let named = self.ledger.all().filter(|record| record.role != Role::Owned);
        let hint = did_you_mean(address.as_str(), named.map(|record| record.address.as_str()));
        Err(EngineError::NoResource { address: address.clone(), hint })
    }

    /// An unfinished operation that was to import something there must not undo this edit.
    fn drop_imports(&mut self, address: &Address) {
        let kind = self.stack.operation.as_mut().map(|operation| &mut operation.kind);
        if let Some(OperationKind::Converge { imports, .. }) = kind {
            imports.retain(|at, _| !address.contains(at));
        }
    }

    fn note(&mut self, id: RecordId, kind: EventKind, reason: String) {
        self.batch
            .events
            .extend(self.ledger.get(id).map(|record| Event::about(record, kind, reason)));
    }

    async fn commit(mut self, lease: &dyn Lease) -> Result<(), EngineError> {
        self.ledger.drain_into(&mut self.batch);
        Ok(lease.commit(Batch { stack: Some(self.stack), ..self.batch }).await?)
    }
}

/// Protection would not follow the resource out of its address.
pub fn require_unprotected<'a>(
    directives: Option<&Directives>,
    mut records: impl Iterator<Item = &'a ResourceRecord>,
) -> Result<(), EngineError> {
    let is_listed = |address| directives.is_some_and(|it| it.protects(&address));
    let found = records.find(|record| {
        (record.role == Role::Resource && record.is_protectable() && !record.damaged)
            && (record.protected || is_listed(record.address.clone()))
    });
    let hint = "in `calor.yaml`, list a move under `moved`, or change `protect`. Then `calor up`";
    found.map_or(Ok(()), |it| {
        Err(EngineError::refused(format!("`{}` is protected", it.address), Some(hint)))
    })
}

/// A snapshot knows its copies by address, so addresses stand still while one is taken or restored.
fn require_steady_addresses(stack: &StackRecord) -> Result<(), EngineError> {
    match stack.unfinished().map(|operation| &operation.kind) {
        Some(OperationKind::Restore(_) | OperationKind::Action(StackAction::Snapshot(_))) => {
            let (name, status) = (stack.key.name.clone(), stack.status);
            Err(EngineError::NotAdmitted { name, status, obstacle: Obstacle::Unfinished })
        }
        _ => Ok(()),
    }
}
