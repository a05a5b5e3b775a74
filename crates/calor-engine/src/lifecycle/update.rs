use std::sync::Arc;

use calor_model::Value;
use jiff::Timestamp;

use super::repeating;
use crate::context::Context;
use crate::decide::{InPlaceDiff, Resolved};
use crate::site::Leaf;
use calor_core::{Action, Failure, Job, ResourceRecord};

/// Changes a resource in place. Until that is done the record keeps the old properties and lists
/// the changing ones as pending, so that any later goal sets them again.
pub(super) async fn update(
    context: &Arc<Context>,
    leaf: &Leaf,
    in_place: &InPlaceDiff,
    resolved: &Resolved,
) -> Result<(), Failure> {
    let (id, kind, diff) = (in_place.record.id, &leaf.kind, &in_place.diff);
    let predicted = kind.predict_update(diff, &in_place.record.attributes);
    context.change(id, |record| {
        for name in diff.changed.iter().filter(|name| in_place.record.pending.get(name).is_none()) {
            record.pending = record.pending.with(name.clone(), Value::unknown());
        }
        for properties in [&diff.old, &diff.new].into_iter().filter(|_| !kind.is_local()) {
            if !record.attempted.contains(properties) {
                record.attempted.push(properties.clone());
            }
        }
        let unaffected = record
            .attributes
            .entries()
            .iter()
            .filter(|(name, value)| predicted.get(*name) == Some(value));
        record.attributes =
            Value::map(unaffected.map(|(name, value)| (name.clone(), value.clone())))
                .keyed_like(&record.attributes);
        record.latest = Value::NULL;
        record.changed_in = context.serial;
        record.updated_at = Some(Timestamp::now());
    });
    context.set_status(id, Action::Update.in_progress(), "");
    if !kind.is_local() {
        context.durable().await;
    }

    let aim = |record: &mut ResourceRecord| {
        record.properties = resolved.properties.clone();
        record.unresolved = resolved.unresolved.clone();
        record.metadata = leaf.site.metadata.clone();
    };
    let mut aimed = context.present(id)?;
    aim(Arc::make_mut(&mut aimed));
    let job = Job::new(context.clone(), aimed);
    repeating(context, || kind.update(&job, diff)).await?;
    context.change(id, |record| {
        aim(record);
        record.pending = Value::NULL;
        record.attempted.clear();
    });
    context.set_status(id, Action::Update.complete(), "");
    Ok(())
}
