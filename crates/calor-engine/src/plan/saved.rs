//! A plan that was reviewed, to be applied later: what was asked for, and what was seen to follow.
//!
//! Applying it plans again from the same source, so it never has to be trusted about the cloud.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Plan, Preface};
use crate::error::EngineError;
use crate::request::{Goal, Request};
use crate::seen::{Look, SeenDrift};
use calor_core::{
    Change, ChangeAction, Directives, OutputChange, PropertyChange, StackId, StackKey, StackRecord,
};
use calor_model::{Address, Value};

/// Its source holds secrets.
#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    /// The stack and its serial, if it existed.
    basis: Option<(StackId, u64)>,
    pub source: Option<Arc<str>>,
    revision: Option<u32>,
    refresh: bool,
    /// None if it did not look at the cloud.
    #[serde(default)]
    seen_drift: Option<SeenDrift>,
    replace: Vec<Address>,
    imports: BTreeMap<Address, String>,
    allow_twin: bool,
    #[serde(default)]
    pub directives: Option<Arc<Directives>>,
    #[serde(default)]
    pub selection: calor_core::Selection,
    /// An address can have two: its own change, and the deletion of a leftover.
    harms: Vec<(Address, DestructiveChange)>,
    /// It deletes the stack.
    #[serde(default)]
    pub is_deletion: bool,
    /// None in a plan that was saved without it, which is held only to its `harms`.
    #[serde(default)]
    pub review: Option<Review>,
}

/// What was shown.
#[derive(Serialize, Deserialize)]
pub struct Review {
    pub preface: Preface,
    pub changes: Vec<Change>,
    pub outputs: Vec<OutputChange>,
    /// The stack's revision then.
    revision: Option<u32>,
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
    /// `request` is what `plan` was made for: a source, a revision, the stored source or nothing.
    pub fn new(request: Request, plan: &Plan) -> Self {
        let Request { goal, refresh, replace, imports, allow_twin, selection, directives, .. } =
            request;
        let is_deletion = matches!(goal, Goal::Nothing);
        let (source, revision) = match goal {
            Goal::Source(source) => (Some(source), None),
            Goal::Revision(number) => (None, Some(number)),
            _ => (None, None),
        };
        let (basis, harms) =
            (basis(plan.stack.as_ref()), plan.changes.iter().filter_map(harm).collect());
        let review = Some(Review {
            preface: plan.preface(),
            changes: plan.changes.clone(),
            outputs: plan.outputs.clone(),
            revision: plan.stack.as_ref().map(|stack| stack.revision),
        });
        Self {
            basis,
            source,
            revision,
            refresh,
            seen_drift: plan.seen_drift(),
            replace,
            imports,
            allow_twin,
            directives,
            selection,
            harms,
            is_deletion,
            review,
        }
    }

    pub fn has_changes(&self) -> bool {
        let is_idle = |review: &Review| review.changes.is_empty() && review.outputs.is_empty();
        self.is_deletion || !self.review.as_ref().is_some_and(is_idle)
    }

    /// Whether the stack has changed since. An operation that had nothing to do has not changed it.
    pub fn is_stale(&self, stack: Option<&StackRecord>) -> bool {
        let Some(((id, serial), stack)) = self.basis.zip(stack) else {
            return basis(stack) != self.basis;
        };
        let has_own_goal = self.source.is_some() || self.revision.is_some() || self.is_deletion;
        let is_same_goal = has_own_goal
            || self.review.as_ref().is_some_and(|it| it.revision == Some(stack.revision));
        let earliest = if is_same_goal { stack.unchanged_since() } else { stack.serial };
        id != stack.id || !(earliest..=stack.serial).contains(&serial)
    }

    /// What was asked for, unless the stack has changed since.
    pub fn request(
        &self,
        key: &StackKey,
        stack: Option<&StackRecord>,
    ) -> Result<Request, EngineError> {
        if self.is_stale(stack) {
            return Err(EngineError::Stale(key.name.clone()));
        }
        let goal = self.source.clone().map(Goal::Source).or(self.revision.map(Goal::Revision));
        Ok(Request {
            goal: if self.is_deletion { Goal::Nothing } else { goal.unwrap_or_default() },
            look: if self.is_deletion {
                Look::Never
            } else {
                Look::as_reviewed(self.seen_drift.clone())
            },
            refresh: self.refresh,
            replace: self.replace.clone(),
            imports: self.imports.clone(),
            allow_twin: self.allow_twin,
            directives: self.directives.clone(),
            selection: self.selection.clone(),
            ..Request::default()
        })
    }

    /// Refuses a plan that does what the reviewed one did not.
    pub fn admit(&self, plan: &Plan) -> Result<(), EngineError> {
        self.admit_harms(plan)?;
        self.review.as_ref().map_or(Ok(()), |review| review.admit(plan))
    }

    /// Refuses only a plan that destroys more. That is as much as can be held to, where the review
    /// did not know all the parameters.
    pub fn admit_harms(&self, plan: &Plan) -> Result<(), EngineError> {
        let reviewed: HashSet<_> = self.harms.iter().cloned().collect();
        let changes = self.review.iter().flat_map(|review| &review.changes);
        let doubted: HashSet<_> =
            changes.filter(|it| !it.certain && it.destroys()).map(|it| &it.address).collect();
        let is_new = |harm: &(Address, _)| !(reviewed.contains(harm) || doubted.contains(&harm.0));
        let harms = plan.changes.iter().filter_map(harm).filter(is_new);
        match harms.map(|(address, _)| address).collect::<Vec<_>>() {
            new if new.is_empty() => Ok(()),
            new => Err(EngineError::BeyondReview(new)),
        }
    }
}

impl Review {
    fn admit(&self, plan: &Plan) -> Result<(), EngineError> {
        let mut reviewed: HashMap<&Address, Vec<&Change>> = HashMap::new();
        self.changes.iter().for_each(|it| reviewed.entry(&it.address).or_default().push(it));
        let is_new = |change: &&Change| {
            !reviewed
                .get(&change.address)
                .is_some_and(|all| all.iter().any(|it| covers(it, change)))
        };
        match plan.changes.iter().filter(is_new).map(|it| it.address.clone()).collect::<Vec<_>>() {
            new if new.is_empty() => Ok(()),
            new => Err(EngineError::Unreviewed(new)),
        }
    }
}

/// Whether `change` does no more than `reviewed`. The same source gives the same new values, but
/// for the time and random numbers, so it is what they overwrite that is compared.
fn covers(reviewed: &Change, change: &Change) -> bool {
    let is_reviewed = |property: &PropertyChange| {
        let mut seen = reviewed.properties.iter();
        seen.any(|it| it.name == property.name && is_alike(&it.old, &property.old))
    };
    match (reviewed.action, change.action) {
        _ if change.loses_data && !reviewed.loses_data => false,
        (ChangeAction::Replace, ChangeAction::Replace | ChangeAction::Create) => true,
        (before, now) => before == now && change.properties.iter().all(is_reviewed),
    }
}

/// A cloud lists rules and the like in any order.
fn is_alike(reviewed: &Value, now: &Value) -> bool {
    let sorted = |list: &Value| {
        let mut items: Vec<_> = list.items().iter().map(|it| it.to_json().to_string()).collect();
        items.sort();
        items
    };
    match (reviewed.as_list(), now.as_list()) {
        (Some(_), Some(_)) => sorted(reviewed) == sorted(now),
        _ => reviewed == now || !(reviewed.is_known() || now.is_known()),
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
