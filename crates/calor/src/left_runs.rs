//! Keeps a command from starting the runs that another stack's operation has left behind.
//!
//! A guest takes whatever its server lists. A run that was published, and never fetched, would
//! otherwise happen during the operation of any stack that answers that guest.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use calor_engine::guest::{
    Delivery, Endpoint, EndpointKey, EndpointKind, EndpointQuery, Notifier, Owner, Signal,
    SignalStore,
};
use calor_engine::{StackKey, StackRecord, Store, StoreError};
use calor_resources::protocol;
use calor_store::SqlStore;

/// The state's endpoints, less such a run while nobody works on its stack.
pub(crate) struct WithoutLeftRuns {
    store: SqlStore,
    inner: Arc<dyn SignalStore>,
    left: HashMap<EndpointKey, StackKey>,
}

impl WithoutLeftRuns {
    /// `others` are the stacks whose guests may call.
    pub(crate) async fn of(store: &SqlStore, others: &[StackRecord]) -> Self {
        let (inner, mut left) = (store.signal_store(), HashMap::new());
        for stack in others.iter().filter(|it| !it.status.is_complete()) {
            // Another stack's damage is no reason to stop.
            let records = store.salvaged_resources(stack.id).await.unwrap_or_default();
            for record in records.iter().filter(|it| !it.status.is_complete()) {
                let query = EndpointQuery::Owner(Owner { stack: stack.id, record: record.id });
                let found = inner.find(query).await.unwrap_or_default().into_iter();
                let tasks = found.filter(|it| it.kind == EndpointKind::Task);
                left.extend(tasks.map(|task| (task.key, stack.key.clone())));
            }
        }
        Self { store: store.clone(), inner, left }
    }

    /// One that is taken stays listed, or the agent would end it.
    async fn is_withheld(&self, task: &Endpoint) -> Result<bool, StoreError> {
        let Some(stack) = self.left.get(&task.key) else { return Ok(false) };
        Ok(!protocol::is_taken(&*self.inner, task).await?
            && self.store.holder(stack).await?.is_none())
    }
}

#[async_trait]
impl SignalStore for WithoutLeftRuns {
    async fn find(&self, query: EndpointQuery<'_>) -> Result<Vec<Endpoint>, StoreError> {
        let mut found = Vec::new();
        for endpoint in self.inner.find(query).await? {
            if !(matches!(query, EndpointQuery::Server(..)) && self.is_withheld(&endpoint).await?) {
                found.push(endpoint);
            }
        }
        Ok(found)
    }

    async fn put(&self, owner: Owner, endpoint: Option<Endpoint>) -> Result<(), StoreError> {
        self.inner.put(owner, endpoint).await
    }

    async fn deliver(&self, key: &EndpointKey, signal: Signal) -> Result<Delivery, StoreError> {
        self.inner.deliver(key, signal).await
    }

    async fn signals(&self, key: &EndpointKey, after: u64) -> Result<Vec<Signal>, StoreError> {
        self.inner.signals(key, after).await
    }

    async fn discard(&self, key: &EndpointKey, numbers: &[u64]) -> Result<(), StoreError> {
        self.inner.discard(key, numbers).await
    }

    async fn set_status(&self, key: &EndpointKey, status: Signal) -> Result<(), StoreError> {
        self.inner.set_status(key, status).await
    }

    async fn status(&self, key: &EndpointKey) -> Result<Option<Signal>, StoreError> {
        self.inner.status(key).await
    }

    fn notifier(&self) -> &Notifier {
        self.inner.notifier()
    }
}
