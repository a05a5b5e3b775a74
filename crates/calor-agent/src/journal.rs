//! Runs each deployment at most once, and gets a result to the engine whatever happens meanwhile.
//!
//! A run leaves two files, written in this order before it starts:
//!
//! 1. a report in the outbox, which says that the run was cut short until the result replaces it,
//!    and is removed once the engine has it;
//! 2. a marker, which stays until it is pruned. It is the one that heat-agents writes, so neither repeats the other.
//!
//! So a report without a marker is of a run that never started.

use std::cell::RefCell;
use std::fs::TryLockError;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use ureq::http::StatusCode;

use crate::deployment::Deployment;
use crate::http::{Backoff, Client};
use crate::report::Report;
use crate::root::{Root, commit, create, make_folder, optional, read_json};
use crate::{family, log, prune, reboot};

const LOCK: &str = "/var/lib/calor-agent/lock";
const OUTBOX: &str = "/var/lib/calor-agent/outbox";
const MARKERS: &str = "/var/lib/heat-config/deployed";

const CUT_SHORT: &str = "the run was cut short by a reboot, or because the agent was stopped";

pub(crate) struct Journal<'a> {
    root: &'a Root,
    pruned: RefCell<Vec<String>>,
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
    #[serde(default)]
    stage: Stage,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Running,
    /// It is sent once the guest has booted again.
    Rebooting,
    #[default]
    Finished,
}

impl<'a> Journal<'a> {
    /// Takes the journal for this process, and sends what an earlier one left.
    pub(crate) fn open(
        root: &'a Root,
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
        let pruned = prune::pruned(root)?.into();
        let journal = Self { root, pruned, outbox, markers, client, retry_interval, _lock: lock };
        if let Some(id) = reboot::owed(root)? {
            journal.reboot(&id, read_json(&journal.place(&id))?, Report::default());
        }
        for path in journal.unsent()? {
            let pending = read_json::<PendingReport>(&path)?;
            let Some(pending) = pending.filter(|it| journal.marker(&it.id).exists()) else {
                fs_err::remove_file(path)?;
                continue;
            };
            match pending.stage {
                // Nobody watches over what is left of it, and its next try must not meet that.
                Stage::Running => _ = family::end(root, &pending.id),
                Stage::Rebooting => reboot::await_boot(root),
                Stage::Finished => {}
            }
            journal.post(pending);
        }
        Ok(journal)
    }

    pub(crate) fn is_new(&self, deployment: &Deployment) -> bool {
        let id = deployment.id();
        !self.marker(id).exists() && !self.pruned.borrow().iter().any(|pruned| pruned == id)
    }

    pub(crate) fn begin(&self, deployment: &Deployment) -> Result<()> {
        match PendingReport::new(deployment, &Report::failure(CUT_SHORT)) {
            Some(pending) => self.keep(&PendingReport { stage: Stage::Running, ..pending })?,
            None if deployment.input("deploy_signal_transport") == Some("NO_SIGNAL") => {}
            None => log(format_args!("{deployment} has no URL to send its result to")),
        }
        commit(&self.marker(deployment.id()), deployment.entry().to_string())
    }

    /// If the run has asked for a reboot, it returns only if that fails.
    pub(crate) fn finish(&self, deployment: &Deployment, mut report: Report) {
        if report.wants_reboot
            && let Err(error) = reboot::owe(self.root, deployment.id())
        {
            report.wants_reboot = false;
            report.fail(format_args!("could not reboot: {error:#}"));
        }
        let pending = PendingReport::new(deployment, &report);
        pending.iter().for_each(|pending| self.try_to_keep(pending));
        match pending {
            pending if report.wants_reboot => self.reboot(deployment.id(), pending, report),
            Some(pending) => self.post(pending),
            None => {}
        }
    }

    /// Sends a result that is still waiting to where the deployment now says, as after a move.
    pub(crate) fn readdress(&self, deployment: &Deployment) {
        let pending = read_json::<PendingReport>(&self.place(deployment.id())).unwrap_or_default();
        if let Some((pending, url)) = pending.zip(deployment.signal_url())
            && pending.url != url
        {
            self.try_to_keep(&PendingReport { url: url.to_owned(), ..pending });
        }
    }

    pub(crate) fn prune(&self, listed: &[Deployment]) -> Result<()> {
        let is_needed = |id: &str| listed.iter().any(|it| it.id() == id) || self.place(id).exists();
        prune::prune(self.root, &self.markers, &mut self.pruned.borrow_mut(), is_needed)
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

    fn place(&self, id: &str) -> PathBuf {
        self.outbox.join(format!("{id}.json"))
    }

    fn keep(&self, pending: &PendingReport) -> Result<()> {
        commit(&self.place(&pending.id), serde_json::to_vec(pending)?)
    }

    /// A run that filled the disk must still be heard of.
    fn try_to_keep(&self, pending: &PendingReport) {
        if let Err(error) = self.keep(pending) {
            log(format_args!("could not keep the result of {}: {error:#}", pending.id));
        }
    }

    /// Returns only if the guest does not go down, which fails the run.
    fn reboot(&self, id: &str, pending: Option<PendingReport>, mut report: Report) {
        log(format_args!("rebooting for {id}"));
        let problem = format!("could not reboot: {}", reboot::perform(self.root));
        log(&problem);
        report.fail(problem);
        if let Some(pending) = pending {
            let failed = PendingReport { body: report.signal(), stage: Stage::Finished, ..pending };
            self.try_to_keep(&failed);
            self.post(failed);
        }
    }

    /// Tries once now, which keeps results in order. Retries do not hold up later deployments.
    fn post(&self, mut pending: PendingReport) {
        let (client, path) = (self.client.clone(), self.place(&pending.id));
        let mut deliver = move || -> Result<()> {
            if let Ok(Some(PendingReport { url, .. })) = read_json(&path) {
                pending.url = url;
            }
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
            url: deployment.signal_url()?.to_owned(),
            verb: deployment.input("deploy_signal_verb").unwrap_or("POST").to_owned(),
            body: report.signal(),
            stage: if report.wants_reboot { Stage::Rebooting } else { Stage::Finished },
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
