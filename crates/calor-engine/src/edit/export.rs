//! Carries a stack from one store to another.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use calor_model::Value;
use calor_model::limits::MODULE_DEPTH;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::engine::existing;
use crate::error::EngineError;
use calor_core::guest::{
    Delivery, Endpoint, EndpointKey, EndpointQuery, Owner, Signal, SignalStore,
};
use calor_core::{
    Batch, DamagedRow, Document, Event, Lease, RecordId, ResourceRecord, Revision, StackKey,
    StackRecord, Store, StoreError,
};

/// The kind of document in which an import keeps a [`DamagedRow`].
const DAMAGED_ROW: &str = "damaged_row";

/// All that a store holds of one stack. Serialised, its secrets are in the clear.
#[derive(Serialize, Deserialize)]
pub struct Export {
    pub stack: StackRecord,
    pub resources: Vec<ResourceRecord>,
    revisions: Vec<Revision>,
    /// By revision, each a secret string.
    sources: Vec<(u32, Value)>,
    events: Vec<Event>,
    #[serde(default, rename = "mail")]
    endpoints: Vec<(RecordId, Endpoint)>,
    /// By number, each the secret text of a [`Signal`].
    #[serde(default)]
    signals: Vec<(EndpointKey, u64, Value)>,
    /// The stack's own, such as its snapshots: each a kind, an id and a body.
    #[serde(default)]
    documents: Vec<(String, String, Value)>,
    /// The rows that could not be read. Records, events and revisions have stand-ins above.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<DamagedRow>,
}

impl Export {
    /// Hold the stack's lease, or the parts may be from different moments.
    pub async fn read(store: &dyn Store, key: &StackKey) -> Result<Self, EngineError> {
        let stack = existing(store, key).await?;
        let (revisions, mut sources) = (store.revisions(stack.id).await?, Vec::new());
        for Revision { number, .. } in &revisions {
            let source = unless_damaged(store.source(stack.id, *number).await)?;
            sources.extend(source.map(|source| (*number, Value::from(source).into_secret())));
        }
        let resources = store.salvaged_resources(stack.id).await?;
        let events = store.events(stack.id, 0, usize::MAX).await?;
        let (signal_store, mut endpoints, mut signals) =
            (store.signal_store(), Vec::new(), Vec::new());
        for record in &resources {
            let owner = Owner { stack: stack.id, record: record.id };
            let Some(found) =
                unless_damaged(signal_store.find_one(EndpointQuery::Owner(owner)).await)?
            else {
                continue;
            };
            for signal in signal_store.signals(&found.key, 0).await? {
                let text = serde_json::to_string(&signal).map_err(|_| damaged())?;
                signals.push((found.key.clone(), signal.number, Value::from(text).into_secret()));
            }
            endpoints.push((record.id, found));
        }
        let (document_store, owner, mut documents) =
            (store.documents(), stack.id.to_string(), Vec::new());
        for kind in document_store.kinds(&owner).await? {
            let listed = document_store.list_sound(&kind, &owner).await?.into_iter();
            documents.extend(listed.map(|document| (kind.clone(), document.id, document.body)));
        }
        let damaged = store.damaged_rows(stack.id).await?;
        Ok(Self {
            stack,
            resources,
            revisions,
            sources,
            events,
            endpoints,
            signals,
            documents,
            damaged,
        })
    }

    /// Whether its secrets are still encrypted, for want of the key.
    pub fn is_sealed(&self) -> bool {
        self.sources.iter().any(|(_, source)| source.is_unknown())
    }

    /// Adds the stack to a store that does not have it. The lease is that of the stack's key.
    pub async fn write(self, store: &dyn Store, lease: &dyn Lease) -> Result<(), EngineError> {
        let Self {
            stack,
            resources,
            revisions,
            sources,
            events,
            endpoints,
            signals,
            mut documents,
            damaged: rows,
        } = self;
        for row in rows {
            let body = serde_json::to_string(&row).map_err(|_| damaged())?;
            documents.push((DAMAGED_ROW.to_owned(), Uuid::new_v4().to_string(), body.into()));
        }
        let was_damaged = documents.iter().any(|(kind, ..)| kind == DAMAGED_ROW);
        if store.stacks().await?.iter().any(|other| other.id == stack.id || other.key == stack.key)
        {
            return Err(EngineError::StackExists(stack.key.name));
        }
        let sources: Option<Vec<_>> = sources
            .iter()
            .map(|(number, source)| Some((*number, source.as_str()?.into())))
            .collect();
        let has_current = |sources: &Vec<(u32, _)>| {
            was_damaged || sources.iter().any(|(at, _)| *at == stack.revision)
        };
        let sources = sources.filter(|sources| has_current(sources) && is_tree(&resources));
        let sources = sources.ok_or_else(damaged)?;
        let signals = signals.into_iter().map(|(key, number, text)| {
            Some((key, Signal { number, ..serde_json::from_str(text.as_str()?).ok()? }))
        });
        let signals: Vec<_> = signals.collect::<Option<_>>().ok_or_else(damaged)?;
        let (id, records) = (stack.id, resources.into_iter().map(Arc::new).collect());
        let batch = Batch {
            stack: Some(stack),
            revisions,
            sources,
            records,
            endpoints,
            events,
            ..Batch::new(id)
        };
        // These go first, since an import can be repeated only until the stack is there.
        let owner = id.to_string();
        for (kind, id, body) in documents {
            store.documents().put(&kind, Document { id, owner: owner.clone(), body }).await?;
        }
        lease.commit(batch).await?;
        Ok(redeliver(&*store.signal_store(), signals).await?)
    }
}

/// Signals keep their numbers, so each gap among them is filled and discarded again.
async fn redeliver(
    signal_store: &dyn SignalStore,
    signals: Vec<(EndpointKey, Signal)>,
) -> Result<(), StoreError> {
    for received in signals.chunk_by(|left, right| left.0 == right.0) {
        let mut next = 1;
        for (key, signal) in received {
            for gap in next..signal.number {
                let filler = Signal::new(signal.sender, Value::NULL);
                if signal_store.deliver(key, filler).await? != Delivery::Stored {
                    break;
                }
                signal_store.discard(key, &[gap]).await?;
            }
            signal_store.deliver(key, signal.clone()).await?;
            next = signal.number.saturating_add(1);
        }
    }
    Ok(())
}

/// Such a row is exported among the damaged ones.
fn unless_damaged<T>(read: Result<Option<T>, StoreError>) -> Result<Option<T>, StoreError> {
    match read {
        Err(StoreError::Damaged { .. }) => Ok(None),
        read => read,
    }
}

fn damaged() -> EngineError {
    EngineError::refused("the export is damaged", None)
}

/// Ids are unique, and each record's parents lead to the top. Owned resources add a few levels to
/// modules.
fn is_tree(records: &[ResourceRecord]) -> bool {
    let parents: HashMap<_, _> = records.iter().map(|record| (record.id, record.parent)).collect();
    let distinct: HashSet<_> = parents.values().copied().collect();
    let leads_to_top = |start| {
        let mut ancestors =
            std::iter::successors(Some(start), |id: &Option<_>| parents.get(id.as_ref()?).copied());
        ancestors.by_ref().take(2 * MODULE_DEPTH).any(|id| id.is_none())
    };
    parents.len() == records.len() && distinct.into_iter().all(leads_to_top)
}
