//! What the service remembers with a stack. It is part of the state format, and is encrypted.

use std::collections::BTreeMap;

use calor_engine::{Inherited, StackRecord, Visit};
use calor_model::{Address, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::delegation::Delegation;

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
    /// None for a stack that only the command line has worked on.
    pub delegation: Option<Delegation>,
    pub last: Particulars,
}

/// What it takes to resume an operation, beyond the stack's status and source.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Particulars {
    pub refresh: bool,
    pub retain: bool,
    /// These two are set only for an adoption that an earlier release began.
    pub imports: BTreeMap<Address, String>,
    pub inherited: BTreeMap<Address, Inherited>,
    pub visit: Option<Visit>,
    /// The group that a policy is resizing.
    pub resized: Option<Address>,
}

impl StackMetadata {
    pub(crate) fn of(stack: &StackRecord) -> Self {
        from_value(&stack.settings[SETTING]).unwrap_or_default()
    }

    /// A resize that fails has no earlier revision to go back to.
    pub(super) fn rolls_back(&self) -> bool {
        self.rollback && self.last.resized.is_none()
    }

    /// The settings of `stack` with this metadata in them.
    pub(super) fn settings(&self, stack: Option<&StackRecord>) -> serde_json::Result<Value> {
        self.added_to(stack.map(|stack| stack.settings.clone()).unwrap_or_default())
    }

    pub(crate) fn added_to(&self, settings: Value) -> serde_json::Result<Value> {
        Ok(settings.with(SETTING, to_secret(self)?))
    }
}

/// A record as a value that the store encrypts whole.
pub(crate) fn to_secret(record: &impl Serialize) -> serde_json::Result<Value> {
    Ok(Value::from(serde_json::to_string(record)?).into_secret())
}

/// What [`to_secret`] was given.
pub(crate) fn from_value<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    let mut parser = serde_json::Deserializer::from_str(value.as_str().unwrap_or_default());
    parser.disable_recursion_limit();
    T::deserialize(&mut parser)
}
