use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::all::{self, Terms, Wanted};
use super::selection::SelectionOptions;
use crate::Exit;
use crate::guests::GuestOptions;
use crate::operation::{Locked, OperationOptions};
use crate::saved_plan::PlanFile;
use crate::source::Compiler;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Down {
    /// The stack
    #[arg(required_unless_present = "all")]
    name: Option<String>,

    /// Every stack of the project file, each after those that need it
    #[arg(long, conflicts_with_all = ["name", "if_exists", "SelectionOptions"])]
    all: bool,

    /// Succeed if there is no such stack
    #[arg(long)]
    if_exists: bool,

    /// Apply a plan that `plan --down --out` saved
    #[arg(long, value_name = "FILE", conflicts_with_all = ["if_exists", "SelectionOptions"])]
    plan: Option<PathBuf>,

    /// Fold no group in the plan
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    part: SelectionOptions,

    #[command(flatten)]
    operation: OperationOptions,

    #[command(flatten)]
    guests: GuestOptions,
}

impl Down {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let Some(name) = &self.name else { return Box::pin(self.run_all(workspace)).await };
        let options = workspace.options;
        if self.if_exists && workspace.find(name).await?.is_none() {
            terminal::say(PLAIN, format_args!("There is no stack `{name}`"));
            if options.wants_json() {
                terminal::print_json(
                    &serde_json::json!({"name": name, "status": null, "changes": []}),
                )?;
            }
            return Ok(Exit::Success);
        }
        let read = |path: &PathBuf| PlanFile::read_for(workspace.store.keyring(), path, name);
        let saved = self.plan.as_ref().map(read).transpose()?;
        let location = match &saved {
            Some(saved) => saved.require_command("down").map(|()| saved.location.clone())?,
            None => workspace.existing(name).await?.0,
        };
        let locked = Locked::take(workspace, location, "down").await?;
        let request = match &saved {
            Some(saved) => locked.request_of(saved)?,
            None => self.part.removal(workspace, locked.stack.as_ref()).await?,
        };
        let mut guests = self.guests.setup(&locked.location, locked.stack.as_ref())?;
        let guest_server = guests.serve_deletion(workspace).await;
        let part = if request.selection.is_whole() { "" } else { "this part of " };
        let (operation, plan) =
            locked.plan(request, Compiler::default(), guests, guest_server).await?;
        operation.show(&plan, self.full);
        if let Some(saved) = &saved {
            saved.plan.admit(&plan)?;
        }
        operation.run(plan, &self.operation, &format!("Delete {part}stack `{name}`?")).await
    }

    async fn run_all(&self, workspace: &Workspace<'_>) -> Result<Exit> {
        let terms = Terms {
            command: "down",
            operation: &self.operation,
            guests: &self.guests,
            rollback: false,
            full: self.full,
            amend: &|request| request,
        };
        match &self.plan {
            Some(path) => all::apply_saved(workspace, path, terms).await,
            None => all::plan_and_apply(workspace, Wanted::down(workspace).await?, terms).await,
        }
    }
}
