//! Runs each deployment at most once, and gets a result to the engine whatever happens meanwhile.
//!
//! A run leaves two files, written in this order before it starts:
//!
//! 1. a report in the outbox, which says that the run was cut short until the result replaces it,
//!    and is removed once the engine has it;
//! 2. a marker, which stays. It is the one that heat-agents writes, so neither repeats the other.
//!
//! So a report without a marker is of a run that never started.

use std::fs::TryLockError;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use ureq::http::StatusCode;

use crate::deployment::Deployment;
use crate::http::{Backoff, Client, is_url};
use crate::log;
use crate::report::Report;
use crate::root::{Root, commit, create, make_folder, optional, read_json};

const LOCK: &str = "/var/lib/calor-agent/lock";
const OUTBOX: &str = "/var/lib/calor-agent/outbox";
const MARKERS: &str = "/var/lib/heat-config/deployed";

const CUT_SHORT: &str = "the run was cut short by a reboot, or because the agent was stopped";

pub(crate) struct Journal {
    outbox: PathBuf,
    markers: PathBuf,
    client: Client,
    /// With none, an unsent report waits for the agent's next start.
    retry_interval: Option<Duration>,
    _lock: std::fs::File,
}

#[derive(Deserialize, Serialize)]
struct PendingReport {
    id: String,
    verb: String,
    url: String,
    body: String,
}

impl Journal {
    /// Takes the journal for this process, and sends what an earlier one left.
    pub(crate) fn open(
        root: &Root,
        client: Client,
        retry_interval: Option<Duration>,
    ) -> Result<Self> {
        let lock = create(&root.path(LOCK))?.into_file();
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another `calor-agent` is running"),
            locked => locked.context("could not lock the journal")?,
        }
        let (outbox, markers) = (root.path(OUTBOX), root.path(MARKERS));
        make_folder(&outbox)?;
        let journal = Self { outbox, markers, client, retry_interval, _lock: lock };
        for path in journal.unsent()? {
            match read_json::<PendingReport>(&path)? {
                Some(pending) if journal.marker(&pending.id).exists() => journal.post(pending),
                _ => fs_err::remove_file(path)?,
            }
        }
        Ok(journal)
    }

    pub(crate) fn is_new(&self, deployment: &Deployment) -> bool {
        !self.marker(deployment.id()).exists()
    }

    pub(crate) fn begin(&self, deployment: &Deployment) -> Result<()> {
        match PendingReport::new(deployment, &Report::failure(CUT_SHORT)) {
            Some(pending) => self.keep(&pending)?,
            None if deployment.input("deploy_signal_transport") == Some("NO_SIGNAL") => {}
            None => log(format_args!("{deployment} has no URL to send its result to")),
        }
        commit(&self.marker(deployment.id()), deployment.entry().to_string())
    }

    pub(crate) fn finish(&self, deployment: &Deployment, report: &Report) {
        let Some(pending) = PendingReport::new(deployment, report) else { return };
        // A run that filled the disk must still be heard of.
        if let Err(error) = self.keep(&pending) {
            log(format_args!("could not keep the result of {deployment}: {error:#}"));
        }
        self.post(pending);
    }

    /// Tells the engine, if it is there, about a run that could not begin.
    pub(crate) fn abandon(&self, deployment: &Deployment, report: &Report) {
        let sent = PendingReport::new(deployment, report).map(|pending| pending.send(&self.client));
        if let Some(Err(error)) = sent {
            log(format_args!("{error:#}"));
        }
    }

    pub(crate) fn unsent(&self) -> Result<Vec<PathBuf>> {
        let entries = fs_err::read_dir(&self.outbox)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        Ok(paths)
    }

    fn marker(&self, id: &str) -> PathBuf {
        self.markers.join(format!("{id}.json"))
    }

    fn place(&self, pending: &PendingReport) -> PathBuf {
        self.outbox.join(format!("{}.json", pending.id))
    }

    fn keep(&self, pending: &PendingReport) -> Result<()> {
        commit(&self.place(pending), serde_json::to_vec(pending)?)
    }

    /// Tries once now, which keeps results in order. Retries do not hold up later deployments.
    fn post(&self, pending: PendingReport) {
        let (client, path) = (self.client.clone(), self.place(&pending));
        let deliver = move || -> Result<()> {
            pending.send(&client)?;
            optional(fs_err::remove_file(&path))?;
            Ok(())
        };
        let Err(error) = deliver() else { return };
        log(format_args!("{error:#}"));
        if let Some(mut backoff) = self.retry_interval.map(Backoff::new) {
            std::thread::spawn(move || {
                backoff.pause();
                while deliver().is_err() {
                    backoff.pause();
                }
            });
        }
    }
}

impl PendingReport {
    fn new(deployment: &Deployment, report: &Report) -> Option<Self> {
        Some(Self {
            id: deployment.id().to_owned(),
            url: deployment.input("deploy_signal_id").filter(|url| is_url(url))?.to_owned(),
            verb: deployment.input("deploy_signal_verb").unwrap_or("POST").to_owned(),
            body: report.signal(),
        })
    }

    /// Fails only if another try could do better.
    fn send(&self, client: &Client) -> Result<()> {
        let problem = || format!("could not send the result of {} yet", self.id);
        let send = |body: &str| client.send(&self.verb, &self.url, body).with_context(problem);
        let mut status = send(&self.body)?;
        if matches!(status, StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE) {
            let refusal = Report::failure(format_args!("the result was refused with {status}"));
            status = send(&refusal.signal())?;
        }
        let is_busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
        if status.is_success() {
            log(format_args!("sent the result of {}", self.id));
        } else if status.is_client_error() && !is_busy {
            log(format_args!("the result of {} is not wanted: the answer was {status}", self.id));
        } else {
            bail!("{}: the answer was {status}", problem());
        }
        Ok(())
    }
}
