//! What a service keeps beside its stacks: snapshots, configs, its replicas' heartbeats.

use std::collections::BTreeMap;

use async_trait::async_trait;
use calor_model::Value;
use parking_lot::Mutex;

use super::StoreError;

/// Documents by kind and id. It needs no lease, and the last writer wins. A change survives a
/// crash once its call returns. Values marked secret must not be kept in the clear.
#[async_trait]
pub trait DocumentStore: Send + Sync {
    async fn put(&self, kind: &str, document: Document) -> Result<(), StoreError>;

    async fn get(&self, kind: &str, id: &str) -> Result<Option<Document>, StoreError>;

    /// In order of id. It fails if any is damaged.
    async fn list(&self, kind: &str, owner: &str) -> Result<Vec<Document>, StoreError>;

    /// The same without those that are damaged, for whoever can do without one.
    async fn list_sound(&self, kind: &str, owner: &str) -> Result<Vec<Document>, StoreError> {
        self.list(kind, owner).await
    }

    /// The kinds of which `owner` has a document, in order.
    async fn kinds(&self, owner: &str) -> Result<Vec<String>, StoreError>;

    async fn remove(&self, kind: &str, id: &str) -> Result<(), StoreError>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub id: String,
    /// What it is listed under, such as the id of a project or a stack.
    pub owner: String,
    pub body: Value,
}

#[derive(Default)]
pub(super) struct MemoryDocumentStore(Mutex<BTreeMap<(String, String), Document>>);

impl MemoryDocumentStore {
    pub(super) fn remove_all_of(&self, owner: &str) {
        self.0.lock().retain(|_, document| document.owner != owner);
    }
}

#[async_trait]
impl DocumentStore for MemoryDocumentStore {
    async fn put(&self, kind: &str, document: Document) -> Result<(), StoreError> {
        self.0.lock().insert((kind.to_owned(), document.id.clone()), document);
        Ok(())
    }

    async fn get(&self, kind: &str, id: &str) -> Result<Option<Document>, StoreError> {
        Ok(self.0.lock().get(&(kind.to_owned(), id.to_owned())).cloned())
    }

    async fn list(&self, kind: &str, owner: &str) -> Result<Vec<Document>, StoreError> {
        let documents = self.0.lock();
        let listed = documents.iter().filter(|(key, found)| key.0 == kind && found.owner == owner);
        Ok(listed.map(|(_, document)| document.clone()).collect())
    }

    async fn kinds(&self, owner: &str) -> Result<Vec<String>, StoreError> {
        let documents = self.0.lock();
        let owned = documents.iter().filter(|(_, found)| found.owner == owner);
        let mut kinds: Vec<_> = owned.map(|((kind, _), _)| kind.clone()).collect();
        kinds.dedup();
        Ok(kinds)
    }

    async fn remove(&self, kind: &str, id: &str) -> Result<(), StoreError> {
        self.0.lock().remove(&(kind.to_owned(), id.to_owned()));
        Ok(())
    }
}
