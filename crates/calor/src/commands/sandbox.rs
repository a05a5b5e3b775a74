use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use calor_sandbox::Account;
use clap::Args;
use serde_json::json;

use crate::options::{Options, socket_address};
use crate::signals::Signals;
use crate::terminal::{self, BOLD, DIM, PLAIN, Text};
use crate::{Exit, files, render};

#[derive(Args)]
pub(crate) struct Sandbox {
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
}

impl Sandbox {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let mut signals = Signals::catch()?;
        let folder = if self.embedded { Some(options.sandbox_folder()?) } else { self.folder };
        let behaviour =
            calor_sandbox::Options { listen: self.listen, folder, ..options.sandbox_options()? };
        let sandbox = calor_sandbox::Sandbox::start(behaviour).await?;
        if let Some(path) = &self.clouds_file {
            files::write_private(path, &sandbox.clouds_yaml())?;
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
