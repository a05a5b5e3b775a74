//! What was in a link's place before the link, so that it can be left there or put back.

use calor_core::{DeletionPolicy, ResourceRecord};
use calor_model::Value;
use serde_json::Value as Json;

use super::{Outcome, StepError, Text, Work};

/// The note: pairs of a key and a state, which is null for a place that was free.
const EARLIER: &str = "earlier";

/// What is in a place now, be it the very link that is wanted.
pub(crate) struct Occupant {
    /// For messages: "the gateway of router ID".
    pub(crate) what: String,
    /// All that it takes to put it back.
    pub(crate) state: Json,
    /// The physical ids that a record which holds it may have.
    pub(crate) ids: Vec<String>,
    /// Why it could not be put back, if it could not.
    pub(crate) obstacle: Option<String>,
}

/// Notes what is there, and fails if it is another stack's. Save that before changing the place.
pub(crate) async fn remember(work: &Work<'_>, key: &str, occupant: Option<Occupant>) -> Outcome {
    let state = match occupant {
        Some(occupant) => state_before(work, key, occupant).await?,
        None => Json::Null,
    };
    write(work, key, Some(state));
    Ok(())
}

/// Nothing if the place was never noted, as that of an imported link is not.
pub(crate) fn recall(work: &Work<'_>, key: &str) -> Option<Json> {
    find(&work.job.data(EARLIER), key)
}

/// For a link that has been undone. Any other state stays noted, as undoing may be repeated.
pub(crate) fn forget_if_free(work: &Work<'_>, key: &str) {
    if recall(work, key).is_some_and(|state| state.is_null()) {
        write(work, key, None);
    }
}

/// Neither the stack's own link nor the drift that is being repaired was there before the stack.
async fn state_before(work: &Work<'_>, key: &str, occupant: Occupant) -> Outcome<Json> {
    let job = work.job;
    let is_own = |peer: &ResourceRecord| {
        peer.id != job.record().id
            && !peer.is_external()
            && peer.deletion_policy != DeletionPolicy::Retain
    };
    for id in &occupant.ids {
        work.require_unheld(&occupant.what, id, |_| true).await?;
        if let Some(peer) = job.peer(id).filter(|peer| is_own(peer)) {
            return Ok(find(&peer.data[EARLIER], id).unwrap_or_default());
        }
    }
    let lost = job.predecessor().filter(|record| record.physical_id.is_none());
    match (lost.and_then(|record| find(&record.data[EARLIER], key)), occupant.obstacle) {
        (Some(state), _) => Ok(state),
        (None, Some(obstacle)) => Err(StepError::hinting(obstacle, "remove it first")),
        (None, None) => Ok(occupant.state),
    }
}

fn find(note: &Value, key: &str) -> Option<Json> {
    let pair = note.items().iter().find(|pair| pair["key"].str() == key)?;
    Some(pair["state"].to_json())
}

fn write(work: &Work<'_>, key: &str, state: Option<Json>) {
    let note = work.job.data(EARLIER);
    let others = note.items().iter().filter(|pair| pair["key"].str() != key).cloned();
    let pair =
        state.map(|state| Value::map([("key", Value::from(key)), ("state", (&state).into())]));
    work.job.set_data(EARLIER, Value::list(others.chain(pair)));
}
