use std::time::Duration;

use anyhow::Result;
use calor_engine::{Secrets, Store};
use clap::Args;

use super::server::{Server, ServerName};
use crate::refusal::Refusal;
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
        let mut server = self.server.find(workspace).await?;
        let connected = match server.boots(workspace)? {
            true => None,
            false => Some(workspace.connect(&server.location, Compiler::default()).await?),
        };
        let (mut shown, mut most) = (String::new(), self.lines);
        loop {
            let log = match &connected {
                Some(connected) => {
                    calor_resources::console_log(connected.session(), &server.id).await?
                }
                // Nova gives no log of a server that has failed, where it is most wanted.
                None => embedded::guests_folder(workspace.options)?.console(&server.id)?,
            };
            // These are read after the log, so that they hold all that it can.
            let secrets = secrets(workspace, &server).await?;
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
            let successor = self.server.find(workspace).await.ok();
            if let Some(successor) = successor.filter(|it| it.id != server.id) {
                terminal::say(terminal::DIM, "The server was replaced. This is the new one's log.");
                (server, shown) = (successor, String::new());
            }
        }
    }
}

async fn secrets(workspace: &Workspace<'_>, server: &Server) -> Result<Secrets> {
    let stack = workspace.store.stack(&server.location.key).await?.filter(|it| !it.is_deleted());
    let stack = stack.ok_or_else(|| Refusal::new("the stack has been deleted"))?;
    if workspace.options.show_secrets {
        return Ok(Secrets::default());
    }
    workspace.require_key(&stack).await?;
    Ok(guest_logs::secrets(&stack, &workspace.store.resources(stack.id).await?))
}

/// What `log` has after `shown`. A long log loses its start.
fn added<'a>(shown: &str, log: &'a str) -> &'a str {
    let end = &shown[shown.floor_char_boundary(shown.len().saturating_sub(1024))..];
    log.strip_prefix(shown).or_else(|| Some(log.rsplit_once(end)?.1)).unwrap_or(log)
}
