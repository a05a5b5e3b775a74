//! What passes between stacks and their guests.
//!
//! A resource may have one [`Endpoint`], reached with a [`Token`] that is good for it alone.
//! A server's endpoint lists its deployments' endpoints, which share its [`server_key`], a row
//! each, whichever stack they belong to. Guests answer with [`Signal`]s. All of it is in the store,
//! and none of it needs the stack's lease, so any process that shares the store can answer a guest.

mod memory;
mod notifier;
mod token;

use async_trait::async_trait;
use calor_model::Value;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(crate) use memory::MemorySignalStore;
pub use notifier::{Listener, Notifier};
pub use token::{EndpointKey, Token};

use crate::{RecordId, StackId, StoreError};

/// The most bytes in one signal.
pub const SIGNAL_BYTES: usize = 1 << 20;

/// The most signals, and bytes of them, that one token can leave.
const MOST_SIGNALS: u64 = 10_000;
const MOST_BYTES: u64 = 32 << 20;

/// Keeps guests' endpoints and their signals. An endpoint is usually written with its record, in a
/// [`crate::Batch`], and goes when its record or its stack does.
///
/// Once a change is durable, every process's [`SignalStore::notifier`] gets the
/// [`Endpoint::topics`] of an endpoint that was written, and the key of one that got a signal.
#[async_trait]
pub trait SignalStore: Send + Sync {
    /// Oldest first.
    async fn find(&self, query: EndpointQuery<'_>) -> Result<Vec<Endpoint>, StoreError>;

    /// Writes or removes an endpoint that no operation looks after, such as that of a deployment
    /// outside any stack. Its owner can be any id that no stack has.
    async fn put(&self, owner: Owner, endpoint: Option<Endpoint>) -> Result<(), StoreError>;

    /// Once it returns [`Delivery::Stored`], the signal survives a crash.
    async fn deliver(&self, key: &EndpointKey, signal: Signal) -> Result<Delivery, StoreError>;

    /// Those with a number above `after`, oldest first.
    async fn signals(&self, key: &EndpointKey, after: u64) -> Result<Vec<Signal>, StoreError>;

    /// Forgets these signals. Their numbers are not used again.
    async fn discard(&self, key: &EndpointKey, numbers: &[u64]) -> Result<(), StoreError>;

    /// Overwrites the endpoint's *status*, if there is such an endpoint: a server's last call, or
    /// how far a run has come. It is not among the signals, and notifies [`EndpointKey::status_topic`].
    async fn set_status(&self, key: &EndpointKey, status: Signal) -> Result<(), StoreError>;

    /// The status or, if there is none, the first signal.
    async fn status(&self, key: &EndpointKey) -> Result<Option<Signal>, StoreError>;

    fn notifier(&self) -> &Notifier;
}

/// One resource's endpoint. When it is written with a new key, the old key and its signals are
/// gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endpoint {
    pub key: EndpointKey,
    pub kind: EndpointKind,
    /// See [`server_key`]. None for a collector, and for a reader that does not know its id yet.
    #[serde(rename = "board")]
    pub server_key: Option<String>,
    /// What guests read.
    pub content: Value,
    /// For resource types, and never for guests.
    pub notes: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndpointKind {
    /// Its token reads its content and its server's tasks. Its status says when it last did.
    Reader,
    /// Its content is listed among its server's deployments, and its token answers it, once.
    Task,
    /// Its token leaves signals.
    Collector,
}

/// Whose endpoint it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    pub stack: StackId,
    pub record: RecordId,
}

#[derive(Clone, Copy, Debug)]
pub enum EndpointQuery<'a> {
    Key(&'a EndpointKey),
    Owner(Owner),
    /// The endpoints of one kind with this [`server_key`].
    Server(&'a str, EndpointKind),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    /// From 1, within its endpoint. The store assigns it.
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
    /// The endpoint takes no more signals.
    Full,
    /// No endpoint has the key.
    Unknown,
}

/// What ties a server to its deployments. Only stacks of its own project can reach it.
pub fn server_key(project_id: &str, server_id: &str) -> String {
    format!("{project_id}/{server_id}")
}

/// What takes a [`server_key`]'s place if the id is a secret and no stack tells it.
pub fn hidden_server_key(server_key: &str) -> String {
    hex::encode(Sha256::digest(server_key))
}

impl dyn SignalStore + '_ {
    /// The newest endpoint that matches.
    pub async fn find_one(&self, query: EndpointQuery<'_>) -> Result<Option<Endpoint>, StoreError> {
        Ok(self.find(query).await?.pop())
    }
}

impl Endpoint {
    /// What is notified when it is written.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        [Some(self.key.as_str()), self.server_key.as_deref()].into_iter().flatten()
    }
}

impl EndpointKind {
    /// Whether an endpoint of this kind can hold this many signals, of this size together.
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
