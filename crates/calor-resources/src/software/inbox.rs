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
    /// Whether the store keeps what is overwritten, once that has been asked.
    is_versioned: Option<bool>,
    /// More than one signal is awaited.
    pub awaits_several: bool,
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
        let mut container = format!("{}-{purpose}", job.marker().stack_tag());
        // Regions may share one store, and each would give a shared container its own key.
        if !job.record().place.is_own() {
            container = format!("{container}-{}", job.stack().id.str());
        }
        let object = (carrier == Some(&Callback::Swift))
            .then(|| Object { container, name: name.to_owned() });
        Ok(Self { token: Token::generate()?, object, keeping })
    }

    /// For a record that was lost. Nothing tells which object in Swift was whose, but each must be
    /// someone's to be deleted.
    pub(super) async fn recovered(
        guests: &Guests,
        job: &Job,
        carrier: Option<&Callback>,
        keeping: Keeping,
    ) -> Result<Self, Failure> {
        let inbox = Self::new(job, carrier, job.physical_id(), keeping)?;
        let Some(object) = &inbox.object else { return Ok(inbox) };
        Ok(Self { object: guests.swift.unclaimed(object, job.address()).await?, ..inbox })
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
            is_versioned: None,
            awaits_several: false,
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
        if !self.may_miss_some() {
            self.pause = self.pause.mul_f32(1.25).min(SLOWEST_POLL);
        }
    }

    /// Of two signals between one poll and the next, only the later would be seen.
    pub(super) fn may_miss_some(&self) -> bool {
        self.awaits_several && self.is_versioned == Some(false)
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
        let keeps_all = self.inbox.keeping == Keeping::EveryVersion;
        if keeps_all {
            if self.is_versioned.is_none() {
                self.is_versioned = Some(swift.keeps_versions(object).await?);
            }
            for version in swift.versions(object).await? {
                let time = moment(version.name.rsplit('/').next().unwrap_or_default());
                if !self.seen.contains(&time) {
                    writes.extend(swift.read(&version).await?.map(|read| (time, read)));
                }
            }
        }
        if let Some(read) = latest.filter(|read| read.bytes() != PLACEHOLDER) {
            let time = moment(read.header("x-timestamp").unwrap_or_default());
            let is_kept = self.seen.contains(&time) || writes.iter().any(|(at, _)| *at == time);
            // The next signal overwrites this one, which must still count after a crash.
            if keeps_all && self.is_versioned == Some(false) && !is_kept {
                swift.write(&object.version(&time), read.bytes().to_vec()).await?;
            }
            writes.push((time, read));
        }
        writes.retain(|(time, read)| self.seen.insert(time.clone()) && read.bytes() != PLACEHOLDER);
        Ok(writes.iter().map(|(_, read)| Signal::parse(Sender::Guest, read.bytes())).collect())
    }
}

/// A timestamp to Swift's five decimals. radosgw has six in a version's name, and five in a header.
fn moment(timestamp: &str) -> String {
    let (seconds, fraction) = timestamp.split_once('.').unwrap_or((timestamp, ""));
    format!("{seconds}.{fraction:0<5.5}")
}
