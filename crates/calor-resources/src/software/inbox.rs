//! Where the signals to one handle, or to one run of a deployment, arrive.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use calor_core::guest::{EndpointKey, Listener, Sender, Signal, SignalStore, Token};
use calor_core::{Failure, Job};
use calor_model::Value;

use super::protocol::SIGNAL_PATH;
use super::swift::{Keeping, Object};
use super::{Callback, Guests};
use crate::cloud::Text;

/// What a handle's object holds before any signal. It keeps the container in being.
pub(super) const PLACEHOLDER: &[u8] = b"in progress";

const FIRST_POLL: Duration = Duration::from_millis(250);
const SLOWEST_POLL: Duration = Duration::from_secs(3);

/// It always has an endpoint, for `calor signal`. Guests write to that or to an object in Swift.
pub(super) struct Inbox {
    pub token: Token,
    pub object: Option<Object>,
    pub keeping: Keeping,
}

/// Reads an inbox's signals, each once.
pub(super) struct Watch<'a> {
    guests: &'a Guests,
    inbox: &'a Inbox,
    signal_store: Arc<dyn SignalStore>,
    listener: Listener,
    last_number: u64,
    /// The timestamps of the object's versions that were read.
    seen: HashSet<String>,
    pause: Duration,
}

/// What came, or what is wrong with it: Swift takes any body.
pub(super) type Arrival = Result<Signal, String>;

impl Inbox {
    /// `name` tells it from the stack's other inboxes.
    pub(super) fn new(
        job: &Job,
        carrier: Option<&Callback>,
        name: &str,
        keeping: Keeping,
    ) -> Result<Self, Failure> {
        let purpose = if keeping == Keeping::Latest { "results" } else { "signals" };
        let container = format!("{}-{purpose}", job.marker().stack_tag());
        let object = (carrier == Some(&Callback::Swift))
            .then(|| Object { container, name: name.to_owned() });
        Ok(Self { token: Token::generate()?, object, keeping })
    }

    /// None if there is no such note, or the key that opens it is missing.
    pub(super) fn from_value(value: &Value, keeping: Keeping) -> Option<Self> {
        let token = Token::presented(value["token"].text()?);
        Some(Self { token, object: Object::from_value(&value["swift"]), keeping })
    }

    pub(super) fn to_value(&self) -> Value {
        Value::map([
            ("token", self.token.value()),
            ("swift", self.object.as_ref().map(Object::to_value).into()),
        ])
    }

    pub(super) fn key(&self) -> EndpointKey {
        self.token.key()
    }

    /// Makes what the inbox needs in Swift, and gives the URL to signal. Record the inbox first.
    pub(super) async fn open(
        &self,
        guests: &Guests,
        job: &Job,
        carrier: &Callback,
    ) -> Result<Value, Failure> {
        match (&self.object, carrier) {
            (Some(object), _) => {
                job.save().await?;
                let key = guests.swift.open(object, self.keeping).await?;
                Ok(guests.swift.temporary_url(object, "PUT", &key).await?)
            }
            (None, Callback::Endpoint(address)) => {
                Ok(self.token.after(&format!("{address}{SIGNAL_PATH}")))
            }
            (None, Callback::Swift) => {
                let failure =
                    Failure::new("its guest was told to call calor, and calor has no address now");
                Err(failure.with_hint("give the `--listen` that the stack had".to_owned()))
            }
        }
    }

    /// Removes what the inbox in this note has in Swift. It needs no secret.
    pub(super) async fn close(
        guests: &Guests,
        note: &Value,
        keeping: Keeping,
    ) -> Result<(), Failure> {
        match Object::from_value(&note["swift"]) {
            Some(object) => Ok(guests.swift.remove(&object, keeping).await?),
            None => Ok(()),
        }
    }

    pub(super) fn watch<'a>(&'a self, guests: &'a Guests, job: &Job) -> Result<Watch<'a>, Failure> {
        let signal_store = job.signal_store()?;
        let listener = signal_store.notifier().listen(self.key().as_str());
        Ok(Watch {
            guests,
            inbox: self,
            signal_store,
            listener,
            last_number: 0,
            seen: HashSet::new(),
            pause: FIRST_POLL,
        })
    }
}

impl Watch<'_> {
    /// What has come since the last call.
    pub(super) async fn arrivals(&mut self) -> Result<Vec<Arrival>, Failure> {
        let mut arrivals = match &self.inbox.object {
            Some(object) => self.read_swift(object).await?,
            None => Vec::new(),
        };
        let signals = self.signal_store.signals(&self.inbox.key(), self.last_number).await?;
        self.last_number = signals.last().map_or(self.last_number, |signal| signal.number);
        arrivals.extend(signals.into_iter().map(Ok));
        Ok(arrivals)
    }

    /// Waits until more may have come.
    pub(super) async fn wait(&mut self) {
        if self.inbox.object.is_none() {
            return self.listener.notified().await;
        }
        tokio::time::timeout(self.pause, self.listener.notified()).await.ok();
        self.pause = self.pause.mul_f32(1.25).min(SLOWEST_POLL);
    }

    /// Signals in a guest's stead.
    pub(super) async fn answer(&self, sender: Sender, body: Value) -> Result<(), Failure> {
        Ok(self
            .signal_store
            .deliver(&self.inbox.key(), Signal::new(sender, body))
            .await
            .map(drop)?)
    }

    async fn read_swift(&mut self, object: &Object) -> Result<Vec<Arrival>, Failure> {
        let swift = &self.guests.swift;
        // The latest is read first: if it is overwritten meanwhile, the listing has it.
        let latest = swift.read(object).await?;
        let mut writes = Vec::new();
        if self.inbox.keeping == Keeping::EveryVersion {
            for version in swift.versions(object).await? {
                if version.name.rsplit('/').next().is_some_and(|time| !self.seen.contains(time)) {
                    writes.extend(swift.read(&version).await?.map(|read| (version.name, read)));
                }
            }
        }
        writes.extend(
            latest.map(|read| (read.header("x-timestamp").unwrap_or_default().to_owned(), read)),
        );
        writes.retain(|(name, read)| {
            let time = name.rsplit('/').next().unwrap_or_default();
            self.seen.insert(time.to_owned()) && read.bytes() != PLACEHOLDER
        });
        Ok(writes.iter().map(|(_, read)| Signal::parse(Sender::Guest, read.bytes())).collect())
    }
}
