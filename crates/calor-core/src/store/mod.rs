mod damage;
mod document_store;
mod memory;

use std::num::NonZeroU32;
use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Address, Hook};
use serde::{Deserialize, Serialize};

use crate::guest::{Endpoint, SignalStore};
use crate::{Event, RecordId, ResourceRecord, Revision, StackId, StackKey, StackRecord};

pub use damage::{DamagedRow, Part};
pub use document_store::{Document, DocumentStore};
pub use memory::MemoryStore;

/// Where stacks are recorded. Anyone may read; only the holder of a stack's [`Lease`] writes.
///
/// Sources, and values marked secret, must not be kept in the clear.
///
/// A row that cannot be read is never passed over as absent. A stack, an event or a revision has a
/// stand-in that says so, and anything else is [`StoreError::Damaged`].
#[async_trait]
pub trait Store: Send + Sync {
    /// Every stack that is not deleted, in order of key.
    async fn stacks(&self) -> Result<Vec<StackRecord>, StoreError>;

    async fn stack(&self, key: &StackKey) -> Result<Option<StackRecord>, StoreError>;

    /// In order of id. The cost does not grow with the stacks that are not selected.
    async fn select(&self, query: StackQuery<'_>) -> Result<Vec<StackRecord>, StoreError>;

    /// In order of id. It fails if any is damaged.
    async fn resources(&self, stack: StackId) -> Result<Vec<ResourceRecord>, StoreError>;

    /// The same with a stand-in for each that is damaged. They can be shown, exported and
    /// forgotten, but nothing can be planned from them.
    async fn salvaged_resources(&self, stack: StackId) -> Result<Vec<ResourceRecord>, StoreError> {
        self.resources(stack).await
    }

    /// It reads every row of the stack.
    async fn damaged_rows(&self, _stack: StackId) -> Result<Vec<DamagedRow>, StoreError> {
        Ok(Vec::new())
    }

    /// At most `limit` events with a sequence above `after`, oldest first.
    async fn events(
        &self,
        stack: StackId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Event>, StoreError>;

    /// Oldest first.
    async fn revisions(&self, stack: StackId) -> Result<Vec<Revision>, StoreError>;

    async fn source(&self, stack: StackId, revision: u32) -> Result<Option<Arc<str>>, StoreError>;

    /// Takes the right to change a stack, which need not exist yet, or fails at once with
    /// [`StoreError::Busy`]. It ends when the lease is dropped or its process dies or stalls.
    /// `holder` describes the operation to whoever comes second.
    async fn lock(&self, key: &StackKey, holder: &str) -> Result<Box<dyn Lease>, StoreError>;

    /// Who holds the stack now, if anyone alive does.
    async fn holder(&self, key: &StackKey) -> Result<Option<String>, StoreError>;

    /// The stacks whose status is in progress, less any that the store can cheaply tell are held.
    async fn maybe_orphans(&self) -> Result<Vec<StackRecord>, StoreError> {
        self.select(StackQuery::Unfinished).await
    }

    /// Passes a message to the stack's present holder. A later holder does not get it.
    async fn send(&self, key: &StackKey, message: Message) -> Result<(), StoreError>;

    /// What guests read and send. It needs no lease.
    fn signal_store(&self) -> Arc<dyn SignalStore>;

    fn documents(&self) -> Arc<dyn DocumentStore>;
}

/// Which stacks to select. Deleted ones count only where it says so.
#[derive(Clone, Copy, Debug)]
pub enum StackQuery<'a> {
    /// The stack with this id, deleted or not, and those with a resource whose own id it is. See
    /// [`ResourceRecord::has_own_id`].
    Id(uuid::Uuid),
    Named {
        project_id: &'a str,
        name: &'a str,
    },
    /// Those with a record that has this physical id. Some whose ids are secret may come too.
    Holding(&'a str),
    /// By the project's id.
    Project(&'a str),
    /// Those whose status is in progress.
    Unfinished,
    /// The deleted ones, of one project or of all.
    Deleted(Option<&'a str>),
}

#[async_trait]
pub trait Lease: Send + Sync {
    /// All or nothing. Once it returns, the batch survives a crash of the process or the machine.
    async fn commit(&self, batch: Batch) -> Result<(), StoreError>;

    /// Waits for the next message. Dropping the call loses none. Fails once the lease is lost.
    async fn receive(&self) -> Result<Message, StoreError>;

    /// None if the lease cannot be lost while its process lives.
    fn fence(&self) -> Option<Fence> {
        None
    }
}

/// To be awaited before each call that changes the cloud. It ends at once while the lease is sure
/// to be held, waits while that is in doubt, and never ends once the lease is lost.
pub type Fence = Arc<dyn Fn() -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

/// Changes to one stack.
#[derive(Debug)]
pub struct Batch {
    pub stack_id: StackId,
    /// Inserted or overwritten. The first batch of a stack has it.
    pub stack: Option<StackRecord>,
    /// Inserted or overwritten, by number.
    pub revisions: Vec<Revision>,
    /// The source of each new revision.
    pub sources: Vec<(u32, Arc<str>)>,
    /// Inserted or overwritten, by id.
    pub records: Vec<Arc<ResourceRecord>>,
    /// Each record's endpoint, inserted or overwritten in this order.
    pub endpoints: Vec<(RecordId, Endpoint)>,
    /// Their endpoints go with them.
    pub removed: Vec<RecordId>,
    pub events: Vec<Event>,
    /// Of the events from before this batch, keep only this many of the newest.
    pub keep_events: Option<NonZeroU32>,
    /// After all else, forget the stack and everything about it, its documents included.
    pub remove_stack: bool,
}

/// What another process can tell a running operation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Cancel {
        rollback: bool,
    },
    /// Stop as if killed, so that another operation can go on from here.
    GiveWay,
    /// Lets a resource go on past a hook.
    ClearHook {
        address: Address,
        hook: Hook,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("stack `{name}` is busy with {holder}")]
    Busy { name: String, holder: String },
    /// The key that encrypts secrets is needed, and is missing or wrong.
    #[error("{0}")]
    Key(String),
    /// `stack` is a name.
    #[error("{part}{} is damaged", stack.as_ref().map(|name| format!(" of stack `{name}`")).unwrap_or_default())]
    Damaged { stack: Option<String>, part: Part },
    /// It holds the state's place.
    #[error("the state in {0} is read-only")]
    ReadOnly(String),
    #[error("could not {action}")]
    Backend {
        action: String,
        #[source]
        source: Box<dyn std::error::Error + Send + Sync>,
    },
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        let Self { stack, revisions, sources, records, endpoints, removed, events, .. } = self;
        stack.is_none()
            && !self.remove_stack
            && revisions.is_empty()
            && sources.is_empty()
            && records.is_empty()
            && endpoints.is_empty()
            && removed.is_empty()
            && events.is_empty()
    }

    pub fn new(stack_id: StackId) -> Self {
        Self {
            stack_id,
            stack: None,
            revisions: Vec::new(),
            sources: Vec::new(),
            records: Vec::new(),
            endpoints: Vec::new(),
            removed: Vec::new(),
            events: Vec::new(),
            keep_events: None,
            remove_stack: false,
        }
    }
}
