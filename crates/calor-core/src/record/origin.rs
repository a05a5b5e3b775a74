//! Where a resource came from, and what it takes to put it back there.

use calor_model::{Address, Value};
use serde::{Deserialize, Serialize};

use super::is_empty;

/// A number is the [`super::StackRecord::serial`] under which that happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Made(u64),
    /// It existed before it was recorded.
    Imported(u64),
    /// It is someone else's: never changed and never deleted.
    External,
}

/// One change of a resource's address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// Orders the moves of a stack.
    pub number: u64,
    pub from: Address,
    /// The first revision that was complete with the new address. Until there is one, the move is
    /// pending.
    pub revision: Option<u32>,
}

/// What a rollback needs of a group, and no template tells.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undo {
    /// When the group was changed.
    pub serial: u64,
    /// Its data before that.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub data: Value,
    /// The policy that the change kept to.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub update_policy: Value,
}
