//! A store whose commits take time and pass through the stored form, as a real one's do.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use calor_engine::guest::SignalStore;
use calor_engine::{
    Batch, DocumentStore, Event, Fence, Lease, Message, ResourceRecord, Revision, StackId,
    StackKey, StackQuery, StackRecord, Store, StoreError, Transition,
};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Sabotage, State};

const HALF_A_COMMIT: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub(crate) struct SlowStore {
    pub inner: State,
    pub sabotage: Sabotage,
    /// Every event that was committed, which outlasts its stack.
    pub events: Arc<Mutex<Vec<Event>>>,
}

struct SlowLease {
    inner: Box<dyn Lease>,
    store: SlowStore,
}

#[async_trait]
impl Lease for SlowLease {
    async fn commit(&self, mut batch: Batch) -> Result<(), StoreError> {
        batch.stack = stored(&batch.stack)?;
        for record in &mut batch.records {
            let mut stored: ResourceRecord = stored(&**record)?;
            if self.store.sabotage == Sabotage::NoIntents && stored.is_requested() {
                stored.advance(Transition::Withdraw).ok();
            }
            *record = Arc::new(stored);
        }
        // A crash can come before the commit, or after it and before anyone hears of it.
        tokio::time::sleep(HALF_A_COMMIT).await;
        let events = batch.events.clone();
        self.inner.commit(batch).await?;
        self.store.events.lock().extend(events);
        tokio::time::sleep(HALF_A_COMMIT).await;
        Ok(())
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        self.inner.receive().await
    }

    fn fence(&self) -> Option<Fence> {
        self.inner.fence()
    }
}

fn stored<T: Serialize + DeserializeOwned>(record: &T) -> Result<T, StoreError> {
    serde_json::to_string(record).and_then(|text| serde_json::from_str(&text)).map_err(|error| {
        StoreError::Backend { action: "store a record".into(), source: error.into() }
    })
}

#[async_trait]
impl Store for SlowStore {
    async fn lock(&self, key: &StackKey, holder: &str) -> Result<Box<dyn Lease>, StoreError> {
        Ok(Box::new(SlowLease { inner: self.inner.lock(key, holder).await?, store: self.clone() }))
    }

    async fn stacks(&self) -> Result<Vec<StackRecord>, StoreError> {
        self.inner.stacks().await
    }

    async fn stack(&self, key: &StackKey) -> Result<Option<StackRecord>, StoreError> {
        self.inner.stack(key).await
    }

    async fn select(&self, query: StackQuery<'_>) -> Result<Vec<StackRecord>, StoreError> {
        self.inner.select(query).await
    }

    async fn resources(&self, stack: StackId) -> Result<Vec<ResourceRecord>, StoreError> {
        self.inner.resources(stack).await
    }

    async fn events(
        &self,
        stack: StackId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Event>, StoreError> {
        self.inner.events(stack, after, limit).await
    }

    async fn revisions(&self, stack: StackId) -> Result<Vec<Revision>, StoreError> {
        self.inner.revisions(stack).await
    }

    async fn source(&self, stack: StackId, revision: u32) -> Result<Option<Arc<str>>, StoreError> {
        self.inner.source(stack, revision).await
    }

    async fn holder(&self, key: &StackKey) -> Result<Option<String>, StoreError> {
        self.inner.holder(key).await
    }

    async fn send(&self, key: &StackKey, message: Message) -> Result<(), StoreError> {
        self.inner.send(key, message).await
    }

    fn signal_store(&self) -> Arc<dyn SignalStore> {
        self.inner.signal_store()
    }

    fn documents(&self) -> Arc<dyn DocumentStore> {
        self.inner.documents()
    }
}
