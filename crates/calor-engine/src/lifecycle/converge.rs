//! Brings one wanted resource in line: keeps, finishes, updates, replaces or creates it.

use std::sync::Arc;

use calor_model::{Address, Expr, Name, Restrictions, Span, Value};

use super::carried::{hand_over, is_upheaval, take_down};
use super::claims::take_claims;
use super::create::create;
use super::existing::{found, remember_name};
use super::hooks::Hooked;
use super::import::import;
use super::installations::clear_hosts;
use super::update::update;
use super::{
    announce, delete, fail, new_record, refusal, require_permit, seat, supersede, take_turn,
};
use crate::context::Context;
use crate::decide::{Asking, Decision, InPlaceDiff, Resolved, decide, generations};
use crate::ground::note_ground;
use crate::site::{Leaf, Parent, Presence, Site, View};
use calor_core::{
    Action, DeletionPolicy, Effect, EventKind, Failure, FailureKind, Harm, Phase, RecordId,
    ResourceRecord, Role,
};

pub(crate) async fn converge(context: &Arc<Context>, leaf: &Leaf) -> Result<View, Failure> {
    let site = &leaf.site;
    if !(leaf.properties.is_known() && site.metadata.is_known()) {
        // A rollback goes on past a failure, which is then the cause of this.
        let kind = match context.operation.is_rolling_back {
            true => FailureKind::Interrupted,
            false => FailureKind::Final,
        };
        return Err(Failure::of_kind(kind, "some of its properties could not be worked out"));
    }
    let found = found(context, leaf).await?;
    let leaf = found.as_deref().unwrap_or(leaf);
    let is_adopted = import(context, leaf).await?;
    if leaf.external_id.is_some() {
        return current(context, site)
            .inspect(|record| remember_name(context, leaf, record))
            .map(|record| View::of(&record, is_adopted))
            .ok_or_else(|| context.cancellation.interruption());
    }
    let decision = decide(context, leaf, Asking::ForIds).await;
    if let Some((in_place, residue)) = decision.in_place.as_ref().zip(decision.residue.as_ref()) {
        context.warn(&in_place.record, residue);
    }
    if let Some(record) = decision.spared() {
        reinstate(context, record, decision.current.as_deref());
        return Ok(View::of(record, false));
    }
    if let Some((_, failure)) = decision.resolved.failures.first() {
        return Err(failure.clone());
    }
    if let Some((_, failure)) = refusal(&context.operation, site, &decision) {
        return Err(failure);
    }
    let (hooked, before) = (Hooked::site(site), decision.current.clone());
    hooked.before(context, before.as_deref()).await?;
    let (id, changed) = match &decision.in_place {
        Some(in_place) if !in_place.needs_work() && !in_place.record.superseded => {
            (keep(context, site, in_place, &decision.resolved), is_adopted)
        }
        // Boxed, as most resources of most operations are kept.
        _ => (Box::pin(change(context, leaf, decision)).await?, true),
    };
    hooked.after(context, before.as_deref(), changed).await?;
    Ok(View::of(&*context.present(id)?, changed))
}

pub(super) async fn converge_owned(
    context: &Arc<Context>,
    owner: &ResourceRecord,
    key: &str,
    type_name: &str,
    properties: &Value,
) -> Result<Arc<ResourceRecord>, Failure> {
    let kind = context.type_at(&owner.place, type_name)?;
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
        place: owner.place.clone(),
        requires: Vec::new(),
        metadata: Value::NULL,
        late_inputs: Value::NULL,
        deletion_policy: DeletionPolicy::Delete,
        unknown_policy: None,
        hooks: Vec::new(),
        restrictions: Restrictions::default(),
        presence: Presence::Certain,
        upkeep: None,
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
        Ok(view) => view
            .record
            .and_then(|id| context.record(id))
            .ok_or_else(|| context.cancellation.interruption()),
        Err(failure) => Err(record_failure(context, &leaf.site, &leaf.properties, failure).1),
    }
}

/// Records a failure at `site`, and returns the action that failed and the failure as it may be shown.
pub(crate) fn record_failure(
    context: &Context,
    site: &Site,
    properties: &Value,
    failure: Failure,
) -> (Action, Failure) {
    let failure = context.scrub_failure(properties, failure);
    match current(context, site) {
        Some(record) if record.status.phase == Phase::InProgress && context.is_kept(record.id) => {
            (record.status.action, fail(context, record.id, failure))
        }
        untouched => {
            let action = if untouched.is_some_and(|record| record.is_ready()) {
                Action::Update
            } else {
                Action::Create
            };
            if failure.kind != FailureKind::Interrupted && site.role != Role::Owned {
                announce(
                    context,
                    &site.address,
                    &site.type_name,
                    (action.failed(), EventKind::Status),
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

/// Keeps a record as it is, and gives it its address back if `current` has taken that.
fn reinstate(context: &Context, record: &ResourceRecord, current: Option<&ResourceRecord>) {
    context.keep(record.id);
    if record.superseded {
        supersede(context, current);
        context.change(record.id, |record| record.superseded = false);
    }
}

fn keep(context: &Context, site: &Site, in_place: &InPlaceDiff, resolved: &Resolved) -> RecordId {
    let record = &in_place.record;
    seat(context, record, site);
    note_ground(context, site, record.id);
    let turned_secret = |(name, value): (&Name, &Value)| {
        value.holds_secret() && !record.properties[name].holds_secret()
    };
    if record.unresolved != resolved.unresolved
        || resolved.properties.entries().iter().any(turned_secret)
    {
        context.change(record.id, |record| {
            record.properties = resolved.properties.clone();
            record.unresolved = resolved.unresolved.clone();
            record.mark_echoes();
        });
    }
    if site.metadata.holds_secret() && !record.metadata.holds_secret() {
        context.change(record.id, |record| record.metadata = site.metadata.clone());
    }
    record.id
}

async fn change(
    context: &Arc<Context>,
    leaf: &Leaf,
    decision: Decision,
) -> Result<RecordId, Failure> {
    let (displaced, is_upheaval) =
        (decision.displaced().cloned(), is_upheaval(context, leaf, &decision));
    let Decision { in_place, resolved, .. } = decision;
    let (site, kind) = (&leaf.site, &*leaf.kind);
    let record = in_place.as_ref().map(|in_place| &in_place.record);
    match &displaced {
        Some(owned) if site.role == Role::Owned => delete(context, owned.id).await?,
        Some(displaced) => _ = require_permit(context, displaced, Harm::Release, "replaced")?,
        None => {}
    }
    context.cancellation.proceed()?;
    if let Some(rebuilt) = in_place.as_ref().filter(|it| it.effect() == Effect::Rebuild) {
        require_permit(context, &rebuilt.record, Harm::Rebuild, "rebuilt")?;
    }
    if is_upheaval {
        take_down(context, leaf).await?;
    }
    let own = record.map(|record| record.id);
    clear_hosts(context, leaf, own, &resolved.properties).await?;
    take_claims(context, leaf, own, &resolved.properties).await?;

    let old = record.map_or(&resolved.properties, |record| &record.properties);
    let physical_id = record.and_then(|record| record.physical_id.as_deref());
    let _turn =
        take_turn(context, kind, site.role, physical_id, &[old, &resolved.properties]).await?;
    context.cancellation.proceed()?;

    supersede(context, displaced.as_deref());
    let id = match record {
        Some(record) => {
            seat(context, record, site);
            record.id
        }
        None => {
            let mut record = new_record(context, site, displaced.as_deref());
            record.properties = resolved.properties.clone();
            context.add(record)
        }
    };
    note_ground(context, site, id);
    displaced.inspect(|displaced| hand_over(context, displaced.id, id));
    match in_place.filter(|in_place| in_place.record.is_ready()) {
        Some(in_place) if in_place.needs_work() => {
            update(context, leaf, &in_place, &resolved).await?
        }
        Some(in_place) => context.event(&in_place.record, EventKind::Note, "in use again"),
        None => {
            context.change(id, |record| {
                (record.metadata, record.unresolved) = (site.metadata.clone(), resolved.unresolved)
            });
            create(context, kind, id).await?;
        }
    }
    Ok(id)
}
