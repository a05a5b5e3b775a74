//! A plan's look at the cloud. Unless drift is to be repaired, the records learn only what is gone.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use calor_model::{Map, Name, Value};
use futures_util::future::join_all;

use super::passes::Hindsight;
use super::planner::Planner;
use crate::context::Context;
use crate::decide::Decision;
use crate::error::EngineError;
use crate::refresh::{GONE, as_seen, observe, obstacle, refresh, tell_owner, unread};
use crate::site::Leaf;
use calor_core::{
    Action, Diff, Failure, FailureKind, Fate, Health, Job, Observation, Operation, OperationKind,
    RecordId, ResourceRecord, Role, Transition,
};

/// What was seen and left out of the records, and the updates that bear on it.
#[derive(Default)]
pub(super) struct Survey {
    pub sightings: BTreeMap<RecordId, Sighting>,
    /// Of the records that are changed in place.
    pub updates: HashMap<RecordId, Diff>,
    /// The records that are updated to keep up with another: through which property, and why.
    pub followers: HashMap<RecordId, (Name, String)>,
}

pub(super) enum Sighting {
    /// The properties that the cloud holds another value of, with those values.
    Edited(Map),
    Broken(String),
    Unseen(String),
}

impl Survey {
    pub(super) fn edits(&self, record: RecordId) -> Option<&Map> {
        match self.sightings.get(&record)? {
            Sighting::Edited(edits) => Some(edits),
            Sighting::Broken(_) | Sighting::Unseen(_) => None,
        }
    }
}

impl Planner<'_> {
    /// Whether every resource is read.
    pub(super) fn looks(&self) -> bool {
        let operation = &self.context.operation;
        match operation.kind {
            _ if operation.is_rolling_back => false,
            OperationKind::Converge { refresh, .. } => refresh || self.request.look.is_taken(),
            _ => false,
        }
    }

    /// Reads those of the records that `is_reached` which the operation has to know about.
    pub(super) async fn read_cloud(
        &self,
        is_reached: impl Fn(&ResourceRecord) -> bool,
    ) -> Result<(), EngineError> {
        let (context, operation) = (self.context, &self.context.operation);
        let is_due = |record: &ResourceRecord| {
            is_reached(record) && needs_a_look(operation, self.hindsight, record)
        };
        let only_looks = self.looks()
            && matches!(operation.kind, OperationKind::Converge { refresh: false, .. });
        let is_settled = |record: &ResourceRecord| {
            record.role != Role::Module
                && record.is_ready()
                && !(record.is_unhealthy() || record.is_deleting())
        };
        let mut settled: Vec<_> = (context.ledger().all())
            .filter(|it| only_looks && is_reached(it) && is_settled(it) && !is_due(it))
            .cloned()
            .collect();
        // Another stack may have rebuilt a host of its own.
        let is_foreign = |host: &Value| {
            host.as_str().is_some_and(|id| context.ledger().with_physical_id(id).next().is_none())
        };
        settled.retain(|record| {
            context.covers(record)
                && (context.type_of(record).is_ok_and(|kind| !kind.is_local())
                    || context.hosts_of(record).iter().any(is_foreign))
        });
        let is_repaired = |record: &ResourceRecord, name: &Name, seen: &Value| match record.status {
            _ if operation.is_rolling_back => true,
            // What half an update may have set is pending already, and the rest is others' doing.
            status if only_looks && status.action == Action::Update => record.is_deleting(),
            _ => obstacle(context, record, &record.properties, name, seen).is_none(),
        };
        let (left, sighted) = tokio::join!(
            refresh(context, is_due, is_repaired),
            join_all(settled.iter().map(|record| Box::pin(sight(context, record)))),
        );
        let mut sightings: Vec<_> = left
            .map_err(EngineError::Cloud)?
            .into_iter()
            .map(|(id, seen)| (id, Sighting::Edited(seen)))
            .collect();
        for (record, sighting) in settled.iter().zip(sighted) {
            let sighting = sighting.map_err(|failure| {
                let hint = "`--offline` plans from the records alone".to_owned();
                EngineError::Cloud(unread(context, record, failure.with_hint(hint)))
            })?;
            sightings.extend(sighting.map(|sighting| (record.id, sighting)));
        }
        for owned in settled.iter().filter(|record| record.role == Role::Owned) {
            tell_owner(context, owned);
        }
        self.findings().survey.sightings.extend(sightings);
        Ok(())
    }

    /// Notes an update, and refuses one that cannot start from what the cloud holds.
    pub(super) fn note_update(&self, leaf: &Leaf, decision: &Decision) {
        let is_update = |it: &&crate::decide::InPlaceDiff| it.record.is_ready() && it.needs_work();
        let Some(update) = decision.in_place.as_ref().filter(is_update) else { return };
        let (record, diff) = (&update.record, &update.diff);
        let mut seen = record.pending.entries().clone();
        {
            let survey = &mut self.findings().survey;
            survey.updates.insert(record.id, diff.clone());
            seen.extend(survey.edits(record.id).cloned().unwrap_or_default());
        }
        if self.context.operation.is_rolling_back || self.request.defer_refusals {
            return;
        }
        for (name, seen) in &seen {
            let new = &diff.new[name];
            if (diff.has(name) && seen.is_known() && new.is_known() && seen != new)
                && let Some(why) = obstacle(self.context, record, &diff.new, name, seen)
            {
                let (seen, new) = (seen.clone().marked_like(new).brief(), new.brief());
                let message =
                    format!("`{name}` is {seen} in the cloud, and cannot be {new}: {why}");
                let hint = "give it the value that the cloud has".to_owned();
                self.refuse(leaf, Some(name.clone()), Failure::new(message).with_hint(hint));
            }
        }
    }
}

/// Marks the record if its resource is gone, and otherwise leaves it as it was.
async fn sight(
    context: &Arc<Context>,
    record: &Arc<ResourceRecord>,
) -> Result<Option<Sighting>, Failure> {
    let kind = context.type_of(record)?;
    let (job, is_written) =
        (Job::new(context.clone(), record.clone()), context.ledger().is_written(record.id));
    let observation = observe(context, &*kind, &job).await;
    // Observing sets attributes, and dependants would be changed to follow an edit.
    context.ledger().put_back(record.clone(), is_written);
    let scrubbed = |text: &str| context.scrub(record, text);
    Ok(match observation {
        Err(failure) if failure.kind == FailureKind::Denied => {
            Some(Sighting::Unseen(scrubbed(&format!("it may not be read: {failure}"))))
        }
        Err(failure) => return Err(failure),
        Ok(Observation::Unobservable) => None,
        Ok(Observation::Gone) => {
            let doubt = match doubt_absence(context, record).await? {
                None => kind.doubt_absence(&job).await?,
                doubt => doubt,
            };
            if doubt.is_none() {
                context.change(record.id, |record| record.reason = GONE.to_owned());
                context.advance(record.id, Transition::MarkGone)?;
            }
            doubt.map(|why| Sighting::Unseen(scrubbed(&format!("it was not found, but {why}"))))
        }
        Ok(Observation::Present { health: Health::Unhealthy(why), .. }) => {
            Some(Sighting::Broken(scrubbed(&why)))
        }
        Ok(Observation::Present { differences, .. }) => (!differences.is_empty()
            && !record.is_external())
        .then(|| Sighting::Edited(as_seen(context, record, differences))),
    })
}

/// What is wrongly called gone loses its id, and so leaks.
async fn doubt_absence(
    context: &Context,
    record: &ResourceRecord,
) -> Result<Option<String>, Failure> {
    if record.is_external() {
        return Ok(Some("it is not this stack's to make".to_owned()));
    }
    let asked = context.catalog_at(&record.place).project_id().await?;
    let own = context.identity_at(&record.place).project_id;
    Ok((own.as_str() != Some(&asked)).then(|| "the token is of another project".to_owned()))
}

/// What was left unfinished is looked at, so that what is sound is kept.
fn needs_a_look(operation: &Operation, hindsight: &Hindsight, record: &ResourceRecord) -> bool {
    if record.may_be_half_deleted() {
        // This look takes time, and is spent only on what is wanted again.
        return match operation.is_rolling_back {
            true => record.is_ready() && !operation.has_added(record),
            false => hindsight.reprieved.contains(&record.id),
        };
    }
    let is_suspect = match operation.kind {
        // Another resource's deletion may have taken it along.
        _ if operation.is_rolling_back => operation.fate_of(record) == Some(Fate::Delete),
        OperationKind::Converge { refresh, .. } => refresh,
        OperationKind::Restore(_) => true,
        _ => false,
    };
    is_suspect || !record.status.is_complete()
}
