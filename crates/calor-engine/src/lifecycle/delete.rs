//! Deletes from the record alone. A record goes only once its resource and all that it owns are
//! gone.

use std::sync::Arc;

use calor_model::Hook;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};

use super::twins::{delete_strays, search};
use super::{fail, pause_at, repeating, take_turn};
use crate::context::Context;
use crate::{Action, Doubt, Failure, Job, RecordId, ResourceRecord, Role};

/// Deletes a resource that is not a module. A failure is recorded before it is returned.
pub(crate) async fn delete(context: &Arc<Context>, id: RecordId) -> Result<(), Failure> {
    let Some(record) = context.record(id) else { return Ok(()) };
    begin_deleting(context, &record).await?;
    if let Err(failure) = remove_from_cloud(context, &record).await {
        return Err(fail(context, id, failure));
    }
    finish_deleting(context, &record).await
}

pub(crate) fn delete_owned<'a>(
    context: &'a Arc<Context>,
    owner: RecordId,
    is_selected: impl Fn(&ResourceRecord) -> bool,
) -> BoxFuture<'a, Result<(), Failure>> {
    let all_owned: Vec<RecordId> = (context.ledger().children(Some(owner)))
        .filter(|owned| owned.role == Role::Owned && is_selected(owned))
        .map(|owned| owned.id)
        .collect();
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
) -> Result<(), Failure> {
    pause_at(context, &record.address, &record.type_name, &record.hooks, Hook::PreDelete).await?;
    context.set_status(record.id, Action::Delete.in_progress(), "");
    Ok(())
}

pub(crate) async fn finish_deleting(
    context: &Context,
    record: &ResourceRecord,
) -> Result<(), Failure> {
    let reason = if context.ledger().is_retained(record) { "left in the cloud" } else { "" };
    context.set_status(record.id, Action::Delete.complete(), reason);
    context.write(|ledger| ledger.remove(record.id));
    pause_at(context, &record.address, &record.type_name, &record.hooks, Hook::PostDelete).await
}

async fn remove_from_cloud(
    context: &Arc<Context>,
    record: &Arc<ResourceRecord>,
) -> Result<(), Failure> {
    let is_untouchable = record.external || (record.is_hollow() && record.doubt == Doubt::None);
    if !is_untouchable {
        let kind = context.type_of(&record.implementation)?;
        let _turn = take_turn(
            context,
            &*kind,
            record.role,
            record.physical_id.as_deref(),
            &[&record.properties],
        )
        .await?;
        if !kind.is_local() {
            context.durable().await;
        }
        if record.doubt != Doubt::None {
            let window = if record.doubt == Doubt::Sent {
                context.settings.late_request_window
            } else {
                Default::default()
            };
            let found = search(
                context,
                &*kind,
                &Job::stray(context, record, None),
                context.started + window,
            )
            .await?;
            delete_strays(context, &*kind, record, found).await?;
            context.tombstones.lock().push(record.clone());
        }
        if record.physical_id.is_some() && !has_successor(context, record) {
            let job = Job::new(context, context.present(record.id)?);
            let is_retained = context.ledger().is_retained(record);
            repeating(context, || if is_retained { kind.disown(&job) } else { kind.delete(&job) })
                .await?;
        }
    }
    delete_owned(context, record.id, |_| true).await
}

/// Whether the same thing in the cloud now belongs to another record, as a natural key can.
fn has_successor(context: &Context, record: &ResourceRecord) -> bool {
    let ledger = context.ledger();
    let mut sharers =
        record.physical_id.iter().flat_map(|physical_id| ledger.with_physical_id(physical_id));
    sharers.any(|other| {
        other.implementation == record.implementation
            && !other.superseded
            && other.status.action != Action::Delete
    })
}
