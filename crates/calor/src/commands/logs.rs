use std::time::Duration;

use anyhow::Result;
use calor_engine::{StackRecord, Store};
use calor_report::LogMask;
use clap::Args;

use super::server::{Server, ServerName};
use crate::refusal::Refusal;
use crate::source::{Compiler, compile_stored};
use crate::workspace::Workspace;
use crate::{Exit, embedded, terminal};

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
        let (mut shown, mut most, mut mask) = (String::new(), self.lines, LogMask::default());
        let mut stack = present_stack(workspace, &server).await?;
        if !workspace.options.show_secrets {
            workspace.require_key(&stack).await?;
        }
        loop {
            let log: Result<String> = match &connected {
                Some(connected) => calor_resources::console_log(connected.session(), &server.id)
                    .await
                    .map_err(Into::into),
                // Nova gives no log of a server that has failed, where it is most wanted.
                None => embedded::guests_folder(workspace.options)?
                    .console(&server.id)
                    .map_err(Into::into),
            };
            let before = std::mem::replace(&mut stack, present_stack(workspace, &server).await?);
            let has_changed = (before.serial, before.status) != (stack.serial, stack.status);
            let is_lost = log.as_ref().map_or(true, |log| log.is_empty() && !shown.is_empty());
            if self.follow
                && (has_changed || is_lost)
                && let Ok(successor) = self.server.find(workspace).await
                && successor.id != server.id
            {
                terminal::say(terminal::DIM, "The server was replaced. This is the new one's log.");
                (server, shown) = (successor, String::new());
                continue;
            }
            let log = log?;
            // A line that is still being written may end in half a secret.
            let whole =
                if self.follow { &log[..log.rfind('\n').map_or(0, |end| end + 1)] } else { &log };
            let added = added(&shown, whole);
            if !added.is_empty() && !workspace.options.show_secrets {
                mask.refresh(&workspace.store, &compile_stored, &stack, &[&server.id]).await?;
            }
            let added = mask.shown(added);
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

async fn present_stack(workspace: &Workspace<'_>, server: &Server) -> Result<StackRecord> {
    let stack = workspace.store.stack(&server.location.key).await?.filter(|it| !it.is_deleted());
    Ok(stack.ok_or_else(|| Refusal::new("the stack has been deleted"))?)
}

/// What `log` has after `shown`. A long log loses its start.
fn added<'a>(shown: &str, log: &'a str) -> &'a str {
    let end = &shown[shown.floor_char_boundary(shown.len().saturating_sub(1024))..];
    log.strip_prefix(shown).or_else(|| Some(log.rsplit_once(end)?.1)).unwrap_or(log)
}
