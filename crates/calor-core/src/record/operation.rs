//! What was asked of a stack, as it is stored with the first commit of the work.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use calor_model::{Address, Hook};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Action, Directives, Extent, RecordId, is_default};
use crate::Consent;

/// All that it takes to go on with the work, or to undo it, in any process.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Operation {
    pub kind: OperationKind,
    /// What was done under this [`super::StackRecord::serial`] or a later one is its own work.
    pub since: u64,
    /// If it had nothing to change, the serial since which the stack has been as it is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle_since: Option<u64>,
    /// It is dropped when the operation ends.
    pub consent: Consent,
    /// Nothing may go that was there before it, not even a duplicate that calor made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_destroy: bool,
    /// The stack's directives before it, if it changes them. A rollback brings them back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_directives: Option<Arc<Directives>>,
    /// The part of the stack that it is confined to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extent: Option<Arc<Extent>>,
    /// Nobody has seen its plan or given it a template, so what a rollback has left stays.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keeps_leftovers: bool,
    /// As in Heat, each scaling group goes back to its desired capacity.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resets_sizes: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_failure: OnFailure,
    /// For the work, and again for its rollback.
    pub timeout: Duration,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deadline: Option<Timestamp>,
    /// It was cancelled, and this is to follow.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancel: Option<OnFailure>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_rolling_back: bool,
    /// The hooks that hold it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: BTreeSet<(Address, Hook)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cleared: BTreeSet<(Address, Hook)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OperationKind {
    /// A create or an update.
    Converge {
        /// Drift is repaired too.
        refresh: bool,
        /// What is replaced even if nothing has changed.
        replace: BTreeSet<RecordId>,
        /// The physical ids to take in instead of creating something.
        imports: BTreeMap<Address, String>,
    },
    /// Of the group at this address, or an amendment of the module there. Outside it, what reads
    /// it follows as far as that replaces nothing, and no hook pauses.
    Resize(Address),
    /// Of the snapshot with this id.
    Restore(Uuid),
    Delete,
    /// A delete that leaves everything in the cloud.
    Abandon,
    Action(StackAction),
}

/// What is done to each resource, with no change of template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StackAction {
    Check,
    Suspend,
    Resume,
    /// Copy what the resource holds. The copy is known by this id and the resource's address.
    Snapshot(Uuid),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    #[default]
    Stop,
    RollBack,
}

impl Operation {
    /// Whether the address lies outside the group that is being resized.
    pub fn is_outside_resize(&self, address: &Address) -> bool {
        matches!(&self.kind, OperationKind::Resize(group) if !group.contains(address))
    }
}

impl OperationKind {
    pub fn can_roll_back(&self) -> bool {
        match self {
            Self::Converge { .. } | Self::Resize(_) | Self::Restore(_) => true,
            Self::Delete | Self::Abandon | Self::Action(_) => false,
        }
    }
}

impl Default for OperationKind {
    fn default() -> Self {
        Self::Converge { refresh: false, replace: BTreeSet::new(), imports: BTreeMap::new() }
    }
}

impl StackAction {
    pub fn action(self) -> Action {
        match self {
            Self::Check => Action::Check,
            Self::Suspend => Action::Suspend,
            Self::Resume => Action::Resume,
            Self::Snapshot(_) => Action::Snapshot,
        }
    }
}

impl OnFailure {
    pub fn roll_back_if(is_wanted: bool) -> Self {
        if is_wanted { Self::RollBack } else { Self::Stop }
    }
}
