use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What last happened to a stack or resource. It reads as in Heat: `CREATE_COMPLETE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Status {
    pub action: Action,
    pub phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Create,
    Update,
    Delete,
    Rollback,
    Adopt,
    Check,
    Suspend,
    Resume,
    Snapshot,
    Restore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    InProgress,
    Complete,
    Failed,
}

impl Action {
    const ALL: [Action; 10] = [
        Action::Create,
        Action::Update,
        Action::Delete,
        Action::Rollback,
        Action::Adopt,
        Action::Check,
        Action::Suspend,
        Action::Resume,
        Action::Snapshot,
        Action::Restore,
    ];

    pub fn in_progress(self) -> Status {
        Status { action: self, phase: Phase::InProgress }
    }

    pub fn complete(self) -> Status {
        Status { action: self, phase: Phase::Complete }
    }

    pub fn failed(self) -> Status {
        Status { action: self, phase: Phase::Failed }
    }

    pub fn name(self) -> &'static str {
        match self {
            Action::Create => "CREATE",
            Action::Update => "UPDATE",
            Action::Delete => "DELETE",
            Action::Rollback => "ROLLBACK",
            Action::Adopt => "ADOPT",
            Action::Check => "CHECK",
            Action::Suspend => "SUSPEND",
            Action::Resume => "RESUME",
            Action::Snapshot => "SNAPSHOT",
            Action::Restore => "RESTORE",
        }
    }
}

impl Phase {
    const ALL: [Phase; 3] = [Phase::InProgress, Phase::Complete, Phase::Failed];

    pub fn name(self) -> &'static str {
        match self {
            Phase::InProgress => "IN_PROGRESS",
            Phase::Complete => "COMPLETE",
            Phase::Failed => "FAILED",
        }
    }
}

impl Status {
    pub fn is_complete(self) -> bool {
        self.phase == Phase::Complete
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&String::from(*self))
    }
}

impl From<Status> for String {
    fn from(status: Status) -> Self {
        format!("{}_{}", status.action.name(), status.phase.name())
    }
}

impl FromStr for Status {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (action, phase) = text.split_once('_').unwrap_or_default();
        let action = Action::ALL.into_iter().find(|known| known.name() == action);
        let phase = Phase::ALL.into_iter().find(|known| known.name() == phase);
        action
            .zip(phase)
            .map(|(action, phase)| Status { action, phase })
            .ok_or(format!("`{text}` is not a status"))
    }
}

impl TryFrom<String> for Status {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
