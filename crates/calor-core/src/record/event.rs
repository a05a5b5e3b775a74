use calor_model::{Address, Hook, Name};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{RecordId, ResourceRecord, StackId, StackRecord, Status, is_default};

/// A line of a stack's history. It holds no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// Grows within a stack. The store assigns it; until then it is 0.
    pub sequence: u64,
    pub time: Timestamp,
    /// The resource that it is about; none for the stack itself.
    pub address: Option<Address>,
    pub record: Option<RecordId>,
    pub type_name: Option<Name>,
    pub physical_id: Option<String>,
    pub status: Status,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: EventKind,
    /// For people to read: nothing acts on it.
    pub reason: String,
    /// On the first event of a resource's work, the resource whose work it waited for last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Option<Address>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// The stack or the resource has a new status.
    #[default]
    Status,
    /// The resource has failed only because the operation around it stopped, or the stack only
    /// because it was cancelled and is to be rolled back.
    Stopped,
    /// The stack has failed only because it was cancelled, and stays as it is.
    Cancelled,
    /// Something happened that leaves the status as it is.
    Note,
    /// Something stays in the cloud, or stays changed, that the user may not expect.
    Warning,
    /// A step has been waiting for the same thing for half a minute.
    Waiting,
    Paused(Hook),
    Cleared(Hook),
    Moved,
    Imported,
    Forgotten,
    /// It stands in for an event that cannot be read.
    Damaged,
}

impl Event {
    /// The stack's status and reason as they are now.
    pub fn about_stack(stack: &StackRecord) -> Self {
        Self {
            sequence: 0,
            time: Timestamp::now(),
            address: None,
            record: None,
            type_name: None,
            physical_id: Some(stack.id.to_string()),
            status: stack.status,
            kind: EventKind::Status,
            reason: stack.reason.clone(),
            after: None,
        }
    }

    /// The stack that it is about, unless it is about a resource.
    pub fn stack_id(&self) -> Option<StackId> {
        let id = self.physical_id.as_deref().filter(|_| self.address.is_none())?;
        id.parse().ok().map(StackId)
    }

    /// `reason` must hold no secret.
    pub fn about(record: &ResourceRecord, kind: EventKind, reason: String) -> Self {
        Self {
            sequence: 0,
            time: Timestamp::now(),
            address: Some(record.address.clone()),
            record: Some(record.id),
            type_name: Some(record.type_name.clone()),
            physical_id: record.shown_id().map(str::to_owned),
            status: record.status,
            kind,
            reason,
            after: None,
        }
    }
}
