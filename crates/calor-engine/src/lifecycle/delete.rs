//! Deletes from the record alone. A record goes only once its resource and all that it owns are
//! gone.

use std::sync::Arc;

use calor_model::Hook;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use tokio::sync::OwnedMutexGuard;

use super::duplicates::{bury, delete_duplicates, search};
use super::hooks::Hooked;
use super::{fail, repeating, require_permit, take_turn};
use crate::context::Context;
use calor_core::{
    Action, Evidence, Failure, FailureKind, Harm, Job, Lifecycle, Origin, Permit, RecordId,
    ResourceRecord, Role, Transition,
};

/// Deletes a resource that is not a module. A failure past the gate is recorded before it is returned.
pub(crate) async fn delete(context: &Arc<Context>, id: RecordId) -> Result<(), Failure> {
    let _alone = take_departure(context, id).await?;
    let Some(record) = context.record(id) else { return Ok(()) };
    let is_told = record.lifecycle() == Lifecycle::Gone
        && record.status == Action::Delete.complete()
        && !record.hooks.contains(&Hook::PostDelete);
    if is_told {
        let permit = require_permit(context, &record, Harm::Release, "deleted")?;
        remove_from_cloud(context, &record, Some(&permit)).await?;
        context.write(|ledger| ledger.remove(id));
        return Ok(());
    }
    delete_resource(context, &record).await?;
    finish_deleting(context, &record).await
}

/// The same, but the record stays for clean-up, as gone.
pub(super) async fn delete_ahead(context: &Arc<Context>, id: RecordId) -> Result<(), Failure> {
    let _alone = take_departure(context, id).await?;
    let Some(record) = context.record(id).filter(|it| !it.is_absent()) else { return Ok(()) };
    delete_resource(context, &record).await?;
    context.advance(id, Transition::MarkGone)?;
    context.set_status(id, Action::Delete.complete(), "it has been uninstalled");
    Ok(())
}

/// The clean-up between a group's batches may come to an installation while it is deleted ahead.
async fn take_departure(
    context: &Context,
    id: RecordId,
) -> Result<Vec<OwnedMutexGuard<()>>, Failure> {
    let queue = context.foresight.departures.of(id).map(|_| format!("departure of {}", id.0));
    context.queues.take_turns(&context.cancellation, queue.into_iter().collect()).await
}

async fn delete_resource(
    context: &Arc<Context>,
    record: &Arc<ResourceRecord>,
) -> Result<(), Failure> {
    let is_retained = context.is_retained(record);
    let permit = begin_deleting(context, record).await?;
    let removed = remove_from_cloud(context, record, (!is_retained).then_some(&permit)).await;
    removed.map_err(|failure| fail(context, record.id, failure))
}

pub(super) fn delete_owned<'a>(
    context: &'a Arc<Context>,
    owner: RecordId,
    is_selected: impl Fn(&ResourceRecord) -> bool,
) -> BoxFuture<'a, Result<(), Failure>> {
    let all_owned: Vec<RecordId> = (context.ledger().children(Some(owner)))
        .filter(|owned| owned.role == Role::Owned && is_selected(owned))
        .map(|owned| owned.id)
        .collect();
    if !all_owned.is_empty() {
        context.awaited.set(owner, "what it owns to be deleted".to_owned());
    }
    async move {
        join_all(all_owned.into_iter().map(|owned| delete(context, owned)))
            .await
            .into_iter()
            .collect()
    }
    .boxed()
}

pub(crate) async fn begin_deleting(
    context: &Context,
    record: &ResourceRecord,
) -> Result<Permit, Failure> {
    let is_retained = context.is_retained(record);
    let harm = if is_retained { Harm::Release } else { Harm::Delete };
    let permit = require_permit(context, record, harm, "deleted")?;
    Hooked::record(record).pause(context, Hook::PreDelete).await?;
    // What is only let go of stays whole, and can be wanted again if this goes no further.
    if !is_retained {
        context.advance(record.id, Transition::BeginDelete)?;
    }
    context.set_status(record.id, Action::Delete.in_progress(), "");
    Ok(permit)
}

pub(crate) async fn finish_deleting(
    context: &Context,
    record: &ResourceRecord,
) -> Result<(), Failure> {
    let is_retained = context.is_retained(record);
    let reason = match record.lifecycle() {
        Lifecycle::Gone => "the old one was gone already, and only its record is dropped",
        _ if is_retained => "left in the cloud",
        _ => "",
    };
    if is_retained && context.operation.is_rolling_back {
        tell_of_letting_go(context, record);
    }
    context.set_status(record.id, Action::Delete.complete(), reason);
    if record.hooks.contains(&Hook::PostDelete) {
        // The record waits too, so that a crash does not open the hook.
        if record.physical_id.is_some() && !is_retained {
            context.advance(record.id, Transition::MarkGone)?;
        }
        context.change(record.id, |record| record.unanswered = None);
        Hooked::record(record).pause(context, Hook::PostDelete).await?;
    }
    context.write(|ledger| ledger.remove(record.id));
    Ok(())
}

/// No plan has shown what a rollback leaves.
fn tell_of_letting_go(context: &Context, record: &ResourceRecord) {
    let is_in_cloud = context.type_of(record).is_ok_and(|kind| !kind.is_local());
    let why = match record.origin {
        Origin::Imported(_) => "was imported, so it is let go of",
        Origin::Made(_) if is_in_cloud => "is retained",
        _ => return,
    };
    if let (Some(id), Role::Resource) = (record.shown_id(), record.role) {
        context.warn(record, &format!("{why}, and stays in the cloud as `{id}`"));
    }
}

/// Without a permit to delete it, the resource only loses its marker.
async fn remove_from_cloud(
    context: &Arc<Context>,
    record: &Arc<ResourceRecord>,
    permit: Option<&Permit>,
) -> Result<(), Failure> {
    let may_exist = record.physical_id.is_some() || record.unanswered.is_some();
    if may_exist && !record.is_external() {
        record.require_readable_id()?;
        let kind = context.type_of(record)?;
        let physical_id = record.physical_id.as_deref();
        let _turn =
            take_turn(context, &*kind, record.role, physical_id, &[&record.properties]).await?;
        if !kind.is_local() {
            context.durable().await;
        }
        if record.unanswered.is_some() {
            delete_unanswered(context, record).await?;
        }
        if physical_id.is_some() && !has_successor(context, record) {
            let job = Job::new(context.clone(), context.present(record.id)?);
            match permit {
                Some(permit) => repeating(context, || kind.delete(&job, permit)).await?,
                None => match repeating(context, || kind.disown(&job)).await {
                    Err(failure) if failure.kind == FailureKind::Immutable => {
                        context.warn(record, &format!("keeps its marker: {failure}"))
                    }
                    done => done?,
                },
            }
        }
    }
    if let Some(permit) = permit.filter(|_| record.physical_id.is_none() && !record.data.is_null())
    {
        let (kind, job) = (context.type_of(record)?, Job::new(context.clone(), record.clone()));
        context.durable().await;
        repeating(context, || kind.abandon(&job, permit)).await?;
    }
    delete_owned(context, record.id, |_| true).await
}

async fn delete_unanswered(context: &Arc<Context>, record: &ResourceRecord) -> Result<(), Failure> {
    let mut until = context.started;
    if record.is_requested() {
        until += context.settings.late_request_window;
    }
    let mut found = search(context, record, until).await?;
    // Once the record has had its own resource, what else has that key is someone else's.
    found.retain(|found| record.is_requested() || found.evidence == Evidence::Marker);
    bury(context, delete_duplicates(context, record, found).await?).await
}

/// Whether the same thing in the cloud now belongs to another record, as a natural key can.
fn has_successor(context: &Context, record: &ResourceRecord) -> bool {
    let ledger = context.ledger();
    let mut sharers =
        record.physical_id.iter().flat_map(|physical_id| ledger.with_physical_id(physical_id));
    sharers.any(|other| {
        other.id != record.id
            && other.implementation == record.implementation
            && record.physical_id.iter().any(|id| record.place.shares_id(&other.place, id))
            && !other.superseded
            && other.status.action != Action::Delete
    })
}
