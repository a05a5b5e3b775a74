//! Intent before action: a create is committed before it is sent, and never sent again blindly.

use std::sync::Arc;

use tokio::time::Instant;

use super::twins::search;
use super::{ATTEMPTS, repeating};
use crate::context::Context;
use crate::{Action, Doubt, Failure, FailureKind, Job, RecordId, ResourceType};

/// Takes a record from wherever its creation stopped to ready.
pub(super) async fn create(
    context: &Arc<Context>,
    kind: &dyn ResourceType,
    id: RecordId,
) -> Result<(), Failure> {
    let inherited = context.announced.inherited.get(&context.present(id)?.address);
    let action = if inherited.is_some() { Action::Adopt } else { Action::Create };
    context.set_status(id, action.in_progress(), "");
    if context.present(id)?.physical_id.is_none() {
        let (physical_id, doubt) = make(context, kind, id).await?;
        let physical_id = inherited.map_or(physical_id, |earlier| earlier.physical_id.clone());
        context
            .change(id, |record| (record.physical_id, record.doubt) = (Some(physical_id), doubt));
    }
    let job = Job::new(context, context.present(id)?);
    repeating(context, || kind.finish(&job)).await?;
    context.change(id, |record| record.ready = true);
    context.set_status(id, action.complete(), "");
    Ok(())
}

async fn make(
    context: &Arc<Context>,
    kind: &dyn ResourceType,
    id: RecordId,
) -> Result<(String, Doubt), Failure> {
    let window = context.settings.late_request_window;
    let job = Job::new(context, context.present(id)?);
    // Until when a request that is already out may still land. Whoever sent it died before we began.
    let mut open_until = (job.record().doubt == Doubt::Sent).then(|| context.started + window);
    if open_until.is_none() {
        repeating(context, || kind.prepare(&job)).await?;
        if kind.is_local() {
            return Ok((context.pace.step(kind.create(&job)).await?, Doubt::None));
        }
        context.change(id, |record| record.doubt = Doubt::Sent);
        context.durable().await;
    }

    let job = Job::new(context, context.present(id)?);
    let mut failures = Vec::new();
    loop {
        if let Some(until) = open_until
            && let Some(found) = search(context, kind, &job, until).await?.into_iter().next()
        {
            job.note("found by its marker");
            return Ok((found, Doubt::Twins));
        }
        let attempts = failures.len();
        if let Some(last) = failures.pop_if(|last: &mut Failure| {
            last.kind != FailureKind::Uncertain || attempts >= ATTEMPTS as usize
        }) {
            return Err(last);
        }
        let (failure, was_sent) = match context.pace.proceed() {
            Ok(()) => match context.pace.send(kind.create(&job)).await {
                Ok(physical_id) => {
                    return Ok((
                        physical_id,
                        if open_until.is_some() { Doubt::Twins } else { Doubt::None },
                    ));
                }
                Err(failure) => (failure, true),
            },
            Err(interruption) => (interruption, false),
        };
        match failure.kind {
            FailureKind::Interrupted if was_sent => return Err(failure),
            FailureKind::Uncertain => open_until = Some(Instant::now() + window),
            // The refusal may be the earlier request's doing, having just landed: look once more.
            _ if open_until.is_some() => {}
            _ => {
                context.change(id, |record| record.doubt = Doubt::None);
                return Err(failure);
            }
        }
        failures.push(failure);
    }
}
