//! Gives a resource another address.

use std::sync::Arc;

use super::{Edit, require_steady_addresses, require_unprotected};
use crate::error::EngineError;
use calor_core::{EventKind, Lease, StackKey, Store};
use calor_model::Address;

/// Moves the resource at `from`, with all inside it, to `to`, which may be in another nested stack.
pub async fn relocate(
    store: &dyn Store,
    lease: &dyn Lease,
    key: &StackKey,
    from: &Address,
    to: &Address,
) -> Result<(), EngineError> {
    let mut edit = Edit::begin(store, key).await?;
    require_steady_addresses(&edit.stack)?;
    edit.drop_imports(from);
    edit.drop_imports(to);
    let generations = edit.existing_at(from)?;
    require_unprotected(
        edit.stack.directives.as_deref(),
        edit.ledger.all().filter(|it| from.contains(&it.address)).map(AsRef::as_ref),
    )?;
    if !edit.ledger.at(to).is_empty() {
        return Err(EngineError::AddressTaken(to.clone()));
    }
    for moved in edit.ledger.relocate(generations, to)? {
        edit.note(moved.record, EventKind::Moved, format!("moved from `{from}`"));
    }
    edit.stack.directives.iter_mut().for_each(|it| Arc::make_mut(it).follow(from, to));
    edit.commit(lease).await
}
