//! Runs a server's software deployments, from inside the server.
//!
//! The agent polls one URL for the server's metadata ([`poll`]), gives each deployment that it has
//! not seen to a hook ([`hooks`]), and sends the result to the URL that the deployment names
//! ([`journal`]). It calls nothing else, and knows of the engine only Heat's wire formats.

mod deployment;
mod hooks;
mod http;
mod journal;
mod poll;
mod python;
mod report;
mod root;
mod source;

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use serde_json::Value;

use crate::deployment::Deployment;
use crate::journal::Journal;
use crate::poll::Poller;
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
    let client = http::Client::new();
    let retry_interval = (!options.once).then_some(options.interval);
    let journal = Journal::open(&root, client.clone(), retry_interval)?;
    let mut poller = Poller::new(client, source, options.interval);
    if options.once {
        if let Some(metadata) = poller.poll()? {
            deploy(&root, &journal, &metadata)?;
        }
        ensure!(journal.unsent()?.is_empty(), "a result is unsent; the next run sends it");
        return Ok(());
    }
    loop {
        deploy(&root, &journal, &poller.next_change())?;
    }
}

/// Fails only if the journal cannot be written, as a deployment might then run twice.
fn deploy(root: &Root, journal: &Journal, metadata: &Value) -> Result<()> {
    let mut deployments = Deployment::list(metadata);
    // Data comes before the hooks that may read it. The sort keeps the order otherwise.
    deployments.sort_by_key(|deployment| !deployment.is_data());
    let host = hooks::Host::new(root, metadata, &deployments);
    if !deployments.iter().any(|deployment| deployment.is_data() && journal.is_new(deployment)) {
        host.render_changed_data();
    }
    for deployment in deployments.iter().filter(|deployment| journal.is_new(deployment)) {
        if let Err(error) = journal.begin(deployment) {
            journal.abandon(deployment, &Report::failure(format_args!("{error:#}")));
            return Err(error);
        }
        log(format_args!("started {deployment}"));
        let report = host.run(deployment);
        log(format_args!("finished {deployment} with status {}", report.status));
        journal.finish(deployment, &report);
    }
    Ok(())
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
