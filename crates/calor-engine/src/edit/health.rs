//! A user's word on whether a resource is sound.

use super::Edit;
use crate::error::EngineError;
use calor_core::{Action, EventKind, Lease, RecordId, StackKey, Store, Transition};

/// The next update replaces an unhealthy resource. Only such a mark is ever taken back.
pub async fn mark_health(
    store: &dyn Store,
    lease: &dyn Lease,
    key: &StackKey,
    id: RecordId,
    is_unhealthy: bool,
    reason: &str,
) -> Result<(), EngineError> {
    let mut edit = Edit::begin(store, key).await?;
    let is_news = |status| is_unhealthy || status == Action::Check.failed();
    if !edit.ledger.get(id).is_some_and(|record| is_news(record.status)) {
        return Ok(());
    }
    let (status, transition) = match is_unhealthy {
        true => (Action::Check.failed(), Transition::MarkUnhealthy),
        false => (Action::Check.complete(), Transition::MarkHealthy),
    };
    let mut marked = Ok(());
    edit.ledger.change(id, |record| {
        (record.status, record.reason) = (status, reason.to_owned());
        marked = record.advance(transition);
    });
    marked.map_err(|error| EngineError::Refused(error.into()))?;
    edit.note(id, EventKind::Status, reason.to_owned());
    edit.commit(lease).await
}
