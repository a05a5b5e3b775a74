use async_trait::async_trait;
use calor_core::{Document, DocumentStore, StoreError};

use super::SqlStore;
use crate::statement::Statement;
use crate::{decode, encode};

/// The associated data of a document's secrets. It is part of the format.
pub(super) fn identity(kind: &str, id: &str) -> String {
    format!("document {id} of kind `{kind}`")
}

impl SqlStore {
    async fn select_documents(
        &self,
        kind: &str,
        column: &str,
        value: &str,
    ) -> Result<Vec<Document>, StoreError> {
        let sql = format!(
            "SELECT id, owner, body FROM documents WHERE kind = ? AND {column} = ? ORDER BY id"
        );
        let rows = self.database.read(Statement::new(sql).texts([kind, value])).await?;
        let read = |(id, owner, body): (String, String, String)| {
            Ok(Document { body: decode(&self.keyring, &identity(kind, &id), &body)?, id, owner })
        };
        rows.into_iter().map(read).collect()
    }
}

#[async_trait]
impl DocumentStore for SqlStore {
    async fn put(&self, kind: &str, document: Document) -> Result<(), StoreError> {
        let Document { id, owner, body } = &document;
        let body = encode(self.keyring_for_sealing().await?, &identity(kind, id), body)?;
        let sql = "INSERT INTO documents (kind, id, owner, body) VALUES (?, ?, ?, ?)
                   ON CONFLICT (kind, id) DO UPDATE
                   SET owner = excluded.owner, body = excluded.body";
        self.database.write(Statement::new(sql).texts([kind, id, owner, &body])).await
    }

    async fn get(&self, kind: &str, id: &str) -> Result<Option<Document>, StoreError> {
        Ok(self.select_documents(kind, "id", id).await?.pop())
    }

    async fn list(&self, kind: &str, owner: &str) -> Result<Vec<Document>, StoreError> {
        self.select_documents(kind, "owner", owner).await
    }

    async fn kinds(&self, owner: &str) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT DISTINCT kind FROM documents WHERE owner = ? ORDER BY kind";
        let rows = self.database.read(Statement::new(sql).text(owner)).await?;
        Ok(rows.into_iter().map(|(kind,)| kind).collect())
    }

    async fn remove(&self, kind: &str, id: &str) -> Result<(), StoreError> {
        let sql = "DELETE FROM documents WHERE kind = ? AND id = ?";
        self.database.write(Statement::new(sql).texts([kind, id])).await
    }
}
