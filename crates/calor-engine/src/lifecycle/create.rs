//! Intent before action: a create is committed before it is sent, and never sent again blindly.

use std::sync::Arc;

use tokio::time::Instant;

use super::duplicates::search;
use super::remake::start_over;
use super::{ATTEMPTS, repeating};
use crate::context::Context;
use calor_core::{
    Action, Failure, FailureKind, Job, RecordId, ResourceRecord, ResourceType, Transition,
    Unanswered,
};

/// Takes a record from wherever its creation stopped to ready.
pub(super) async fn create(
    context: &Arc<Context>,
    kind: &dyn ResourceType,
    id: RecordId,
) -> Result<(), Failure> {
    context.change(id, |record| record.changed_in = context.serial);
    context.set_status(id, Action::Create.in_progress(), "");
    let permit = context.operation.permit_failed_builds(&*context.present(id)?);
    for build in 1.. {
        if context.present(id)?.physical_id.is_none() {
            let physical_id = make(context, kind, id).await?;
            context.change(id, |record| record.physical_id = Some(physical_id));
            context.advance(id, Transition::Identify)?;
        }
        let job = Job::new(context.clone(), context.present(id)?);
        match repeating(context, || kind.finish(&job)).await {
            Ok(()) => break,
            Err(failure) if failure.kind == FailureKind::BuildFailed => {
                Box::pin(start_over(context, kind, id, permit.as_ref(), failure, build)).await?;
            }
            Err(failure) => return Err(failure),
        }
    }
    context.advance(id, Transition::Finish)?;
    context.set_status(id, Action::Create.complete(), "");
    Ok(())
}

/// Gives the resource's id.
///
/// A request with no answer may have been lost, may have worked, or may be still on its way. So it
/// is searched for, for as long as requests are waited for, before another is sent. Even then it may
/// land later, so each is counted in the record before it goes out, and stays counted until its
/// refusal or its result has been seen. The sweeps look for the rest.
async fn make(
    context: &Arc<Context>,
    kind: &dyn ResourceType,
    id: RecordId,
) -> Result<String, Failure> {
    let window = context.settings.late_request_window;
    let job = Job::new(context.clone(), context.present(id)?);
    // Whoever sent an earlier request died before this run began.
    let mut open_until = job.record().is_requested().then(|| context.started + window);
    if open_until.is_none() {
        repeating(context, || kind.prepare(&job)).await?;
        if kind.is_local() {
            return context.cancellation.step(kind.create(&job)).await;
        }
    }
    let mut attempts = 0;
    let mut last_failure: Option<Failure> = None;
    loop {
        if let Some(until) = open_until
            && let Some(found) = search(context, &*context.present(id)?, until).await?.pop()
        {
            job.note("found by its marker");
            return Ok(found.physical_id);
        }
        if let Some(failure) = last_failure {
            if failure.kind == FailureKind::Recurring {
                withdraw(context, id)?;
            }
            return Err(failure);
        }
        attempts += 1;
        match send(context, kind, id).await {
            Err(failure) if failure.kind == FailureKind::Uncertain => {
                context.awaited.set(id, "a request to take effect".to_owned());
                context.awaited.set_cause(id, Some(failure.message.clone()));
                open_until = Some(Instant::now() + window);
                last_failure = (attempts >= ATTEMPTS).then_some(failure);
            }
            // It was answered, so what it made is there by now.
            Err(failure) if failure.kind == FailureKind::Recurring => {
                open_until.get_or_insert_with(Instant::now);
                last_failure = Some(failure);
            }
            // The refusal may be the earlier request's doing, having just landed: look once more.
            Err(failure) if failure.kind != FailureKind::Interrupted && open_until.is_some() => {
                last_failure = Some(failure);
            }
            ended => return ended,
        }
    }
}

/// Commits the intent, and sends one request.
async fn send(
    context: &Arc<Context>,
    kind: &dyn ResourceType,
    id: RecordId,
) -> Result<String, Failure> {
    context.advance(id, Transition::Request)?;
    context.durable().await;
    let job = Job::new(context.clone(), context.present(id)?);
    let refusal = match context.cancellation.proceed() {
        Ok(()) => match context.cancellation.send(kind.create(&job)).await {
            Err(failure) if matches!(failure.kind, FailureKind::Final | FailureKind::NotFound) => {
                failure
            }
            answered_or_not => return answered_or_not,
        },
        Err(interruption) => interruption,
    };
    withdraw(context, id)?;
    Err(refusal)
}

/// The last request is known to have made nothing.
fn withdraw(context: &Context, id: RecordId) -> Result<(), Failure> {
    match context.present(id)?.unanswered {
        Some(Unanswered { count: 2.., .. }) => {
            context.change(id, ResourceRecord::account_for_request);
            Ok(())
        }
        _ => context.advance(id, Transition::Withdraw),
    }
}
