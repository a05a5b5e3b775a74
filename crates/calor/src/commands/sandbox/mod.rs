mod image;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use calor_model::{Name, Value};
use calor_openstack::Session;
use calor_sandbox::Account;
use calor_source::File;
use clap::{Args, Subcommand};
use serde_json::json;

use crate::cloud::Choice;
use crate::options::{Options, socket_address};
use crate::refusal::Refusal;
use crate::signals::Signals;
use crate::terminal::{self, BOLD, DIM, PLAIN, Text};
use crate::{Exit, embedded, files, render, sandbox_names};

#[derive(Args)]
pub(crate) struct Sandbox {
    #[command(subcommand)]
    task: Option<Task>,

    /// A loopback address; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0", value_parser = socket_address)]
    listen: SocketAddr,

    /// Once the cloud answers, write a clouds.yaml that names it `sandbox`
    #[arg(long, value_name = "FILE")]
    clouds_file: Option<PathBuf>,

    /// Keep the cloud in this folder instead of in memory
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,

    /// Serve the cloud that `--sandbox` uses, to look at it with other clients
    #[arg(long, conflicts_with = "folder")]
    embedded: bool,

    /// Serve nothing, but read a real cloud's names and print them for `--sandbox-names`
    #[arg(long, conflicts_with_all = ["listen", "clouds_file", "folder", "embedded"])]
    print_names: bool,
}

#[derive(Subcommand)]
enum Task {
    /// Manage the disks that `--guests boot` boots
    #[command(subcommand)]
    Image(image::Image),
    /// Say whether this machine can boot containers, or what it lacks
    Check,
    /// The process that keeps guests running. calor starts it itself.
    #[command(hide = true)]
    Supervise,
}

impl Sandbox {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        match self.task {
            Some(Task::Image(command)) => return command.run(options),
            Some(Task::Check) => {
                calor_guests::check(&[calor_guests::Kind::Container], false)?;
                terminal::say(PLAIN, "This machine can boot containers.");
                return Ok(Exit::Success);
            }
            Some(Task::Supervise) => {
                tokio::task::block_in_place(calor_sandbox::supervise)?;
                return Ok(Exit::Success);
            }
            None if self.print_names => return print_names(options).await,
            None => {}
        }
        let mut signals = Signals::catch()?;
        let folder = if self.embedded { Some(options.sandbox_folder()?) } else { self.folder };
        let behaviour = calor_sandbox::Options {
            listen: self.listen,
            ..embedded::behaviour(options, folder, None)?
        };
        let sandbox = calor_sandbox::Sandbox::start(behaviour).await?;
        if let Some(path) = &self.clouds_file {
            write_clouds_file(path, &sandbox)?;
        }
        let account = sandbox.credentials(Account::Member);
        let variables = [
            ("OS_AUTH_URL", account.auth_url),
            ("OS_USERNAME", account.username),
            ("OS_PASSWORD", account.password),
            ("OS_PROJECT_NAME", account.project_name),
            ("OS_USER_DOMAIN_NAME", account.domain_name.clone()),
            ("OS_PROJECT_DOMAIN_NAME", account.domain_name),
            ("OS_REGION_NAME", account.region),
        ];
        terminal::say(
            BOLD,
            format_args!("The sandbox answers at {}. Ctrl-C stops it.", sandbox.url()),
        );
        if options.wants_json() {
            let variables = indexmap::IndexMap::from(variables);
            terminal::print_json(&json!({"url": sandbox.url(), "variables": variables}))?;
        } else {
            let mut text = Text::default();
            for (name, value) in variables {
                text.add(PLAIN, format_args!("export {name}={value}")).end();
            }
            text.print()?;
        }
        signals.next().await;
        terminal::say(
            DIM,
            format_args!("Answered {}", render::count(sandbox.request_count(), "request")),
        );
        Ok(Exit::Success)
    }
}

async fn print_names(options: &Options) -> Result<Exit> {
    let (config, _, _sandbox) =
        Choice::named_or_usual(options)?.reach(options, Account::Member, None).await?;
    let names = sandbox_names::survey(&Session::new(config)).await?;
    if options.wants_json() {
        terminal::print_json(&names)?;
    } else {
        let text = calor_source::dump_yaml(&Value::from(&names));
        terminal::print_verbatim(&text.context("the cloud has too many names to print")?)?;
    }
    Ok(Exit::Success)
}

/// It replaces an earlier sandbox's file, and no other.
pub(super) fn write_clouds_file(path: &Path, sandbox: &calor_sandbox::Sandbox) -> Result<()> {
    let text = sandbox.clouds_yaml();
    if path.is_file() && !is_spent(&String::from_utf8_lossy(&fs_err::read(path)?), &text) {
        let message = format!("`{}` holds more than a sandbox's clouds", path.display());
        return Err(Refusal::new(message).hint("give `--clouds-file` a new file".to_owned()));
    }
    files::write_private(path, &text)
}

/// Whether `found` is empty, or names only the clouds of `own`. A real cloud may be called
/// `sandbox` too, so the password must be the sandbox's.
fn is_spent(found: &str, own: &str) -> bool {
    let parse = |text: &str| {
        let file = File::new("clouds.yaml", text);
        file.document().ok().map(|document| document.root.value().clone()).unwrap_or_default()
    };
    let (root, own) = (parse(found), parse(own));
    let is_own = |(name, cloud): (&Name, &Value)| {
        let own = own["clouds"].get(name);
        own.is_some_and(|own| own["auth"]["password"] == cloud["auth"]["password"])
    };
    let clouds = root["clouds"].as_map().filter(|_| root.entries().len() == 1);
    found.trim().is_empty() || clouds.is_some_and(|clouds| clouds.iter().all(is_own))
}
