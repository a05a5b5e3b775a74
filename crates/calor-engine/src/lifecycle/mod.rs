//! What is done to one resource, and what is committed before each step of it.

mod carried;
mod claims;
mod converge;
mod create;
mod delete;
mod duplicates;
mod existing;
mod holders;
mod hooks;
mod host;
mod import;
mod installations;
mod late_inputs;
mod module;
mod order;
mod refusal;
mod remake;
mod spare;
mod strangers;
mod update;

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::OwnedMutexGuard;

use crate::cancellation::Stop;
use crate::context::Context;
use crate::site::Site;
use calor_core::{
    Event, EventKind, Failure, FailureKind, Harm, Marker, Origin, Permit, RecordId, ResourceRecord,
    ResourceType, Role, Status,
};
use calor_model::{Address, Name, Value};
pub(crate) use carried::{carried, is_upheaval, starts_clean};
pub(crate) use converge::{converge, record_failure};
pub(crate) use delete::{begin_deleting, delete, finish_deleting};
pub(crate) use duplicates::{
    LAST_LOOKS, look, readable_tombstones, sweep, sweep_earlier, tombstones,
};
pub(crate) use existing::{found, remember_name};
pub(crate) use holders::require_unheld;
pub(crate) use hooks::clear_hook;
pub(crate) use import::{
    ImportTarget, displacement, examine, id_to_import, import_target, owned_resources,
    remember_import,
};
pub(crate) use installations::{call_off_runs, clear_ahead};
pub(crate) use late_inputs::set_late_inputs;
pub(crate) use module::{close_module, note_expansion, open_module};
pub(crate) use order::deletion_order;
pub(crate) use refusal::refusal;
pub(crate) use spare::{keep_with_dependencies, spare};
pub(crate) use strangers::consumed_stranger;

/// How often a step whose outcome is uncertain is tried in all.
const ATTEMPTS: u32 = 6;
const FIRST_RETRY: Duration = Duration::from_millis(250);

/// Runs a repeatable step of a resource type until its outcome is certain.
pub(crate) async fn repeating<T, F>(context: &Context, step: impl Fn() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    let mut attempt = 0;
    loop {
        match context.cancellation.step(step()).await {
            Err(failure) if failure.kind == FailureKind::Uncertain && attempt + 1 < ATTEMPTS => {}
            result => return result,
        }
        context.cancellation.sleep(FIRST_RETRY * 2_u32.pow(attempt)).await?;
        attempt += 1;
    }
}

/// Marks a record as failed, and returns the failure as it may be shown.
pub(crate) fn fail(context: &Context, id: RecordId, mut failure: Failure) -> Failure {
    let Some(record) = context.record(id) else { return failure };
    let is_interrupted = failure.kind == FailureKind::Interrupted;
    let has_timed_out = is_interrupted && context.cancellation.stopped_by() == Some(Stop::TimedOut);
    if has_timed_out {
        let awaited = context.awaited.text(id).map(|what| format!(" while waiting for {what}"));
        failure.message = format!("timed out{}", awaited.unwrap_or_default());
    }
    failure.message = context.scrub(&record, &failure.message);
    failure.hint = failure.hint.map(|hint| context.scrub(&record, &hint));
    let is_cause = !is_interrupted || (has_timed_out && record.role != Role::Module);
    let kind = if is_cause { EventKind::Status } else { EventKind::Stopped };
    context.set_status_as(id, record.status.action.failed(), kind, &failure.message);
    context.change(id, |record| record.interrupted = is_interrupted);
    failure
}

/// An event about a resource that may have no record.
fn announce(
    context: &Context,
    address: &Address,
    type_name: &Name,
    (status, kind): (Status, EventKind),
    reason: String,
) {
    let (address, type_name) = (Some(address.clone()), Some(type_name.clone()));
    context.emit(Event {
        sequence: 0,
        time: Timestamp::now(),
        address,
        record: None,
        type_name,
        physical_id: None,
        status,
        kind,
        reason,
        after: None,
    });
}

/// Waits until no one else is changing the resource or its busy parents. An owned resource works in
/// its owner's turn.
async fn take_turn(
    context: &Context,
    kind: &dyn ResourceType,
    role: Role,
    physical_id: Option<&str>,
    properties: &[&Value],
) -> Result<Vec<OwnedMutexGuard<()>>, Failure> {
    if kind.is_local() || role == Role::Owned {
        return Ok(Vec::new());
    }
    let parents: Vec<Value> =
        properties.iter().flat_map(|properties| kind.relations(properties).queues).collect();
    let names: BTreeSet<String> =
        parents.iter().filter_map(Value::as_str).chain(physical_id).map(str::to_owned).collect();
    context.queues.take_turns(&context.cancellation, names).await
}

fn new_record(context: &Context, site: &Site, replaced: Option<&ResourceRecord>) -> ResourceRecord {
    let id = context.ledger().next_id();
    let mut record = ResourceRecord::new(
        id,
        Marker::spelling(context.new_uuid(), &Marker::hint_of(&site.address)),
        site.name.clone(),
        site.address.clone(),
        site.type_name.clone(),
        Origin::Made(context.serial),
    );
    record.changed_in = context.serial;
    record.moves = replaced.map(|it| it.moves.clone()).unwrap_or_default();
    record.parent = site.parent.id();
    record.role = site.role;
    record.metadata = site.metadata.clone();
    record.late_inputs = site.late_inputs.clone();
    describe(&mut record, site);
    record
}

/// Makes `record` the one at `site`, wanted by this operation. It is written only if that is news.
fn seat(context: &Context, record: &ResourceRecord, site: &Site) {
    context.keep(record.id);
    set_late_inputs(context, record, &site.late_inputs);
    let is_seated = !record.superseded
        && !record.left_over
        && record.type_name == site.type_name
        && record.requires == site.requires
        && record.deletion_policy == site.deletion_policy
        && record.hooks == site.hooks
        && record.place == site.place;
    if !is_seated {
        context.change(record.id, |record| describe(record, site));
    }
    // It was moved here from a template that reaches the same place in another way.
    if record.place != site.place && record.role != Role::Module {
        let owned: Vec<_> = context.ledger().children(Some(record.id)).map(|it| it.id).collect();
        owned.into_iter().for_each(|id| context.change(id, |it| it.place = site.place.clone()));
    }
}

pub(crate) fn describe(record: &mut ResourceRecord, site: &Site) {
    let requires = std::mem::replace(&mut record.requires, site.requires.clone());
    record.required_before.extend(requires);
    record.required_before.retain(|id| site.requires.binary_search(id).is_err());
    (record.superseded, record.left_over) = (false, false);
    record.type_name = site.type_name.clone();
    record.implementation = site.implementation.clone();
    record.place = site.place.clone();
    record.deletion_policy = site.deletion_policy;
    record.hooks = site.hooks.clone();
}

fn supersede(context: &Context, displaced: Option<&ResourceRecord>) {
    displaced
        .iter()
        .for_each(|displaced| context.change(displaced.id, |record| record.superseded = true));
}

/// Passes the gate, or fails. `fate` is what would happen, as in "deleted".
pub(crate) fn require_permit(
    context: &Context,
    record: &ResourceRecord,
    harm: Harm,
    fate: &str,
) -> Result<Permit, Failure> {
    context.permit(record, harm).ok_or_else(|| {
        if record.protected {
            return Failure::new(format!("it would have to be {fate}, but it is protected"));
        }
        let message = format!(
            "it would have to be {fate}, which the plan did not announce, so it is left as it is"
        );
        let hint = "a value turned out otherwise than planned; plan again to review the change";
        Failure::new(message).with_hint(hint.to_owned())
    })
}
