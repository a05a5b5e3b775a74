//! Reads the cloud and folds what it shows into the records, in memory, ahead of a plan.

use std::collections::HashSet;
use std::sync::Arc;

use calor_model::{Map, Name, Value};
use futures_util::future::join_all;

use crate::context::Context;
use crate::decide::generations;
use crate::engine::{Engine, existing};
use crate::error::EngineError;
use crate::lifecycle::{LAST_LOOKS, look, repeating};
use crate::site::Site;
use calor_core::{
    Action, Change, ChangeAction, Diff, Effect, Evidence, Failure, Health, Job, Observation,
    PropertyChange, Reason, RecordId, ResourceRecord, ResourceType, Role, Secrets, StackKey,
    Transition,
};

pub(crate) const GONE: &str = "it is gone from the cloud";

/// Looks at each resource that `is_wanted`, all at once so that they share list calls. A value
/// that `is_repaired` becomes pending. The others that differ are returned.
pub(crate) async fn refresh(
    context: &Arc<Context>,
    is_wanted: impl Fn(&ResourceRecord) -> bool,
    is_repaired: impl Fn(&ResourceRecord, &Name, &Value) -> bool,
) -> Result<Vec<(RecordId, Map)>, Failure> {
    let records: Vec<_> = (context.ledger().all())
        .filter(|record| {
            record.role != Role::Module
                && !record.is_unhealthy()
                && !record.is_absent()
                && is_wanted(record)
        })
        .cloned()
        .collect();
    let records: Vec<_> = records.into_iter().filter(|record| context.covers(record)).collect();
    let read = async |record: Arc<ResourceRecord>| {
        let left = inspect(context, &record, &is_repaired).await;
        Ok((record.id, left.map_err(|failure| unread(context, &record, failure))?))
    };
    let left = join_all(records.iter().cloned().map(read)).await;
    let mut left = left.into_iter().collect::<Result<Vec<_>, Failure>>()?;
    left.retain(|(_, differences)| !differences.is_empty());
    records
        .iter()
        .filter(|it| it.role == Role::Owned)
        .for_each(|owned| _ = tell_owner(context, owned));
    Ok(left)
}

pub(crate) fn unread(context: &Context, record: &ResourceRecord, failure: Failure) -> Failure {
    let cause = context.scrub(record, &failure.message);
    let message = format!("could not read `{}`: {cause}", record.address);
    Failure { message, ..failure }
}

/// What the cloud holds in place of a secret, or repeats of one, is secret too.
pub(crate) fn as_seen(context: &Context, record: &ResourceRecord, differences: Map) -> Map {
    if differences.is_empty() {
        return differences;
    }
    let secrets = Secrets::of([&record.properties]);
    let mark = |(name, seen): (Name, Value)| {
        let seen =
            secrets.mark(&context.secrets.mark(&seen)).marked_like(&record.properties[&name]);
        (name, seen)
    };
    differences.into_iter().map(mark).collect()
}

/// Why no update can take the property `name` from what was `seen` to what is `wanted` of it.
pub(crate) fn obstacle(
    context: &Context,
    record: &ResourceRecord,
    wanted: &Value,
    name: &Name,
    seen: &Value,
) -> Option<String> {
    let diff = Diff {
        old: record.properties.with(name.clone(), seen.clone()),
        new: wanted.clone(),
        changed: vec![name.clone()],
        metadata_changed: false,
    };
    context.type_of(record).ok()?.obstacle(&diff, name)
}

/// Looks at what is unfinished in a nested stack that the plan had no way to reach.
pub(crate) async fn look_inside(context: &Arc<Context>, site: &Site) -> Result<(), Failure> {
    let modules = generations(context, site);
    let inside = context.ledger().with_descendants(modules);
    let is_due = |record: &&Arc<ResourceRecord>| {
        record.place.account == site.place.account
            && !record.superseded
            && !record.status.is_complete()
    };
    let due: HashSet<_> = inside.iter().filter(is_due).map(|record| record.id).collect();
    refresh(context, |record| due.contains(&record.id), |_, _, _| true).await.map(drop)
}

/// An owned resource is repaired only by an update of its owner.
pub(crate) fn tell_owner(context: &Context, owned: &ResourceRecord) -> Option<()> {
    let owned = context
        .record(owned.id)
        .filter(|owned| owned.is_unhealthy() || !owned.pending.is_null())?;
    let owner = context.record(owned.parent?).filter(|owner| owner.is_ready())?;
    let property = context.type_of(&owner).ok()?.property_of_owned()?;
    context
        .change(owner.id, |owner| owner.pending = owner.pending.with(property, Value::unknown()));
    Some(())
}

impl Engine {
    /// Compares the cloud with the record. Each change is what a repair would take.
    pub async fn drift(&self, key: &StackKey) -> Result<Vec<Change>, EngineError> {
        let stack = existing(&*self.store, key).await?;
        let context = Arc::new(self.context(key, Some(&stack), &stack.project_id).await?);
        let is_wanted = |record: &ResourceRecord| {
            record.is_ready() && !record.superseded && !record.is_deleting()
        };
        let ids: Vec<_> = context
            .ledger()
            .all()
            .filter(|record| is_wanted(record))
            .map(|record| record.id)
            .collect();
        refresh(&context, is_wanted, |_, _, _| true).await.map_err(EngineError::Cloud)?;
        let mut changes: Vec<_> =
            ids.into_iter().filter_map(|id| repair(&context, &*context.record(id)?)).collect();
        changes.sort_by(|left, right| left.address.cmp(&right.address));
        Ok(changes)
    }
}

/// Gives the differences that are not to be repaired.
async fn inspect(
    context: &Arc<Context>,
    record: &Arc<ResourceRecord>,
    is_repaired: &impl Fn(&ResourceRecord, &Name, &Value) -> bool,
) -> Result<Map, Failure> {
    let mut left = Map::new();
    let kind = context.type_of(record)?;
    if record.is_requested() {
        let found = look(context, record).await?.into_iter().min_by_key(|found| found.evidence);
        let Some(found) = found.filter(|found| found.evidence != Evidence::Likeness) else {
            return Ok(left);
        };
        context.change(record.id, |record| record.physical_id = Some(found.physical_id));
        context.advance(record.id, Transition::Identify)?;
    }
    let job = Job::new(context.clone(), context.present(record.id)?);
    let mut observation = observe(context, &*kind, &job).await?;
    if record.may_be_half_deleted()
        && matches!(observation, Observation::Present { health: Health::Sound, .. })
    {
        // The request to delete it may still be on its way.
        tokio::time::sleep_until(context.started + context.settings.late_request_window).await;
        observation = observe(context, &*kind, &job).await?;
    }
    let mark = |transition, why: &str| {
        let why = context.scrub(record, why);
        context.change(record.id, |record| record.reason = why);
        context.advance(record.id, transition)
    };
    match observation {
        // A rollback replaces nothing that was there before it, and so tries an update.
        Observation::Unobservable if record.has_failed() && !context.operation.is_rolling_back => {
            mark(Transition::MarkUnhealthy, &format!("it failed: {}", record.reason))?
        }
        Observation::Unobservable => {}
        Observation::Gone => mark(Transition::MarkGone, GONE)?,
        Observation::Present { health: Health::Unhealthy(why), .. } => {
            mark(Transition::MarkUnhealthy, &why)?
        }
        Observation::Present { .. } if !record.is_ready() || record.is_external() => {}
        Observation::Present { health: Health::Sound, differences } => {
            let repaired: Map;
            (repaired, left) = (as_seen(context, record, differences).into_iter())
                .partition(|(name, seen)| is_repaired(record, name, seen));
            context.change(record.id, |record| {
                for (name, seen) in repaired {
                    record.pending = record.pending.with(name, seen);
                }
                if record.pending.holds_secret() {
                    record.mark_echoes();
                }
            });
            // Its deletion was refused or never arrived, so it can be wanted again.
            if record.is_deleting() {
                context.change(record.id, |record| record.status = Action::Update.failed());
                context.advance(record.id, Transition::CancelDelete)?;
            }
        }
    }
    Ok(left)
}

/// Some types are read from a list, and a record that is wrongly dropped is a leak.
pub(crate) async fn observe(
    context: &Context,
    kind: &dyn ResourceType,
    job: &Job,
) -> Result<Observation, Failure> {
    for _ in 0..LAST_LOOKS {
        match repeating(context, || kind.observe(job)).await? {
            Observation::Gone => {}
            seen => return Ok(context.without_ignored(job.address(), seen)),
        }
    }
    Ok(Observation::Gone)
}

/// What it takes to make the cloud agree with a refreshed record again.
fn repair(context: &Context, record: &ResourceRecord) -> Option<Change> {
    let kind = context.type_of(record).ok()?;
    let changed: Vec<Name> = record.pending.entries().keys().cloned().collect();
    let diff = Diff {
        old: record.properties.clone(),
        new: record.properties.clone(),
        changed,
        metadata_changed: false,
    };
    let obstacle = |name: &Name| {
        let seen = Some(&record.pending[name]).filter(|seen| seen.is_known())?;
        obstacle(context, record, &record.properties, name, seen)
    };
    let explain = |name: &Name| match obstacle(name) {
        Some(why) => Reason::Note(format!("`{name}` cannot be repaired: {why}")),
        None => Reason::Drifted(name.clone()),
    };
    let describe = |(name, seen): (&Name, &Value)| PropertyChange {
        name: name.clone(),
        old: seen.clone(),
        new: record.properties[name].clone(),
        effect: obstacle(name).map_or_else(|| kind.assess(&diff, name).effect, |_| Effect::Refuse),
    };
    let properties: Vec<_> = record.pending.entries().iter().map(describe).collect();
    let effects = properties.iter().map(|property| property.effect);
    let effect = effects.map(|it| if it == Effect::Refuse { Effect::InPlace } else { it }).max();
    let (action, reasons) = match effect {
        _ if record.is_absent() => {
            (ChangeAction::Create, vec![Reason::Unhealthy(record.reason.clone())])
        }
        _ if record.is_unhealthy() => {
            (ChangeAction::Replace, vec![Reason::Unhealthy(record.reason.clone())])
        }
        None => return None,
        Some(effect) => (
            if effect >= Effect::Replace { ChangeAction::Replace } else { ChangeAction::Update },
            diff.changed.iter().map(explain).collect(),
        ),
    };
    let mut change = Change::new(record.address.clone(), record.type_name.clone(), action, reasons);
    change.rebuilds = action == ChangeAction::Update && effect == Some(Effect::Rebuild);
    change.loses_data =
        change.rebuilds || (action == ChangeAction::Replace && context.deletion_loses_data(record));
    Some(Change { properties, ..change })
}
