//! Runs the walk, the clean-up and the sweeps beside the journal, and records how they ended.

use std::sync::Arc;

use calor_model::{Diagnostic, Program, Span, Value};
use jiff::Timestamp;
use uuid::Uuid;

use super::applier::Applier;
use super::cleanup::clean_up;
use super::visit::visit_all;
use crate::context::{Context, Stop};
use crate::journal::Journal;
use crate::lifecycle::{fail, mark_swept, sweep};
use crate::walk::{Waits, walk};
use crate::{
    Action, Control, Engine, EngineError, Event, Failure, FailureKind, Lease, Message, Outcome,
    OutputRecord, Phase, Plan, Revision, Role, Settings, StackId, StackRecord, StoreError,
};

pub(super) async fn operate(
    engine: &Engine,
    lease: &dyn Lease,
    plan: Plan,
    control: &Control,
    action: Action,
) -> Result<(Outcome, Option<Stop>), EngineError> {
    let seed =
        engine.settings.seed.map(|seed| fastrand::Rng::with_seed(seed).u64(..) ^ plan.serial);
    let mut stack = starting_record(&plan, control, action, seed);
    let (mut revision, new_source) = next_revision(engine, &plan, &mut stack).await?;
    let changes_something = !plan.changes.is_empty();
    let Plan { key, project_id, program, ledger, announced, waits, visit, stack: before, .. } =
        plan;

    let settings = Settings { seed, ..engine.settings.clone() };
    let engine = Engine { settings, ..engine.clone() };
    let mut context = engine.context_over(key, Some(stack.id), &project_id, ledger);
    context.announced = announced;
    context.observer = control.observer.clone();
    context.parameters = Value::list([
        stack.parameters.clone(),
        before.map(|before| before.parameters).unwrap_or_default(),
    ]);
    context.journal = Some(Journal::new(stack.id));
    let context = Arc::new(context);
    let Some(journal) = &context.journal else { unreachable!("it was just set") };

    let work = async {
        journal.add(|batch| batch.sources.extend(new_source));
        record_stack(&context, journal, &stack, revision.as_ref()).await;

        crate::resize::announce_order(&context);
        let applier = Applier::new(&context);
        let (mut outputs, reached) = match (&program, visit) {
            (None, Some(_)) => (Some(stack.outputs.clone()), stack.good_revision),
            (program, _) => (
                reach(&applier, program.as_ref(), waits, changes_something).await,
                program.as_ref().map(|_| stack.revision),
            ),
        };
        if let Some(visit) = visit.filter(|_| outputs.is_some() && !applier.has_failed()) {
            visit_all(&applier, visit).await;
            outputs = outputs.filter(|_| !context.pace.is_halted());
        }
        let failures = applier.into_failures();
        conclude(&context, &mut stack, &failures, outputs, reached);
        revision.iter_mut().for_each(|revision| revision.status = stack.status);
        journal.add(|batch| batch.remove_stack = stack.is_deleted() && !control.keep_deleted);
        record_stack(&context, journal, &stack, revision.as_ref()).await;
        failures
    };
    let failures = tokio::select! {
        biased;
        error = listen(&context, lease, control) => return Err(error),
        failures = work => failures,
        error = journal.write(&context.ledger, lease) => return Err(error.into()),
    };
    Ok((Outcome { stack, failures }, context.pace.stopped_by()))
}

/// Converges on `program`, or on nothing. Gives the outputs if every wanted resource is complete.
async fn reach(
    applier: &Applier<'_>,
    program: Option<&Program>,
    waits: Waits,
    afresh: bool,
) -> Option<Vec<OutputRecord>> {
    let context = applier.context;
    let mut tree = None;
    if let Some(program) = program {
        tree = Some(tokio::select! {
            biased;
            tree = walk(context.clone(), program, waits, applier) => tree,
            never = context.pace.abort_after_halt(context.settings.failure_grace) => never,
        });
    }
    if let Some(tree) = &mut tree {
        tree.record_late_inputs().await;
    }
    let is_complete = !context.pace.is_halted();
    if is_complete {
        // A twin could stand in the way of clean-up. Whatever fails here is tried again below.
        sweep(context).await;
        let records = context.ledger().all().cloned().collect();
        clean_up(applier, records).await;
    }
    let unswept = sweep(context).await;
    if unswept.is_empty() {
        mark_swept(context);
    }
    for (record, failure) in unswept {
        let message = format!(
            "the search for its twins failed: {}",
            context.scrub(&record, &failure.message)
        );
        applier.failed(
            Action::Check,
            &record.address,
            &Span::default(),
            Failure { message, ..failure },
        );
    }
    match tree {
        _ if context.pace.is_halted() => None,
        Some(tree) => Some(tree.outputs(afresh).await).filter(|_| !context.pace.is_halted()),
        None => Some(Vec::new()),
    }
}

/// Passes on whatever would stop the operation or let it go on. Returns only if it must be dropped.
async fn listen(context: &Context, lease: &dyn Lease, control: &Control) -> EngineError {
    let pace = &context.pace;
    let stops = async {
        tokio::select! {
            biased;
            () = control.interrupt.cancelled() => pace.stop(Stop::Interrupted),
            () = tokio::time::sleep(control.timeout) => pace.stop(Stop::TimedOut),
        }
        std::future::pending().await
    };
    let messages = async {
        loop {
            match lease.receive().await {
                Ok(Message::Cancel { rollback }) => pace.stop(Stop::Cancelled { rollback }),
                Ok(Message::ClearHook { address, hook }) => pace.clear_hook(address, hook),
                Ok(Message::GiveWay) => return EngineError::Superseded,
                Err(error) => return error.into(),
            }
        }
    };
    tokio::select! {
        biased;
        never = stops => never,
        error = messages => error,
    }
}

pub(crate) fn starting_record(
    plan: &Plan,
    control: &Control,
    action: Action,
    seed: Option<u64>,
) -> StackRecord {
    let now = Timestamp::now();
    let mut stack = match &plan.stack {
        Some(stack) => StackRecord { updated_at: Some(now), ..stack.clone() },
        None => StackRecord {
            id: StackId(seed.map_or_else(Uuid::new_v4, |seed| Uuid::from_u64_pair(seed, seed))),
            key: plan.key.clone(),
            project_id: plan.project_id.clone(),
            status: action.in_progress(),
            reason: String::new(),
            serial: 0,
            revision: 0,
            good_revision: None,
            created_at: now,
            updated_at: None,
            deadline: None,
            description: None,
            parameters: Value::NULL,
            outputs: Vec::new(),
            settings: Value::NULL,
        },
    };
    stack.serial += 1;
    stack.status = action.in_progress();
    stack.reason = format!("Stack {} started", action.name());
    stack.deadline = now.checked_add(control.timeout).ok();
    stack.settings = control.settings.clone().unwrap_or(stack.settings);
    if let Some(program) = &plan.program {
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
    if stack.status.action == Action::Rollback {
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
    if engine.store.source(stack.id, stack.revision).await?.as_ref() == Some(source) {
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
        summary: plan.summary(),
    };
    Ok((Some(revision), Some((stack.revision, source.clone()))))
}

/// Settles the stack's status, and leaves nothing in progress.
fn conclude(
    context: &Context,
    stack: &mut StackRecord,
    failures: &[Diagnostic],
    outputs: Option<Vec<OutputRecord>>,
    reached: Option<u32>,
) {
    let action = stack.status.action;
    stack.deadline = None;
    if outputs.is_some() && failures.is_empty() {
        stack.status = action.complete();
        stack.reason = format!("Stack {} completed successfully", action.name());
        stack.good_revision = reached;
        if stack.is_deleted() {
            stack.updated_at = Some(Timestamp::now());
        }
    } else {
        let interruption =
            || format!("Stack {} {}", action.name(), context.pace.interruption().message);
        stack.status = action.failed();
        stack.reason =
            failures.first().map_or_else(interruption, |failure| failure.message.clone());
    }
    if let Some(outputs) = outputs {
        stack.outputs = outputs;
    }
    let unfinished: Vec<_> = context
        .ledger()
        .all()
        .filter(|record| record.status.phase == Phase::InProgress)
        .cloned()
        .collect();
    for record in unfinished.iter().rev() {
        let failure = match record.role {
            Role::Module => {
                Failure::of_kind(FailureKind::Interrupted, "not all inside it finished")
            }
            Role::Resource | Role::Owned => context.pace.interruption(),
        };
        fail(context, record.id, failure);
    }
}

/// The observer hears of the stack's status only once it is durable.
async fn record_stack(
    context: &Context,
    journal: &Journal,
    stack: &StackRecord,
    revision: Option<&Revision>,
) {
    let event = Event::about_stack(stack);
    journal.add(|batch| {
        batch.stack = Some(stack.clone());
        batch.revisions.extend(revision.cloned());
        batch.events.push(event.clone());
    });
    journal.durable().await;
    context.observer.iter().for_each(|observer| observer(&event));
}
