use async_trait::async_trait;
use calor_core::guest::{
    Delivery, Endpoint, EndpointKey, EndpointQuery, Notifier, Owner, Signal, SignalStore,
};
use calor_core::{Part, RecordId, StoreError};

use super::coalesced_reads::{Found, ReadKey, ReadKind, coalesced_read};
use super::{SqlStore, deliveries, statuses};
use crate::endpoint_rows::{decode_endpoint, kind_name, open_signal, seal_signal, upsert};
use crate::statement::{Column, Statement};

#[async_trait]
impl SignalStore for SqlStore {
    async fn find(&self, query: EndpointQuery<'_>) -> Result<Vec<Endpoint>, StoreError> {
        let (read_kind, name, kind, number) = match query {
            EndpointQuery::Key(key) => (ReadKind::EndpointByKey, key.as_str().to_owned(), "", 0),
            EndpointQuery::Server(server_key, kind) => {
                (ReadKind::EndpointsByServer, server_key.to_owned(), kind_name(kind), 0)
            }
            EndpointQuery::Owner(Owner { stack, record }) => {
                (ReadKind::EndpointByOwner, stack.to_string(), "", record.0.cast_signed())
            }
        };
        let found = coalesced_read(self, read_kind, ReadKey { name, kind, number }).await?;
        let read = |Found { number, key, body }| {
            let part = Part::Endpoint(RecordId(number.cast_unsigned()));
            decode_endpoint(&self.keyring, &key, &body)
                .ok_or(StoreError::Damaged { stack: None, part })
        };
        found.into_iter().map(read).collect()
    }

    async fn put(&self, owner: Owner, endpoint: Option<Endpoint>) -> Result<(), StoreError> {
        let Owner { stack, record } = owner;
        let sealing = self.sealing().await?;
        let change = match endpoint {
            Some(endpoint) => upsert(&sealing.sealer, stack, &[&(record, endpoint)])?,
            None => {
                let delete = Statement::new("DELETE FROM mail WHERE stack_id = ? AND number = ?");
                delete.text(stack).number(record.0.cast_signed()).into()
            }
        };
        self.database.write(change).await
    }

    async fn deliver(&self, key: &EndpointKey, signal: Signal) -> Result<Delivery, StoreError> {
        let sealing = self.sealing().await?;
        let sealed = seal_signal(&sealing.sealer, key, &signal)?;
        deliveries::deliver(self, key, sealed).await
    }

    async fn signals(&self, key: &EndpointKey, after: u64) -> Result<Vec<Signal>, StoreError> {
        self.signals_above(key, after.cast_signed()).await
    }

    async fn set_status(&self, key: &EndpointKey, status: Signal) -> Result<(), StoreError> {
        let sealing = self.sealing().await?;
        let sealed = seal_signal(&sealing.sealer, key, &status)?;
        statuses::set(self, key, sealed).await
    }

    async fn status(&self, key: &EndpointKey) -> Result<Option<Signal>, StoreError> {
        Ok(self.signals_above(key, -1).await?.into_iter().next())
    }

    async fn discard(&self, key: &EndpointKey, numbers: &[u64]) -> Result<(), StoreError> {
        let sql =
            "UPDATE signals SET body = NULL WHERE key = ? AND number IN (SELECT column1 FROM ?)";
        let numbers = Column::numbers(numbers.iter().map(|number| number.cast_signed()));
        self.database.write(Statement::new(sql).text(key.as_str()).rows([numbers])).await
    }

    fn notifier(&self) -> &Notifier {
        self.database.notifier()
    }
}

impl SqlStore {
    async fn signals_above(
        &self,
        key: &EndpointKey,
        number: i64,
    ) -> Result<Vec<Signal>, StoreError> {
        let read_key = ReadKey { name: key.as_str().to_owned(), kind: "", number };
        let found = coalesced_read(self, ReadKind::Signals, read_key).await?.into_iter();
        // A damaged signal is as one that was lost on the way.
        let open = |it: Found| open_signal(&self.keyring, &it.key, it.number, &it.body).transpose();
        found.filter_map(open).collect()
    }
}
