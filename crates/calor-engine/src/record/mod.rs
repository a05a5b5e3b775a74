//! What is remembered about a stack. The serialised form of these types is the state format:
//! a new field needs a default, and an old one keeps its name and meaning.

mod resource;
mod stack;
mod status;

pub use resource::{DeletionPolicy, Doubt, Marker, RecordId, ResourceRecord, Role};
pub use stack::{Event, OutputRecord, Revision, StackId, StackKey, StackRecord};
pub use status::{Action, Phase, Status};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_empty(value: &calor_model::Value) -> bool {
    value.is_null()
}
