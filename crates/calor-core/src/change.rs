use std::fmt;

use calor_model::{Address, Name, Value};
use serde::{Deserialize, Serialize};

use crate::{Effect, foreseen};

/// What will happen to one resource.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub address: Address,
    pub type_name: Name,
    /// What `type_name` stands for, if the resource is made or changed. A saved plan has none.
    #[serde(skip)]
    pub implementation: Option<Name>,
    pub action: ChangeAction,
    /// If false, the action rests on values that are not known yet, and less may turn out to be needed.
    pub certain: bool,
    /// An update that keeps the resource's id and wipes its contents.
    pub rebuilds: bool,
    /// Data will not survive it: neither retained, nor in a snapshot, nor on a volume that stays.
    pub loses_data: bool,
    /// It is a nested stack or a group. Changes inside it are listed by themselves.
    pub is_module: bool,
    /// For a create, the properties that the template gives; otherwise those that change.
    pub properties: Vec<PropertyChange>,
    pub reasons: Vec<Reason>,
    /// What changes beside the properties: the `deletion_policy` and the `metadata`.
    pub sections: Vec<PropertyChange>,
    /// Those of `properties` that have a secret inside a text, with only that secret masked.
    pub redacted: Vec<PropertyChange>,
}

/// What will happen to one of the stack's outputs. The values may be secret or unknown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputChange {
    pub name: Name,
    /// It is never replaced.
    pub action: ChangeAction,
    pub old: Value,
    #[serde(with = "foreseen")]
    pub new: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeAction {
    Create,
    Update,
    Replace,
    Delete,
}

/// The values may be secret or unknown; null stands for unset.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PropertyChange {
    pub name: Name,
    pub old: Value,
    #[serde(with = "foreseen")]
    pub new: Value,
    pub effect: Effect,
}

/// Why a change is made, or what comes with it. For people to read: nothing acts on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    New,
    Removed,
    /// A property changes, perhaps because of a chain of other changes, nearest first.
    Property {
        name: Name,
        unknown: bool,
        causes: Vec<(Address, ChangeAction)>,
    },
    /// The cloud holds another value of this property, or may.
    Drifted(Name),
    Metadata,
    TypeChanged {
        from: Name,
    },
    /// It is made anew in another region or project.
    Elsewhere {
        from: String,
        to: String,
    },
    Requested,
    /// An earlier operation did not finish it.
    Unfinished,
    Unhealthy(String),
    /// The resource that an unfinished replacement left behind is used again.
    Reverted,
    /// It is what an earlier operation replaced.
    Superseded,
    /// An existing resource with this id is taken in, and nothing is made.
    Adopted(String),
    /// It goes on under another address.
    Moved {
        from: Address,
    },
    /// A snapshot's copy takes the place of its contents.
    Restored,
    /// Only the record goes.
    Retained,
    /// A copy of what it holds is made before it is deleted.
    Snapshotted,
    /// Whether it is still wanted rests on an unknown count or condition.
    Undecided,
    /// Something is first taken from a resource that is on its way out.
    Takes {
        what: String,
        from: Address,
    },
    /// A resource on its way out is deleted ahead of the rest, as only that frees something.
    Evicts {
        what: String,
        from: Address,
    },
    /// It is an installation, and its host is rebuilt.
    Wiped {
        host: Address,
    },
    /// It is an installation, and what it stands on is made anew.
    Carried {
        by: Address,
    },
    /// What the step runs on a host, or the deletion of what it replaces does.
    Runs(String),
    Note(String),
}

impl Change {
    pub fn new(
        address: Address,
        type_name: Name,
        action: ChangeAction,
        reasons: Vec<Reason>,
    ) -> Self {
        let properties = Vec::new();
        Self {
            address,
            type_name,
            implementation: None,
            action,
            certain: true,
            rebuilds: false,
            loses_data: false,
            is_module: false,
            properties,
            reasons,
            sections: Vec::new(),
            redacted: Vec::new(),
        }
    }

    /// Whether anything in the cloud is, or may be, deleted, replaced or rebuilt.
    pub fn destroys(&self) -> bool {
        let removes = matches!(self.action, ChangeAction::Replace | ChangeAction::Delete);
        self.rebuilds || self.discards() || (removes && !self.reasons.contains(&Reason::Retained))
    }

    /// Whether it is an update that deletes a part of the resource, or may.
    pub fn discards(&self) -> bool {
        matches!(self.action, ChangeAction::Create | ChangeAction::Update)
            && self.properties.iter().any(|property| property.effect == Effect::Discard)
    }

    /// Whether it is an update of `sections` alone, of which the cloud hears nothing.
    pub fn is_only_recorded(&self) -> bool {
        self.action == ChangeAction::Update && self.reasons.is_empty() && self.properties.is_empty()
    }

    /// The properties for a reader who may not see secrets. Those that remain are still marked.
    pub fn redacted_properties(&self) -> impl Iterator<Item = &PropertyChange> {
        self.properties.iter().map(|property| {
            self.redacted.iter().find(|it| it.name == property.name).unwrap_or(property)
        })
    }
}

impl ChangeAction {
    pub fn name(self) -> &'static str {
        match self {
            ChangeAction::Create => "create",
            ChangeAction::Update => "update",
            ChangeAction::Replace => "replace",
            ChangeAction::Delete => "delete",
        }
    }

    fn participle(self) -> &'static str {
        match self {
            ChangeAction::Create => "created",
            ChangeAction::Update => "updated",
            ChangeAction::Replace => "replaced",
            ChangeAction::Delete => "deleted",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reason::New => write!(formatter, "it is new"),
            Reason::Removed => write!(formatter, "it is no longer wanted"),
            Reason::Property { name, unknown, causes } => {
                let verb = if *unknown { "is not known yet and may change" } else { "changes" };
                write!(formatter, "`{name}` {verb}")?;
                causes.iter().try_for_each(|(address, action)| {
                    write!(formatter, ", because `{address}` is {}", action.participle())
                })
            }
            Reason::Drifted(name) => write!(formatter, "`{name}` in the cloud is not as recorded"),
            Reason::Metadata => write!(formatter, "its metadata changes"),
            Reason::TypeChanged { from } => write!(formatter, "its type changes from `{from}`"),
            Reason::Elsewhere { from, to } => {
                write!(formatter, "it is in {from}, and is to be in {to}")
            }
            Reason::Requested => write!(formatter, "its replacement was asked for"),
            Reason::Unfinished => write!(formatter, "an earlier operation did not finish it"),
            Reason::Unhealthy(why) | Reason::Runs(why) | Reason::Note(why) => {
                formatter.write_str(why)
            }
            Reason::Wiped { host } => write!(formatter, "the rebuild of `{host}` wipes it"),
            Reason::Carried { by } => write!(formatter, "it is redone along with `{by}`"),
            Reason::Reverted => write!(
                formatter,
                "the resource from before an unfinished replacement is used again"
            ),
            Reason::Superseded => write!(formatter, "an earlier operation replaced it"),
            Reason::Adopted(id) => write!(formatter, "the existing resource `{id}` is used"),
            Reason::Moved { from } => write!(formatter, "it is moved here from `{from}`"),
            Reason::Restored => write!(formatter, "the snapshot's copy replaces what it holds"),
            Reason::Retained => {
                write!(formatter, "it stays in the cloud, and only its record goes")
            }
            Reason::Snapshotted => {
                write!(
                    formatter,
                    "the old one is deleted after a snapshot, which stays in the cloud"
                )
            }
            Reason::Evicts { what, from } => write!(
                formatter,
                "the old `{from}` is deleted first, to free {what}; no rollback brings it back"
            ),
            Reason::Undecided => {
                write!(formatter, "a count or condition is not known yet, so it may go or change")
            }
            Reason::Takes { what, from } => {
                write!(formatter, "{what} is first taken from the old `{from}`")
            }
        }
    }
}

impl Reason {
    /// What lies behind it is filled in when the whole plan is known.
    pub fn property(name: &Name) -> Self {
        Reason::Property { name: name.clone(), unknown: false, causes: Vec::new() }
    }
}
