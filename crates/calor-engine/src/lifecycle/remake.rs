//! Clears away what a failed build has left, so that its record can have another try.

use std::sync::Arc;
use std::time::Duration;

use super::repeating;
use crate::context::Context;
use calor_core::{Failure, FailureKind, Job, Permit, RecordId, ResourceType, Transition};

const BUILDS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(1);

/// Deletes the resource after its build number `build`, or fails if there is to be no other. The
/// last one stays, for the user to look at.
///
/// The record holds the id, as deleting, until the resource is gone. So after a crash the next
/// operation replaces it like any whose deletion had begun.
pub(super) async fn start_over(
    context: &Arc<Context>,
    kind: &dyn ResourceType,
    id: RecordId,
    permit: Option<&Permit>,
    failure: Failure,
    build: u32,
) -> Result<(), Failure> {
    let is_due = build < BUILDS && !context.cancellation.is_halted();
    let Some(permit) = permit.filter(|_| is_due) else {
        let tries = if build > 1 { format!(" (tried {build} times)") } else { String::new() };
        let message = format!("{failure}{tries}");
        return Err(Failure { kind: FailureKind::Final, message, ..failure });
    };
    context.advance(id, Transition::BeginDelete)?;
    let job = Job::new(context.clone(), context.present(id)?);
    job.note(&format!("{failure}; deleting it for try {} of {BUILDS}", build + 1));
    context.durable().await;
    repeating(context, || kind.delete(&job, permit)).await.map_err(|cause| Failure {
        message: format!("{failure}; it could not be deleted for another try: {cause}"),
        ..cause
    })?;
    context.advance(id, Transition::StartOver)?;
    context.awaited.end(id);
    context.cancellation.sleep(FIRST_PAUSE * 2_u32.pow(build - 1)).await
}
