//! Takes in what exists already: an external resource, or an import.

use std::sync::Arc;

use calor_model::Value;

use super::converge::current;
use super::existing::FOUND_BY;
use super::strangers::require_unclaimed;
use super::{new_record, repeating, require_permit, require_unheld, seat, supersede};
use crate::context::Context;
use crate::decide::{Asking, InPlaceDiff, resolve};
use crate::site::Leaf;
use calor_core::{
    Action, Effect, EventKind, Failure, FailureKind, Harm, Health, Host, Job, Observation,
    OperationKind, Origin, OwnedResource, Place, ResourceRecord, Transition,
};

/// The note of the name that an import was asked for by. It is not looked up again.
const IMPORTED_AS: &str = "imported_as";

pub(crate) struct ImportTarget {
    /// A string, or unknown.
    pub physical_id: Value,
    pub current: Option<Arc<ResourceRecord>>,
    /// `current` is that very thing.
    pub is_recorded: bool,
}

/// What `leaf` is to take in, if anything. An external resource that loses its `external_id` is imported.
pub(crate) async fn import_target(
    context: &Arc<Context>,
    leaf: &Leaf,
) -> Result<Option<ImportTarget>, Failure> {
    let import = match asked(context, leaf) {
        Some(asked) => Some(Box::pin(id_to_import(context, leaf, asked)).await?),
        None => None,
    };
    Ok(target(context, leaf, import.as_deref()))
}

/// The id that `asked` stands for, be it an id or a name.
pub(crate) async fn id_to_import(
    context: &Arc<Context>,
    leaf: &Leaf,
    asked: &str,
) -> Result<String, Failure> {
    let current = current(context, &leaf.site);
    let is_it = |record: &&Arc<ResourceRecord>| {
        [record.physical_id.as_deref(), record.data[IMPORTED_AS].as_str()].contains(&Some(asked))
    };
    if let Some(id) = current.as_ref().filter(is_it).and_then(|record| record.physical_id.clone()) {
        return Ok(id);
    }
    if Place::is_unique(asked) || !leaf.site.place.is_known() {
        return Ok(asked.to_owned());
    }
    let mut record = new_record(context, &leaf.site, None);
    record.properties = resolve(context, leaf, None, Asking::ForIds).await.properties;
    let job = Job::detached(context.clone(), &record, None);
    let named = repeating(context, || leaf.kind.named(&job, asked)).await?;
    Ok(named.unwrap_or_else(|| asked.to_owned()))
}

pub(crate) fn remember_import(record: &mut ResourceRecord, asked: &str) {
    if record.physical_id.as_deref() != Some(asked) {
        record.data = record.data.with(IMPORTED_AS, asked);
    }
}

/// What comes along with a resource that is to be imported, such as a server's own ports.
pub(crate) async fn owned_resources(
    context: &Arc<Context>,
    leaf: &Leaf,
    record: &ResourceRecord,
) -> Result<Vec<OwnedResource>, Failure> {
    if record.is_external() {
        return Ok(Vec::new());
    }
    let job = Job::detached(context.clone(), record, record.physical_id.clone());
    repeating(context, || leaf.kind.owned_resources(&job)).await
}

fn asked<'a>(context: &'a Context, leaf: &Leaf) -> Option<&'a str> {
    match &context.operation.kind {
        OperationKind::Converge { imports, .. } if !context.operation.is_rolling_back => {
            imports.get(&leaf.site.address).map(String::as_str)
        }
        _ => None,
    }
}

fn target(context: &Context, leaf: &Leaf, import: Option<&str>) -> Option<ImportTarget> {
    let current = current(context, &leaf.site);
    let same = current.as_ref().filter(|record| {
        record.implementation == leaf.site.implementation
            && record.place.is(&leaf.site.place)
            && !record.is_unhealthy()
            && !record.is_deleting()
    });
    let recorded_id = same.map(|record| record.id_value()).unwrap_or_default();
    let physical_id = match (&leaf.external_id, import) {
        (Some(external_id), _) => external_id.clone(),
        (None, Some(import)) if recorded_id.as_str() != Some(import) => import.into(),
        // What was found by name stays someone else's, and a resource is made beside it.
        (None, _) if same.is_some_and(|it| it.is_external() && it.data[FOUND_BY].is_null()) => {
            recorded_id.clone()
        }
        (None, _) => return None,
    };
    Some(ImportTarget { is_recorded: physical_id == recorded_id, physical_id, current })
}

/// Refuses an `external_id` that is not `current`'s id. Going on would delete a resource of the
/// stack's own for what may be a typing mistake.
pub(crate) fn displacement(leaf: &Leaf, current: Option<&ResourceRecord>) -> Option<Failure> {
    current.filter(|record| {
        leaf.external_id.is_some() && record.is_ready() && !record.is_external()
    })?;
    let message =
        format!("`{}` exists already, and its id is not this `external_id`", leaf.site.address);
    let hint = "give its own id, or give the external resource another name";
    Some(Failure::new(message).with_hint(hint.to_owned()))
}

/// Reads the thing, and gives the record that it would have and the update that it needs, and its
/// attributes as they are now.
pub(crate) async fn examine(
    context: &Arc<Context>,
    leaf: &Leaf,
    physical_id: &str,
) -> Result<(InPlaceDiff, Value), Failure> {
    let mut resolved = resolve(context, leaf, None, Asking::ForIds).await;
    // The resource may well stand on something that is gone, as a server does on its image.
    resolved.failures.retain(|(lookup, failure)| {
        failure.kind != FailureKind::NotFound || !lookup.name.as_str().is_some_and(Place::is_unique)
    });
    if let Some((_, failure)) = resolved.failures.pop() {
        return Err(failure);
    }
    let before = current(context, &leaf.site);
    let mut record =
        new_record(context, &leaf.site, before.as_deref()).existing(physical_id.to_owned());
    record.status = Action::Adopt.complete();
    (record.properties, record.unresolved) = (resolved.properties.clone(), resolved.unresolved);
    record.origin = Origin::External;
    record.mark_id_like(&leaf.external_id.clone().unwrap_or_default());
    let shown_id = record.shown_id().unwrap_or_default().to_owned();
    if leaf.external_id.is_none() {
        record.origin = Origin::Imported(context.serial);
        require_unheld(context, &record, physical_id).await?;
    }
    let job = Job::detached(context.clone(), &record, record.physical_id.clone())
        .translated(Value::clone);
    let type_name = &leaf.site.type_name;
    let seen = repeating(context, || leaf.kind.observe(&job)).await?;
    match context.without_ignored(&leaf.site.address, seen) {
        Observation::Gone => {
            let is_name = !record.is_external() && !Place::is_unique(physical_id);
            let hint = is_name.then(|| "nor does the project have one of that name".to_owned());
            let message = format!("the cloud has no {type_name} with the id `{shown_id}`");
            return Err(Failure::new(message).with_hint(hint));
        }
        Observation::Present { health: Health::Unhealthy(why), .. } => {
            return Err(Failure::new(format!("`{shown_id}` cannot be used: {why}")));
        }
        _ if record.is_external() => {}
        Observation::Unobservable => {
            return Err(Failure::new(format!(
                "a {type_name} is nothing in the cloud, so it cannot be imported"
            )));
        }
        Observation::Present { differences, .. } if differences.is_empty() => {}
        Observation::Present { differences, .. } => {
            let mark = |(name, seen): (calor_model::Name, Value)| {
                (name.clone(), context.secrets.mark(&seen).marked_like(&record.properties[&name]))
            };
            record.pending = Value::map(differences.into_iter().map(mark));
            context.secrets.add_seen(&record.displaced_secrets());
        }
    }
    if !record.is_external() {
        let own_id = repeating(context, || leaf.kind.identify(&job)).await?;
        if own_id != physical_id {
            require_unheld(context, &record, &own_id).await?;
            record.physical_id = Some(own_id);
        }
        if leaf.kind.borrows_id() {
            require_unclaimed(context, &record).await?;
        }
    }
    let in_place = InPlaceDiff::new(leaf, &Arc::new(record), &resolved.properties);
    if let Some(name) =
        in_place.taking(Effect::Rebuild).find(|name| in_place.diff.new[name].is_known())
    {
        let seen = in_place.record.pending[name].brief();
        return Err(Failure::new(format!(
            "`{shown_id}` has {seen} as its `{name}`, which cannot be changed in place"
        ))
        .with_hint("make the template say what the resource has".to_owned()));
    }
    Ok((in_place, job.mark_echoes(&job.translated_attributes())))
}

/// Records what `leaf` takes in, and says whether that is news.
pub(super) async fn import(context: &Arc<Context>, leaf: &Leaf) -> Result<bool, Failure> {
    let Some(ImportTarget { physical_id, current, is_recorded }) =
        import_target(context, leaf).await?
    else {
        return Ok(false);
    };
    if let Some(record) = current.as_ref().filter(|_| is_recorded && leaf.external_id.is_some()) {
        seat(context, record, &leaf.site);
        if physical_id.is_secret() && !record.has_secret_id() {
            context.change(record.id, |record| record.mark_id_like(&physical_id));
        }
        if !record.is_external() {
            context.advance(record.id, Transition::Finish)?;
            context.change(record.id, |record| {
                (record.origin, record.pending) = (Origin::External, Value::NULL)
            });
            context.set_status(record.id, Action::Adopt.complete(), "now external");
        }
        return Ok(!record.is_external());
    }
    displacement(leaf, current.as_deref()).map_or(Ok(()), Err)?;
    let given_id = physical_id;
    let physical_id = given_id
        .as_str()
        .ok_or_else(|| Failure::new("its `external_id` could not be worked out"))?;
    let mut record =
        Arc::unwrap_or_clone(Box::pin(examine(context, leaf, physical_id)).await?.0.record);
    match &current {
        Some(current) if is_recorded => {
            (record.id, record.attributes) = (current.id, current.attributes.clone());
            record.mark_echoes();
        }
        Some(current) => _ = require_permit(context, current, Harm::Release, "replaced")?,
        None => {}
    }
    record.mark_id_like(&given_id);
    asked(context, leaf).inspect(|asked| remember_import(&mut record, asked));
    // They are read first, so that they share a commit with their owner.
    let owned = Box::pin(owned_resources(context, leaf, &record)).await?;
    owned.iter().try_for_each(|owned| context.adopt_owned(&record, owned))?;
    let id = record.id;
    if is_recorded {
        context.change(id, |current| *current = record);
        context.keep(id);
    } else {
        supersede(context, current.as_deref());
        context.add(record);
    }
    context.write(|ledger| {
        ledger.change_operation(|operation| {
            if let OperationKind::Converge { imports, .. } = &mut operation.kind {
                imports.remove(&leaf.site.address);
            }
        })
    });
    context.set_status_as(id, Action::Adopt.complete(), EventKind::Imported, "");
    Ok(true)
}
