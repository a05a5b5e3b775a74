use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use calor_engine::{AllowedLoss, Request};
use clap::Args;

use super::all::{self, Terms, Wanted};
use super::goal::{GoalOptions, OF_ONE_STACK};
use crate::Exit;
use crate::guests::GuestOptions;
use crate::operation::{Locked, OperationOptions};
use crate::saved_plan::PlanFile;
use crate::source::Compiler;
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Up {
    /// The stack
    #[arg(value_parser = super::new_stack_name, required_unless_present = "all")]
    name: Option<String>,

    /// Every stack of the project file, in dependency order
    #[arg(long, conflicts_with_all = OF_ONE_STACK)]
    all: bool,

    /// Apply a plan that `plan --out` saved
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "SourceOptions", "existing", "revision", "refresh", "replace", "imports", "allow_twin",
        "offline", "retarget",
        "SelectionOptions",
    ])]
    plan: Option<PathBuf>,

    /// Refuse a plan that deletes, replaces or rebuilds anything; a config may be replaced
    #[arg(long)]
    no_destroy: bool,

    /// With `--yes`, let this volume or the like be replaced, or `all` of them
    #[arg(long, value_name = "ADDRESS", conflicts_with = "all")]
    allow_data_loss: Vec<String>,

    /// On failure, return to the last complete revision, or to nothing
    #[arg(long)]
    enable_rollback: bool,

    /// Fold no group and shorten no value in the plan
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    goal: GoalOptions,

    #[command(flatten)]
    operation: OperationOptions,

    #[command(flatten)]
    guests: GuestOptions,
}

impl Up {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let Some(name) = &self.name else { return Box::pin(self.run_all(workspace)).await };
        let read = |path: &PathBuf| PlanFile::read_for(workspace.store.keyring(), path, name);
        let saved = self.plan.as_ref().map(read).transpose()?;
        let (locked, (request, compiler)) = match &saved {
            Some(saved) => {
                saved.require_command("up")?;
                let locked = Locked::take(workspace, saved.location.clone(), "up").await?;
                let request = locked.request_of(saved)?;
                (locked, (request, Compiler::default()))
            }
            None => {
                let mut asked = self.goal.ask(workspace, name).await?;
                let locked = Locked::take(workspace, asked.location.clone(), "up").await?;
                let request =
                    asked.request(workspace, locked.stack.as_ref(), &HashMap::new()).await?;
                (locked, request)
            }
        };
        let (request, stack) = (self.with_terms(request), locked.stack.as_ref());
        let mut guests = self.guests.setup(&locked.location, stack)?;
        let guest_server = guests.serve(workspace).await?;
        let (mut operation, plan) = locked.plan(request, compiler, guests, guest_server).await?;
        operation.rollback = self.enable_rollback;
        operation.show(&plan, self.full);
        if let Some(saved) = &saved {
            saved.plan.admit(&plan)?;
        }
        operation.run(plan, &self.operation, "Go ahead?").await
    }

    async fn run_all(&self, workspace: &Workspace<'_>) -> Result<Exit> {
        let terms = Terms {
            command: "up",
            operation: &self.operation,
            guests: &self.guests,
            rollback: self.enable_rollback,
            full: self.full,
            amend: &|request| self.with_terms(request),
        };
        match &self.plan {
            Some(path) => all::apply_saved(workspace, path, terms).await,
            None => {
                all::plan_and_apply(workspace, Wanted::up(workspace, &self.goal).await?, terms)
                    .await
            }
        }
    }

    fn with_terms(&self, request: Request) -> Request {
        Request {
            no_destroy: self.no_destroy,
            skip_checks: self.goal.skip_checks,
            batch_size: self.goal.batch_size,
            allowed_loss: self.allowed_loss(),
            ..request
        }
    }

    /// Who is asked, or has saved the plan, has read it.
    fn allowed_loss(&self) -> AllowedLoss {
        let is_read = !self.operation.yes || self.plan.is_some();
        match is_read || self.allow_data_loss.iter().any(|it| it == "all") {
            true => AllowedLoss::All,
            false => {
                AllowedLoss::At(self.allow_data_loss.iter().map(|it| it.as_str().into()).collect())
            }
        }
    }
}
