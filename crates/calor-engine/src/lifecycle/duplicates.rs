//! Finds what requests of unknown outcome made, and deletes what is one too many.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::time::Instant;

use super::holders::{borrows_id, holder};
use super::repeating;
use crate::context::Context;
use crate::documents::{from_secret, to_secret};
use calor_core::{
    Document, EventKind, Evidence, Failure, FailureKind, Job, Match, ResourceRecord, StackId,
    Store, StoreError, Unanswered,
};

const LOOKS_IN_A_WINDOW: u32 = 5;
/// A list can leave out what is there, so the last word on a marker takes several.
pub(crate) const LAST_LOOKS: u32 = 4;
const BETWEEN_LAST_LOOKS: Duration = Duration::from_millis(50);

/// The kind of document that holds a deleted record whose creating request may yet land.
const TOMBSTONE: &str = "tombstone";

/// What the unanswered requests of `record` may have made, less what any record holds.
pub(crate) async fn look(
    context: &Arc<Context>,
    record: &ResourceRecord,
) -> Result<Vec<Match>, Failure> {
    let kind = context.type_of(record)?;
    let job = Job::detached(context.clone(), record, None);
    let mut unheld = Vec::new();
    for found in repeating(context, || kind.find(&job)).await? {
        if record.physical_id.as_ref() != Some(&found.physical_id)
            && holder(context, record, &found.physical_id, borrows_id(context, record))
                .await?
                .is_none()
        {
            unheld.push(found);
        }
    }
    // A marker can be copied. With more bearers than requests, there is no telling which are real.
    let proven = unheld.iter().filter(|found| found.evidence != Evidence::Likeness).count();
    if proven > record.unanswered.map_or(0, |unanswered| unanswered.count as usize) {
        unheld.iter_mut().for_each(|found| found.evidence = Evidence::Likeness);
    }
    Ok(unheld)
}

/// Looks until something is proven to be the record's, or no request is waited for any more.
/// Gives what is proven, and reports the rest.
pub(super) async fn search(
    context: &Arc<Context>,
    record: &ResourceRecord,
    until: Instant,
) -> Result<Vec<Match>, Failure> {
    let is_proven = |found: &Match| found.evidence != Evidence::Likeness;
    while Instant::now() < until {
        let found = look(context, record).await?;
        if found.iter().any(is_proven) {
            return Ok(proven(context, record, found));
        }
        let pause = context.settings.late_request_window / LOOKS_IN_A_WINDOW;
        context
            .cancellation
            .sleep(pause.min(until.saturating_duration_since(Instant::now())))
            .await?;
    }
    let mut found = BTreeSet::new();
    for number in 0..LAST_LOOKS {
        context.cancellation.sleep(BETWEEN_LAST_LOOKS * number).await?;
        found.extend(look(context, record).await?);
    }
    // Where the looks disagree on a thing, the weaker evidence counts.
    let mut found: Vec<_> = found.into_iter().rev().collect();
    found.dedup_by(|later, first| later.physical_id == first.physical_id);
    Ok(proven(context, record, found))
}

fn proven(context: &Context, record: &ResourceRecord, found: Vec<Match>) -> Vec<Match> {
    let (alike, proven): (Vec<_>, _) =
        found.into_iter().partition(|found| found.evidence == Evidence::Likeness);
    for Match { physical_id, .. } in alike {
        let text = format!(
            "had a request go unanswered, which may have made `{physical_id}`. Nothing proves that, \
             so it is left in the cloud"
        );
        context.warn(record, &text);
    }
    proven
}

/// Deletes what was found, and gives the record with those requests accounted for.
pub(super) async fn delete_duplicates(
    context: &Arc<Context>,
    record: &ResourceRecord,
    found: Vec<Match>,
) -> Result<ResourceRecord, Failure> {
    let (kind, mut rest) = (context.type_of(record)?, record.clone());
    for found in found {
        let id = &found.physical_id;
        let Some(permit) = context.operation.permit_duplicate(record, &found) else {
            context.warn(
                record,
                &format!("has the duplicate `{id}`, which a later operation deletes"),
            );
            continue;
        };
        let note = format!("deleting `{id}`, which an unanswered request made");
        context.event(record, EventKind::Note, &note);
        let job = Job::detached(context.clone(), record, Some(id.clone()));
        repeating(context, || kind.delete(&job, &permit)).await?;
        rest.account_for_request();
    }
    Ok(rest)
}

/// Remembers a record that is about to go while a request of its may still land.
pub(super) async fn bury(context: &Context, record: ResourceRecord) -> Result<(), Failure> {
    if record.unanswered.is_some() {
        store_tombstone(context, &record).await?;
        context.tombstones.lock().push(record.into());
    }
    Ok(())
}

/// Those of earlier operations. Without the key there are none to be read.
pub(crate) async fn tombstones(
    store: &dyn Store,
    stack: StackId,
) -> Result<Vec<Arc<ResourceRecord>>, StoreError> {
    let documents = store.documents().list(TOMBSTONE, &stack.to_string()).await?;
    Ok(opened(&documents))
}

/// The same, with no error for one that is damaged.
pub(crate) async fn readable_tombstones(
    store: &dyn Store,
    stack: StackId,
) -> Result<Vec<Arc<ResourceRecord>>, StoreError> {
    Ok(opened(&store.documents().list_sound(TOMBSTONE, &stack.to_string()).await?))
}

fn opened(tombstones: &[Document]) -> Vec<Arc<ResourceRecord>> {
    tombstones.iter().filter_map(|document| from_secret(&document.body).ok()).collect()
}

/// Looks once more for what this operation asked for twice, or deleted while in doubt.
/// Returns each record for which that failed.
pub(crate) async fn sweep(context: &Arc<Context>) -> Vec<(Arc<ResourceRecord>, Failure)> {
    let mut doubted = context.tombstones.lock().clone();
    doubted.extend(with_duplicates(context).filter(|record| record.changed_in == context.serial));
    let search = |record: Arc<ResourceRecord>| async move {
        search(context, &record, context.started).await
    };
    sweep_each(context, doubted, search).await
}

/// The same for earlier operations' requests. By now only a marker is proof.
pub(crate) async fn sweep_earlier(
    context: &Arc<Context>,
    mut doubted: Vec<Arc<ResourceRecord>>,
) -> Vec<(Arc<ResourceRecord>, Failure)> {
    doubted.extend(with_duplicates(context).filter(|record| record.changed_in != context.serial));
    let search = |record: Arc<ResourceRecord>| async move {
        let mut found = look(context, &record).await?;
        let by_key = found.iter_mut().filter(|found| found.evidence == Evidence::Key);
        by_key.for_each(|found| found.evidence = Evidence::Likeness);
        Ok(proven(context, &record, found))
    };
    sweep_each(context, doubted, search).await
}

fn with_duplicates(context: &Context) -> impl Iterator<Item = Arc<ResourceRecord>> + use<> {
    let ledger = context.ledger();
    let doubted = ledger.all().filter(|it| it.unanswered.is_some() && it.physical_id.is_some());
    doubted.cloned().collect::<Vec<_>>().into_iter()
}

async fn sweep_each<F: Future<Output = Result<Vec<Match>, Failure>>>(
    context: &Arc<Context>,
    mut doubted: Vec<Arc<ResourceRecord>>,
    search: impl Fn(Arc<ResourceRecord>) -> F,
) -> Vec<(Arc<ResourceRecord>, Failure)> {
    doubted.retain(|record| context.covers(record) || context.operation.has_made(record));
    let sweep = |record: &Arc<ResourceRecord>| {
        let (found, record) = (search(record.clone()), record.clone());
        async move {
            match found.await {
                Err(failure) if is_out_of_reach(context, &record).await => {
                    let text = format!(
                        "had a request go unanswered in {}, which cannot be searched now: {failure}",
                        record.place
                    );
                    context.warn(&record, &text);
                    settle(context, &record, Vec::new()).await
                }
                found => settle(context, &record, found?).await,
            }
        }
    };
    let results = join_all(doubted.iter().map(sweep).collect::<Vec<_>>()).await;
    let failed = doubted.into_iter().zip(results);
    failed.filter_map(|(record, result)| Some((record, result.err()?))).collect()
}

/// A tombstone outlives the template that kept its credential alive, and must not stop the stack.
async fn is_out_of_reach(context: &Context, record: &ResourceRecord) -> bool {
    if record.place.account.is_none() || context.record(record.id).is_some() {
        return false;
    }
    let reached = context.catalog_at(&record.place).region().await;
    reached.is_err_and(|failure| failure.kind == FailureKind::Final)
}

/// Acts on a search, and records which requests are still to be looked for.
async fn settle(
    context: &Arc<Context>,
    record: &ResourceRecord,
    found: Vec<Match>,
) -> Result<(), Failure> {
    let is_clear = found.is_empty();
    let mut rest = delete_duplicates(context, record, found).await?;
    let age = |it: Unanswered| Timestamp::now().duration_since(it.time).unsigned_abs();
    if is_clear && rest.unanswered.map(age) > Some(context.settings.late_request_limit) {
        rest.unanswered = None;
    }
    if rest.unanswered == record.unanswered {
        return Ok(());
    }
    if context.record(record.id).is_some() {
        context.change(record.id, |record| record.unanswered = rest.unanswered);
        return Ok(());
    }
    store_tombstone(context, &rest).await?;
    let mut tombstones = context.tombstones.lock();
    if let Some(position) = tombstones.iter().position(|tombstone| tombstone.id == record.id) {
        tombstones.swap_remove(position);
        tombstones.extend(rest.unanswered.is_some().then(|| rest.into()));
    }
    Ok(())
}

/// Writes the tombstone or, if nothing is left to look for, removes it.
async fn store_tombstone(context: &Context, record: &ResourceRecord) -> Result<(), Failure> {
    let Some((store, stack)) = context.store.as_ref().zip(context.stack_id) else { return Ok(()) };
    let (documents, id) = (store.documents(), record.uuid.to_string());
    let stored = match record.unanswered {
        Some(_) => {
            let (owner, body) = (stack.to_string(), to_secret(record)?);
            documents.put(TOMBSTONE, Document { id, owner, body }).await
        }
        None => documents.remove(TOMBSTONE, &id).await,
    };
    match stored {
        // A stack can be deleted without its key, and its last word then names the marker.
        Err(StoreError::Key(_)) => Ok(()),
        stored => Ok(stored?),
    }
}
