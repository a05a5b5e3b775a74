//! Plans, schedules, journals and recovers stack operations.
//!
//! 1. Build an [`Engine`] from a [`Store`], a [`Compiler`] and a [`Catalog`] of resource types.
//! 2. [`Store::lock`] the stack, then ask for an [`Engine::plan`] and show it.
//! 3. [`Engine::apply`] that plan. Every kind of [`Operation`] starts and resumes by these two calls,
//!    and is stopped by [`cancel`].
//!
//! [`validate`], planning and applying are one walk over the program, with more and more known.
//! Dropping an operation at any point is as safe as killing its process.
//!
//! This crate knows nothing of HTTP, SQL, template syntax, commands or any named resource type.

// Each module uses only those above it, which `tests/layers.rs` checks.
mod graph;

mod ordering;

mod site;

mod desired;

mod error;

mod seen;

mod request;

mod budget;

mod engine;

mod documents;

mod snapshot;

mod ledger;

mod moves;

mod journal;

mod cancellation;

mod queues;

mod awaited;

mod relay;

mod secrets;

mod departures;

mod upheaval;

mod context;

mod amendments;

mod operation;

mod ground;

mod decide;

mod lifecycle;

mod places;

mod refresh;

mod walk;

mod validate;

mod outline;

mod plan;

mod apply;

mod edit;

pub use amendments::amendment_of;
pub use apply::{Blame, Control, Outcome, Wording};
pub use budget::{Budget, Pool};
pub use calor_core::*;
pub use context::Observer;
pub use desired::{Desired, DesiredResource};
pub use documents::{from_secret, to_secret};
pub use edit::{
    Export, ForeignResource, ForeignStack, ForeignStatus, Forgotten, LostStack, Recovery,
    mark_health, relocate, require_unprotected,
};
pub use engine::{Compiler, Engine, Settings};
pub use error::{DataLoss, EngineError, Intents, Obstacle};
pub use operation::{admit, cancel, resumes};
pub use outline::Outline;
pub use plan::{Plan, Preface, Review, SavedPlan};
pub use request::{AllowedLoss, Goal, Request};
pub use seen::{Look, SeenDrift};
pub use snapshot::Snapshot;
pub use validate::{validate, validate_with_resources, validate_with_types, validate_within};
pub use walk::Outlined;
