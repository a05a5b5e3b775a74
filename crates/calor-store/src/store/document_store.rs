use async_trait::async_trait;
use calor_core::{Document, DocumentStore, Part, StoreError};

use super::SqlStore;
use crate::body::Body;
use crate::encode;
use crate::encoding::decode_row;
use crate::rows::document_identity;
use crate::statement::Statement;

/// A document, or the id and the owner of one that is damaged.
type Found = Result<Document, (String, String)>;

impl SqlStore {
    async fn select_documents(
        &self,
        kind: &str,
        column: &str,
        value: &str,
    ) -> Result<Vec<Found>, StoreError> {
        let sql = format!(
            "SELECT id, owner, body FROM documents WHERE kind = ? AND {column} = ? ORDER BY id"
        );
        let rows = self.database.read(Statement::new(sql).texts([kind, value])).await?;
        let read = |(Body(id), Body(owner), body): (Body, Body, Body)| match decode_row(
            &self.keyring,
            &document_identity(kind, &id),
            &body,
        ) {
            Some(body) => Ok(Document { id, owner, body }),
            None => Err((id, owner)),
        };
        Ok(rows.into_iter().map(read).collect())
    }

    async fn require_sound(
        &self,
        kind: &str,
        found: Vec<Found>,
    ) -> Result<Vec<Document>, StoreError> {
        match found.into_iter().collect() {
            Ok(documents) => Ok(documents),
            Err((id, owner)) => {
                Err(self.damage(owner, Part::Document { kind: kind.to_owned(), id }).await)
            }
        }
    }
}

#[async_trait]
impl DocumentStore for SqlStore {
    async fn put(&self, kind: &str, document: Document) -> Result<(), StoreError> {
        let Document { id, owner, body } = &document;
        let sealing = self.sealing().await?;
        let body = encode(&sealing.sealer, &document_identity(kind, id), body)?;
        let sql = "INSERT INTO documents (kind, id, owner, body) VALUES (?, ?, ?, ?)
                   ON CONFLICT (kind, id) DO UPDATE
                   SET owner = excluded.owner, body = excluded.body";
        self.database.write(Statement::new(sql).texts([kind, id, owner, &body])).await
    }

    async fn get(&self, kind: &str, id: &str) -> Result<Option<Document>, StoreError> {
        let found = self.select_documents(kind, "id", id).await?;
        Ok(self.require_sound(kind, found).await?.pop())
    }

    async fn list(&self, kind: &str, owner: &str) -> Result<Vec<Document>, StoreError> {
        let found = self.select_documents(kind, "owner", owner).await?;
        self.require_sound(kind, found).await
    }

    async fn list_sound(&self, kind: &str, owner: &str) -> Result<Vec<Document>, StoreError> {
        let found = self.select_documents(kind, "owner", owner).await?.into_iter();
        let tell = |(id, _): &(String, String)| tracing::warn!(kind, id, "a record is damaged");
        Ok(found.filter_map(|found| found.inspect_err(tell).ok()).collect())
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
