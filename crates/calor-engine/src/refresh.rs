//! Reads the cloud and folds what it shows into the records, in memory, ahead of a plan.

use std::sync::Arc;

use calor_model::{Name, Value};
use futures_util::future::join_all;

use crate::context::Context;
use crate::engine::{Engine, existing};
use crate::error::EngineError;
use crate::lifecycle::{LAST_LOOKS, look, repeating};
use calor_core::{
    Action, Change, ChangeAction, Diff, Effect, Evidence, Failure, Health, Job, Observation,
    PropertyChange, Reason, ResourceRecord, ResourceType, Role, Secrets, StackKey, Transition,
};

pub(crate) const GONE: &str = "it is gone from the cloud";

/// Looks at each resource that `is_wanted`, all at once so that they share list calls.
pub(crate) async fn refresh(
    context: &Arc<Context>,
    is_wanted: impl Fn(&ResourceRecord) -> bool,
) -> Result<(), EngineError> {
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
        inspect(context, &record).await.map_err(|failure| {
            let message = format!(
                "could not read `{}`: {}",
                record.address,
                context.scrub(&record, &failure.message)
            );
            EngineError::Cloud(Failure { message, ..failure })
        })
    };
    join_all(records.iter().cloned().map(read)).await.into_iter().collect::<Result<(), _>>()?;
    records
        .iter()
        .filter(|it| it.role == Role::Owned)
        .for_each(|owned| _ = tell_owner(context, owned));
    Ok(())
}

/// An owned resource is repaired only by an update of its owner.
fn tell_owner(context: &Context, owned: &ResourceRecord) -> Option<()> {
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
        refresh(&context, is_wanted).await?;
        let mut changes: Vec<_> =
            ids.into_iter().filter_map(|id| repair(&context, &*context.record(id)?)).collect();
        changes.sort_by(|left, right| left.address.cmp(&right.address));
        Ok(changes)
    }
}

async fn inspect(context: &Arc<Context>, record: &Arc<ResourceRecord>) -> Result<(), Failure> {
    let kind = context.type_of(record)?;
    if record.is_requested() {
        let found = look(context, record).await?.into_iter().min_by_key(|found| found.evidence);
        let Some(found) = found.filter(|found| found.evidence != Evidence::Likeness) else {
            return Ok(());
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
            let differences =
                differences.iter().map(|(name, it)| (name.clone(), context.secrets.mark(it)));
            context.change(record.id, |record| {
                let secrets = Secrets::of([&record.properties]);
                for (name, seen) in differences {
                    let seen = secrets.mark(&seen).marked_like(&record.properties[&name]);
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
    Ok(())
}

/// Some types are read from a list, and a record that is wrongly dropped is a leak.
async fn observe(
    context: &Context,
    kind: &dyn ResourceType,
    job: &Job,
) -> Result<Observation, Failure> {
    for _ in 0..LAST_LOOKS {
        match repeating(context, || kind.observe(job)).await? {
            Observation::Gone => {}
            seen => return Ok(seen),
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
    let describe = |(name, seen): (&Name, &Value)| PropertyChange {
        name: name.clone(),
        old: seen.clone(),
        new: record.properties[name].clone(),
        effect: kind.assess(&diff, name).effect,
    };
    let properties: Vec<_> = record.pending.entries().iter().map(describe).collect();
    let effect = properties.iter().map(|property| property.effect).max();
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
            diff.changed.iter().cloned().map(Reason::Drifted).collect(),
        ),
    };
    let mut change = Change::new(record.address.clone(), record.type_name.clone(), action, reasons);
    change.rebuilds = action == ChangeAction::Update && effect == Some(Effect::Rebuild);
    change.loses_data = kind.holds_data() && change.destroys();
    Some(Change { properties, ..change })
}
