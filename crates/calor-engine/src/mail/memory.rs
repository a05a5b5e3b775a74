use std::collections::BTreeMap;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Bells, Delivery, Mail, MailKey, MailQuery, Owner, PostOffice, Signal};
use crate::{Batch, StoreError};

/// The mail of a [`crate::MemoryStore`]. It has no index, as it serves tests.
#[derive(Default)]
pub(crate) struct MemoryPostOffice {
    boxes: Mutex<BTreeMap<Owner, Mailbox>>,
    bells: Bells,
}

struct Mailbox {
    mail: Mail,
    signals: Vec<Signal>,
    received: u64,
    bytes: u64,
}

impl MemoryPostOffice {
    pub(crate) fn commit(&self, batch: &Batch) {
        let owner = |record| Owner { stack: batch.stack_id, record };
        batch.mail.iter().for_each(|(record, mail)| self.write(owner(*record), mail.clone()));
        let mut boxes = self.boxes.lock();
        for record in &batch.removed {
            boxes.remove(&owner(*record));
        }
        if batch.remove_stack {
            boxes.retain(|owner, _| owner.stack != batch.stack_id);
        }
    }

    fn write(&self, owner: Owner, mail: Mail) {
        let mut boxes = self.boxes.lock();
        self.bells.ring(mail.topics());
        match boxes.get_mut(&owner).filter(|old| old.mail.key == mail.key) {
            Some(old) => old.mail = mail,
            None => {
                boxes.insert(owner, Mailbox { mail, signals: Vec::new(), received: 0, bytes: 0 });
            }
        }
    }

    fn with<T>(&self, key: &MailKey, work: impl FnOnce(&mut Mailbox) -> T) -> Option<T> {
        self.boxes.lock().values_mut().find(|mailbox| mailbox.mail.key == *key).map(work)
    }
}

#[async_trait]
impl PostOffice for MemoryPostOffice {
    async fn find(&self, query: MailQuery<'_>) -> Result<Vec<Mail>, StoreError> {
        let matches = |owner: Owner, mail: &Mail| match query {
            MailQuery::Key(key) => mail.key == *key,
            MailQuery::Owner(wanted) => owner == wanted,
            MailQuery::Board(board, kind) => {
                mail.board.as_deref() == Some(board) && mail.kind == kind
            }
        };
        let boxes = self.boxes.lock();
        let found = boxes.iter().filter(|(owner, mailbox)| matches(**owner, &mailbox.mail));
        Ok(found.map(|(_, mailbox)| mailbox.mail.clone()).collect())
    }

    async fn put(&self, owner: Owner, mail: Option<Mail>) -> Result<(), StoreError> {
        match mail {
            Some(mail) => self.write(owner, mail),
            None => drop(self.boxes.lock().remove(&owner)),
        }
        Ok(())
    }

    async fn deliver(&self, key: &MailKey, signal: Signal) -> Result<Delivery, StoreError> {
        let delivery = self.with(key, |mailbox| {
            let (number, bytes) =
                (mailbox.received + 1, mailbox.bytes + signal.body.weight() as u64);
            if !mailbox.mail.kind.holds(number, bytes) {
                return Delivery::Full;
            }
            (mailbox.received, mailbox.bytes) = (number, bytes);
            mailbox.signals.push(Signal { number, ..signal });
            self.bells.ring([key.as_str()]);
            Delivery::Stored
        });
        Ok(delivery.unwrap_or(Delivery::Unknown))
    }

    async fn signals(&self, key: &MailKey, after: u64) -> Result<Vec<Signal>, StoreError> {
        let signals = self.with(key, |mailbox| {
            mailbox.signals.iter().filter(|signal| signal.number > after).cloned().collect()
        });
        Ok(signals.unwrap_or_default())
    }

    async fn discard(&self, key: &MailKey, numbers: &[u64]) -> Result<(), StoreError> {
        self.with(key, |mailbox| mailbox.signals.retain(|kept| !numbers.contains(&kept.number)));
        Ok(())
    }

    fn bells(&self) -> &Bells {
        &self.bells
    }
}
