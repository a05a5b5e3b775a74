//! A reviewed plan in a file: what was asked for, and what was seen to follow from it.
//!
//! Applying it plans again from the same source, so the file never has to be trusted about the cloud.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use calor_engine::{Change, ChangeAction, EngineError, Goal, Plan, Request, StackId, StackRecord};
use calor_model::Address;
use calor_store::Keyring;
use serde::{Deserialize, Serialize};

use crate::cloud::StackLocation;
use crate::refusal::Refusal;
use crate::{files, render};

/// The file's first line. The rest is sealed, since a source holds secrets.
const HEADER: &str = "calor plan, format 1\n";
const IDENTITY: &str = "saved plan";

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedPlan {
    #[serde(rename = "place")]
    pub(crate) location: StackLocation,
    /// The stack and its serial, if it existed.
    basis: Option<(StackId, u64)>,
    source: Option<Arc<str>>,
    revision: Option<u32>,
    refresh: bool,
    replace: Vec<Address>,
    imports: BTreeMap<Address, String>,
    allow_twin: bool,
    /// An address can have two: its own change, and the deletion of a leftover.
    harms: Vec<(Address, DestructiveChange)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DestructiveChange {
    Rebuild,
    Replace,
    Delete,
}

impl SavedPlan {
    pub(crate) fn new(
        location: StackLocation,
        stack: Option<&StackRecord>,
        request: Request,
        plan: &Plan,
    ) -> Self {
        let Request { goal, refresh, replace, imports, allow_twin, .. } = request;
        let (source, revision) = match goal {
            Goal::Source(source) => (Some(source), None),
            Goal::Revision(number) => (None, Some(number)),
            Goal::Stored | Goal::Nothing => (None, None),
        };
        let harms = plan.changes.iter().filter_map(harm).collect();
        let basis = basis(stack);
        Self { location, basis, source, revision, refresh, replace, imports, allow_twin, harms }
    }

    pub(crate) fn write(&self, keyring: &Keyring, path: &Path) -> Result<()> {
        let sealed = keyring.seal(IDENTITY, &serde_json::to_string(self)?)?;
        files::write_private(path, &format!("{HEADER}{sealed}\n"))
    }

    pub(crate) fn read(keyring: &Keyring, path: &Path) -> Result<Self> {
        let bytes = fs_err::read(path)?;
        let sealed = str::from_utf8(&bytes).ok().and_then(|text| text.strip_prefix(HEADER));
        let unreadable = || format!("`{}` is not a plan that this calor saved", path.display());
        let json = keyring.open(IDENTITY, sealed.with_context(unreadable)?.trim())?;
        serde_json::from_str(&json).with_context(unreadable)
    }

    /// What was asked for, unless the stack has changed since.
    pub(crate) fn request(&self, stack: Option<&StackRecord>) -> Result<Request> {
        if basis(stack) != self.basis {
            return Err(EngineError::Stale(self.location.key.name.clone()).into());
        }
        let goal = self.source.clone().map(Goal::Source).or(self.revision.map(Goal::Revision));
        Ok(Request {
            goal: goal.unwrap_or_default(),
            refresh: self.refresh,
            replace: self.replace.clone(),
            imports: self.imports.clone(),
            allow_twin: self.allow_twin,
            ..Request::default()
        })
    }

    /// Refuses a plan that destroys what the reviewed one did not.
    pub(crate) fn admit(&self, plan: &Plan) -> Result<()> {
        let reviewed: std::collections::HashSet<_> = self.harms.iter().collect();
        let is_new = |change: &&Change| harm(change).is_some_and(|harm| !reviewed.contains(&harm));
        let new: Vec<_> = plan.changes.iter().filter(is_new).map(|at| &at.address).collect();
        if new.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the cloud has changed since the plan was made, and it would now also destroy {}",
            render::some_of(&new)
        );
        Err(Refusal::new(message).hint("make a new plan with `calor plan --out`".to_owned()))
    }
}

fn basis(stack: Option<&StackRecord>) -> Option<(StackId, u64)> {
    stack.map(|stack| (stack.id, stack.serial))
}

fn harm(change: &Change) -> Option<(Address, DestructiveChange)> {
    let harm = match change.action {
        _ if !change.destroys() => return None,
        ChangeAction::Delete => DestructiveChange::Delete,
        ChangeAction::Replace => DestructiveChange::Replace,
        ChangeAction::Create | ChangeAction::Update => DestructiveChange::Rebuild,
    };
    Some((change.address.clone(), harm))
}
