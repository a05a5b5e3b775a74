use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use calor_model::{Address, Name, Value};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Directives, Operation, Phase, Status, is_default};
use crate::{Part, StoreError};

/// What makes a stack that stack: the same name can exist in another project, region or cloud.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StackKey {
    pub cloud: String,
    pub region: String,
    pub project: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StackId(pub Uuid);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StackRecord {
    pub id: StackId,
    pub key: StackKey,
    pub project_id: String,
    /// The region that it was made in, if its key names none. A catalog's order can change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub default_region: String,
    pub status: Status,
    pub reason: String,
    /// Grows with every start or resumption of an operation, and every edit.
    pub serial: u64,
    /// The revision that the stack is at, or is heading for.
    pub revision: u32,
    /// The last revision that was reached in full; rollback returns to it.
    pub good_revision: Option<u32>,
    /// The serial under which it was last reached.
    pub good_serial: u64,
    /// An operation on a part of it has completed, and none on the whole of it since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_partial: bool,
    /// What loses its data only because something that was gone is made again. It is kept until
    /// the stack is whole, as a later plan no longer sees that cause.
    #[serde(default, skip_serializing_if = "is_default")]
    pub casualties: BTreeSet<Address>,
    /// None if no project file has ever been applied to it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub directives: Option<Arc<Directives>>,
    pub created_at: Timestamp,
    pub updated_at: Option<Timestamp>,
    /// The one that is running or else the last, if there has been any.
    pub operation: Option<Box<Operation>>,
    pub description: Option<String>,
    /// The top module's bound parameters.
    pub parameters: Value,
    pub outputs: Vec<OutputRecord>,
    /// A map of whatever callers need to remember with the stack. The engine does not read it.
    pub settings: Value,
    /// It stands in for a record that cannot be read, and has only its id, key and project.
    #[serde(default, skip_serializing_if = "is_default")]
    pub damaged: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputRecord {
    pub name: Name,
    pub description: Option<String>,
    /// Null if there is an `error`.
    pub value: Value,
    /// For people to read: nothing acts on it.
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_kind: OutputErrorKind,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputErrorKind {
    #[default]
    Other,
    /// Nothing is wrong: it waits for a resource.
    NotKnown,
    /// It reads `output` of the nested template `resource`, which lacks a parameter that it uses.
    UndeclaredParameter { parameter: Name, output: Name, resource: Name },
}

/// One version of a stack's source, and how the last attempt to reach it ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    pub number: u32,
    pub time: Timestamp,
    pub status: Status,
    /// Such as "2 to create, 1 to replace".
    pub summary: String,
    /// Who began it. The engine leaves that to whoever gives it the lease.
    #[serde(default, skip_serializing_if = "is_default")]
    pub author: Option<Author>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    /// That of the git checkout which the files came from.
    pub commit: Option<String>,
    /// Some of the files differed from it.
    pub is_modified: bool,
}

impl StackKey {
    /// The [`StackRecord::default_region`] of a stack with this key that is made in `region`.
    pub fn default_region(&self, region: &str) -> String {
        if self.region.is_empty() { region.to_owned() } else { String::new() }
    }

    /// Heat's rule for a new stack, since the name becomes part of resources' names.
    pub fn check_name(name: &str) -> Result<(), &'static str> {
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_.-".contains(letter);
        let starts_well = name.starts_with(|letter: char| letter.is_ascii_alphabetic());
        (starts_well && name.len() <= 255 && name.chars().all(is_allowed))
            .then_some(())
            .ok_or("a name is a letter, then up to 254 letters, digits, `_`, `.` and `-`")
    }
}

impl StackRecord {
    /// Empty if nothing says which it is.
    pub fn region(&self) -> &str {
        if self.key.region.is_empty() { &self.default_region } else { &self.key.region }
    }

    /// The operation that has not ended, whether or not its process lives.
    pub fn unfinished(&self) -> Option<&Operation> {
        self.operation.as_deref().filter(|_| self.status.phase == Phase::InProgress)
    }

    /// The earliest serial after which only operations with nothing to change have run.
    pub fn unchanged_since(&self) -> u64 {
        let is_last = |it: &&Operation| it.since == self.serial && self.status.is_complete();
        let last = self.operation.as_deref().filter(is_last);
        last.and_then(|operation| operation.idle_since).unwrap_or(self.serial)
    }

    pub fn require_sound(&self) -> Result<(), StoreError> {
        match self.damaged {
            true => {
                Err(StoreError::Damaged { stack: Some(self.key.name.clone()), part: Part::Stack })
            }
            false => Ok(()),
        }
    }

    /// Only a service keeps such a record.
    pub fn is_deleted(&self) -> bool {
        self.status == super::Action::Delete.complete()
    }
}

impl fmt::Display for StackId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
