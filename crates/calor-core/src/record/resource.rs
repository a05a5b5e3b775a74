use calor_model::{Address, Hook, Name, Value};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::marker::base32;
use super::{
    Action, IllegalTransition, Lifecycle, Move, Origin, Place, Stage, Status, Transition, Undo,
    is_default, is_empty,
};

/// The longest name of a nested stack.
const STACK_NAME_LIMIT: usize = 255;
/// The note in which other resources' steps keep what they share.
const SHARED: &str = "shared";

/// One generation of one resource. During a replacement an address has two.
///
/// The fields that hold maps are null when there is nothing in them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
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
    /// Where the resource lives or, for a module, those inside it. Only the way there ever changes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Place,
    /// What last happened to it, as Heat tells that.
    pub status: Status,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
    /// It may be a secret: show [`ResourceRecord::shown_id`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub physical_id: Option<String>,
    /// The physical id, if that is known to be a secret.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub(super) secret_id: Value,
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
    /// A module's [`super::Amendment`], as one secret.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub amendment: Value,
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
    pub origin: Origin,
    /// Oldest first. A replacement inherits them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    /// The address that it had been moved to before a rollback took that back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub intended_address: Option<Address>,
    /// The serial under which it was last made or changed in the cloud.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changed_in: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<Box<Undo>>,
    lifecycle: Lifecycle,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unanswered: Option<Unanswered>,
    /// Its status is failed only because the operation around it stopped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interrupted: bool,
    /// Another record has taken its address. It waits for clean-up, or for a rollback.
    #[serde(default, skip_serializing_if = "is_default")]
    pub superseded: bool,
    /// A rollback left it, as its operation had not made it. A template must be given, or a plan
    /// shown, to remove it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub left_over: bool,
    /// See [`super::Directives::protect`]. It is set when an operation begins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub protected: bool,
    /// It stands in for a record that cannot be read, and has at most its address, type and ids.
    #[serde(default, skip_serializing_if = "is_default")]
    pub damaged: bool,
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

/// Creating requests that may have made something which is not recorded, or may yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unanswered {
    pub count: u32,
    /// When the last of them was sent.
    pub time: Timestamp,
}

impl ResourceRecord {
    /// A record of which nothing exists yet.
    pub fn new(
        id: RecordId,
        uuid: Uuid,
        name: Name,
        address: Address,
        type_name: Name,
        origin: Origin,
    ) -> Self {
        Self {
            id,
            uuid,
            parent: None,
            name,
            address,
            role: Role::Resource,
            implementation: type_name.clone(),
            type_name,
            place: Place::default(),
            status: Action::Create.in_progress(),
            reason: String::new(),
            physical_id: None,
            secret_id: Value::NULL,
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
            amendment: Value::NULL,
            requires: Vec::new(),
            required_before: Vec::new(),
            deletion_policy: DeletionPolicy::Delete,
            hooks: Vec::new(),
            origin,
            moves: Vec::new(),
            intended_address: None,
            changed_in: 0,
            undo: None,
            lifecycle: Lifecycle::Live(Stage::Planned),
            unanswered: None,
            interrupted: false,
            superseded: false,
            left_over: false,
            protected: false,
            damaged: false,
            created_at: Timestamp::now(),
            updated_at: None,
        }
    }

    /// The same for something that exists under this id, and is usable.
    pub fn existing(self, physical_id: String) -> Self {
        Self { physical_id: Some(physical_id), lifecycle: Lifecycle::Live(Stage::Ready), ..self }
    }

    pub fn lifecycle(&self) -> Lifecycle {
        self.lifecycle
    }

    pub fn advance(&mut self, step: Transition) -> Result<(), IllegalTransition> {
        self.lifecycle = self.lifecycle.after(step)?;
        match step {
            Transition::Request => {
                let count = self.unanswered.map_or(0, |earlier| earlier.count) + 1;
                self.unanswered = Some(Unanswered { count, time: Timestamp::now() });
            }
            Transition::Withdraw => self.unanswered = None,
            Transition::Identify => self.account_for_request(),
            Transition::MarkGone | Transition::StartOver => self.physical_id = None,
            _ => {}
        }
        Ok(())
    }

    /// The outcome of one creating request is known.
    pub fn account_for_request(&mut self) {
        self.unanswered = match self.unanswered {
            Some(Unanswered { count: count @ 2.., time }) => {
                Some(Unanswered { count: count - 1, time })
            }
            _ => None,
        };
    }

    /// Its creation ran to the end.
    pub fn is_ready(&self) -> bool {
        self.lifecycle.stage() == Stage::Ready
    }

    /// A creating request may have gone out, and no id is known.
    pub fn is_requested(&self) -> bool {
        self.lifecycle.stage() == Stage::Requested
    }

    /// Nothing in the cloud can be this record's resource.
    pub fn is_absent(&self) -> bool {
        self.lifecycle.stage() == Stage::Planned
    }

    /// It is past repair, or gone.
    pub fn is_unhealthy(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Unhealthy(_) | Lifecycle::Gone)
    }

    pub fn is_deleting(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Deleting(_))
    }

    /// By itself, and not because the operation around it stopped.
    pub fn has_failed(&self) -> bool {
        self.status.phase == super::Phase::Failed && !self.interrupted
    }

    /// Its deletion has begun, and nobody has heard how that ended.
    pub fn may_be_half_deleted(&self) -> bool {
        self.is_deleting() && !self.has_failed()
    }

    pub fn is_external(&self) -> bool {
        self.origin == Origin::External
    }

    /// Whether there is anything to protect: it is the stack's own, was made whole, and is there.
    pub fn is_protectable(&self) -> bool {
        self.is_ready() && self.physical_id.is_some() && !(self.is_deleting() || self.is_external())
    }

    /// Its first move that no complete revision knows of.
    pub fn pending_move(&self) -> Option<&Move> {
        self.moves.iter().find(|moved| moved.revision.is_none())
    }

    /// What `get_resource` gives.
    pub fn reference_value(&self) -> Value {
        if self.reference.is_null() { self.id_value() } else { self.reference.clone() }
    }

    /// The newest reading of an attribute.
    pub fn latest_attribute(&self, name: &str) -> Option<&Value> {
        self.latest.get(name).or(self.attributes.get(name))
    }

    /// What other resources' steps have left with it. See [`crate::Job::share`].
    pub fn shared(&self) -> &Value {
        &self.data[SHARED]
    }

    pub fn set_shared(&mut self, shared: Value) {
        self.data = if shared.is_null() {
            self.data.without(SHARED)
        } else {
            self.data.with(SHARED, shared)
        };
    }

    /// Twelve characters of the uuid, as Heat ends a generated name.
    pub fn short_id(&self) -> String {
        base32(self.uuid.as_u64_pair().1)
    }

    /// A module that is recorded only to hold what was moved or imported into it. Its type is
    /// whatever the next operation finds at its address.
    pub fn is_placeholder(&self) -> bool {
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
}
