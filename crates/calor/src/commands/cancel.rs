use std::time::Duration;

use anyhow::Result;
use calor_engine::{Action, Message, StackRecord, Store};
use clap::Args;
use serde_json::json;

use crate::refusal::Refusal;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, render};

const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(crate) struct Cancel {
    /// The stack
    name: String,

    /// Leave an update where it stops, instead of rolling it back
    #[arg(long)]
    no_rollback: bool,

    /// Wait until the operation has ended
    #[arg(long)]
    wait: bool,
}

impl Cancel {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (stack, holder) = running(workspace, &self.name).await?;
        // Rolling back a stack that was never complete would delete it, which no one asked for.
        let is_update = stack.status.action == Action::Update && stack.good_revision.is_some();
        let rollback = is_update && !self.no_rollback;
        workspace.store.send(&stack.key, Message::Cancel { rollback }).await?;
        let asked = if rollback { "stop and roll back" } else { "stop" };
        terminal::say(PLAIN, format_args!("Asked {holder} to {asked}"));
        while self.wait && workspace.store.holder(&stack.key).await?.as_ref() == Some(&holder) {
            tokio::time::sleep(INTERVAL).await;
        }
        let status = workspace.store.stack(&stack.key).await?.map(|stack| stack.status);
        if workspace.options.wants_json() {
            terminal::print_json(
                &json!({"name": self.name, "status": status, "rollback": rollback}),
            )?;
        } else if let Some(status) = status.filter(|_| self.wait) {
            terminal::say(PLAIN, format_args!("Stack `{}`: {status}", self.name));
        }
        Ok(Exit::Success)
    }
}

/// The stack, and the operation that is running on it.
pub(super) async fn running(
    workspace: &Workspace<'_>,
    name: &str,
) -> Result<(StackRecord, String)> {
    let observed = workspace.observe(workspace.existing(name).await?.1).await?;
    let next = observed.is_interrupted().then(|| render::next_step(&observed.stack));
    match observed.holder {
        Some(holder) => Ok((observed.stack, holder)),
        None => Err(Refusal::new(format!("no operation is running on stack `{name}`")).hint(next)),
    }
}
