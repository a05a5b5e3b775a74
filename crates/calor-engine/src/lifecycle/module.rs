//! The records of nested templates and groups. They stand for nothing in the cloud.

use jiff::Timestamp;

use super::hooks::Hooked;
use super::{new_record, require_permit, seat, supersede};
use crate::amendments::amendment_of;
use crate::context::Context;
use crate::decide::{displaced_by, generations, module_record};
use crate::site::{Closing, ModuleSite};
use calor_core::{
    Action, Amendment, Failure, Harm, OperationKind, RecordId, Transition, TypeKind, Undo,
};
use calor_model::Value;

pub(crate) async fn open_module(
    context: &Context,
    ModuleSite { site, properties, .. }: &ModuleSite,
) -> Result<RecordId, Failure> {
    if !site.place.is_known() {
        return Err(Failure::new("its region or cloud could not be worked out"));
    }
    let generations = generations(context, site);
    let found = module_record(&generations, site);
    let displaced = displaced_by(&generations, found.as_deref()).map(AsRef::as_ref);
    if let Some(displaced) = displaced {
        require_permit(context, displaced, Harm::Release, "replaced")?;
    }
    Hooked::site(site).before(context, found.as_deref()).await?;
    supersede(context, displaced);
    let Some(record) = found else {
        let mut record = new_record(context, site, displaced);
        record.physical_id = Some(record.uuid.to_string());
        record.advance(Transition::Identify)?;
        let id = context.add(record);
        context.set_status(id, Action::Create.in_progress(), "");
        return Ok(id);
    };
    seat(context, &record, site);
    // A group's is pruned when it is expanded.
    if matches!(amendment_of(&record), Ok(Some(Amendment::Nested { .. }))) {
        context.prune_amendment(record.id, None);
    }
    if record.is_ready()
        && record.status.is_complete()
        && !context.foresight.touched.contains(&record.id)
    {
        return Ok(record.id);
    }
    if record.is_deleting() {
        context.advance(record.id, Transition::CancelDelete)?;
    }
    context.change(record.id, |record| {
        record.changed_in = context.serial;
        let is_group = !record.implementation.is_empty();
        let is_news = record.properties != *properties && !record.attempted.contains(properties);
        if is_group && record.is_ready() && is_news {
            record.attempted.push(properties.clone());
        }
    });
    let action = if record.is_ready() { Action::Update } else { Action::Create };
    context.set_status(record.id, action.in_progress(), "");
    Ok(record.id)
}

/// Gives a group its new data, and keeps what a rollback would need.
pub(crate) fn note_expansion(context: &Context, id: RecordId, data: &Value, update_policy: &Value) {
    let Some(record) = context.record(id) else { return };
    let operation = &context.operation;
    let is_changing = record.data != *data || !record.status.is_complete();
    if !is_changing {
        return;
    }
    context.change(id, |record| {
        let before = std::mem::replace(&mut record.data, data.clone());
        let is_noted = record.undo.as_ref().is_some_and(|undo| undo.serial >= operation.since);
        if !(is_noted || operation.is_rolling_back || operation.has_made(record)) {
            let (serial, update_policy) = (context.serial, update_policy.clone());
            record.undo = Some(Box::new(Undo { serial, data: before, update_policy }));
        }
    });
}

pub(crate) async fn close_module(context: &Context, closing: &Closing) -> Result<(), Failure> {
    let Some(record) = closing.record.id().and_then(|id| context.record(id)) else { return Ok(()) };
    let site = &closing.module.site;
    // With members held, it has not reached its new properties, and a group has yet to roll them.
    let is_partial = context.operation.is_partial_at(&site.address);
    let properties = match is_partial && record.is_ready() {
        true => &record.properties,
        false => &closing.module.properties,
    };
    let reference = match is_partial && !closing.reference.is_known() {
        true => &record.reference,
        false => &closing.reference,
    };
    let differs = |old: &Value, new: &Value| old != new || old.holds_secret() != new.holds_secret();
    if !record.is_ready()
        || differs(&record.properties, properties)
        || differs(&record.metadata, &site.metadata)
        || differs(&record.reference, reference)
    {
        context.change(record.id, |record| {
            record.updated_at = record.is_ready().then(Timestamp::now);
            record.properties = properties.clone();
            record.metadata = site.metadata.clone();
            record.reference = reference.clone();
        });
    }
    let has_worked = !record.status.is_complete();
    if has_worked && !is_partial {
        if let Some(TypeKind::Group(kind)) = context.catalog.kind(&record.implementation)
            && let Some(data) = kind.completed(properties, &record.data)
        {
            context.change(record.id, |record| record.data = data);
        }
        context.change(record.id, |record| record.attempted.clear());
        // Only an update that someone asked for replaces what is inside an unhealthy module.
        if matches!(context.operation.kind, OperationKind::Converge { .. })
            && !context.operation.is_rolling_back
        {
            context.advance(record.id, Transition::MarkHealthy)?;
        }
    }
    if has_worked {
        if !record.is_ready() {
            context.advance(record.id, Transition::Finish)?;
        }
        context.set_status(record.id, record.status.action.complete(), "");
    }
    Hooked::site(site).after(context, Some(&record), has_worked).await
}
