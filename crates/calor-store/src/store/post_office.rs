use async_trait::async_trait;
use calor_engine::StoreError;
use calor_engine::mail::{Bells, Delivery, Mail, MailKey, MailQuery, Owner, PostOffice, Signal};

use super::pickups::{Shelf, Sought, pick_up};
use super::{SqlStore, deliveries};
use crate::mail_rows::{decode_mail, kind_name, open_signal, post, seal_signal};
use crate::statement::{Column, Statement};

#[async_trait]
impl PostOffice for SqlStore {
    async fn find(&self, query: MailQuery<'_>) -> Result<Vec<Mail>, StoreError> {
        let (shelf, name, kind, number) = match query {
            MailQuery::Key(key) => (Shelf::MailByKey, key.as_str().to_owned(), "", 0),
            MailQuery::Board(board, kind) => {
                (Shelf::MailByBoard, board.to_owned(), kind_name(kind), 0)
            }
            MailQuery::Owner(Owner { stack, record }) => {
                (Shelf::MailByOwner, stack.to_string(), "", record.0.cast_signed())
            }
        };
        let found = pick_up(self, shelf, Sought { name, kind, number }).await?;
        found.iter().map(|mail| decode_mail(&self.keyring, &mail.key, &mail.body)).collect()
    }

    async fn put(&self, owner: Owner, mail: Option<Mail>) -> Result<(), StoreError> {
        let Owner { stack, record } = owner;
        let change = match mail {
            Some(mail) => post(self.keyring_for_sealing().await?, stack, &[&(record, mail)])?,
            None => {
                let delete = Statement::new("DELETE FROM mail WHERE stack_id = ? AND number = ?");
                delete.text(stack).number(record.0.cast_signed()).into()
            }
        };
        self.database.write(change).await
    }

    async fn deliver(&self, key: &MailKey, signal: Signal) -> Result<Delivery, StoreError> {
        self.keyring.refresh();
        let sealed = seal_signal(&self.keyring, key, &signal)?;
        deliveries::deliver(self, key, sealed).await
    }

    async fn signals(&self, key: &MailKey, after: u64) -> Result<Vec<Signal>, StoreError> {
        let sought =
            Sought { name: key.as_str().to_owned(), kind: "", number: after.cast_signed() };
        let found = pick_up(self, Shelf::Signals, sought).await?.into_iter();
        found.map(|signal| open_signal(&self.keyring, key, (signal.number, signal.body))).collect()
    }

    async fn discard(&self, key: &MailKey, numbers: &[u64]) -> Result<(), StoreError> {
        let sql =
            "UPDATE signals SET body = NULL WHERE key = ? AND number IN (SELECT column1 FROM ?)";
        let numbers = Column::numbers(numbers.iter().map(|number| number.cast_signed()));
        self.database.write(Statement::new(sql).text(key.as_str()).rows([numbers])).await
    }

    fn bells(&self) -> &Bells {
        self.database.bells()
    }
}
