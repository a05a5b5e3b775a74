//! What lies between an operation's first commit and its last.

use std::sync::Arc;

use super::actions::{Step, discard_copies, visit_all};
use super::applier::Applier;
use super::cleanup::clean_up;
use crate::error::EngineError;
use crate::lifecycle::{clear_ahead, sweep, sweep_earlier, tombstones};
use crate::plan::Work;
use crate::snapshot::Snapshot;
use crate::walk::{Tree, Waits, walk};
use calor_core::{
    Action, Failure, FailureKind, Marker, OperationKind, OutputRecord, ResourceRecord, StackRecord,
    Store, Unanswered,
};
use calor_model::{Diagnostic, Program, Span};

/// What an operation has come to, though some of it may have failed.
pub(super) enum Reached {
    /// With its outputs.
    Revision(Vec<OutputRecord>),
    Nothing,
    Action,
}

/// Gives nothing if the operation was halted. An idle one has nothing to change, on a complete stack,
/// and sends no request.
pub(super) async fn perform(
    applier: &Applier<'_>,
    stack: &StackRecord,
    work: Work,
    is_idle: bool,
) -> Result<Option<Reached>, EngineError> {
    let (context, operation) = (applier.context, &applier.context.operation);
    let Some(store) = context.store.as_deref() else { return Ok(None) };
    let reached = match work {
        Work::GiveUp(reasons) => {
            reasons.into_iter().for_each(|reason| applier.add_failure(reason));
            return Ok(None);
        }
        Work::Act(action) => {
            visit_all(applier, &Step::Act(action)).await;
            Reached::Action
        }
        Work::Converge(program, waits) => {
            let is_idle = is_idle && program.is_some();
            let earlier = if is_idle { None } else { Some(tombstones(store, stack.id).await?) };
            // The stack may hold the very credential that it takes to reach these copies.
            if matches!(operation.kind, OperationKind::Delete | OperationKind::Abandon) {
                let is_foreign = |it: &Snapshot| it.places.values().any(|it| it.account.is_some());
                discard_snapshots(applier, store, stack, is_foreign).await?;
            }
            let tree = converge(applier, program.as_deref(), waits, earlier).await;
            match tree {
                _ if context.cancellation.is_halted() => return Ok(None),
                Some(tree) => Reached::Revision(tree.outputs_after(&stack.outputs, !is_idle).await),
                None => Reached::Nothing,
            }
        }
    };
    match operation.kind {
        _ if applier.has_failed() || operation.is_rolling_back => {}
        OperationKind::Restore(id) => {
            let originals =
                Snapshot::complete(store, stack, id).await?.originals(context.ledger().all());
            let ids = originals.iter().map(|record| record.id).collect();
            visit_all(applier, &Step::Restore(id, ids)).await;
        }
        OperationKind::Delete | OperationKind::Abandon => {
            finish_deleting(applier, store, stack).await?
        }
        _ => {}
    }
    Ok((!context.cancellation.is_halted()).then_some(reached))
}

/// Walks the program, if there is one, and removes what it does not want. `earlier` are the
/// tombstones of earlier operations, if their requests are to be looked for.
async fn converge(
    applier: &Applier<'_>,
    program: Option<&Program>,
    waits: Waits,
    earlier: Option<Vec<Arc<ResourceRecord>>>,
) -> Option<Tree> {
    let context = applier.context;
    let mut tree = None;
    if let Some(program) = program {
        if let Err(failure) = clear_ahead(context).await {
            applier.failed_ahead(failure);
        }
        let mut walked = tokio::select! {
            biased;
            tree = walk(context.clone(), program, waits, applier) => tree,
            never = context.cancellation.abort_after_halt(context.settings.failure_grace) => never,
        };
        walked.record_late_inputs().await;
        tree = Some(walked);
    }
    let mut unswept = Vec::new();
    if !context.cancellation.is_halted() {
        // A duplicate could stand in the way of clean-up. This run's are looked for again below.
        if let Some(earlier) = earlier {
            unswept = sweep_earlier(context, earlier).await;
        }
        sweep(context).await;
        let records = context.ledger().all().cloned().collect();
        clean_up(applier, records).await;
    }
    unswept.extend(sweep(context).await);
    for (record, failure) in unswept {
        let cause = context.scrub(&record, &failure.message);
        let message = format!("the search for its duplicates failed: {cause}");
        applier.failed(
            Action::Check,
            &record.address,
            &Span::default(),
            Failure { message, ..failure },
        );
    }
    tree
}

/// The snapshots go with the stack. What may still land after it is told of, as no record is left
/// to look for it.
async fn finish_deleting(
    applier: &Applier<'_>,
    store: &dyn Store,
    stack: &StackRecord,
) -> Result<(), EngineError> {
    let context = applier.context;
    discard_snapshots(applier, store, stack, |_| true).await?;
    let mut doubted = tombstones(store, stack.id).await?;
    doubted.extend(context.tombstones.lock().iter().cloned());
    let age = |it: Unanswered| jiff::Timestamp::now().duration_since(it.time).unsigned_abs();
    doubted.retain(|it| {
        it.unanswered.is_some_and(|it| age(it) <= context.settings.late_request_limit)
    });
    if let Some(first) = doubted.first() {
        let (address, tag) = (&first.address, Marker::tag_of(&stack.key.name));
        context.add_warning(format!(
            "a request to create `{address}` was never answered, and nothing of it has shown up. \
             Whatever it or another such request still makes bears the marker `{tag}`"
        ));
    }
    Ok(())
}

/// A failure halts the operation.
async fn discard_snapshots(
    applier: &Applier<'_>,
    store: &dyn Store,
    stack: &StackRecord,
    is_chosen: impl Fn(&Snapshot) -> bool,
) -> Result<(), EngineError> {
    let (context, mut snapshots) = (applier.context, Snapshot::all(store, stack.id).await?);
    snapshots.retain(is_chosen);
    for snapshot in snapshots {
        match discard_copies(context, &snapshot).await {
            Ok(()) => snapshot.forget(store).await?,
            Err(failure) if failure.kind == FailureKind::Interrupted => return Ok(()),
            Err(failure) => {
                let message = format!("could not delete snapshot {}: {failure}", snapshot.id);
                applier.add_failure(Diagnostic::error(&Span::default(), message));
            }
        }
    }
    if applier.has_failed() {
        context.cancellation.halt();
    }
    Ok(())
}
