//! Matches a wanted resource with its records. Planning and applying both decide here, so they
//! differ only by what is known.

use std::sync::Arc;

use calor_model::schema::Lookup;
use calor_model::{Map, Name, Step, Value};

use crate::context::Context;
use crate::ground::has_moved;
use crate::site::{Leaf, Parent, Site};
use calor_core::{
    Assessment, Diff, Effect, Failure, Harm, Operation, OperationKind, Place, Reason,
    ResourceRecord, Role, Secrets,
};

pub(crate) struct Decision {
    /// The record that holds the address now.
    pub current: Option<Arc<ResourceRecord>>,
    /// Why `current` cannot stay.
    pub replace_reason: Option<ReplaceReason>,
    /// The record to go on with: `current`, or one that it had replaced. Otherwise one is made.
    pub in_place: Option<InPlaceDiff>,
    pub resolved: Resolved,
    /// The operation may not bring `in_place` in line, so it goes on as it is.
    pub is_spared: bool,
    /// What a rollback cannot undo, to follow the resource's address.
    pub residue: Option<String>,
}

/// A record, and what it takes to bring it in line.
pub(crate) struct InPlaceDiff {
    pub record: Arc<ResourceRecord>,
    pub diff: Diff,
    /// One for each of `diff.changed`.
    pub assessments: Vec<Assessment>,
}

pub(crate) enum ReplaceReason {
    Properties(Box<InPlaceDiff>),
    Other(Reason),
}

/// Properties with names turned into ids.
pub(crate) struct Resolved {
    pub properties: Value,
    /// As [`ResourceRecord::unresolved`].
    pub unresolved: Value,
    /// Each of these keeps its name.
    pub failures: Vec<(Lookup, Failure)>,
}

/// Which names to ask the cloud about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Asking {
    /// Those whose id is needed.
    ForIds,
    /// Also those that only have to exist.
    ForAll,
}

pub(crate) async fn decide(context: &Context, leaf: &Leaf, asking: Asking) -> Decision {
    let (operation, site) = (&context.operation, &leaf.site);
    let generations = generations(context, site);
    let is_named = site.role != Role::Owned;
    let mut decision = match original(operation, site, &generations) {
        Some(original) if is_named => going_back(context, leaf, original, asking).await,
        _ => going_forward(context, leaf, &generations, asking).await,
    };
    decision.current = generations.iter().rfind(|record| !record.superseded).cloned();
    if is_named && operation.is_outside_resize(&site.address) {
        spare_from_resize(leaf, &mut decision);
    }
    tracing::debug!(
        address = %site.address,
        kept = decision.in_place.as_ref().map(|in_place| in_place.record.id.0),
        changed = ?decision.in_place.as_ref().map(|in_place| &in_place.diff.changed),
        replaced = decision.replace_reason.is_some(),
        spared = decision.is_spared,
        "decided"
    );
    decision
}

/// The present record if it can stay, or else one that an unfinished operation has replaced.
async fn going_forward(
    context: &Context,
    leaf: &Leaf,
    generations: &[Arc<ResourceRecord>],
    asking: Asking,
) -> Decision {
    let current = generations.iter().rfind(|record| !record.superseded);
    let earlier = generations.iter().rev().filter(|record| record.superseded && record.is_ready());
    let mut replace_reason = None;
    for record in current.into_iter().chain(earlier) {
        let resolved = resolve(context, leaf, Some(record), asking).await;
        match in_place(context, leaf, record, &resolved.properties) {
            Ok(in_place) => {
                return Decision { replace_reason, ..Decision::new(Some(in_place), resolved) };
            }
            Err(why) if !record.superseded => replace_reason = Some(why),
            Err(_) => {}
        }
    }
    Decision { replace_reason, ..Decision::new(None, resolve(context, leaf, None, asking).await) }
}

/// In a rollback, the resource that was at the site before the operation, if it is still whole.
fn original<'a>(
    operation: &Operation,
    site: &Site,
    generations: &'a [Arc<ResourceRecord>],
) -> Option<&'a Arc<ResourceRecord>> {
    if !operation.is_rolling_back {
        return None;
    }
    let whole = generations.iter().filter(|record| {
        record.is_ready()
            && !(operation.has_added(record) || record.is_deleting() || record.is_external())
            && (record.role, &record.implementation) == (site.role, &site.implementation)
            && record.place.is(&site.place)
    });
    whole.max_by_key(|record| !record.superseded)
}

/// The original is kept whatever it takes, and gets back each property that can be set in place.
async fn going_back(
    context: &Context,
    leaf: &Leaf,
    record: &Arc<ResourceRecord>,
    asking: Asking,
) -> Decision {
    let mut resolved = resolve(context, leaf, Some(record), asking).await;
    let limit = match context.permit(record, Harm::Rebuild) {
        Some(_) => Effect::Replace,
        None => Effect::Rebuild,
    };
    // Half an update may have left more in the cloud than the recorded properties tell.
    let mut seen = ResourceRecord::clone(record);
    for (name, value) in record.pending.entries().iter().filter(|(_, value)| value.is_known()) {
        seen.properties = seen.properties.with(name.clone(), value.clone());
    }
    let wanted = InPlaceDiff::new(leaf, &Arc::new(seen), &resolved.properties);
    let stuck: Vec<&Name> = wanted.taking(limit).collect();
    for &name in &stuck {
        let held = wanted.record.properties[name].clone();
        resolved.properties = resolved.properties.with(name.clone(), held);
        resolved.unresolved = match record.unresolved.get(name) {
            Some(written) => resolved.unresolved.with(name.clone(), written.clone()),
            None => resolved.unresolved.without(name),
        };
    }
    let possible = InPlaceDiff::new(leaf, record, &resolved.properties);
    let is_others_work =
        (context.good_serial + 1..context.operation.since).contains(&record.changed_in);
    let names: Vec<String> = stuck.iter().map(|name| format!("`{name}`")).collect();
    let (is_spared, residue) = if record.is_unhealthy() {
        (true, Some(format!("is unhealthy, and is left as it is: {}", record.reason)))
    } else if is_others_work {
        let differs = !wanted.diff.changed.is_empty();
        (true, differs.then(|| "keeps what an earlier operation changed".to_owned()))
    } else {
        let residue =
            format!("keeps its present {}, which a rollback cannot change", names.join(" and "));
        (possible.effect() >= limit, (!stuck.is_empty()).then_some(residue))
    };
    Decision { is_spared, residue, ..Decision::new(Some(possible), resolved) }
}

/// Nobody reviews a resize, so outside its group it makes only changes in place.
fn spare_from_resize(leaf: &Leaf, decision: &mut Decision) {
    let Some(current) = decision.current.as_ref().filter(|current| current.is_ready()) else {
        return;
    };
    let is_harmless = (decision.in_place.as_ref())
        .is_some_and(|it| it.record.id == current.id && it.effect() == Effect::InPlace);
    if !is_harmless {
        decision.in_place = Some(InPlaceDiff::new(leaf, current, &current.properties));
        decision.is_spared = true;
    }
}

impl Decision {
    fn new(in_place: Option<InPlaceDiff>, resolved: Resolved) -> Self {
        let (current, replace_reason, residue) = (None, None, None);
        Self { current, replace_reason, in_place, resolved, is_spared: false, residue }
    }

    /// The record that gives up its address.
    pub(crate) fn displaced(&self) -> Option<&Arc<ResourceRecord>> {
        let staying = self.in_place.as_ref().map(|in_place| in_place.record.id);
        self.current.as_ref().filter(|current| Some(current.id) != staying)
    }

    /// The record that goes on as it is, though it is not as the template says.
    pub(crate) fn spared(&self) -> Option<&Arc<ResourceRecord>> {
        self.in_place.as_ref().filter(|_| self.is_spared).map(|in_place| &in_place.record)
    }
}

/// The records at a site, oldest first.
pub(crate) fn generations(context: &Context, site: &Site) -> Vec<Arc<ResourceRecord>> {
    site.parent
        .recorded()
        .map(|parent| context.ledger().generations(parent, &site.name))
        .unwrap_or_default()
}

/// The record that a nested template or group goes on with, if there is one.
pub(crate) fn module_record(
    generations: &[Arc<ResourceRecord>],
    site: &Site,
) -> Option<Arc<ResourceRecord>> {
    let modules = generations.iter().filter(|record| {
        record.role == Role::Module
            && !record.is_absent()
            && (record.is_placeholder()
                || (record.implementation == site.implementation && record.place.is(&site.place)))
    });
    modules.max_by_key(|record| !record.superseded).cloned()
}

/// For a pass that changes nothing: what holds the resources inside a nested template or group.
pub(crate) fn recorded_parent(context: &Context, site: &Site) -> Parent {
    let record = module_record(&generations(context, site), site);
    record.map_or(Parent::Unmade, |record| Parent::Record(record.id))
}

/// The record that gives up its address when a module goes on with `found`, or with a new one.
pub(crate) fn displaced_by<'a>(
    generations: &'a [Arc<ResourceRecord>],
    found: Option<&ResourceRecord>,
) -> Option<&'a Arc<ResourceRecord>> {
    let found_id = found.map(|found| found.id);
    generations.iter().rfind(|record| !record.superseded && Some(record.id) != found_id)
}

/// Nothing can be carried from one region or project to another.
pub(crate) fn change_of_place(record: &ResourceRecord, site: &Site) -> Reason {
    Reason::Elsewhere { from: record.place.to_string(), to: site.place.to_string() }
}

/// The names of the entries that differ between two maps.
pub(crate) fn differing(old: &Value, new: &Value) -> Vec<Name> {
    let removed = old.entries().keys().filter(|name| new.get(name).is_none());
    new.entries().keys().chain(removed).filter(|name| old[name] != new[name]).cloned().collect()
}

impl InPlaceDiff {
    pub(crate) fn new(leaf: &Leaf, record: &Arc<ResourceRecord>, properties: &Value) -> Self {
        let mut changed = differing(&record.properties, properties);
        let pending: Vec<Name> = record
            .pending
            .entries()
            .keys()
            .filter(|name| !changed.contains(name))
            .cloned()
            .collect();
        changed.extend(pending);
        let (old, new) = (&record.metadata, &leaf.site.metadata);
        let metadata_changed = new.is_unknown() || !differing(old, new).is_empty();
        let diff = Diff {
            old: record.properties.clone(),
            new: properties.clone(),
            changed,
            metadata_changed,
        };
        let assessments = diff.changed.iter().map(|name| leaf.kind.assess(&diff, name)).collect();
        Self { record: record.clone(), diff, assessments }
    }

    pub(crate) fn effect(&self) -> Effect {
        self.assessments.iter().map(|assessment| assessment.effect).max().unwrap_or(Effect::InPlace)
    }

    /// The changed properties that take `effect` or worse.
    pub(crate) fn taking(&self, effect: Effect) -> impl Iterator<Item = &Name> {
        let changes = self.diff.changed.iter().zip(&self.assessments);
        changes.filter(move |(_, assessment)| assessment.effect >= effect).map(|(name, _)| name)
    }

    pub(crate) fn needs_work(&self) -> bool {
        !self.record.status.is_complete()
            || !self.diff.changed.is_empty()
            || self.diff.metadata_changed
    }
}

fn in_place(
    context: &Context,
    leaf: &Leaf,
    record: &Arc<ResourceRecord>,
    properties: &Value,
) -> Result<InPlaceDiff, ReplaceReason> {
    let (operation, other) = (&context.operation, |reason| Err(ReplaceReason::Other(reason)));
    if let OperationKind::Converge { replace, .. } = &operation.kind
        && replace.contains(&record.id)
    {
        return other(Reason::Requested);
    }
    if record.role != leaf.site.role || record.implementation != leaf.site.implementation {
        return other(Reason::TypeChanged { from: record.type_name.clone() });
    }
    if !record.place.is(&leaf.site.place) {
        return other(change_of_place(record, &leaf.site));
    }
    if has_moved(context, &leaf.site, record) {
        return other(Reason::Note("it moves to another container or host".to_owned()));
    }
    if record.is_external() {
        return other(Reason::Note("the existing resource is no longer used".to_owned()));
    }
    if record.is_unhealthy() {
        return other(Reason::Unhealthy(record.reason.clone()));
    }
    if record.is_deleting() {
        return other(Reason::Unhealthy("an earlier operation began to delete it".to_owned()));
    }
    // A resumed operation has replaced it already.
    if record.is_ready()
        && !operation.has_made(record)
        && let Some(why) = leaf.kind.always_replaced(properties)
    {
        return other(Reason::Note(why));
    }
    let in_place = InPlaceDiff::new(leaf, record, properties);
    // Half a creation can only be finished as it was begun. Nothing depends on it yet.
    let is_fit = if record.is_ready() {
        in_place.effect() < Effect::Replace
    } else {
        in_place.diff.changed.is_empty()
    };
    if !is_fit {
        return Err(ReplaceReason::Properties(Box::new(in_place)));
    }
    if let Some(by) = context.upheaval.lock().carried.get(&record.id) {
        return other(Reason::Carried { by: by.clone() });
    }
    context.wiped_by(record).map_or(Ok(in_place), |host| other(Reason::Wiped { host }))
}

/// A property that is written as it was for `record` keeps the ids that it got then, so an
/// unchanged resource costs no request, and a name that now means something else changes nothing.
pub(crate) async fn resolve(
    context: &Context,
    leaf: &Leaf,
    record: Option<&Arc<ResourceRecord>>,
    asking: Asking,
) -> Resolved {
    let mut resolved = Resolved {
        properties: leaf.properties.clone(),
        unresolved: Value::NULL,
        failures: Vec::new(),
    };
    let is_settled = |it: &&Arc<ResourceRecord>| it.is_ready() && it.pending.is_null();
    if let Some(record) =
        record.filter(is_settled).filter(|_| leaf.site.has(|it| it.ignores_changes))
    {
        return Resolved { properties: record.properties.clone(), ..resolved };
    }
    let mut unresolved = Map::new();
    let kept = record.filter(|it| it.is_ready() && it.implementation == leaf.site.implementation);
    let ignored = kept.map(|_| context.directives.ignored(&leaf.site.address)).unwrap_or_default();
    for (record, name) in kept.iter().flat_map(|record| ignored.iter().map(move |it| (record, it)))
    {
        resolved.properties = match record.properties.get(name) {
            Some(held) => resolved.properties.with(name.clone(), held.clone()),
            None => resolved.properties.without(name),
        };
        unresolved.extend(record.unresolved.get(name).map(|it| (name.clone(), it.clone())));
    }
    for lookup in &leaf.lookups {
        let Some(Step::Key(top)) = lookup.path.first() else { continue };
        if ignored.contains(top) {
            continue;
        }
        let written = &leaf.properties[top];
        match record.filter(|record| {
            record.unresolved.get(top).unwrap_or(&record.properties[top]) == written
                && record.place.is(&leaf.site.place)
        }) {
            Some(record) if record.unresolved.get(top).is_none() => {}
            Some(record) => {
                resolved.properties =
                    resolved.properties.with(top.clone(), record.properties[top].clone())
            }
            None if !lookup.resolve && asking == Asking::ForIds => {}
            None => match look_up(context, &leaf.site.place, lookup).await {
                Ok(id) if lookup.resolve => {
                    resolved.properties = resolved.properties.replacing(&lookup.path, id)
                }
                Ok(_) => {}
                Err(failure) => resolved.failures.push((lookup.clone(), failure)),
            },
        }
        if resolved.properties[top] != *written {
            unresolved.insert(top.clone(), written.clone());
        }
    }
    if !unresolved.is_empty() {
        resolved.unresolved = unresolved.into();
    }
    resolved
}

pub(crate) async fn look_up(
    context: &Context,
    place: &Place,
    lookup: &Lookup,
) -> Result<Value, Failure> {
    let Some(name) = lookup.name.as_str() else { return Ok(lookup.name.clone()) };
    if !place.is_known() {
        return Ok(Value::unknown());
    }
    if context.ledger().with_physical_id(name).any(|record| record.place.is(place)) {
        return Ok(lookup.name.clone());
    }
    let catalog = context.catalog_at(place);
    match context.cancellation.step(catalog.look_up(&lookup.kind, name)).await {
        Ok(id) => Ok(Value::from(id).marked_like(&lookup.name)),
        Err(failure) => {
            let secrets = Secrets::of([&lookup.name]);
            let hint = failure.hint.filter(|_| !lookup.name.is_secret());
            Err(Failure { message: secrets.scrub(&failure.message), hint, ..failure })
        }
    }
}
