use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::document_store::MemoryDocumentStore;
use super::{Batch, DocumentStore, Lease, Message, StackQuery, Store, StoreError};
use crate::guest::{MemorySignalStore, SignalStore};
use crate::{Event, RecordId, ResourceRecord, Revision, StackId, StackKey, StackRecord};

/// A store that lasts as long as its clones do, for tests and simulations.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    stacks: BTreeMap<StackId, Stored>,
    holders: HashMap<StackKey, (String, mpsc::UnboundedSender<Message>)>,
    commits: usize,
    signal_store: Arc<MemorySignalStore>,
    document_store: Arc<MemoryDocumentStore>,
}

#[derive(Default)]
struct Stored {
    stack: Option<StackRecord>,
    records: BTreeMap<RecordId, Arc<ResourceRecord>>,
    revisions: BTreeMap<u32, Revision>,
    sources: BTreeMap<u32, Arc<str>>,
    events: Vec<Event>,
}

struct MemoryLease {
    store: MemoryStore,
    key: StackKey,
    inbox: tokio::sync::Mutex<mpsc::UnboundedReceiver<Message>>,
}

impl MemoryStore {
    /// How many batches it has taken.
    pub fn commits(&self) -> usize {
        self.0.lock().commits
    }

    fn read<T: Default>(
        &self,
        stack: StackId,
        read: impl FnOnce(&Stored) -> T,
    ) -> Result<T, StoreError> {
        Ok(self.0.lock().stacks.get(&stack).map(read).unwrap_or_default())
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn stacks(&self) -> Result<Vec<StackRecord>, StoreError> {
        let mut stacks: Vec<_> =
            self.0.lock().stacks.values().filter_map(|stored| stored.stack.clone()).collect();
        stacks.retain(|stack| !stack.is_deleted());
        stacks.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(stacks)
    }

    async fn stack(&self, key: &StackKey) -> Result<Option<StackRecord>, StoreError> {
        Ok(self.stacks().await?.into_iter().find(|stack| stack.key == *key))
    }

    async fn select(&self, query: StackQuery<'_>) -> Result<Vec<StackRecord>, StoreError> {
        let selected = |stored: &Stored| {
            let stack = stored.stack.as_ref()?;
            let is_in = |project_id: &str| stack.project_id == project_id;
            let is_selected = match query {
                StackQuery::Id(id) => {
                    stack.id.0 == id
                        || stored
                            .records
                            .values()
                            .any(|record| record.uuid == id && record.has_own_id())
                }
                StackQuery::Deleted(project_id) => {
                    stack.is_deleted() && project_id.is_none_or(is_in)
                }
                _ if stack.is_deleted() => false,
                StackQuery::Named { project_id, name } => {
                    is_in(project_id) && stack.key.name == name
                }
                StackQuery::Holding(id) => {
                    stored.records.values().any(|it| it.physical_id.as_deref() == Some(id))
                }
                StackQuery::Project(project_id) => is_in(project_id),
                StackQuery::Unfinished => stack.status.phase == crate::Phase::InProgress,
            };
            is_selected.then(|| stack.clone())
        };
        Ok(self.0.lock().stacks.values().filter_map(selected).collect())
    }

    async fn resources(&self, stack: StackId) -> Result<Vec<ResourceRecord>, StoreError> {
        self.read(stack, |stored| {
            stored.records.values().map(|record| (**record).clone()).collect()
        })
    }

    async fn events(
        &self,
        stack: StackId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Event>, StoreError> {
        self.read(stack, |stored| {
            stored
                .events
                .iter()
                .skip_while(|event| event.sequence <= after)
                .take(limit)
                .cloned()
                .collect()
        })
    }

    async fn revisions(&self, stack: StackId) -> Result<Vec<Revision>, StoreError> {
        self.read(stack, |stored| stored.revisions.values().cloned().collect())
    }

    async fn source(&self, stack: StackId, revision: u32) -> Result<Option<Arc<str>>, StoreError> {
        self.read(stack, |stored| stored.sources.get(&revision).cloned())
    }

    async fn lock(&self, key: &StackKey, holder: &str) -> Result<Box<dyn Lease>, StoreError> {
        let mut state = self.0.lock();
        if let Some((holder, _)) = state.holders.get(key) {
            return Err(StoreError::Busy { name: key.name.clone(), holder: holder.clone() });
        }
        let (sender, inbox) = mpsc::unbounded_channel();
        state.holders.insert(key.clone(), (holder.to_owned(), sender));
        Ok(Box::new(MemoryLease { store: self.clone(), key: key.clone(), inbox: inbox.into() }))
    }

    async fn holder(&self, key: &StackKey) -> Result<Option<String>, StoreError> {
        Ok(self.0.lock().holders.get(key).map(|(holder, _)| holder.clone()))
    }

    async fn send(&self, key: &StackKey, message: Message) -> Result<(), StoreError> {
        if let Some((_, sender)) = self.0.lock().holders.get(key) {
            sender.send(message).ok();
        }
        Ok(())
    }

    fn signal_store(&self) -> Arc<dyn SignalStore> {
        self.0.lock().signal_store.clone()
    }

    fn documents(&self) -> Arc<dyn DocumentStore> {
        self.0.lock().document_store.clone()
    }
}

#[async_trait]
impl Lease for MemoryLease {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let mut state = self.store.0.lock();
        state.commits += 1;
        state.signal_store.commit(&batch);
        let stored = state.stacks.entry(batch.stack_id).or_default();
        stored.stack = batch.stack.or(stored.stack.take());
        stored
            .revisions
            .extend(batch.revisions.into_iter().map(|revision| (revision.number, revision)));
        stored.sources.extend(batch.sources);
        stored.records.extend(batch.records.into_iter().map(|record| (record.id, record)));
        for id in batch.removed {
            stored.records.remove(&id);
        }
        if let Some(kept) = batch.keep_events {
            stored.events.drain(..stored.events.len().saturating_sub(kept.get() as usize));
        }
        for event in batch.events {
            let sequence = stored.events.last().map_or(1, |last| last.sequence + 1);
            stored.events.push(Event { sequence, ..event });
        }
        if batch.remove_stack {
            state.stacks.remove(&batch.stack_id);
            state.document_store.remove_all_of(&batch.stack_id.to_string());
        }
        Ok(())
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        match self.inbox.lock().await.recv().await {
            Some(message) => Ok(message),
            None => std::future::pending().await,
        }
    }
}

impl Drop for MemoryLease {
    fn drop(&mut self) {
        self.store.0.lock().holders.remove(&self.key);
    }
}
