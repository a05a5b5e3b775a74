//! Finds what requests of unknown outcome made, and deletes what is one too many.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::repeating;
use crate::context::Context;
use crate::{Doubt, Engine, EngineError, Failure, Job, ResourceRecord, ResourceType, StackRecord};

const LOOKS_IN_A_WINDOW: u32 = 5;
/// A list can leave out what is there, so the last word on a marker takes several.
const LAST_LOOKS: u32 = 4;
const BETWEEN_LAST_LOOKS: Duration = Duration::from_millis(50);

/// Looks for the job's marker until it shows or no request can land any more.
pub(super) async fn search(
    context: &Context,
    kind: &dyn ResourceType,
    job: &Job,
    until: Instant,
) -> Result<Vec<String>, Failure> {
    while Instant::now() < until {
        let found = repeating(context, || kind.find(job)).await?;
        if !found.is_empty() {
            return Ok(found);
        }
        let pause = context.settings.late_request_window / LOOKS_IN_A_WINDOW;
        context.pace.sleep(pause.min(until.saturating_duration_since(Instant::now()))).await?;
    }
    let mut found = BTreeSet::new();
    for look in 0..LAST_LOOKS {
        context.pace.sleep(BETWEEN_LAST_LOOKS * look).await?;
        found.extend(repeating(context, || kind.find(job)).await?);
    }
    Ok(found.into_iter().collect())
}

/// Deletes those of `found` that no record has.
pub(super) async fn delete_strays(
    context: &Arc<Context>,
    kind: &dyn ResourceType,
    record: &ResourceRecord,
    found: Vec<String>,
) -> Result<(), Failure> {
    for physical_id in found {
        if context
            .ledger()
            .with_physical_id(&physical_id)
            .any(|other| other.implementation == record.implementation)
        {
            continue;
        }
        context
            .event(record, &format!("deleting `{physical_id}`, which an unanswered request made"));
        let job = Job::stray(context, record, Some(physical_id));
        repeating(context, || kind.delete(&job)).await?;
    }
    Ok(())
}

/// Looks once more for whatever was asked for more than once, or deleted while in doubt.
/// Returns each record for which that failed.
pub(crate) async fn sweep(context: &Arc<Context>) -> Vec<(Arc<ResourceRecord>, Failure)> {
    let mut doubted = context.tombstones.lock().clone();
    doubted.extend(context.ledger().all().filter(|record| record.doubt == Doubt::Twins).cloned());
    let look = async |record: &ResourceRecord| {
        let kind = context.type_of(&record.implementation)?;
        let found =
            search(context, &*kind, &Job::stray(context, record, None), context.started).await?;
        delete_strays(context, &*kind, record, found).await
    };
    let mut looks = Vec::new();
    for record in &doubted {
        looks.push(look(record));
    }
    let results = join_all(looks).await;
    doubted
        .iter()
        .cloned()
        .zip(results)
        .filter_map(|(record, result)| Some((record, result.err()?)))
        .collect()
}

pub(crate) fn mark_swept(context: &Context) {
    let ids: Vec<_> = context
        .ledger()
        .all()
        .filter(|record| record.doubt == Doubt::Twins)
        .map(|record| record.id)
        .collect();
    ids.into_iter().for_each(|id| context.change(id, |record| record.doubt = Doubt::Swept));
}

impl Engine {
    /// Deletes the twins that requests made after their sender had lost the stack's lease.
    /// `intents` are the records that it was creating then. Hold the lease again for this.
    ///
    /// Gives the ids found for records that are gone. Those are left, as they may be retained.
    pub async fn sweep_late(
        &self,
        stack: &StackRecord,
        intents: &[Arc<ResourceRecord>],
    ) -> Result<Vec<String>, EngineError> {
        let context = Arc::new(self.context(&stack.key, Some(stack), &stack.project_id).await?);
        let look = async |intent: &ResourceRecord| {
            let (kind, now) = (context.type_of(&intent.implementation)?, context.record(intent.id));
            let job = Job::stray(&context, intent, None);
            let found = search(&context, &*kind, &job, context.started).await?;
            match now {
                None => return Ok(found),
                Some(record) if record.physical_id.is_some() => {
                    delete_strays(&context, &*kind, &record, found).await?;
                }
                // It is still in doubt, so the next operation looks for its marker.
                Some(_) => {}
            }
            Ok(Vec::new())
        };
        let mut looks = Vec::new();
        for intent in intents {
            looks.push(look(intent));
        }
        let left: Result<Vec<_>, Failure> = join_all(looks).await.into_iter().collect();
        Ok(left.map_err(EngineError::Cloud)?.concat())
    }
}
