//! Matches a wanted resource with its records. Planning and applying both decide here, so they
//! differ only by what is known.

use std::sync::Arc;

use calor_model::schema::Lookup;
use calor_model::{Address, Map, Name, Step, Value};

use crate::context::Context;
use crate::walk::{Leaf, Parent, Site};
use crate::{Action, Assessment, Diff, Effect, Failure, Reason, ResourceRecord, Role};

pub(crate) struct Decision {
    /// The record that holds the address now.
    pub current: Option<Arc<ResourceRecord>>,
    /// Why `current` cannot stay.
    pub misfit: Option<Misfit>,
    /// The record to go on with: `current`, or one that it had replaced. Otherwise one is made.
    pub fit: Option<Fit>,
    pub resolved: Resolved,
}

/// A record, and what it takes to bring it in line.
pub(crate) struct Fit {
    pub record: Arc<ResourceRecord>,
    pub diff: Diff,
    /// One for each of `diff.changed`.
    pub assessments: Vec<Assessment>,
}

pub(crate) enum Misfit {
    Properties(Box<Fit>),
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

pub(crate) async fn decide(
    context: &Context,
    leaf: &Leaf,
    replace: &[Address],
    asking: Asking,
) -> Decision {
    let generations = generations(context, &leaf.site);
    let current = generations.iter().rfind(|record| !record.superseded).cloned();
    let is_requested = replace.iter().any(|address| address.contains(&leaf.site.address));
    let mut misfit = None;
    let earlier = generations.iter().rev().filter(|record| record.superseded && record.ready);
    for record in current.iter().chain(earlier) {
        let resolved = resolve(context, leaf, Some(record), asking).await;
        let tried = if is_requested {
            Err(Misfit::Other(Reason::Requested))
        } else {
            fit(leaf, record, &resolved.properties)
        };
        match tried {
            Ok(fit) => {
                return Decision { current: current.clone(), misfit, fit: Some(fit), resolved };
            }
            Err(why) if !record.superseded => misfit = Some(why),
            Err(_) => {}
        }
    }
    Decision { current, misfit, fit: None, resolved: resolve(context, leaf, None, asking).await }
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
    generations
        .iter()
        .rfind(|record| {
            record.role == Role::Module
                && (record.implementation == site.implementation || record.is_placeholder())
        })
        .cloned()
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

/// The names of the entries that differ between two maps.
pub(crate) fn differing(old: &Value, new: &Value) -> Vec<Name> {
    let removed = old.entries().keys().filter(|name| new.get(name).is_none());
    new.entries().keys().chain(removed).filter(|name| old[name] != new[name]).cloned().collect()
}

impl Fit {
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

fn fit(leaf: &Leaf, record: &Arc<ResourceRecord>, properties: &Value) -> Result<Fit, Misfit> {
    let other = |reason| Err(Misfit::Other(reason));
    if record.role != leaf.site.role || record.implementation != leaf.site.implementation {
        return other(Reason::TypeChanged { from: record.type_name.clone() });
    }
    if record.external {
        return other(Reason::Note("the existing resource is no longer used".to_owned()));
    }
    if record.broken {
        return other(Reason::Broken(record.reason.clone()));
    }
    if record.status.action == Action::Delete {
        return other(Reason::Broken("an earlier operation began to delete it".to_owned()));
    }
    if let Some(why) = leaf.kind.always_replaced(properties).filter(|_| record.ready) {
        return other(Reason::Note(why));
    }
    let fit = Fit::new(leaf, record, properties);
    // Half a creation can only be finished as it was begun. Nothing depends on it yet.
    let is_fit =
        if record.ready { fit.effect() < Effect::Replace } else { fit.diff.changed.is_empty() };
    if is_fit { Ok(fit) } else { Err(Misfit::Properties(Box::new(fit))) }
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
    let mut unresolved = Map::new();
    for lookup in &leaf.lookups {
        let Some(Step::Key(top)) = lookup.path.first() else { continue };
        let written = &leaf.properties[top];
        match record.filter(|record| {
            record.unresolved.get(top).unwrap_or(&record.properties[top]) == written
        }) {
            Some(record) if record.unresolved.get(top).is_none() => {}
            Some(record) => {
                resolved.properties =
                    resolved.properties.with(top.clone(), record.properties[top].clone())
            }
            None if !lookup.resolve && asking == Asking::ForIds => {}
            None => match look_up(context, lookup).await {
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

pub(crate) async fn look_up(context: &Context, lookup: &Lookup) -> Result<Value, Failure> {
    let Some(name) = lookup.name.as_str() else { return Ok(lookup.name.clone()) };
    if context.ledger().with_physical_id(name).next().is_some() {
        return Ok(lookup.name.clone());
    }
    match context.pace.step(context.catalog.look_up(&lookup.kind, name)).await {
        Ok(id) => Ok(Value::from(id).marked_like(&lookup.name)),
        Err(failure) => {
            let secrets = crate::context::Secrets::of([&lookup.name]);
            let hint = failure.hint.filter(|_| !lookup.name.is_secret());
            Err(Failure { message: secrets.scrub(&failure.message), hint, kind: failure.kind })
        }
    }
}
