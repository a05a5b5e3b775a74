//! Guest mail on SQLite.

mod deliveries;
mod ringer;

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use calor_engine::StoreError;
use calor_engine::mail::{Bells, Delivery, Mail, MailKey, MailQuery, Owner, PostOffice, Signal};
use sqlx::{AssertSqlSafe, QueryBuilder, Sqlite, SqliteConnection};

use super::SqliteStore;
use super::write::{ROWS_A_STATEMENT, Writing};
use crate::mail_rows::{MailRow, decode_mail, kind_name, open_signal, seal_signal};
use deliveries::Deliveries;
pub(super) use ringer::Ringer;

/// What the clones of one store share for their mail.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) ringer: Ringer,
    deliveries: Deliveries,
}

pub(super) async fn write(connection: &mut SqliteConnection, rows: &[MailRow]) -> sqlx::Result<()> {
    for chunk in rows.chunks(ROWS_A_STATEMENT) {
        let start = "INSERT INTO mail (stack_id, number, key, kind, board, body) ";
        let mut query = QueryBuilder::<Sqlite>::new(start);
        query.push_values(chunk, |mut values, row| {
            values.push_bind(&row.stack_id).push_bind(row.number).push_bind(&row.key);
            values.push_bind(row.kind).push_bind(&row.board).push_bind(&row.body);
        });
        query.push(
            " ON CONFLICT (stack_id, number) DO UPDATE SET key = excluded.key,
              kind = excluded.kind, board = excluded.board, body = excluded.body",
        );
        query.build().persistent(false).execute(&mut *connection).await?;
    }
    Ok(())
}

#[async_trait]
impl PostOffice for SqliteStore {
    async fn find(&self, query: MailQuery<'_>) -> Result<Vec<Mail>, StoreError> {
        let select = |condition: &str| {
            let sql = format!("SELECT key, body FROM mail WHERE {condition} ORDER BY position");
            sqlx::query_as::<_, (String, String)>(AssertSqlSafe(sql))
        };
        let query = match query {
            MailQuery::Key(key) => select("key = $1").bind(key.as_str()),
            MailQuery::Owner(Owner { stack, record }) => select("stack_id = $1 AND number = $2")
                .bind(stack.to_string())
                .bind(record.0.cast_signed()),
            MailQuery::Board(board, kind) => {
                select("board = $1 AND kind = $2").bind(board).bind(kind_name(kind))
            }
        };
        let rows =
            query.fetch_all(&self.pool).await.map_err(|error| self.failure("read", error))?;
        rows.iter().map(|(key, body)| decode_mail(&self.keyring, key, body)).collect()
    }

    async fn put(&self, owner: Owner, mail: Option<Mail>) -> Result<(), StoreError> {
        let keyring = self.keyring_for_sealing().await?;
        let row = mail.map(|mail| MailRow::new(keyring, owner, &mail)).transpose()?;
        let put = async {
            let mut writing = Writing::begin(self).await?;
            write(&mut writing.transaction, row.as_slice()).await?;
            if row.is_none() {
                let sql = "DELETE FROM mail WHERE stack_id = $1 AND number = $2";
                let query = sqlx::query(sql).bind(owner.stack.to_string());
                query.bind(owner.record.0.cast_signed()).execute(&mut *writing.transaction).await?;
            }
            writing.commit(row.iter().flat_map(MailRow::topics).collect()).await
        };
        put.await.map_err(|error| self.failure("write", error))
    }

    async fn deliver(&self, key: &MailKey, signal: Signal) -> Result<Delivery, StoreError> {
        let sealed = seal_signal(&self.keyring, key, &signal)?;
        deliveries::deliver(self, key, sealed).await
    }

    async fn signals(&self, key: &MailKey, after: u64) -> Result<Vec<Signal>, StoreError> {
        let sql = "SELECT number, body FROM signals
                   WHERE key = $1 AND number > $2 AND body IS NOT NULL ORDER BY number";
        let query = sqlx::query_as(sql).bind(key.as_str()).bind(after.cast_signed());
        let rows =
            query.fetch_all(&self.pool).await.map_err(|error| self.failure("read", error))?;
        rows.into_iter().map(|row| open_signal(&self.keyring, key, row)).collect()
    }

    async fn discard(&self, key: &MailKey, numbers: &[u64]) -> Result<(), StoreError> {
        let discard = async {
            let mut writing = Writing::begin(self).await?;
            for number in numbers {
                let sql = "UPDATE signals SET body = NULL WHERE key = $1 AND number = $2";
                let query = sqlx::query(sql).bind(key.as_str()).bind(number.cast_signed());
                query.execute(&mut *writing.transaction).await?;
            }
            writing.commit(BTreeSet::new()).await
        };
        discard.await.map_err(|error| self.failure("write", error))
    }

    fn bells(&self) -> &Bells {
        self.mail.ringer.relaying(&self.pool, Arc::downgrade(&self.mail))
    }
}
