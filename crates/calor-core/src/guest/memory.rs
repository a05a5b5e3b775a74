use std::collections::BTreeMap;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Delivery, Endpoint, EndpointKey, EndpointQuery, Notifier, Owner, Signal, SignalStore};
use crate::{Batch, StoreError};

/// The signal store of a [`crate::MemoryStore`]. It has no index, as it serves tests.
#[derive(Default)]
pub(crate) struct MemorySignalStore {
    entries: Mutex<BTreeMap<Owner, Entry>>,
    notifier: Notifier,
}

struct Entry {
    endpoint: Endpoint,
    signals: Vec<Signal>,
    status: Option<Signal>,
    received: u64,
    bytes: u64,
}

impl MemorySignalStore {
    pub(crate) fn commit(&self, batch: &Batch) {
        let owner = |record| Owner { stack: batch.stack_id, record };
        batch
            .endpoints
            .iter()
            .for_each(|(record, endpoint)| self.write(owner(*record), endpoint.clone()));
        let mut entries = self.entries.lock();
        for record in &batch.removed {
            entries.remove(&owner(*record));
        }
        if batch.remove_stack {
            entries.retain(|owner, _| owner.stack != batch.stack_id);
        }
    }

    fn write(&self, owner: Owner, endpoint: Endpoint) {
        let mut entries = self.entries.lock();
        self.notifier.notify(endpoint.topics());
        match entries.get_mut(&owner).filter(|old| old.endpoint.key == endpoint.key) {
            Some(old) => old.endpoint = endpoint,
            None => {
                let (signals, status) = (Vec::new(), None);
                entries.insert(owner, Entry { endpoint, signals, status, received: 0, bytes: 0 });
            }
        }
    }

    fn with<T>(&self, key: &EndpointKey, work: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        self.entries.lock().values_mut().find(|entry| entry.endpoint.key == *key).map(work)
    }
}

#[async_trait]
impl SignalStore for MemorySignalStore {
    async fn find(&self, query: EndpointQuery<'_>) -> Result<Vec<Endpoint>, StoreError> {
        let matches = |owner: Owner, endpoint: &Endpoint| match query {
            EndpointQuery::Key(key) => endpoint.key == *key,
            EndpointQuery::Owner(wanted) => owner == wanted,
            EndpointQuery::Server(server_key, kind) => {
                endpoint.server_key.as_deref() == Some(server_key) && endpoint.kind == kind
            }
        };
        let entries = self.entries.lock();
        let found = entries.iter().filter(|(owner, entry)| matches(**owner, &entry.endpoint));
        Ok(found.map(|(_, entry)| entry.endpoint.clone()).collect())
    }

    async fn put(&self, owner: Owner, endpoint: Option<Endpoint>) -> Result<(), StoreError> {
        match endpoint {
            Some(endpoint) => self.write(owner, endpoint),
            None => drop(self.entries.lock().remove(&owner)),
        }
        Ok(())
    }

    async fn deliver(&self, key: &EndpointKey, signal: Signal) -> Result<Delivery, StoreError> {
        let delivery = self.with(key, |entry| {
            let (number, bytes) = (entry.received + 1, entry.bytes + signal.body.weight() as u64);
            if !entry.endpoint.kind.holds(number, bytes) {
                return Delivery::Full;
            }
            (entry.received, entry.bytes) = (number, bytes);
            entry.signals.push(Signal { number, ..signal });
            self.notifier.notify([key.as_str()]);
            Delivery::Stored
        });
        Ok(delivery.unwrap_or(Delivery::Unknown))
    }

    async fn signals(&self, key: &EndpointKey, after: u64) -> Result<Vec<Signal>, StoreError> {
        let signals = self.with(key, |entry| {
            entry.signals.iter().filter(|signal| signal.number > after).cloned().collect()
        });
        Ok(signals.unwrap_or_default())
    }

    async fn discard(&self, key: &EndpointKey, numbers: &[u64]) -> Result<(), StoreError> {
        self.with(key, |entry| entry.signals.retain(|kept| !numbers.contains(&kept.number)));
        Ok(())
    }

    async fn set_status(&self, key: &EndpointKey, status: Signal) -> Result<(), StoreError> {
        self.with(key, |entry| entry.status = Some(status));
        self.notifier.notify([&*key.status_topic()]);
        Ok(())
    }

    async fn status(&self, key: &EndpointKey) -> Result<Option<Signal>, StoreError> {
        Ok(self.with(key, |it| it.status.as_ref().or(it.signals.first()).cloned()).flatten())
    }

    fn notifier(&self) -> &Notifier {
        &self.notifier
    }
}
