//! The records of nested templates and groups. They stand for nothing in the cloud.

use calor_model::{Hook, Value};
use jiff::Timestamp;

use super::{new_record, pause_at, require_announced, seat, supersede};
use crate::context::Context;
use crate::decide::{displaced_by, generations, module_record};
use crate::walk::{Closing, Site};
use crate::{Action, Failure, RecordId, TypeKind};

pub(crate) async fn open_module(context: &Context, site: &Site) -> Result<RecordId, Failure> {
    let generations = generations(context, site);
    let found = module_record(&generations, site);
    let displaced = displaced_by(&generations, found.as_deref());
    if let Some(displaced) = displaced {
        require_announced(context, displaced, "replaced")?;
    }
    let is_ready = found.as_ref().is_some_and(|record| record.ready);
    let (hook, action) = if is_ready {
        (Hook::PreUpdate, Action::Update)
    } else {
        (Hook::PreCreate, Action::Create)
    };
    pause_at(context, &site.address, &site.type_name, &site.hooks, hook).await?;
    supersede(context, displaced.map(AsRef::as_ref));
    let id = match found {
        Some(record) => {
            seat(context, &record, site);
            if record.status.is_complete() && !context.announced.touched.contains(&record.id) {
                return Ok(record.id);
            }
            record.id
        }
        None => {
            let mut record = new_record(context, site);
            record.physical_id = Some(record.uuid.to_string());
            context.add(record)
        }
    };
    context.set_status(id, action.in_progress(), "");
    Ok(id)
}

pub(crate) async fn close_module(context: &Context, closing: &Closing) -> Result<(), Failure> {
    let Some(record) = closing.record.id().and_then(|id| context.record(id)) else { return Ok(()) };
    let (site, properties) = (&closing.module.site, &closing.module.properties);
    let differs = |old: &Value, new: &Value| old != new || old.holds_secret() != new.holds_secret();
    if !record.ready
        || differs(&record.properties, properties)
        || differs(&record.metadata, &site.metadata)
        || differs(&record.reference, &closing.reference)
    {
        context.change(record.id, |record| {
            record.updated_at = record.ready.then(Timestamp::now);
            record.properties = properties.clone();
            record.metadata = site.metadata.clone();
            record.reference = closing.reference.clone();
            record.ready = true;
        });
    }
    if !record.status.is_complete() {
        if let Some(TypeKind::Group(kind)) = context.catalog.kind(&record.implementation)
            && let Some(data) = kind.completed(properties, &record.data)
        {
            context.change(record.id, |record| record.data = data);
        }
        context.set_status(record.id, record.status.action.complete(), "");
    }
    let hook = if record.ready { Hook::PostUpdate } else { Hook::PostCreate };
    pause_at(context, &site.address, &site.type_name, &site.hooks, hook).await
}
