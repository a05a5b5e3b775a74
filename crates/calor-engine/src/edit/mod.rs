//! Changes to a stack's record that change nothing in the cloud. Each is one commit.

mod adoption;
mod export;
mod forget;
mod health;
mod import;
mod relocate;

use calor_model::{Address, Name, did_you_mean};
use jiff::Timestamp;
use uuid::Uuid;

pub use adoption::{ForeignResource, ForeignStack, ForeignStatus};
pub use export::Export;
pub use forget::{forget, forget_stack};
pub use health::mark_health;
pub use relocate::{relocate, undone_move};

use crate::ledger::Ledger;
use crate::{
    Action, Batch, EngineError, Event, Failure, Lease, RecordId, ResourceRecord, Role, StackKey,
    StackRecord, Store,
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
        let ledger = Ledger::new(Some(&stack), store.resources(stack.id).await?);
        let (batch, serial) = (Batch::new(stack.id), stack.serial + 1);
        let stack = StackRecord { serial, updated_at: Some(Timestamp::now()), ..stack };
        Ok(Self { stack, ledger, batch })
    }

    /// Every generation at the address.
    fn at(&self, address: &Address) -> Vec<std::sync::Arc<ResourceRecord>> {
        let is_there =
            |record: &ResourceRecord| record.address == *address && record.role != Role::Owned;
        self.ledger.all().filter(|record| is_there(record)).cloned().collect()
    }

    fn unknown(&self, address: &Address) -> EngineError {
        let named = self.ledger.all().filter(|record| record.role != Role::Owned);
        let hint = did_you_mean(address.as_str(), named.map(|record| record.address.as_str()));
        EngineError::NoResource { address: address.clone(), hint }
    }

    /// The parent and name that `address` stands for. A nested stack on the way that has no record
    /// gets a placeholder, which the next operation takes for whatever module it finds there.
    fn make_room(&mut self, address: &Address) -> Result<(Option<RecordId>, Name), EngineError> {
        let mut names = address.names().unwrap_or_default();
        let name =
            names.pop().ok_or_else(|| refused(format!("`{address}` is not an address"), None))?;
        let (mut parent, mut path) = (None, None);
        for name in names {
            let here = Address::new(path.as_ref(), &name);
            let current =
                self.ledger.generations(parent, &name).into_iter().rfind(|at| !at.superseded);
            parent = Some(match current {
                Some(record) if record.role == Role::Module => record.id,
                Some(_) => {
                    return Err(refused(
                        format!("`{here}` is not a nested stack or a group"),
                        None,
                    ));
                }
                None => {
                    let (id, uuid) = (self.ledger.next_id(), Uuid::new_v4());
                    self.ledger.insert(ResourceRecord {
                        parent,
                        role: Role::Module,
                        status: Action::Adopt.complete(),
                        physical_id: Some(uuid.to_string()),
                        ..ResourceRecord::new(id, uuid, name, here.clone(), Name::default())
                    });
                    id
                }
            });
            path = Some(here);
        }
        Ok((parent, name))
    }

    fn note(&mut self, record: &ResourceRecord, reason: String) {
        self.batch.events.push(Event::about(record, reason));
    }

    async fn commit(mut self, lease: &dyn Lease) -> Result<(), EngineError> {
        self.ledger.drain_into(&mut self.batch);
        Ok(lease.commit(Batch { stack: Some(self.stack), ..self.batch }).await?)
    }
}

pub(crate) async fn existing(
    store: &dyn Store,
    key: &StackKey,
) -> Result<StackRecord, EngineError> {
    store.stack(key).await?.ok_or_else(|| EngineError::NoStack(key.name.clone()))
}

fn refused(message: String, hint: Option<&str>) -> EngineError {
    EngineError::Refused(Failure::new(message).with_hint(hint.map(str::to_owned)))
}
