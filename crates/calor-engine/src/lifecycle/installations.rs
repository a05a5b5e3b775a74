//! Takes software off a host before other software is put there, and notes what a rebuild wipes.
//!
//! Either way the record stays until clean-up, as gone. It still passes order on, and whoever wants
//! it again, a rollback included, makes it anew.

use std::sync::Arc;
use std::time::Duration;

use calor_model::Value;
use futures_util::future::join_all;

use super::delete::delete_ahead;
use crate::cancellation::Stop;
use crate::context::Context;
use crate::decide::generations;
use crate::graph::{Vertex, end};
use crate::site::Leaf;
use calor_core::{Action, Failure, FailureKind, Job, RecordId, ResourceRecord, Transition};

/// How long hosts get to say that they have ended their runs.
const LAST_WORDS: Duration = Duration::from_secs(8);

/// Deletes what leaves the leaf's hosts, what the leaf replaces on a host that stays, and before
/// those the departing installations that depend on them. `own` is the record that goes on.
pub(super) async fn clear_hosts(
    context: &Arc<Context>,
    leaf: &Leaf,
    own: Option<RecordId>,
    properties: &Value,
) -> Result<(), Failure> {
    let departures = &context.foresight.departures;
    if departures.is_empty() {
        return Ok(());
    }
    let hosts = leaf.kind.relations(properties).hosts;
    if hosts.is_empty() {
        return Ok(());
    }
    let is_replaced = |record: Arc<ResourceRecord>| {
        let departure = departures.of(record.id).filter(|_| Some(record.id) != own)?;
        let is_due = match departure.may_be_wiped {
            true => departure.hosts == hosts,
            false => departure.hosts_stay || context.keeps_hosts(&record.place, &departure.hosts),
        };
        is_due.then_some((record.id, end(departure.number)))
    };
    let (replaced, mut goals): (Vec<_>, Vec<_>) =
        generations(context, &leaf.site).into_iter().filter_map(is_replaced).unzip();
    goals.extend(hosts.iter().filter_map(|host| departures.clearance(host)));

    take_way(context, &goals).await?;
    // The plan may have been unsure of these.
    let unwiped = hosts.iter().flat_map(|host| departures.unless_wiped(host)).copied();
    for id in unwiped.chain(replaced) {
        uninstall(context, id).await?;
    }
    Ok(())
}

/// Deletes what leaves no host in particular. It comes before the walk, which may read what that
/// leaves behind.
pub(crate) async fn clear_ahead(context: &Arc<Context>) -> Result<(), Failure> {
    take_way(context, context.foresight.departures.clearance(&Value::NULL).as_slice()).await
}

/// Deletes the installations that are sure to go on the way to `goals`.
pub(super) async fn take_way(context: &Arc<Context>, goals: &[Vertex]) -> Result<(), Failure> {
    let way = context.foresight.departures.take_way_to(goals);
    let passed = join_all(way.into_iter().map(|vertex| pass(context, vertex))).await;
    passed.into_iter().collect::<Result<(), _>>()?;
    if !are_passed(context, goals).await {
        // Whoever took that part of the way tells why.
        let message = "stopped, as something else could not be uninstalled";
        return Err(Failure::of_kind(FailureKind::Interrupted, message));
    }
    Ok(())
}

/// After a cancel or a time-out, ends what unfinished steps have left running on their hosts. A run
/// that is stopped in any other way goes on, for the next operation to wait for.
pub(crate) async fn call_off_runs(context: &Arc<Context>) {
    if !matches!(context.cancellation.stopped_by(), Some(Stop::Cancelled(_) | Stop::TimedOut)) {
        return;
    }
    let mut records: Vec<_> =
        context.ledger().all().filter(|it| !it.status.is_complete()).cloned().collect();
    records.retain(|record| context.covers(record) && !context.hosts_of(record).is_empty());
    let call_off = async |record: Arc<ResourceRecord>| {
        let job = Job::new(context.clone(), record.clone());
        if let Ok(kind) = context.type_of(&record)
            && let Err(failure) = kind.call_off(&job).await
        {
            context.warn(&record, &format!("may still be running: {failure}"));
        }
    };
    tokio::time::timeout(LAST_WORDS, join_all(records.into_iter().map(call_off))).await.ok();
}

pub(super) fn wipe(context: &Context, host: &ResourceRecord) {
    let records: Vec<_> = context.ledger().all().cloned().collect();
    let id = host.physical_id.as_deref();
    let is_on_it = |record: &&Arc<ResourceRecord>| {
        context.hosts_of(record).iter().any(|it| id.is_some() && it.as_str() == id)
    };
    for record in records.iter().filter(is_on_it) {
        if context.advance(record.id, Transition::MarkGone).is_ok() {
            let reason = format!("the rebuild of `{}` has wiped it", host.address);
            context.set_status(record.id, Action::Delete.complete(), &reason);
        }
    }
}

async fn pass(context: &Arc<Context>, vertex: Vertex) -> Result<(), Failure> {
    let departures = &context.foresight.departures;
    let is_open = are_passed(context, departures.predecessors(vertex)).await;
    let result = match departures.at(vertex).filter(|_| is_open) {
        Some(id) => Box::pin(uninstall(context, id)).await,
        None => Ok(()),
    };
    departures.passage(vertex).set(is_open && result.is_ok()).ok();
    result
}

async fn are_passed(context: &Context, vertices: &[Vertex]) -> bool {
    for vertex in vertices {
        if !*context.foresight.departures.passage(*vertex).wait().await {
            return false;
        }
    }
    true
}

pub(super) async fn uninstall(context: &Arc<Context>, id: RecordId) -> Result<(), Failure> {
    let Some(record) = context.record(id).filter(|_| !context.is_kept(id)) else { return Ok(()) };
    context.cancellation.proceed()?;
    delete_ahead(context, id).await.map_err(|failure| {
        let message = format!("the old `{}` was not uninstalled: {failure}", record.address);
        Failure { message, ..failure }
    })
}
