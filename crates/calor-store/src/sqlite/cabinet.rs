use async_trait::async_trait;
use calor_engine::{Cabinet, Document, StoreError};

use super::SqliteStore;
use super::write::Writing;
use crate::{decode, encode};

/// The associated data of a document's secrets. It is part of the format.
fn identity(kind: &str, id: &str) -> String {
    format!("document {id} of kind `{kind}`")
}

impl SqliteStore {
    async fn documents(
        &self,
        sql: &'static str,
        kind: &str,
        value: &str,
    ) -> Result<Vec<Document>, StoreError> {
        let rows = sqlx::query_as(sql).bind(kind).bind(value).fetch_all(&self.pool).await;
        let read = |(id, owner, body): (String, String, String)| {
            Ok(Document { body: decode(&self.keyring, &identity(kind, &id), &body)?, id, owner })
        };
        rows.map_err(|error| self.failure("read", error))?.into_iter().map(read).collect()
    }

    async fn change_documents(&self, sql: &'static str, values: &[&str]) -> Result<(), StoreError> {
        let change = async {
            let mut writing = Writing::begin(self).await?;
            let query = values.iter().fold(sqlx::query(sql), |query, value| query.bind(*value));
            query.execute(&mut *writing.transaction).await?;
            writing.commit(Default::default()).await
        };
        change.await.map_err(|error| self.failure("write", error))
    }
}

#[async_trait]
impl Cabinet for SqliteStore {
    async fn put(&self, kind: &str, document: Document) -> Result<(), StoreError> {
        let Document { id, owner, body } = &document;
        let body = encode(self.keyring_for_sealing().await?, &identity(kind, id), body)?;
        let sql = "INSERT INTO documents (kind, id, owner, body) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (kind, id) DO UPDATE SET owner = $3, body = $4";
        self.change_documents(sql, &[kind, id, owner, &body]).await
    }

    async fn get(&self, kind: &str, id: &str) -> Result<Option<Document>, StoreError> {
        let sql = "SELECT id, owner, body FROM documents WHERE kind = $1 AND id = $2";
        Ok(self.documents(sql, kind, id).await?.pop())
    }

    async fn list(&self, kind: &str, owner: &str) -> Result<Vec<Document>, StoreError> {
        let sql =
            "SELECT id, owner, body FROM documents WHERE kind = $1 AND owner = $2 ORDER BY id";
        self.documents(sql, kind, owner).await
    }

    async fn remove(&self, kind: &str, id: &str) -> Result<(), StoreError> {
        self.change_documents("DELETE FROM documents WHERE kind = $1 AND id = $2", &[kind, id])
            .await
    }
}
