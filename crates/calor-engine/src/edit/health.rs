//! A user's word on whether a resource is sound.

use super::Edit;
use crate::{Action, EngineError, Lease, RecordId, StackKey, Store};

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
    edit.ledger.change(id, |record| {
        record.status =
            if is_unhealthy { Action::Check.failed() } else { Action::Check.complete() };
        (record.broken, record.reason) = (is_unhealthy, reason.to_owned());
    });
    if let Some(record) = edit.ledger.get(id).cloned() {
        edit.note(&record, reason.to_owned());
    }
    edit.commit(lease).await
}
