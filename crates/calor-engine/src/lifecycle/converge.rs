//! Brings one wanted resource in line: keeps, finishes, updates, replaces or creates it.

use std::sync::Arc;

use calor_model::{Address, Expr, Hook, Name, Restrictions, Span, Value};

use super::claims::take_claims;
use super::create::create;
use super::existing::{found, remember_name};
use super::import::import;
use super::update::update;
use super::{
    announce, delete, fail, new_record, pause_at, refusal, require_announced, seat, supersede,
    take_turn,
};
use crate::context::{Context, Secrets};
use crate::decide::{Asking, Decision, Fit, Resolved, decide, generations};
use crate::walk::{Leaf, Parent, Presence, Site, View};
use crate::{
    Action, DeletionPolicy, Effect, Failure, FailureKind, Phase, RecordId, ResourceRecord, Role,
};

pub(crate) async fn converge(context: &Arc<Context>, leaf: &Leaf) -> Result<View, Failure> {
    let site = &leaf.site;
    if !(leaf.properties.is_known() && site.metadata.is_known()) {
        return Err(Failure::new("some of its properties could not be worked out"));
    }
    let found = found(context, leaf).await?;
    let leaf = found.as_deref().unwrap_or(leaf);
    let is_adopted = import(context, leaf).await?;
    if leaf.external_id.is_some() {
        return current(context, site)
            .inspect(|record| remember_name(context, leaf, record))
            .map(|record| View::of(&record, is_adopted))
            .ok_or_else(|| context.pace.interruption());
    }
    let replace: &[Address] =
        if site.role == Role::Owned { &[] } else { &context.announced.replace };
    let decision = decide(context, leaf, replace, Asking::ForIds).await;
    if let Some(record) = crate::resize::spare(context, site, &decision) {
        return Ok(View::of(&record, false));
    }
    if let Some((_, failure)) = decision.resolved.failures.first() {
        return Err(failure.clone());
    }
    if let Some((_, failure)) = refusal(site, &decision) {
        return Err(failure);
    }
    let (before, after) = match decision.current.as_ref().filter(|current| current.ready) {
        Some(_) => (Hook::PreUpdate, Hook::PostUpdate),
        None => (Hook::PreCreate, Hook::PostCreate),
    };
    pause_at(context, &site.address, &site.type_name, &site.hooks, before).await?;
    let (id, changed) = match &decision.fit {
        Some(fit) if !fit.needs_work() && !fit.record.superseded => {
            (keep(context, site, fit, &decision.resolved), is_adopted)
        }
        // Boxed, as most resources of most operations are kept.
        _ => (Box::pin(change(context, leaf, decision)).await?, true),
    };
    pause_at(context, &site.address, &site.type_name, &site.hooks, after).await?;
    Ok(View::of(&*context.present(id)?, changed))
}

pub(crate) async fn converge_owned(
    context: &Arc<Context>,
    owner: &ResourceRecord,
    key: &str,
    type_name: &str,
    properties: &Value,
) -> Result<Arc<ResourceRecord>, Failure> {
    let kind = context.type_of(type_name)?;
    let checked = kind.schema().check(properties);
    if let Some(problem) =
        checked.problems.iter().find(|problem| problem.severity == calor_model::Severity::Error)
    {
        return Err(Failure::new(format!("its `{key}` is not valid: {}", problem.message)));
    }
    let site = Site {
        node: 0,
        parent: Parent::Record(owner.id),
        name: key.into(),
        address: Address::new(Some(&owner.address), key),
        span: Span::default(),
        role: Role::Owned,
        type_name: type_name.into(),
        implementation: type_name.into(),
        requires: Vec::new(),
        metadata: Value::NULL,
        late_inputs: Value::NULL,
        deletion_policy: DeletionPolicy::Delete,
        hooks: Vec::new(),
        restrictions: Restrictions::default(),
        presence: Presence::Certain,
        written: Expr::literal(Span::default(), Value::NULL),
    };
    let leaf = Leaf {
        site,
        kind,
        properties: checked.value,
        lookups: Vec::new(),
        external_id: None,
        existing: None,
    };
    match converge(context, &leaf).await {
        Ok(view) => {
            view.record.and_then(|id| context.record(id)).ok_or_else(|| context.pace.interruption())
        }
        Err(failure) => Err(record_failure(context, &leaf.site, &leaf.properties, failure).1),
    }
}

/// Records a failure at `site`, and returns the action that failed and the failure as it may be shown.
pub(crate) fn record_failure(
    context: &Context,
    site: &Site,
    properties: &Value,
    mut failure: Failure,
) -> (Action, Failure) {
    failure.message = Secrets::of([properties, &context.parameters]).scrub(&failure.message);
    match current(context, site) {
        Some(record) if record.status.phase == Phase::InProgress && context.is_kept(record.id) => {
            (record.status.action, fail(context, record.id, failure))
        }
        untouched => {
            let action = if untouched.is_some_and(|record| record.ready) {
                Action::Update
            } else {
                Action::Create
            };
            if failure.kind != FailureKind::Interrupted && site.role != Role::Owned {
                announce(
                    context,
                    &site.address,
                    &site.type_name,
                    action.failed(),
                    failure.message.clone(),
                );
            }
            (action, failure)
        }
    }
}

pub(super) fn current(context: &Context, site: &Site) -> Option<Arc<ResourceRecord>> {
    generations(context, site).into_iter().rfind(|record| !record.superseded)
}

fn keep(context: &Context, site: &Site, fit: &Fit, resolved: &Resolved) -> RecordId {
    let record = &fit.record;
    seat(context, record, site);
    let turned_secret = |(name, value): (&Name, &Value)| {
        value.holds_secret() && !record.properties[name].holds_secret()
    };
    if record.unresolved != resolved.unresolved
        || resolved.properties.entries().iter().any(turned_secret)
    {
        context.change(record.id, |record| {
            record.properties = resolved.properties.clone();
            record.unresolved = resolved.unresolved.clone();
            record.attributes = Secrets::of([&record.properties]).mark(&record.attributes);
        });
    }
    record.id
}

async fn change(
    context: &Arc<Context>,
    leaf: &Leaf,
    decision: Decision,
) -> Result<RecordId, Failure> {
    let Decision { current, fit, resolved, .. } = decision;
    let (site, kind) = (&leaf.site, &*leaf.kind);
    let record = fit.as_ref().map(|fit| &fit.record);
    let displaced = current.filter(|current| Some(current.id) != record.map(|record| record.id));
    match (&displaced, &fit) {
        // Its owner has already decided what becomes of an owned resource.
        (Some(owned), _) if site.role == Role::Owned => delete(context, owned.id).await?,
        (Some(displaced), _) => require_announced(context, displaced, "replaced")?,
        (None, Some(fit))
            if fit.effect() == Effect::Rebuild
                && !context.announced.rebuilds.contains(&fit.record.id) =>
        {
            require_announced(context, &fit.record, "rebuilt")?;
        }
        (None, _) => {}
    }
    context.pace.proceed()?;
    take_claims(context, leaf, record.map(|record| record.id), &resolved.properties).await?;

    let old = record.map_or(&resolved.properties, |record| &record.properties);
    let physical_id = record.and_then(|record| record.physical_id.as_deref());
    let _turn =
        take_turn(context, kind, site.role, physical_id, &[old, &resolved.properties]).await?;
    context.pace.proceed()?;

    supersede(context, displaced.as_deref());
    let id = match record {
        Some(record) => {
            seat(context, record, site);
            record.id
        }
        None => {
            let properties = resolved.properties.clone();
            context.add(ResourceRecord { properties, ..new_record(context, site) })
        }
    };
    match fit.filter(|fit| fit.record.ready) {
        Some(fit) if fit.needs_work() => update(context, leaf, &fit, &resolved).await?,
        Some(fit) => context.event(&fit.record, "in use again"),
        None => {
            context.change(id, |record| {
                (record.metadata, record.unresolved) = (site.metadata.clone(), resolved.unresolved)
            });
            create(context, kind, id).await?;
        }
    }
    Ok(id)
}
