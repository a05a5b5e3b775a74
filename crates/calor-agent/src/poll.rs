//! Watches the server's metadata.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::http::{Backoff, Client, Document, WAIT};
use crate::log;
use crate::source::Source;

/// How often an address that the metadata names, and that does not answer, is tried again.
const MOVE_RETRY: Duration = Duration::from_secs(20);

pub(crate) struct Poller {
    client: Client,
    source: Source,
    interval: Duration,
    last: Option<Document>,
    /// A URL to move to once it answers, and when it last failed to.
    destination: Option<(String, Option<Instant>)>,
}

/// The latest metadata, which a thread of its own keeps fresh while a hook runs.
#[derive(Default)]
pub(crate) struct Feed {
    latest: Mutex<Arc<Edition>>,
    changed: Condvar,
}

#[derive(Default)]
pub(crate) struct Edition {
    /// From 1.
    pub(crate) version: u64,
    pub(crate) metadata: Value,
    /// It is calor's own. An object store may give an older one after a newer.
    pub(crate) is_current: bool,
}

impl Feed {
    /// One that never changes.
    pub(crate) fn of(metadata: Value) -> Self {
        let edition = Edition { version: 1, metadata, is_current: true };
        Self { latest: Mutex::new(edition.into()), ..Self::default() }
    }

    pub(crate) fn latest(&self) -> Arc<Edition> {
        self.lock().clone()
    }

    pub(crate) fn await_newer(&self, version: u64) {
        drop(self.changed.wait_while(self.lock(), |latest| latest.version <= version));
    }

    fn lock(&self) -> MutexGuard<'_, Arc<Edition>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Poller {
    pub(crate) fn new(client: Client, source: Source, interval: Duration) -> Self {
        Self { client, source, interval, last: None, destination: None }
    }

    pub(crate) fn spawn(mut self) -> Arc<Feed> {
        let feed = Arc::<Feed>::default();
        let fed = feed.clone();
        std::thread::spawn(move || {
            for version in 1.. {
                let metadata = self.next_change();
                let is_current = self.source.is_calors();
                *fed.lock() = Edition { version, metadata, is_current }.into();
                fed.changed.notify_all();
            }
        });
        feed
    }

    /// The agent that is running finds the move at its next poll.
    pub(crate) fn move_by_hand(&mut self, address: &str) -> Result<()> {
        self.move_to(&self.source.url_at(address)?)
    }

    /// Blocks until there is metadata that differs from the last, however long the server is away.
    fn next_change(&mut self) -> Value {
        let mut backoff = Backoff::new(self.interval);
        let mut last_problem = None;
        loop {
            let asked = Instant::now();
            let problem = match self.poll() {
                Ok(Some(metadata)) => return metadata,
                Ok(None) => None,
                Err(error) => Some(format!("{error:#}")),
            };
            if problem != last_problem {
                log(problem.as_deref().unwrap_or("the metadata can be read again"));
                last_problem = problem;
            }
            // An object store answers at once instead of holding the request.
            if asked.elapsed() < WAIT / 2 {
                backoff.pause();
            } else {
                backoff = Backoff::new(self.interval);
            }
        }
    }

    /// One request. Gives `None` if nothing has changed.
    pub(crate) fn poll(&mut self) -> Result<Option<Value>> {
        if self.source.reread()? {
            (self.last, self.destination) = (None, None);
        }
        self.try_destination();
        let known = self.last.as_ref().and_then(|last| last.tag.as_deref());
        // A move that has yet to work is tried again before a held poll would end.
        let wait = if self.destination.is_some() { MOVE_RETRY } else { WAIT };
        let fetched = self.client.fetch(self.source.url(), known, wait);
        let Some(document) = fetched.context("could not read the metadata")? else {
            return Ok(None);
        };
        if let Some(last) = self.last.as_mut().filter(|last| last.body == document.body) {
            last.tag = document.tag;
            return Ok(None);
        }
        let metadata = parsed(&document)?;
        self.destination = self.source.destination(&metadata).map(|url| (url.to_owned(), None));
        self.last = Some(document);
        self.try_destination();
        Ok(Some(metadata))
    }

    fn try_destination(&mut self) {
        let is_due = |(_, failed): &mut (String, Option<Instant>)| {
            failed.is_none_or(|failed| failed.elapsed() >= MOVE_RETRY)
        };
        let Some((url, failed)) = self.destination.take_if(is_due) else { return };
        if let Err(error) = self.move_to(&url) {
            if failed.is_none() {
                log(format_args!("{error:#}"));
            }
            self.destination = Some((url, Some(Instant::now())));
        }
    }

    /// Only a URL that answers is moved to, so a wrong one strands no guest.
    fn move_to(&mut self, url: &str) -> Result<()> {
        let fetched = self.client.fetch(url, None, WAIT);
        let read = fetched.and_then(|document| parsed(&document.context("it gave nothing")?));
        read.context("could not read the metadata at its new URL")?;
        self.source.move_to(url)?;
        log("the metadata has moved to another URL");
        self.last.iter_mut().for_each(|last| last.tag = None);
        Ok(())
    }
}

fn parsed(document: &Document) -> Result<Value> {
    // serde's message could quote the document.
    let metadata = serde_json::from_slice::<Map<String, Value>>(&document.body).ok();
    Ok(Value::Object(metadata.context("the metadata is not a JSON object")?))
}
