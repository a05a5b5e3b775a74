//! What passes between stacks and their guests.
//!
//! A resource may have one piece of [`Mail`], reached with a [`Token`] that is good for it alone.
//! A server's mail reads a *board*, and its deployments' mail is pinned to that board, a row each,
//! whichever stack they belong to. Guests answer with [`Signal`]s. All of it is in the store, and
//! none of it needs the stack's lease, so any process that shares the store can answer a guest.

mod bells;
mod memory;
mod token;

use async_trait::async_trait;
use calor_model::Value;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use bells::{Bells, Listener};
pub(crate) use memory::MemoryPostOffice;
pub use token::{MailKey, Token};

use crate::{RecordId, StackId, StoreError};

/// What stands between calor's address and a token, in the URLs that guests are given.
pub const METADATA_PATH: &str = "/guest/metadata/";
pub const SIGNAL_PATH: &str = "/guest/signal/";
/// Only a service answers here, since a call starts an operation.
pub const WEBHOOK_PATH: &str = "/guest/webhook/";

/// The most bytes in one signal.
pub const SIGNAL_BYTES: usize = 1 << 20;

/// The most signals, and bytes of them, that one token can leave.
const MOST_SIGNALS: u64 = 10_000;
const MOST_BYTES: u64 = 32 << 20;

/// The store's side of guest mail. Mail is usually written with its record, in a
/// [`crate::Batch`], and goes when its record or its stack does.
///
/// Once a change is durable, [`PostOffice::bells`] ring in every process: the [`Mail::topics`] of
/// mail that was written, and the key of mail that got a signal.
#[async_trait]
pub trait PostOffice: Send + Sync {
    /// Oldest first.
    async fn find(&self, query: MailQuery<'_>) -> Result<Vec<Mail>, StoreError>;

    /// Writes or removes mail that no operation looks after, such as that of a deployment outside
    /// any stack. Its owner can be any id that no stack has.
    async fn put(&self, owner: Owner, mail: Option<Mail>) -> Result<(), StoreError>;

    /// Once it returns [`Delivery::Stored`], the signal survives a crash.
    async fn deliver(&self, key: &MailKey, signal: Signal) -> Result<Delivery, StoreError>;

    /// Those with a number above `after`, oldest first.
    async fn signals(&self, key: &MailKey, after: u64) -> Result<Vec<Signal>, StoreError>;

    /// Forgets these signals. Their numbers are not used again.
    async fn discard(&self, key: &MailKey, numbers: &[u64]) -> Result<(), StoreError>;

    fn bells(&self) -> &Bells;
}

/// One resource's mail. When it is written with a new key, the old key and its signals are gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mail {
    pub key: MailKey,
    pub kind: MailKind,
    /// See [`board_of`]. None for a collector, and for a reader that does not know its id yet.
    pub board: Option<String>,
    /// What guests read.
    pub content: Value,
    /// For resource types, and never for guests.
    pub notes: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MailKind {
    /// Its token reads its [`document`]. Its one signal says when it first did.
    Reader,
    /// Its content is listed on the board, and its token answers it, once.
    Task,
    /// Its token leaves signals.
    Collector,
}

/// Whose mail it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    pub stack: StackId,
    pub record: RecordId,
}

#[derive(Clone, Copy, Debug)]
pub enum MailQuery<'a> {
    Key(&'a MailKey),
    Owner(Owner),
    /// The mail of one kind on a board.
    Board(&'a str, MailKind),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    /// From 1, within its mail. The store assigns it.
    #[serde(skip)]
    pub number: u64,
    pub time: Timestamp,
    pub sender: Sender,
    /// A map, or null for an empty body. The store keeps none of it in the clear.
    pub body: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    Guest,
    /// A person, through the command line or the API.
    User,
    Simulation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Stored,
    /// The mail takes no more signals.
    Full,
    /// No mail has the key.
    Unknown,
}

/// The board of a server. Only stacks of its own project can reach it.
pub fn board_of(project_id: &str, server_id: &str) -> String {
    format!("{project_id}/{server_id}")
}

/// What a reader's guest is given: its content, with the board's tasks as `deployments` in order
/// of their names.
pub async fn document(post: &dyn PostOffice, reader: &Mail) -> Result<Value, StoreError> {
    let tasks = match &reader.board {
        Some(board) => post.find(MailQuery::Board(board, MailKind::Task)).await?,
        None => Vec::new(),
    };
    let mut tasks: Vec<Value> = tasks.into_iter().map(|task| task.content).collect();
    tasks.sort_by(|left, right| left["name"].as_str().cmp(&right["name"].as_str()));
    Ok(reader.content.with("deployments", tasks))
}

impl dyn PostOffice + '_ {
    /// The newest mail that matches.
    pub async fn find_one(&self, query: MailQuery<'_>) -> Result<Option<Mail>, StoreError> {
        Ok(self.find(query).await?.pop())
    }
}

impl Mail {
    /// The bells that ring when it is written.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        [Some(self.key.as_str()), self.board.as_deref()].into_iter().flatten()
    }
}

impl MailKind {
    /// Whether mail of this kind can hold this many signals, of this size together.
    pub fn holds(self, signals: u64, bytes: u64) -> bool {
        match self {
            Self::Reader | Self::Task => signals <= 1,
            Self::Collector => signals <= MOST_SIGNALS && bytes <= MOST_BYTES,
        }
    }
}

impl Signal {
    pub fn new(sender: Sender, body: Value) -> Self {
        Self { number: 0, time: Timestamp::now(), sender, body }
    }

    /// Takes what a sender wrote: a JSON object, or nothing.
    pub fn parse(sender: Sender, body: &[u8]) -> Result<Self, String> {
        if body.len() > SIGNAL_BYTES {
            return Err(format!("a signal can be at most {SIGNAL_BYTES} bytes long"));
        }
        // A script's output is not always UTF-8, and that is no reason to lose its result.
        let text = String::from_utf8_lossy(body);
        let body = match text.trim() {
            "" => Value::NULL,
            text => calor_model::python::loads(text).map_err(|error| {
                format!("the signal is not JSON: {} at byte {}", error.reason, error.offset)
            })?,
        };
        if !body.is_null() && body.as_map().is_none() {
            return Err(format!("a signal must be a JSON object, but this is {}", body.kind()));
        }
        Ok(Self::new(sender, body))
    }
}
