//! How the cloud differs from a stack's records, and what a plan does about that.

use calor_model::{Address, Name, Value};
use serde::{Deserialize, Serialize};

use crate::foreseen;

/// What a plan's look at the cloud found of one resource. It is no change in itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drift {
    pub address: Address,
    pub type_name: Name,
    pub finding: Finding,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// Its service says that it no longer exists.
    Gone {
        held_data: bool,
        /// The plan makes it again, and so changes `dependants`.
        is_remade: bool,
        dependants: Vec<Address>,
    },
    Edited(Vec<Edit>),
    /// It exists and is past repair, for this reason. Only a refresh replaces it for that.
    Broken {
        why: String,
        holds_data: bool,
    },
    /// It could not be read, or its absence proves nothing, for this reason. Its record stays.
    Unseen(String),
}

/// One value that is not as calor left it. Either side may be secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    /// A property, or a key inside one: `metadata.owner`.
    pub path: String,
    /// The values are one item of the list at `path`, which was added or taken away.
    pub is_item: bool,
    /// Null for what was added.
    #[serde(with = "foreseen")]
    pub recorded: Value,
    /// Null for what was taken away.
    #[serde(with = "foreseen")]
    pub seen: Value,
    pub outcome: EditOutcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditOutcome {
    LeftAlone,
    /// No update could undo it, for this reason.
    PastRepair(String),
    /// The plan has a change that is there to undo it.
    Repaired,
    /// An update that the template asks for undoes it.
    Overwritten,
    MayBeOverwritten,
    /// The resource is deleted or replaced.
    Discarded,
}

impl Drift {
    pub fn edits(&self) -> &[Edit] {
        match &self.finding {
            Finding::Edited(edits) => edits,
            _ => &[],
        }
    }
}

impl Finding {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Gone { .. } => "gone",
            Self::Edited(_) => "edited",
            Self::Broken { .. } => "broken",
            Self::Unseen(_) => "unseen",
        }
    }
}

impl EditOutcome {
    pub fn name(&self) -> &'static str {
        match self {
            Self::LeftAlone => "left_alone",
            Self::PastRepair(_) => "past_repair",
            Self::Repaired => "repaired",
            Self::Overwritten => "overwritten",
            Self::MayBeOverwritten => "may_be_overwritten",
            Self::Discarded => "discarded",
        }
    }

    /// Whether applying the plan may undo the edit on a resource that stays.
    pub fn undoes(&self) -> bool {
        matches!(self, Self::Repaired | Self::Overwritten | Self::MayBeOverwritten)
    }
}
