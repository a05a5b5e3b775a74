//! Reads the cloud and folds what it shows into the records, in memory, ahead of a plan.

use std::sync::Arc;

use calor_model::{Name, Value};
use futures_util::future::join_all;

use crate::context::{Context, Secrets};
use crate::edit::existing;
use crate::lifecycle::repeating;
use crate::{
    Action, Change, ChangeAction, Diff, Doubt, Effect, Engine, EngineError, Failure, Health, Job,
    Observation, Phase, PropertyChange, Reason, ResourceRecord, Role, StackKey,
};

pub(crate) const GONE: &str = "it is gone from the cloud";

/// Looks at each resource that `is_wanted`, all at once so that they share list calls.
pub(crate) async fn survey(
    context: &Arc<Context>,
    is_wanted: impl Fn(&ResourceRecord) -> bool,
) -> Result<(), EngineError> {
    let records: Vec<_> = (context.ledger().all())
        .filter(|record| {
            record.role != Role::Module
                && !record.broken
                && !record.is_hollow()
                && is_wanted(record)
        })
        .cloned()
        .collect();
    let look = async |record: Arc<ResourceRecord>| {
        inspect(context, &record).await.map_err(|failure| {
            let message = format!(
                "could not read `{}`: {}",
                record.address,
                context.scrub(&record, &failure.message)
            );
            EngineError::Cloud(Failure { message, ..failure })
        })
    };
    join_all(records.iter().cloned().map(look)).await.into_iter().collect::<Result<(), _>>()?;
    records
        .iter()
        .filter(|it| it.role == Role::Owned)
        .for_each(|owned| _ = tell_owner(context, owned));
    Ok(())
}

/// An owned resource is repaired only by an update of its owner.
fn tell_owner(context: &Context, owned: &ResourceRecord) -> Option<()> {
    let owned =
        context.record(owned.id).filter(|owned| owned.broken || !owned.pending.is_null())?;
    let owner = context.record(owned.parent?).filter(|owner| owner.ready)?;
    let property = context.type_of(&owner.implementation).ok()?.property_of_owned()?;
    context
        .change(owner.id, |owner| owner.pending = owner.pending.with(property, Value::unknown()));
    Some(())
}

pub(crate) async fn drift(engine: &Engine, key: &StackKey) -> Result<Vec<Change>, EngineError> {
    let stack = existing(&*engine.store, key).await?;
    let context = Arc::new(engine.context(key, Some(&stack), &stack.project_id).await?);
    let is_wanted = |record: &ResourceRecord| {
        record.ready && !record.superseded && record.status.action != Action::Delete
    };
    let ids: Vec<_> =
        context.ledger().all().filter(|record| is_wanted(record)).map(|record| record.id).collect();
    survey(&context, is_wanted).await?;
    let mut changes: Vec<_> =
        ids.into_iter().filter_map(|id| repair(&context, &*context.record(id)?)).collect();
    changes.sort_by(|left, right| left.address.cmp(&right.address));
    Ok(changes)
}

async fn inspect(context: &Arc<Context>, record: &Arc<ResourceRecord>) -> Result<(), Failure> {
    let kind = context.type_of(&record.implementation)?;
    if record.physical_id.is_none() {
        let job = Job::new(context, record.clone());
        let Some(found) = repeating(context, || kind.find(&job)).await?.into_iter().next() else {
            return Ok(());
        };
        context.change(record.id, |record| {
            (record.physical_id, record.doubt) = (Some(found), Doubt::Twins)
        });
    }
    let job = Job::new(context, context.present(record.id)?);
    let observation = repeating(context, || kind.observe(&job)).await?;
    let has_failed = record.status.phase == Phase::Failed && !record.interrupted;
    let break_because = |why: &str| {
        let why = context.scrub(record, why);
        context.change(record.id, |record| (record.broken, record.reason) = (true, why));
    };
    match observation {
        Observation::Unobservable if has_failed => {
            break_because(&format!("it failed: {}", record.reason))
        }
        Observation::Unobservable => {}
        Observation::Gone => {
            break_because(GONE);
            context.change(record.id, |record| (record.physical_id, record.ready) = (None, false));
        }
        Observation::Present { health: Health::Broken(why), .. } => break_because(&why),
        Observation::Present { health: Health::Sound, .. } if !record.ready || record.external => {}
        Observation::Present { health: Health::Sound, differences } => {
            context.change(record.id, |record| {
                let secrets = Secrets::of([&record.properties]);
                for (name, seen) in differences {
                    let seen = secrets.mark(&seen).marked_like(&record.properties[&name]);
                    record.pending = record.pending.with(name, seen);
                }
                // The cloud refused to delete it and it is whole, so it can be wanted again.
                if has_failed && record.status.action == Action::Delete {
                    record.status = Action::Update.failed();
                }
            })
        }
    }
    Ok(())
}

/// What it takes to make the cloud agree with a surveyed record again.
fn repair(context: &Context, record: &ResourceRecord) -> Option<Change> {
    let kind = context.type_of(&record.implementation).ok()?;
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
        _ if record.is_hollow() => {
            (ChangeAction::Create, vec![Reason::Broken(record.reason.clone())])
        }
        _ if record.broken => (ChangeAction::Replace, vec![Reason::Broken(record.reason.clone())]),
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
