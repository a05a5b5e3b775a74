//! Runs a server's software deployments, from inside the server.
//!
//! The agent polls one URL for the server's metadata ([`poll`]), gives each deployment that it has
//! not seen to a hook ([`hooks`]), and sends the result to the URL that the deployment names
//! ([`journal`]). While a hook runs, the agent sends its output ([`progress`]) and ends it if it
//! takes too long or is no longer wanted ([`supervise`]). It calls nothing else.

mod deployment;
mod family;
mod hooks;
mod http;
mod journal;
mod poll;
mod progress;
mod prune;
mod python;
mod reboot;
mod report;
mod root;
mod source;
mod supervise;

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::deployment::Deployment;
use crate::http::Client;
use crate::journal::Journal;
use crate::poll::{Feed, Poller};
use crate::report::Report;
use crate::root::Root;
use crate::source::Source;

/// Runs this server's software deployments and reports their results.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The server's metadata URL [default: from /etc/calor-agent.json, else from cfn-init-data]
    #[arg(long)]
    url: Option<String>,
    /// Read and write all of the agent's files under this folder
    #[arg(long, value_name = "FOLDER", default_value = "/")]
    root: PathBuf,
    /// The longest pause between polls and between retries
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    interval: Duration,
    /// Poll once, run what is new, and exit; fail if a result could not be sent
    #[arg(long)]
    once: bool,
    /// Have this guest call calor at another address from now on, and exit
    #[arg(long, value_name = "URL", conflicts_with = "once")]
    move_to: Option<String>,
}

fn main() -> ExitCode {
    match serve(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn serve(options: Options) -> Result<()> {
    let root = Root::new(&options.root)?;
    let source = Source::find(&root, options.url)?;
    let client = Client::new();
    let mut poller = Poller::new(client.clone(), source, options.interval);
    if let Some(address) = &options.move_to {
        return poller.move_by_hand(address);
    }
    let retry_interval = (!options.once).then_some(options.interval);
    let journal = Journal::open(&root, client.clone(), retry_interval)?;
    if options.once {
        let feed = Feed::of(poller.poll()?.unwrap_or_default());
        deploy(&root, &client, &journal, &feed)?;
        ensure!(journal.unsent()?.is_empty(), "a result is unsent; the next run sends it");
        return Ok(());
    }
    let (feed, mut seen) = (poller.spawn(), 0);
    loop {
        feed.await_newer(seen);
        seen = deploy(&root, &client, &journal, &feed)?;
    }
}

/// Runs what is new in the latest metadata, as long as that stays the latest, and gives its version.
/// Fails only if the journal cannot be written, as a deployment might then run twice.
fn deploy(root: &Root, client: &Client, journal: &Journal, feed: &Feed) -> Result<u64> {
    let latest = feed.latest();
    let mut deployments = Deployment::list(&latest.metadata);
    // Data comes before the hooks that may read it. The sort keeps the order otherwise.
    deployments.sort_by_key(|deployment| !deployment.is_data());
    deployments.iter().for_each(|deployment| journal.readdress(deployment));
    let host = hooks::Host::new(root, &latest.metadata, &deployments);
    if !deployments.iter().any(|deployment| deployment.is_data() && journal.is_new(deployment)) {
        host.render_changed_data();
    }
    for deployment in deployments.iter().filter(|deployment| journal.is_new(deployment)) {
        if feed.latest().version != latest.version {
            return Ok(latest.version);
        }
        if let Err(error) = journal.begin(deployment) {
            journal.abandon(deployment, &Report::failure(format_args!("{error:#}")));
            return Err(error);
        }
        log(format_args!("started {deployment}"));
        let report = supervise::run(root, client, feed, deployment, || host.run(deployment));
        log(format_args!("finished {deployment} with status {}", report.status));
        journal.finish(deployment, report);
    }
    if let Err(error) = journal.prune(&deployments) {
        log(format_args!("could not remove old runs: {error:#}"));
    }
    Ok(latest.version)
}

fn seconds(text: &str) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(text.parse()?)?;
    ensure!(!duration.is_zero(), "it must be more than 0");
    Ok(duration)
}

/// Never give it a URL or an input: both can be secret.
fn log(message: impl Display) {
    // A closed log is no reason to stop deploying.
    let _ = std::io::stderr().write_all(format!("calor-agent: {message}\n").as_bytes());
}
