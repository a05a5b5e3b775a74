//! What is remembered about a stack. The serialised form of these types is the state format:
//! a new field needs a default, and an old one keeps its name and meaning.

mod amendment;
mod directives;
mod echoes;
mod event;
mod extent;
mod lifecycle;
mod marker;
mod operation;
mod origin;
mod place;
mod resource;
mod secret_id;
mod stack;
mod status;

pub use amendment::Amendment;
pub use directives::{Directives, Pattern};
pub use event::{Event, EventKind};
pub use extent::{Extent, Selection};
pub use lifecycle::{IllegalTransition, Lifecycle, Stage, Transition};
pub use marker::Marker;
pub use operation::{OnFailure, Operation, OperationKind, StackAction};
pub use origin::{Move, Origin, Undo};
pub use place::{Account, Place, Placement, Verification};
pub use resource::{DeletionPolicy, RecordId, ResourceRecord, Role, Unanswered};
pub use stack::{Author, OutputErrorKind, OutputRecord, Revision, StackId, StackKey, StackRecord};
pub use status::{Action, Phase, Status};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_empty(value: &calor_model::Value) -> bool {
    value.is_null()
}
