//! Plans, schedules, journals and recovers stack operations.
//!
//! 1. Build an [`Engine`] from a [`Store`], a [`Compiler`] and a [`Catalog`] of resource types.
//! 2. [`Store::lock`] the stack, then ask for an [`Engine::plan`] and show it.
//! 3. [`Engine::apply`] that plan. Create, update, rollback and delete are all this one step.
//!
//! [`validate`], planning and applying are one walk over the program, with more and more known.
//! Dropping an operation at any point is as safe as killing its process.
//!
//! This crate knows nothing of HTTP, SQL, template syntax or any named resource type.

mod apply;
mod context;
mod decide;
mod edit;
mod engine;
mod graph;
pub mod guest;
mod job;
mod journal;
mod ledger;
mod lifecycle;
mod ordering;
mod outline;
mod plan;
mod record;
mod resize;
mod store;
mod survey;
mod types;
mod validate;
mod walk;

pub use apply::Visit;
pub use context::Secrets;
pub use edit::{
    Export, ForeignResource, ForeignStack, ForeignStatus, forget, forget_stack, mark_health,
    relocate, undone_move,
};
pub use engine::{
    Compiler, Control, Engine, EngineError, Goal, Inherited, Observer, Outcome, Request, Resize,
    Settings,
};
pub use job::Job;
pub use outline::{Outline, Outlined};
pub use plan::{Change, ChangeAction, Plan, PropertyChange, Reason};
pub use record::{
    Action, DeletionPolicy, Doubt, Event, Marker, OutputRecord, Phase, RecordId, ResourceRecord,
    Revision, Role, StackId, StackKey, StackRecord, Status,
};
pub use store::{
    Batch, Document, DocumentStore, Fence, Lease, MemoryStore, Message, StackQuery, Store,
    StoreError,
};
pub use types::{
    Assessment, Catalog, Claim, Diff, Effect, Expansion, Failure, FailureKind, FormerOwner, Group,
    GroupType, Health, Members, Nested, Observation, Peer, Peers, Prediction, Relations, Release,
    ResourceType, Topic, TypeKind,
};
pub use validate::{validate, validate_with_types};
