use std::time::Duration;

use anyhow::Result;
use calor_engine::{Action, Goal, OnFailure, StackRecord, Store};
use clap::Args;
use serde_json::json;

use crate::cloud::StackLocation;
use crate::guests::Setup;
use crate::operation::Locked;
use crate::refusal::Refusal;
use crate::source::Compiler;
use crate::terminal::{self, PLAIN};
use crate::workspace::{Observed, Workspace};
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
        let (location, stack) = workspace.existing(&self.name).await?;
        let Observed { stack, holder } = workspace.observe(stack).await?;
        if holder.is_none() && stack.unfinished().is_none() {
            return Err(nothing_runs(&stack.key.name).into());
        }
        // Rolling back a stack that was never complete would delete it, which no one asked for.
        let is_update = stack.status.action == Action::Update && stack.good_revision.is_some();
        let rollback = is_update && !self.no_rollback;
        calor_engine::cancel(&workspace.store, &stack, OnFailure::roll_back_if(rollback)).await?;
        if let Some(holder) = &holder {
            let asked = if rollback { "stop and roll back" } else { "stop" };
            terminal::say(PLAIN, format_args!("Asked {holder} to {asked}"));
            while self.wait && workspace.store.holder(&stack.key).await?.as_ref() == Some(holder) {
                tokio::time::sleep(INTERVAL).await;
            }
            // A lease outlasts its process, so the holder may have been dead all along.
            let now = workspace.store.stack(&stack.key).await?.filter(|_| self.wait);
            if let Some(now) = now
                && workspace.observe(now).await?.is_interrupted()
            {
                end_interrupted(workspace, location).await?;
            }
        } else {
            end_interrupted(workspace, location).await?;
        }
        let status = workspace.store.stack(&stack.key).await?.map(|stack| stack.status);
        if workspace.options.wants_json() {
            terminal::print_json(
                &json!({"name": self.name, "status": status, "rollback": rollback}),
            )?;
        } else if let Some(status) = status.filter(|_| self.wait || holder.is_none()) {
            terminal::say(PLAIN, format_args!("Stack `{}`: {status}", self.name));
        }
        Ok(Exit::Success)
    }
}

/// Does what the operation's own process would have done, had it lived to hear the cancel.
async fn end_interrupted(workspace: &Workspace<'_>, location: StackLocation) -> Result<()> {
    let locked = Locked::take(workspace, location, "cancel").await?;
    let Some(stack) = locked.stack.as_ref().filter(|stack| stack.unfinished().is_some()) else {
        return Ok(());
    };
    workspace.require_key(stack).await?;
    let mut guests = Setup::of(Some(stack));
    let guest_server = guests.serve(workspace).await?;
    let (operation, plan) =
        locked.plan(Goal::Resume.into(), Compiler::default(), guests, guest_server).await?;
    if plan.source.is_some() {
        operation.show(&plan, false);
    }
    operation.finish(plan).await.map(drop)
}

fn nothing_runs(name: &str) -> Refusal {
    Refusal::new(format!("no operation is running on stack `{name}`"))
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
        None => Err(nothing_runs(name).hint(next)),
    }
}
