//! What the service remembers with a stack. It is part of the state format, and is encrypted.

use calor_engine::{StackRecord, StoreError, from_secret, to_secret};
use calor_model::Value;
use serde::{Deserialize, Serialize};

use super::delegation::{Delegation, Trust};

/// The entry of [`StackRecord::settings`] that holds it.
const SETTING: &str = "service";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StackMetadata {
    pub tags: Vec<String>,
    pub timeout_minutes: Option<u32>,
    pub rollback: bool,
    /// The name of the user who made the stack.
    pub owner: Option<String>,
    /// Its template is in CloudFormation's format.
    pub is_cfn: bool,
    /// That of its last operation. None for a stack that only the command line has worked on.
    pub delegation: Option<Delegation>,
    /// Those that go when the stack does, the last used last.
    pub trusts: Vec<Trust>,
    /// It came from Heat.
    pub is_imported: bool,
}

impl StackMetadata {
    pub(crate) fn of(stack: &StackRecord) -> Self {
        from_secret(&stack.settings[SETTING]).unwrap_or_default()
    }

    /// Its trusts, with one that was recorded only as its delegation.
    pub(super) fn held(&self) -> Vec<Trust> {
        let mut held = self.trusts.clone();
        if let Some(Delegation::Trust(id)) = &self.delegation
            && !held.iter().any(|trust| trust.id == *id)
        {
            held.push(Trust { id: id.clone(), ..Trust::default() });
        }
        held
    }

    /// What the stack acts on when none of its project's users is asking.
    pub(super) fn standing(&self) -> Option<Delegation> {
        match (&self.delegation, self.trusts.last()) {
            (Some(Delegation::Token(_)), Some(trust)) => Some(Delegation::Trust(trust.id.clone())),
            (delegation, _) => delegation.clone(),
        }
    }

    /// The settings of `stack` with this metadata in them.
    pub(super) fn settings(&self, stack: Option<&StackRecord>) -> Result<Value, StoreError> {
        self.added_to(stack.map(|stack| stack.settings.clone()).unwrap_or_default())
    }

    pub(crate) fn added_to(&self, settings: Value) -> Result<Value, StoreError> {
        Ok(settings.with(SETTING, to_secret(self)?))
    }
}
