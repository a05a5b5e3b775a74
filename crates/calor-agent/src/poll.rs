//! Watches the server's metadata.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::http::{Backoff, Client, Document, WAIT};
use crate::log;
use crate::source::Source;

pub(crate) struct Poller {
    client: Client,
    source: Source,
    interval: Duration,
    last: Option<Document>,
}

impl Poller {
    pub(crate) fn new(client: Client, source: Source, interval: Duration) -> Self {
        Self { client, source, interval, last: None }
    }

    /// Blocks until there is metadata that differs from the last, however long the server is away.
    pub(crate) fn next_change(&mut self) -> Value {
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
        let known = self.last.as_ref().and_then(|last| last.tag.as_deref());
        let fetched = self.client.fetch(self.source.url(), known);
        let Some(document) = fetched.context("could not read the metadata")? else {
            return Ok(None);
        };
        if let Some(last) = self.last.as_mut().filter(|last| last.body == document.body) {
            last.tag = document.tag;
            return Ok(None);
        }
        // serde's message could quote the document.
        let metadata = serde_json::from_slice::<Map<String, Value>>(&document.body).ok();
        let metadata = Value::Object(metadata.context("the metadata is not a JSON object")?);
        let has_moved = self.source.follow(&metadata)?;
        self.last = Some(Document { tag: document.tag.filter(|_| !has_moved), ..document });
        Ok(Some(metadata))
    }
}
