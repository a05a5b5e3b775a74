//! Takes in what exists already: an external resource, or an import.

use std::collections::BTreeMap;
use std::sync::Arc;

use calor_model::{Address, Value};

use super::converge::current;
use super::existing::FOUND_BY;
use super::{new_record, repeating, require_announced, seat, supersede};
use crate::context::Context;
use crate::decide::{Asking, Fit, resolve};
use crate::walk::Leaf;
use crate::{Action, Effect, Failure, Health, Job, Observation, ResourceRecord};

pub(crate) struct ImportTarget {
    /// A string, or unknown.
    pub physical_id: Value,
    pub current: Option<Arc<ResourceRecord>>,
    /// `current` is that very thing.
    pub is_recorded: bool,
}

/// What `leaf` is to take in, if anything. An external resource that loses its `external_id` is imported.
pub(crate) fn import_target(
    context: &Context,
    leaf: &Leaf,
    imports: &BTreeMap<Address, String>,
) -> Option<ImportTarget> {
    let current = current(context, &leaf.site);
    let same = current
        .as_ref()
        .filter(|record| record.implementation == leaf.site.implementation && !record.broken);
    let recorded_id = Value::from(same.and_then(|record| record.physical_id.as_deref()));
    let physical_id = match (&leaf.external_id, imports.get(&leaf.site.address)) {
        (Some(external_id), _) => external_id.clone(),
        (None, Some(import)) if recorded_id.as_str() != Some(import) => import.as_str().into(),
        // What was found by name stays someone else's, and a resource is made beside it.
        (None, _) if same.is_some_and(|it| it.external && it.data[FOUND_BY].is_null()) => {
            recorded_id.clone()
        }
        (None, _) => return None,
    };
    Some(ImportTarget { is_recorded: physical_id == recorded_id, physical_id, current })
}

/// Refuses an `external_id` that is not `current`'s id. Going on would delete a resource of the
/// stack's own for what may be a typing mistake.
pub(crate) fn displacement(leaf: &Leaf, current: Option<&ResourceRecord>) -> Option<Failure> {
    current.filter(|record| leaf.external_id.is_some() && record.ready && !record.external)?;
    let message =
        format!("`{}` exists already, and its id is not this `external_id`", leaf.site.address);
    let hint = "give its own id, or give the external resource another name";
    Some(Failure::new(message).with_hint(hint.to_owned()))
}

/// Reads the thing, and gives the record that it would have and the update that it needs.
pub(crate) async fn examine(
    context: &Arc<Context>,
    leaf: &Leaf,
    physical_id: &str,
) -> Result<Fit, Failure> {
    let mut resolved = resolve(context, leaf, None, Asking::ForIds).await;
    if let Some((_, failure)) = resolved.failures.pop() {
        return Err(failure);
    }
    let mut record = ResourceRecord {
        status: Action::Adopt.complete(),
        physical_id: Some(physical_id.to_owned()),
        properties: resolved.properties.clone(),
        unresolved: resolved.unresolved,
        ready: true,
        external: leaf.external_id.is_some(),
        ..new_record(context, &leaf.site)
    };
    let job = Job::stray(context, &record, record.physical_id.clone());
    let type_name = &leaf.site.type_name;
    match repeating(context, || leaf.kind.observe(&job)).await? {
        Observation::Gone => {
            return Err(Failure::new(format!(
                "the cloud has no {type_name} with the id `{physical_id}`"
            )));
        }
        Observation::Present { health: Health::Broken(why), .. } => {
            return Err(Failure::new(format!("`{physical_id}` cannot be used: {why}")));
        }
        _ if record.external => {}
        Observation::Unobservable => {
            return Err(Failure::new(format!(
                "a {type_name} is nothing in the cloud, so it cannot be imported"
            )));
        }
        Observation::Present { differences, .. } if differences.is_empty() => {}
        Observation::Present { differences, .. } => {
            let mark = |(name, seen): (calor_model::Name, Value)| {
                (name.clone(), seen.marked_like(&record.properties[&name]))
            };
            record.pending = Value::map(differences.into_iter().map(mark));
        }
    }
    let fit = Fit::new(leaf, &Arc::new(record), &resolved.properties);
    if let Some(name) = fit.taking(Effect::Rebuild).find(|name| fit.diff.new[name].is_known()) {
        let seen = fit.record.pending[name].brief();
        return Err(Failure::new(format!(
            "`{physical_id}` has {seen} as its `{name}`, which cannot be changed in place"
        ))
        .with_hint("make the template say what the resource has".to_owned()));
    }
    Ok(fit)
}

/// Records what `leaf` takes in, and says whether that is news.
pub(super) async fn import(context: &Arc<Context>, leaf: &Leaf) -> Result<bool, Failure> {
    let Some(ImportTarget { physical_id, current, is_recorded }) =
        import_target(context, leaf, &context.announced.imports)
    else {
        return Ok(false);
    };
    if let Some(record) = current.as_ref().filter(|_| is_recorded && leaf.external_id.is_some()) {
        seat(context, record, &leaf.site);
        if !record.external {
            context.change(record.id, |record| {
                (record.external, record.ready, record.pending) = (true, true, Value::NULL)
            });
            context.set_status(record.id, Action::Adopt.complete(), "now external");
        }
        return Ok(!record.external);
    }
    displacement(leaf, current.as_deref()).map_or(Ok(()), Err)?;
    let physical_id = physical_id
        .as_str()
        .ok_or_else(|| Failure::new("its `external_id` could not be worked out"))?;
    let mut record =
        Arc::unwrap_or_clone(Box::pin(examine(context, leaf, physical_id)).await?.record);
    match &current {
        Some(current) if is_recorded => {
            (record.id, record.attributes) = (current.id, current.attributes.clone())
        }
        Some(current) => require_announced(context, current, "replaced")?,
        None => {}
    }
    let id = record.id;
    if is_recorded {
        context.change(id, |current| *current = record);
        context.keep(id);
    } else {
        supersede(context, current.as_deref());
        context.add(record);
    }
    context.set_status(id, Action::Adopt.complete(), "");
    Ok(true)
}
