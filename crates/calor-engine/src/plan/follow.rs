//! Updates what hangs on a changed resource or setting, though its own properties stay as they are.

use std::sync::Arc;

use calor_model::{Address, Name, Value};

use super::look::Survey;
use super::planner::{Findings, Planner};
use crate::context::Context;
use crate::decide::generations;
use crate::site::Leaf;
use calor_core::{Diff, Failure, Follow, Place, Reason, ResourceRecord};

impl Planner<'_> {
    pub(super) fn renew(&self, leaf: &Leaf) {
        let (context, site) = (self.context, &leaf.site);
        let current = generations(context, site).into_iter().rfind(|it| !it.superseded);
        let is_due = |record: &Arc<ResourceRecord>| {
            record.is_ready()
                && record.implementation == site.implementation
                && !(record.is_external() || context.operation.is_rolling_back)
        };
        if let Some(record) = current.filter(is_due)
            && let Some((property, why)) = leaf.kind.outdated(&record)
        {
            self.apply_again(&record, property, why);
        }
    }

    fn apply_again(&self, record: &ResourceRecord, property: &str, why: String) {
        if record.pending.get(property).is_none_or(Value::is_unknown) {
            let pend =
                |it: &mut ResourceRecord| it.pending = it.pending.with(property, Value::unknown());
            self.context.change(record.id, pend);
            self.findings().survey.followers.insert(record.id, (property.into(), why));
        }
    }

    /// The property becomes pending in the operation's first commit, ahead of the other resource's
    /// update, so that no crash comes between the two.
    pub(super) fn follow(&self, leaf: &Leaf) {
        if self.findings().survey.updates.is_empty() {
            return;
        }
        let (context, site) = (self.context, &leaf.site);
        let known = |id: &Value| known(context, &site.place, id);
        let update_of = |id: &Value| Some(update_of(&self.findings().survey, &*known(id)?));
        let current = generations(context, site).into_iter().rfind(|it| !it.superseded);
        // One whose creation did not finish may hang on the other already.
        let is_made = |it: &Arc<ResourceRecord>| it.physical_id.is_some() && !it.is_external();
        let Some(record) = current.filter(is_made) else { return };
        // One that is about to leave the other may still be in its way.
        let leaving = || leaf.kind.follows(&record.properties, &update_of);
        let follow = (leaf.kind.follows(&leaf.properties, &update_of))
            .or_else(|| leaving().map(|it| Follow { obstacle: None, ..it }));
        let Some(Follow { property, leader, obstacle }) = follow else { return };
        let Some(leader) = known(&leader) else { return };
        let name = Name::from(property);
        if let Some(why) = obstacle {
            if !self.request.defer_refusals {
                let message = format!("it cannot follow `{}`: {why}", leader.address);
                self.refuse(leaf, Some(name), Failure::new(message));
            }
        } else {
            let why = format!("it follows `{}`, whose address may change", leader.address);
            self.apply_again(&record, property, why);
        }
    }
}

/// Each resource that is updated, with one that hangs on it now and would be in its way.
pub(super) fn leaders_and_followers(context: &Context, survey: &Survey) -> Vec<(Address, Address)> {
    let records: Vec<_> =
        context.ledger().all().filter(|it| it.physical_id.is_some()).cloned().collect();
    let pair = |record: &Arc<ResourceRecord>| {
        let known = |id: &Value| known(context, &record.place, id);
        let update_of = |id: &Value| Some(update_of(survey, &*known(id)?));
        let follow = context.type_of(record).ok()?.follows(&record.properties, &update_of)?;
        let leader = known(&follow.leader)?;
        let ledger = context.ledger();
        Some((ledger.owner(&leader).address.clone(), ledger.owner(record).address.clone()))
    };
    records.iter().filter_map(pair).collect()
}

fn known(context: &Context, place: &Place, id: &Value) -> Option<Arc<ResourceRecord>> {
    context.ledger().known_in(place, id.as_str()?).cloned()
}

fn update_of(survey: &Survey, record: &ResourceRecord) -> Diff {
    let (old, new) = (record.properties.clone(), record.properties.clone());
    let planned = survey.updates.get(&record.id).cloned();
    planned.unwrap_or(Diff { old, new, changed: Vec::new(), metadata_changed: false })
}

/// A follower's pending property is no drift, and shows no new value.
pub(super) fn explain_followers(findings: &mut Findings) {
    for planned in &mut findings.planned {
        let follower = planned.record.and_then(|id| findings.survey.followers.get(&id));
        let Some((name, why)) = follower else { continue };
        let change = &mut planned.change;
        if let Some(reason) =
            change.reasons.iter_mut().find(|it| **it == Reason::Drifted(name.clone()))
        {
            *reason = Reason::Note(why.clone());
            change.properties.retain(|property| property.name != *name);
        }
    }
}
