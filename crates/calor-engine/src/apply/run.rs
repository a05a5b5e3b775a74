//! One run of an operation: its first commit, the work beside the journal, and its last commit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use uuid::Uuid;

use super::applier::Applier;
use super::work::{Reached, perform};
use super::{Control, Outcome};
use crate::cancellation::Stop;
use crate::context::Context;
use crate::engine::{Engine, Settings, is_current_source};
use crate::error::{EngineError, Intents};
use crate::journal::Journal;
use crate::lifecycle::{call_off_runs, clear_hook, fail};
use crate::moves::Moved;
use crate::operation::{begin_rollback, outlasts_operation};
use crate::plan::{Plan, Work};
use crate::snapshot::Snapshot;
use calor_core::{
    Action, Change, Consent, Event, EventKind, Extent, Failure, FailureKind, Lease, Message,
    OnFailure, OperationKind, Phase, RecordId, Revision, Role, StackAction, StackId, StackRecord,
    StoreError,
};
use calor_model::{Diagnostic, Value};

pub(super) async fn run(
    engine: &Engine,
    lease: &dyn Lease,
    mut plan: Plan,
    control: &Control,
) -> Result<Outcome, EngineError> {
    let seed =
        engine.settings.seed.map(|seed| fastrand::Rng::with_seed(seed).u64(..) ^ plan.serial);
    let time_left = set_limits(&mut plan, control);
    if !plan.has_changes() && matches!(plan.operation.kind, OperationKind::Converge { .. }) {
        let complete = plan.stack.as_ref().filter(|stack| stack.status.is_complete());
        plan.operation.idle_since = complete.map(StackRecord::unchanged_since);
    }
    let mut stack = next_record(&plan, control, seed);
    stack.status = plan.action.in_progress();
    stack.reason = format!("Stack {} started", plan.action.name());
    stack.operation = Some(plan.operation.clone().into());
    let (mut revision, new_source) = next_revision(engine, &plan, &mut stack).await?;
    let is_idle = plan.changes.iter().all(Change::is_only_recorded)
        && plan.stack.as_ref().is_some_and(|it| it.status.is_complete());

    let engine =
        Engine { settings: Settings { seed, ..engine.settings.clone() }, ..engine.clone() };
    let mut context = engine.context_over(plan.key, Some(stack.id), &plan.project_id, plan.ledger);
    context.base_in(stack.region());
    (context.operation, context.foresight) = (plan.operation, plan.foresight);
    (context.serial, context.good_serial) = (stack.serial, stack.good_serial);
    context.observer = control.observer.clone();
    context.directives = stack.directives.clone().unwrap_or_default();
    let earlier_parameters = plan.stack.map(|before| before.parameters).unwrap_or_default();
    context.set_parameters(Value::list([stack.parameters.clone(), earlier_parameters]));
    context.journal = Some(Journal::new(stack.id));
    let context = Arc::new(context);
    let Some(journal) = &context.journal else { unreachable!("it was just set") };
    context.ledger().set_stack(stack.clone());
    if context.operation.cancel.is_some() {
        context.cancellation.stop(Stop::Cancelled(OnFailure::Stop));
    }
    tracing::debug!(stack = stack.key.name, status = %stack.status, serial = stack.serial, "a run starts");

    let work = async {
        journal.add(|batch| {
            batch.sources.extend(new_source);
            batch.keep_events = control.keep_events;
        });
        commit_status(&context, journal, revision.as_ref(), Event::about_stack(&stack)).await;
        for Moved { record, from } in &plan.moves {
            let Some(record) = context.record(*record) else { continue };
            context.event(&record, EventKind::Moved, &format!("moved from `{from}`"));
        }
        if let Some((group, reason)) = &plan.resize_reason {
            context.set_status(*group, Action::Update.in_progress(), reason);
        }

        let applier = Applier::new(&context);
        let reached = perform(&applier, &stack, plan.work, is_idle).await?;
        Box::pin(call_off_runs(&context)).await;
        let blame = applier.blame.lock().take().zip(control.wording);
        let worded = blame.map(|(blame, wording)| blame.reasons(wording)).unwrap_or_default();
        let (failures, warnings) = (applier.into_failures(), context.warnings());
        let mut ended = conclude(&context, &mut stack, reached, &failures, &warnings, worded);
        revision.iter_mut().for_each(|revision| revision.status = stack.status);
        if let OperationKind::Action(StackAction::Snapshot(id)) = context.operation.kind {
            Snapshot::settle(&*engine.store, &stack, id).await?;
        }
        let is_cancelled = matches!(context.cancellation.stopped_by(), Some(Stop::Cancelled(_)));
        if is_cancelled && failures.is_empty() && stack.status.phase == Phase::Failed {
            ended.kind = EventKind::Cancelled;
        }
        // The failure and the start of its rollback are one commit, so no crash comes between them.
        if is_rollback_due(&context, &stack) {
            stack.status = Action::Rollback.in_progress();
            stack.operation.iter_mut().for_each(|operation| begin_rollback(operation));
            if is_cancelled {
                ended.kind = EventKind::Stopped;
            }
        } else if let Some(operation) = &mut stack.operation {
            (operation.consent, operation.deadline) = (Consent::default(), None);
            operation.cleared.clear();
            operation.extent = operation.extent.take().map(|extent| {
                Extent {
                    selection: extent.selection.clone(),
                    is_removal: extent.is_removal,
                    ..Extent::default()
                }
                .into()
            });
        }
        journal.add(|batch| batch.remove_stack = stack.is_deleted() && !control.keep_deleted);
        context.ledger().set_stack(stack.clone());
        commit_status(&context, journal, revision.as_ref(), ended).await;
        Ok((failures, warnings))
    };
    let ended = tokio::select! {
        biased;
        error = listen(&context, lease, control, time_left) => Err(error),
        ended = work => ended,
        error = journal.write(&context.ledger, lease) => Err(error.into()),
    };
    match (ended, journal.intents()) {
        (Ok((failures, warnings)), _) => Ok(Outcome { stack, failures, warnings }),
        // Only a lease with a fence can pass to another while its holder's requests are still out.
        (Err(error @ EngineError::Store(_)), records)
            if lease.fence().is_some() && !records.is_empty() =>
        {
            let intents = Intents { stack: stack.id, key: stack.key, records };
            Err(EngineError::LeaseLost { cause: error.into(), intents: intents.into() })
        }
        (Err(error), _) => Err(error),
    }
}

/// Gives the operation the limits that it does not have yet, and returns how long it may take.
fn set_limits(Plan { operation, is_resumed, .. }: &mut Plan, control: &Control) -> Duration {
    if let Some(deadline) = operation.deadline {
        return deadline.duration_since(Timestamp::now()).try_into().unwrap_or_default();
    }
    operation.timeout = control.timeout;
    operation.deadline = Timestamp::now().checked_add(control.timeout).ok();
    // A resize that fails is made good by the next, and its users have asked for no rollback.
    if control.rollback && !*is_resumed && !matches!(operation.kind, OperationKind::Resize(_)) {
        operation.on_failure = OnFailure::RollBack;
    }
    control.timeout
}

/// Passes on whatever would stop the operation or let it go on, and tells of its long waits.
/// Returns only if it must be dropped.
pub(super) async fn listen(
    context: &Context,
    lease: &dyn Lease,
    control: &Control,
    time_left: Duration,
) -> EngineError {
    let cancellation = &context.cancellation;
    let stops = async {
        tokio::select! {
            biased;
            () = control.interrupt.cancelled() => cancellation.stop(Stop::Interrupted),
            () = tokio::time::sleep(time_left) => cancellation.stop(Stop::TimedOut),
        }
        std::future::pending().await
    };
    let messages = async {
        loop {
            match lease.receive().await {
                Ok(Message::Cancel { rollback: true }) if context.operation.is_rolling_back => {}
                Ok(Message::Cancel { rollback }) => {
                    let then = OnFailure::roll_back_if(rollback);
                    context.write(|ledger| {
                        ledger.change_operation(|it| _ = it.cancel.get_or_insert(then))
                    });
                    cancellation.stop(Stop::Cancelled(then));
                }
                Ok(Message::ClearHook { address, hook }) => clear_hook(context, address, hook),
                Ok(Message::GiveWay) => return EngineError::Superseded,
                Err(error) => return error.into(),
            }
        }
    };
    let long_waits = context.awaited.tell_long_ones(|id, what| {
        if let Some(record) = context.record(id).filter(|it| it.status.phase == Phase::InProgress) {
            context.event(&record, EventKind::Waiting, &format!("waiting for {what}"));
        }
    });
    tokio::select! {
        biased;
        never = stops => never,
        never = long_waits => never,
        error = messages => error,
    }
}

/// The stack's record under its next serial, with what the plan's template says of it.
pub(crate) fn next_record(plan: &Plan, control: &Control, seed: Option<u64>) -> StackRecord {
    let now = Timestamp::now();
    let mut stack = match &plan.stack {
        Some(stack) => StackRecord { updated_at: Some(now), ..stack.clone() },
        None => StackRecord {
            damaged: false,
            id: StackId(seed.map_or_else(Uuid::new_v4, |seed| Uuid::from_u64_pair(seed, seed))),
            key: plan.key.clone(),
            project_id: plan.project_id.clone(),
            default_region: plan.key.default_region(&plan.region),
            status: plan.action.in_progress(),
            reason: String::new(),
            serial: 0,
            revision: 0,
            good_revision: None,
            good_serial: 0,
            is_partial: false,
            casualties: Default::default(),
            directives: None,
            created_at: now,
            updated_at: None,
            operation: None,
            description: None,
            parameters: Value::NULL,
            outputs: Vec::new(),
            settings: Value::NULL,
        },
    };
    stack.serial += 1;
    stack.casualties.clone_from(&plan.casualties);
    stack.directives = plan.directives.clone().or(stack.directives);
    stack.settings = control.settings.clone().unwrap_or(stack.settings);
    if let Work::Converge(Some(program), _) = &plan.work {
        stack.description = program.root.description.clone();
        stack.parameters = program.parameters.clone().into();
    }
    stack
}

/// Points `stack` at the revision that the plan heads for. Gives that revision if this operation
/// belongs in its history, and its source if that is new.
pub(crate) async fn next_revision(
    engine: &Engine,
    plan: &Plan,
    stack: &mut StackRecord,
) -> Result<(Option<Revision>, Option<(u32, Arc<str>)>), StoreError> {
    let Some(source) = &plan.source else { return Ok((None, None)) };
    if plan.operation.is_rolling_back {
        stack.revision = stack.good_revision.unwrap_or(stack.revision);
        return Ok((None, None));
    }
    let last = engine
        .store
        .revisions(stack.id)
        .await?
        .into_iter()
        .map(|revision| (revision.number, revision))
        .collect::<std::collections::BTreeMap<_, _>>();
    // A revision that was applied in part stays so in the history, and what follows is another.
    let is_partial = plan.operation.extent.is_some();
    let is_complete = last.get(&stack.revision).is_some_and(|it| it.status.is_complete());
    let earlier = plan.stack.as_ref().and_then(|stack| stack.operation.as_ref());
    let is_another = match is_complete {
        true => stack.is_partial || is_partial,
        false => earlier.is_some_and(|it| it.extent.is_some() != is_partial),
    };
    if !is_another && is_current_source(&*engine.store, stack, source).await? {
        return Ok((
            last.get(&stack.revision).filter(|revision| !revision.status.is_complete()).cloned(),
            None,
        ));
    }
    stack.revision = last.keys().next_back().map_or(1, |number| number + 1);
    let revision = Revision {
        number: stack.revision,
        time: Timestamp::now(),
        status: stack.status,
        summary: plan.summary() + if is_partial { " (partly applied)" } else { "" },
        author: None,
    };
    Ok((Some(revision), Some((stack.revision, source.clone()))))
}

/// Settles the stack's status, leaves no resource in progress, and gives the event that says so.
fn conclude(
    context: &Context,
    stack: &mut StackRecord,
    reached: Option<Reached>,
    failures: &[Diagnostic],
    warnings: &[Diagnostic],
    mut worded: HashMap<Option<RecordId>, String>,
) -> Event {
    let action = stack.status.action;
    stack.operation = context.ledger().stack().and_then(|stack| stack.operation.clone());
    let is_complete = reached.is_some() && failures.is_empty();
    if is_complete {
        stack.status = action.complete();
        stack.reason = format!("Stack {} completed successfully", action.name());
        if stack.is_deleted() {
            stack.updated_at = Some(Timestamp::now());
        }
    } else {
        let interruption =
            || format!("Stack {} {}", action.name(), context.cancellation.interruption().message);
        stack.status = action.failed();
        let own = || failures.first().map(|failure| failure.message.clone());
        stack.reason = worded.remove(&None).or_else(own).unwrap_or_else(interruption);
    }
    if let [first, rest @ ..] = warnings {
        let more = if rest.is_empty() {
            String::new()
        } else {
            format!(" ({} more in the events)", rest.len())
        };
        stack.reason += &format!("; {}{more}", first.message);
    }
    let mut is_at_revision = false;
    match reached {
        Some(Reached::Revision(outputs)) => {
            (stack.outputs, is_at_revision) = (outputs, is_complete)
        }
        Some(Reached::Nothing) => {
            stack.outputs.clear();
            stack.good_revision = stack.good_revision.filter(|_| !is_complete);
        }
        Some(Reached::Action) | None => {}
    }
    if is_at_revision && !context.operation.is_rolling_back {
        stack.is_partial = context.operation.extent.is_some();
        is_at_revision = !stack.is_partial;
    }
    if stack.is_partial && is_complete && !stack.is_deleted() {
        stack.reason += "; it is partly applied";
    }
    if is_at_revision && !context.operation.is_rolling_back {
        (stack.good_revision, stack.good_serial) = (Some(stack.revision), stack.serial);
        stack.casualties.clear();
        context.write(|ledger| ledger.settle_moves(stack.revision));
    }
    if let Some(operation) = &mut stack.operation {
        let ledger = context.ledger();
        let is_passed = is_at_revision && !operation.is_rolling_back;
        operation.paused.retain(|(address, hook)| {
            outlasts_operation(*hook) && !is_passed && !ledger.at(address).is_empty()
        });
    }

    let ledger = context.ledger();
    let unfinished = ledger.all().filter(|record| record.status.phase == Phase::InProgress);
    let unfinished: Vec<_> = unfinished.cloned().collect();
    drop(ledger);
    for record in unfinished.iter().rev() {
        let failure = match record.role {
            Role::Module => {
                let reason = worded.remove(&Some(record.id));
                let reason = reason.unwrap_or_else(|| "not all inside it finished".to_owned());
                Failure::of_kind(FailureKind::Interrupted, reason)
            }
            Role::Resource | Role::Owned => context.cancellation.interruption(),
        };
        fail(context, record.id, failure);
    }
    Event::about_stack(stack)
}

fn is_rollback_due(context: &Context, stack: &StackRecord) -> bool {
    let operation = &context.operation;
    let then = match context.cancellation.stopped_by() {
        Some(Stop::Interrupted) => OnFailure::Stop,
        Some(Stop::Cancelled(then)) => then,
        Some(Stop::TimedOut) | None => operation.on_failure,
    };
    then == OnFailure::RollBack
        && stack.status.phase == Phase::Failed
        && operation.kind.can_roll_back()
        && !operation.is_rolling_back
}

/// The observer hears of the stack's status only once it is durable.
async fn commit_status(
    context: &Context,
    journal: &Journal,
    revision: Option<&Revision>,
    event: Event,
) {
    journal.add(|batch| {
        batch.revisions.extend(revision.cloned());
        batch.events.push(event.clone());
    });
    journal.durable().await;
    context.observer.iter().for_each(|observer| observer(&event));
}
