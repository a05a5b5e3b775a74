//! Lets go of resources: they stay in the cloud, and their records go.

use std::collections::BTreeSet;
use std::sync::Arc;

use calor_model::Address;

use super::{Edit, existing};
use crate::{Batch, EngineError, Lease, RecordId, ResourceRecord, StackKey, Store};

/// Forgets the resource and all inside it, and returns what they were.
pub async fn forget(
    store: &dyn Store,
    lease: &dyn Lease,
    key: &StackKey,
    address: &Address,
) -> Result<Vec<Arc<ResourceRecord>>, EngineError> {
    let mut edit = Edit::begin(store, key).await?;
    let generations = edit.at(address);
    let parent = generations.first().ok_or_else(|| edit.unknown(address))?.parent;
    let ids: BTreeSet<_> = generations.iter().map(|record| record.id).collect();

    // What depended on it must still be deleted before what it depended on.
    let inherited: Vec<_> = generations.iter().flat_map(|record| record.requires.clone()).collect();
    let bridge = |edges: &mut Vec<RecordId>| {
        if edges.iter().any(|id| ids.contains(id)) {
            let all: BTreeSet<_> = edges.iter().chain(&inherited).copied().collect();
            *edges = all.difference(&ids).copied().collect();
        }
    };
    let needs_it = |record: &&Arc<ResourceRecord>| {
        record.requires.iter().chain(&record.required_before).any(|id| ids.contains(id))
    };
    let dependants: Vec<_> =
        edit.ledger.children(parent).filter(needs_it).map(|at| at.id).collect();
    for id in dependants {
        edit.ledger.change(id, |record| {
            bridge(&mut record.requires);
            bridge(&mut record.required_before);
        });
    }

    let forgotten = edit.ledger.with_descendants(generations);
    for record in &forgotten {
        edit.ledger.remove(record.id);
        edit.note(record, "forgotten, and left in the cloud".to_owned());
    }
    edit.commit(lease).await?;
    Ok(forgotten)
}

/// Forgets a whole stack, its history included, and returns what its resources were.
pub async fn forget_stack(
    store: &dyn Store,
    lease: &dyn Lease,
    key: &StackKey,
) -> Result<Vec<Arc<ResourceRecord>>, EngineError> {
    let id = existing(store, key).await?.id;
    let records = store.resources(id).await?;
    lease.commit(Batch { remove_stack: true, ..Batch::new(id) }).await?;
    Ok(records.into_iter().map(Arc::new).collect())
}
