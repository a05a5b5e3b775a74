//! What the engine, its stores and its resource types have in common.
//!
//! - The records of a stack ([`StackRecord`], [`ResourceRecord`], [`Operation`], [`Event`]) are the
//!   stored format.
//! - A store implements [`Store`], and a resource type [`ResourceType`], which works through a [`Job`].
//! - [`Operation::permit`] is the gate: it alone makes the [`Permit`] that a destructive step takes.
//!
//! This crate schedules nothing, and knows nothing of HTTP, SQL, template syntax or any named type.

mod change;
mod drift;
mod foreseen;
mod gate;
pub mod guest;
mod job;
mod record;
mod secrets;
mod store;
mod summary;
mod types;

pub use change::{Change, ChangeAction, OutputChange, PropertyChange, Reason};
pub use drift::{Drift, Edit, EditOutcome, Finding};
pub use gate::{Consent, Fate, Harm, Permit};
pub use job::{Host, Job};
pub use record::{
    Account, Amendment, Directives, Extent, Pattern, Place, Placement, Selection, Verification,
};
pub use record::{
    Action, Author, DeletionPolicy, Event, EventKind, IllegalTransition, Lifecycle, Marker, Move,
    OnFailure, Operation, OperationKind, Origin, OutputErrorKind, OutputRecord, Phase, RecordId,
    ResourceRecord, Revision, Role, StackAction, StackId, StackKey, StackRecord, Stage, Status,
    Transition, Unanswered, Undo,
};
pub use secrets::Secrets;
pub use store::{
    Batch, DamagedRow, Document, DocumentStore, Fence, Lease, MemoryStore, Message, Part,
    StackQuery, Store, StoreError,
};
pub use summary::{Verb, summary};
pub use types::{Addresses, Caution, Follow, Foreseen, Occasion, Overwrite, Updates};
pub use types::{
    Assessment, Catalog, Claim, Diff, Effect, Evidence, Expansion, Failure, FailureKind,
    FormerOwner, Group, GroupType, Health, Match, Members, Nested, Observation, Peer, Peers,
    Prediction, Relations, Release, Resize, ResourceType, Topic, TypeKind,
};
pub use types::{Candidate, OwnedResource, Whereabouts};
pub use types::{Objection, Prospect, Shape, Turn};
