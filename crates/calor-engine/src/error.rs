use std::sync::Arc;

use calor_core::{Failure, FailureKind, ResourceRecord, StackId, StackKey, Status, StoreError};
use calor_model::{Address, Diagnostic, Name};

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The stack was lost to another process while creating requests were out.
    #[error("{cause}")]
    LeaseLost { cause: Box<EngineError>, intents: Box<Intents> },
    #[error(transparent)]
    Cloud(Failure),
    /// A change to the record that makes no sense.
    #[error(transparent)]
    Refused(Failure),
    /// Every diagnostic, warnings included.
    #[error("the stack is not valid")]
    Invalid(Vec<Diagnostic>),
    #[error("stack `{name}` is {status}{obstacle}")]
    NotAdmitted { name: String, status: Status, obstacle: Obstacle },
    #[error("another operation has taken over the stack")]
    Superseded,
    #[error("there is no stack `{0}`")]
    NoStack(String),
    #[error("this state already has stack `{0}`")]
    StackExists(String),
    #[error("stack `{name}` has no revision {number}")]
    NoRevision { name: String, number: u32 },
    #[error("there is no resource `{address}` in the stack")]
    NoResource { address: Address, hint: Option<String> },
    #[error("the stack already has a resource `{0}`")]
    AddressTaken(Address),
    #[error("`{property}` of `{address}` depends on a resource that does not exist yet")]
    ImportTooEarly { address: Address, property: Name },
    #[error(
        "`{address}` was moved from `{from}` and the stored template lacks it, so it would be deleted"
    )]
    PendingMove { address: Address, from: Address },
    #[error("`{0}` was imported and the stored template lacks it, so it would be deleted")]
    PendingImport(Address),
    /// The request forbids that.
    #[error("the plan deletes, replaces or rebuilds something")]
    WouldDestroy(Vec<Address>),
    /// Nobody has agreed to these.
    #[error("the plan loses data")]
    WouldLoseData { name: String, losses: Vec<DataLoss> },
    /// These would be destroyed, and the plan that was reviewed did not say so.
    #[error("the cloud has changed since the plan was made")]
    BeyondReview(Vec<Address>),
    /// These would change in a way that the plan which was reviewed did not show.
    #[error("the cloud has changed since the plan was made")]
    Unreviewed(Vec<Address>),
    #[error("the stored source cannot be read: {0}")]
    Source(String),
    #[error("stack `{0}` has changed since the plan was made")]
    Stale(String),
    #[error("the cloud already holds resources of a stack `{name}` that this state does not know: {}", found.join(", "))]
    DuplicateStack { name: String, found: Vec<String> },
}

/// Something that stores data goes, though the template still asks for its like.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DataLoss {
    Replaced {
        address: Address,
        is_certain: bool,
    },
    /// It is deleted while `like` is created. Moving the first of `remedy` to the second keeps it.
    Renamed {
        address: Address,
        like: Address,
        remedy: Option<(Address, Address)>,
    },
    /// It is replaced or rebuilt only because something that is gone is made again.
    Casualty {
        address: Address,
    },
}

impl DataLoss {
    pub fn address(&self) -> &Address {
        let (Self::Replaced { address, .. }
        | Self::Renamed { address, .. }
        | Self::Casualty { address }) = self;
        address
    }
}

/// Why an operation may not start on a stack as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error(": it can only be deleted")]
    Deleting,
    #[error(": resume it first")]
    Suspended,
    #[error("")]
    Unfinished,
    #[error(": there is no operation to go on with")]
    Finished,
}

/// Records whose creating requests were out when their operation lost its stack.
#[derive(Clone, Debug)]
pub struct Intents {
    pub stack: StackId,
    pub key: StackKey,
    pub records: Vec<Arc<ResourceRecord>>,
}

impl EngineError {
    pub(crate) fn refused(message: impl Into<String>, hint: Option<&str>) -> Self {
        Self::Refused(Failure::new(message).with_hint(hint.map(str::to_owned)))
    }

    /// Trying again later may succeed.
    pub(crate) fn may_pass(&self) -> bool {
        match self {
            Self::Store(error) => !matches!(error, StoreError::Damaged { .. }),
            Self::Cloud(failure) => failure.kind == FailureKind::Uncertain,
            _ => false,
        }
    }
}
