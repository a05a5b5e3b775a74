//! The state in an object store, which can only keep objects and move one small pointer.
//!
//! ```text
//! head ──► version 41 ── leases, rows changed since 38
//!             └─ parts ─► version 12 (every row), version 38 (rows changed since 12)
//! ```
//!
//! A version is an encrypted object that is written once, under a name that nobody else uses. It
//! counts only when the head has moved to it from the version that it was made from. That one
//! compare-and-swap orders all commits and all changes of a lease, so of two writers one wins, and
//! the other starts again from what the first wrote. No commit depends on a clock or on a listing.
//!
//! Each process reads from a `replica` in its memory. One task, the `writer`, does all the rest.

mod chain;
mod lease;
mod replica;
mod version;
mod writer;

use std::fmt;
use std::io;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use calor_core::guest::Notifier;
use calor_core::{Message, StackKey, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use crate::database::Row;
use crate::statement::{Change, Statement};
use crate::{Cause, Keyring, failed, sqlite};
use chain::Chain;
pub use chain::repair;
pub(crate) use lease::Held;
pub use lease::Lifetime;
use replica::Replica;
use writer::{Answer, Ask, Request, Shared, Writer};

/// Leases that could not be given up by then are left to run out.
const TIME_TO_CLOSE: Duration = Duration::from_secs(20);

/// One state's place in an object store. Each call rides out a short outage by itself.
#[async_trait]
pub trait Bucket: Send + Sync {
    /// For messages. It holds no credential.
    fn place(&self) -> String;

    /// The same for the thing that keeps the head.
    fn head_place(&self) -> String;

    /// Comes before a process's first write. It makes the container if there is no head yet, and
    /// fails if the store cannot be trusted with a [`swap`](Self::swap).
    async fn prepare(&self, head: &Head) -> Result<(), Cause>;

    async fn head(&self) -> Result<Head, Cause>;

    /// Moves the head, unless it has moved since `from` was read. Of calls that start from one
    /// head, at most one ever takes effect. After `None` or an error, this one still may have.
    async fn swap(&self, from: &Head, to: ObjectName) -> Result<Option<Head>, Cause>;

    /// A name is only ever given one content. An object may take a moment to appear.
    async fn put(&self, name: ObjectName, content: String) -> Result<(), Cause>;

    async fn get(&self, name: ObjectName) -> Result<Option<Vec<u8>>, Cause>;

    async fn delete(&self, name: ObjectName) -> Result<(), Cause>;

    /// It may be out of date.
    async fn list(&self) -> Result<Vec<ObjectName>, Cause>;
}

#[derive(Clone)]
pub struct Head {
    /// None until the first write.
    pub name: Option<ObjectName>,
    /// Whatever the bucket needs to swap it.
    pub tag: String,
    /// When it was answered, by the cloud's clock.
    pub time: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectName {
    /// Above that of the version that it was made from. The first is 1.
    pub number: u32,
    pub nonce: u64,
}

/// A process's access to such a state.
pub(crate) struct Remote {
    pub(crate) place: String,
    shared: Arc<Shared>,
    replica: Arc<Replica>,
    requests: mpsc::UnboundedSender<Request>,
}

impl Remote {
    pub(crate) async fn open(
        bucket: Arc<dyn Bucket>,
        keyring: Arc<Keyring>,
        lifetime: Lifetime,
    ) -> Result<Self, StoreError> {
        let place = bucket.place();
        let chain = Chain::open(bucket, keyring).await?;
        let replica = chain.replica.clone();
        let (shared, requests) = Writer::start(chain, lifetime);
        Ok(Self { place, shared, replica, requests })
    }

    pub(crate) async fn read<T: Row>(&self, query: &Statement) -> sqlx::Result<Vec<T>> {
        self.refresh().await.map_err(carried)?;
        self.replica.read(query).await
    }

    /// With a lease, it fails unless that is still held.
    pub(crate) async fn write(&self, held: Option<&Held>, change: Change) -> sqlx::Result<()> {
        let ask = Ask::Write { lease: held.map(|held| held.id), change };
        match self.ask(ask).await.map_err(carried)? {
            Answer::Refused(error) => Err(error),
            Answer::Lost => Err(carried(lease::lost())),
            Answer::Done | Answer::Busy(_) => Ok(()),
        }
    }

    /// The lease, or else who has it.
    pub(crate) async fn take(
        &self,
        key: &StackKey,
        holder: &str,
    ) -> Result<Result<Held, String>, StoreError> {
        // It exists before its entry does, so that dropping this call frees the entry too.
        let held = Held::new(&self.shared)?;
        let ask = Ask::Take { id: held.id, key: key.clone(), holder: holder.to_owned() };
        Ok(match self.ask(ask).await? {
            Answer::Busy(holder) => Err(holder),
            _ => Ok(held),
        })
    }

    pub(crate) async fn holder(&self, key: &StackKey) -> Result<Option<String>, StoreError> {
        self.refresh().await?;
        Ok(self.shared.live_leases().into_iter().find(|it| it.key == *key).map(|it| it.holder))
    }

    /// Whoever holds a stack in another process.
    pub(crate) async fn other_holder(&self) -> Result<Option<String>, StoreError> {
        self.ask(Ask::Refresh).await?;
        let leases = self.shared.live_leases().into_iter();
        Ok(leases.filter(|it| it.writer != self.shared.writer).map(|it| it.holder).next())
    }

    pub(crate) async fn send(&self, key: &StackKey, message: &Message) -> Result<(), StoreError> {
        let message = serde_json::to_string(message).map_err(|error| failed("encode", error))?;
        self.ask(Ask::Send { key: key.clone(), message }).await.map(drop)
    }

    /// Writes every row again as one object, so that no older object, or its key, is needed.
    pub(crate) async fn rewrite(&self) -> Result<(), StoreError> {
        self.ask(Ask::Rewrite).await.map(drop)
    }

    pub(crate) fn notifier(&self) -> &Notifier {
        if !self.shared.is_listening.swap(true, Ordering::Relaxed) {
            self.shared.wake.notify_one();
        }
        &self.shared.notifier
    }

    /// Gives up this process's leases, and deletes the objects that it has left behind.
    pub(crate) async fn close(&self) {
        self.shared.holds.lock().clear();
        if !matches!(tokio::time::timeout(TIME_TO_CLOSE, self.ask(Ask::Close)).await, Ok(Ok(_))) {
            tracing::info!("the state could not be closed, so its leases have to run out");
        }
    }

    async fn refresh(&self) -> Result<(), StoreError> {
        match self.shared.is_recent() {
            true => Ok(()),
            false => self.ask(Ask::Refresh).await.map(drop),
        }
    }

    async fn ask(&self, ask: Ask) -> Result<Answer, StoreError> {
        let (reply, answered) = oneshot::channel();
        self.requests.send(Request { ask, reply }).ok();
        let closed = |_| Err(failed(format!("use the state in {}", self.place), "it is closed"));
        answered.await.unwrap_or_else(closed)
    }

    /// The failure of the object store that `error` carries, or else that of the replica.
    pub(crate) fn failure(&self, verb: &str, error: sqlx::Error) -> StoreError {
        let cause = match error {
            sqlx::Error::Io(error) => match error.downcast() {
                Ok(error) => return error,
                Err(error) => error.into(),
            },
            error => sqlite::explain(error),
        };
        failed(format!("{verb} the state in {}", self.place), cause)
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:010}-{:016x}", self.number, self.nonce)
    }
}

impl FromStr for ObjectName {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (number, nonce) = text.split_once('-').ok_or(())?;
        let nonce = u64::from_str_radix(nonce, 16).map_err(drop)?;
        let name = Self { number: number.parse().map_err(drop)?, nonce };
        (name.to_string() == text).then_some(name).ok_or(())
    }
}

fn carried(error: StoreError) -> sqlx::Error {
    io::Error::other(error).into()
}

fn random() -> Result<u64, StoreError> {
    getrandom::u64().map_err(|error| failed("get a random number", error.to_string()))
}
