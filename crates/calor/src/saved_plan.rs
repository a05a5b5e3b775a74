//! A reviewed plan in a file.

use std::path::Path;

use anyhow::{Context, Result};
use calor_engine::SavedPlan;
use calor_store::{Keyring, Sealer};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cloud::StackLocation;
use crate::files;
use crate::refusal::Refusal;

/// A file's first line. The rest is sealed, since a source holds secrets.
const OF_ONE: &str = "calor plan, format 1\n";
pub(crate) const OF_ALL: &str = "calor plan of all stacks, format 1\n";
const IDENTITY: &str = "saved plan";

#[derive(Serialize, Deserialize)]
pub(crate) struct PlanFile {
    #[serde(rename = "place")]
    pub(crate) location: StackLocation,
    #[serde(flatten)]
    pub(crate) plan: SavedPlan,
}

impl PlanFile {
    pub(crate) fn write(&self, sealer: &Sealer, path: &Path) -> Result<()> {
        write(OF_ONE, self, sealer, path)
    }

    /// Refuses a plan for another stack than `name`.
    pub(crate) fn read_for(keyring: &Keyring, path: &Path, name: &str) -> Result<Self> {
        let saved: Self = read(OF_ONE, keyring, path)?;
        match &saved.location.key.name {
            planned if planned == name => Ok(saved),
            planned => {
                Err(Refusal::new(format!("the plan is for stack `{planned}`, not `{name}`")).into())
            }
        }
    }

    /// The command that applies it.
    pub(crate) fn command(&self) -> &'static str {
        if self.plan.is_deletion { "down" } else { "up" }
    }

    /// What it does if it is for `down`.
    pub(crate) fn deletion(&self) -> &'static str {
        match self.plan.selection.is_whole() {
            true => "deletes the stack with its data",
            false => "deletes a part of the stack with its data",
        }
    }

    /// Refuses a plan that is for another command, so that `up` never deletes a stack.
    pub(crate) fn require_command(&self, command: &str) -> Result<()> {
        match self.plan.is_deletion {
            _ if self.command() == command => Ok(()),
            true => Err(Refusal::new(format!("the plan {}", self.deletion()))
                .hint("only `calor down --plan` applies it".to_owned())),
            false => Err(Refusal::new("the plan does not delete the stack")
                .hint("`calor up --plan` applies it".to_owned())),
        }
    }
}

pub(crate) fn write(
    header: &str,
    plan: &impl Serialize,
    sealer: &Sealer,
    path: &Path,
) -> Result<()> {
    let sealed = sealer.seal(IDENTITY, &serde_json::to_string(plan)?)?;
    files::write_private(path, &format!("{header}{sealed}\n"))
}

pub(crate) fn read<T: DeserializeOwned>(header: &str, keyring: &Keyring, path: &Path) -> Result<T> {
    let (bytes, shown) = (fs_err::read(path)?, path.display());
    let text = str::from_utf8(&bytes).unwrap_or_default();
    let unreadable = || match text {
        _ if text.starts_with(OF_ALL) && header != OF_ALL => {
            format!("`{shown}` is a plan for `--all`")
        }
        _ if text.starts_with(OF_ONE) && header != OF_ONE => {
            format!("`{shown}` is a plan for one stack")
        }
        _ => format!("`{shown}` is not a plan that this calor saved"),
    };
    let json =
        keyring.open(IDENTITY, text.strip_prefix(header).with_context(unreadable)?.trim())?;
    serde_json::from_str(&json).with_context(unreadable)
}
