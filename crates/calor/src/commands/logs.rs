use std::time::Duration;

use anyhow::Result;
use calor_engine::{Secrets, Store};
use clap::Args;

use super::server::ServerName;
use crate::source::Compiler;
use crate::workspace::Workspace;
use crate::{Exit, embedded, guest_logs, terminal};

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(crate) struct Logs {
    #[command(flatten)]
    server: ServerName,

    /// Print only the last lines
    #[arg(short = 'n', long, value_name = "N")]
    lines: Option<usize>,

    /// Go on printing what is added
    #[arg(long)]
    follow: bool,
}

impl Logs {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let server = self.server.find(workspace).await?;
        let connected = workspace.connect(&server.location, Compiler::default()).await?;
        let mut secrets = Secrets::default();
        if let Some(stack) = workspace
            .store
            .stack(&server.location.key)
            .await?
            .filter(|_| !workspace.options.show_secrets)
        {
            workspace.require_key(&stack).await?;
            secrets = guest_logs::secrets(&stack, &workspace.store.resources(stack.id).await?);
        }
        let (mut shown, mut most) = (String::new(), self.lines);
        loop {
            // Nova gives no log of a server that has failed, where it is most wanted.
            let log = match server.boots {
                true => embedded::guests_folder(workspace.options)?.console(&server.id)?,
                false => calor_resources::console_log(connected.session(), &server.id).await?,
            };
            // A line that is still being written may end in half a secret.
            let whole =
                if self.follow { &log[..log.rfind('\n').map_or(0, |end| end + 1)] } else { &log };
            let added = secrets.scrub(&guest_logs::plain(added(&shown, whole)));
            let lines: Vec<_> = added.split_inclusive('\n').collect();
            let first = lines.len().saturating_sub(most.take().unwrap_or(usize::MAX));
            terminal::print_verbatim(&terminal::neutralise(
                &lines[first..].concat(),
                &['\n', '\t'],
            ))?;
            if !self.follow || terminal::is_stdout_closed() {
                return Ok(Exit::Success);
            }
            shown = whole.to_owned();
            tokio::time::sleep(INTERVAL).await;
        }
    }
}

/// What `log` has after `shown`. A long log loses its start.
fn added<'a>(shown: &str, log: &'a str) -> &'a str {
    let end = &shown[shown.floor_char_boundary(shown.len().saturating_sub(1024))..];
    log.strip_prefix(shown).or_else(|| Some(log.rsplit_once(end)?.1)).unwrap_or(log)
}
