use std::fmt;

use calor_model::{Address, Hook, Name, Value};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Action, Status, is_default, is_empty};

/// The longest name of a nested stack.
const STACK_NAME_LIMIT: usize = 255;

/// One generation of one resource. During a replacement an address has two.
///
/// The fields that hold maps are null when there is nothing in them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResourceRecord {
    pub id: RecordId,
    /// Random, and never reused. Markers, generated names and nested stacks' ids come from it.
    pub uuid: Uuid,
    /// The nested stack or group that holds it or, for an owned resource, its owner.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<RecordId>,
    pub name: Name,
    pub address: Address,
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Role,
    /// The type as the template names it.
    pub type_name: Name,
    /// The type's name in the catalog; empty for a nested template.
    pub implementation: Name,
    pub status: Status,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub physical_id: Option<String>,
    /// The name that a nested stack had under its former owner.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stack_name: Option<String>,
    /// What stands for the resource in templates, where that is not its physical id.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub reference: Value,
    /// The properties last applied, with names resolved to ids.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub properties: Value,
    /// Those of `properties` that were resolved, as they were before.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub unresolved: Value,
    /// Properties that the cloud may hold another value of, after drift or half an update, with
    /// that value if it was seen.
    #[serde(rename = "unsettled", default, skip_serializing_if = "is_empty")]
    pub pending: Value,
    /// The properties that unfinished updates started from or aimed for. The resource may hold
    /// something of each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempted: Vec<Value>,
    #[serde(default, skip_serializing_if = "is_empty")]
    pub metadata: Value,
    /// Attributes as other resources see them. They change only when this resource does.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub attributes: Value,
    /// Later readings of volatile attributes, which only outputs see.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub latest: Value,
    /// The latest known value of each part of [`calor_model::Resource::late_inputs`].
    #[serde(rename = "aside", default, skip_serializing_if = "is_empty")]
    pub late_inputs: Value,
    /// The type's own notes.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub data: Value,
    /// Siblings that it depends on, which therefore outlive it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requires: Vec<RecordId>,
    /// Siblings that it depended on before an operation that has not finished.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required_before: Vec<RecordId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deletion_policy: DeletionPolicy,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hooks: Vec<Hook>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubt: Doubt,
    /// Its creation ran to the end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ready: bool,
    /// Its status is failed only because the operation around it stopped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interrupted: bool,
    /// It is past repair, and the next update replaces it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub broken: bool,
    /// Another record has taken its address. It waits for clean-up, or for a rollback.
    #[serde(default, skip_serializing_if = "is_default")]
    pub superseded: bool,
    /// It is someone else's: never changed and never deleted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub external: bool,
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub updated_at: Option<Timestamp>,
}

/// Unique within a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RecordId(pub u64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Resource,
    /// A nested template or a group.
    Module,
    /// Something that a resource made for itself, such as a server's port. No template names it.
    #[serde(rename = "part")]
    Owned,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeletionPolicy {
    #[default]
    Delete,
    Retain,
    Snapshot,
}

/// What the cloud may hold under this record's marker beyond what the record says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    #[default]
    None,
    /// The intent: a creating request may have gone out, and its outcome is not recorded.
    Sent,
    /// More than one request may have gone out. A search for twins is owed.
    Twins,
    /// That search was made. It is made once more when the resource is deleted.
    Swept,
}

/// The label that travels inside a creating request, by which its result can be found again.
///
/// It reads `calor-STACK-RESOURCE`: 31 lower-case letters, digits and dashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    stack_tag: String,
    resource: String,
}

impl ResourceRecord {
    /// A record of which nothing exists yet.
    pub fn new(id: RecordId, uuid: Uuid, name: Name, address: Address, type_name: Name) -> Self {
        Self {
            id,
            uuid,
            parent: None,
            name,
            address,
            role: Role::Resource,
            implementation: type_name.clone(),
            type_name,
            status: Action::Create.in_progress(),
            reason: String::new(),
            physical_id: None,
            stack_name: None,
            reference: Value::NULL,
            properties: Value::NULL,
            unresolved: Value::NULL,
            pending: Value::NULL,
            attempted: Vec::new(),
            metadata: Value::NULL,
            attributes: Value::NULL,
            latest: Value::NULL,
            late_inputs: Value::NULL,
            data: Value::NULL,
            requires: Vec::new(),
            required_before: Vec::new(),
            deletion_policy: DeletionPolicy::Delete,
            hooks: Vec::new(),
            doubt: Doubt::None,
            ready: false,
            interrupted: false,
            broken: false,
            superseded: false,
            external: false,
            created_at: Timestamp::now(),
            updated_at: None,
        }
    }

    /// What `get_resource` gives.
    pub fn reference_value(&self) -> Value {
        if self.reference.is_null() {
            self.physical_id.as_deref().into()
        } else {
            self.reference.clone()
        }
    }

    /// The newest reading of an attribute.
    pub fn latest_attribute(&self, name: &str) -> Option<&Value> {
        self.latest.get(name).or(self.attributes.get(name))
    }

    /// Twelve characters of the uuid, as Heat ends a generated name.
    pub fn short_id(&self) -> String {
        base32(self.uuid.as_u64_pair().1)
    }

    /// A module that is recorded only to hold what was moved or imported into it. Its type is
    /// whatever the next operation finds at its address.
    pub(crate) fn is_placeholder(&self) -> bool {
        self.type_name.is_empty()
    }

    /// Heat's name for it inside the stack of this name, shortened as Heat shortens it.
    pub fn physical_name(&self, stack_name: &str, limit: usize) -> String {
        let name = format!("{stack_name}-{}-{}", self.name, self.short_id());
        let length = name.chars().count();
        if length <= limit {
            return name;
        }
        name.chars().take(2).chain(['-']).chain(name.chars().skip(length + 3 - limit)).collect()
    }

    /// The name of the nested stack that this module is, inside the stack of this name.
    pub fn nested_stack_name(&self, stack_name: &str) -> String {
        self.stack_name.clone().unwrap_or_else(|| self.physical_name(stack_name, STACK_NAME_LIMIT))
    }

    /// Its physical id is calor's own, as a nested stack's or a config's is.
    pub fn has_own_id(&self) -> bool {
        self.physical_id.as_deref().and_then(|id| id.parse().ok()) == Some(self.uuid)
    }

    /// Nothing in the cloud can be this record's.
    pub(crate) fn is_hollow(&self) -> bool {
        self.physical_id.is_none() && self.doubt != Doubt::Sent
    }
}

impl Marker {
    pub fn new(stack_name: &str, record: &ResourceRecord) -> Self {
        Self { stack_tag: Self::tag_of(stack_name), resource: record.short_id() }
    }

    /// How every marker of the stack with this name begins, wherever its state is kept.
    pub fn tag_of(stack_name: &str) -> String {
        // FNV-1a. Markers outlive releases, so the hash is spelled out.
        let hash = stack_name.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        format!("calor-{}", base32(hash))
    }

    pub fn stack_tag(&self) -> &str {
        &self.stack_tag
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.stack_tag, self.resource)
    }
}

/// The low 60 bits.
fn base32(bits: u64) -> String {
    const DIGITS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    (0..12).map(|place| char::from(DIGITS[(bits >> (5 * place)) as usize & 31])).collect()
}
