//! A plan that was reviewed, to be applied later: what was asked for, and what was seen to follow.
//!
//! Applying it plans again from the same source, so it never has to be trusted about the cloud.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::error::EngineError;
use crate::request::{Goal, Request};
use calor_core::{Change, ChangeAction, StackId, StackKey, StackRecord};
use calor_model::Address;

/// Its source holds secrets.
#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    /// The stack and its serial, if it existed.
    basis: Option<(StackId, u64)>,
    source: Option<Arc<str>>,
    revision: Option<u32>,
    refresh: bool,
    replace: Vec<Address>,
    imports: BTreeMap<Address, String>,
    allow_twin: bool,
    #[serde(default)]
    selection: calor_core::Selection,
    /// An address can have two: its own change, and the deletion of a leftover.
    harms: Vec<(Address, DestructiveChange)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DestructiveChange {
    Discard,
    Rebuild,
    Replace,
    Delete,
}

impl SavedPlan {
    /// `request` is what `plan` was made for: a source, a revision or the stored source.
    pub fn new(request: Request, plan: &Plan) -> Self {
        let Request { goal, refresh, replace, imports, allow_twin, selection, .. } = request;
        let (source, revision) = match goal {
            Goal::Source(source) => (Some(source), None),
            Goal::Revision(number) => (None, Some(number)),
            _ => (None, None),
        };
        let (basis, harms) =
            (basis(plan.stack.as_ref()), plan.changes.iter().filter_map(harm).collect());
        Self { basis, source, revision, refresh, replace, imports, allow_twin, selection, harms }
    }

    /// What was asked for, unless the stack has changed since.
    pub fn request(
        &self,
        key: &StackKey,
        stack: Option<&StackRecord>,
    ) -> Result<Request, EngineError> {
        if basis(stack) != self.basis {
            return Err(EngineError::Stale(key.name.clone()));
        }
        let goal = self.source.clone().map(Goal::Source).or(self.revision.map(Goal::Revision));
        Ok(Request {
            goal: goal.unwrap_or_default(),
            refresh: self.refresh,
            replace: self.replace.clone(),
            imports: self.imports.clone(),
            allow_twin: self.allow_twin,
            selection: self.selection.clone(),
            ..Request::default()
        })
    }

    /// Refuses a plan that destroys what the reviewed one did not.
    pub fn admit(&self, plan: &Plan) -> Result<(), EngineError> {
        let reviewed: HashSet<_> = self.harms.iter().collect();
        let harms = plan.changes.iter().filter_map(harm).filter(|harm| !reviewed.contains(harm));
        match harms.map(|(address, _)| address).collect::<Vec<_>>() {
            new if new.is_empty() => Ok(()),
            new => Err(EngineError::BeyondReview(new)),
        }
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
        _ if !change.rebuilds => DestructiveChange::Discard,
        ChangeAction::Create | ChangeAction::Update => DestructiveChange::Rebuild,
    };
    Some((change.address.clone(), harm))
}
