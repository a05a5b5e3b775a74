use std::path::PathBuf;

use anyhow::Result;
use calor_engine::{AllowedLoss, Request};
use clap::Args;

use super::goal::GoalOptions;
use crate::Exit;
use crate::guests::GuestOptions;
use crate::operation::{Locked, OperationOptions};
use crate::saved_plan::PlanFile;
use crate::source::Compiler;
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Up {
    /// The stack
    #[arg(value_parser = super::new_stack_name)]
    name: String,

    /// Apply a plan that `plan --out` saved
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "SourceOptions", "existing", "revision", "refresh", "replace", "imports", "allow_twin",
        "offline",
        "SelectionOptions",
    ])]
    plan: Option<PathBuf>,

    /// Refuse a plan that deletes, replaces or rebuilds anything; a config may be replaced
    #[arg(long)]
    no_destroy: bool,

    /// With `--yes`, let this volume or the like be replaced, or `all` of them
    #[arg(long, value_name = "ADDRESS")]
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
        let saved = self.saved_plan(workspace)?;
        let location = match &saved {
            Some(saved) => saved.location.clone(),
            None => self.goal.location(workspace, &self.name).await?,
        };
        let locked = Locked::take(workspace, location, "up").await?;
        let stack = locked.stack.as_ref();
        let (request, compiler) = match &saved {
            Some(saved) => (saved.plan.request(&locked.location.key, stack)?, Compiler::default()),
            None => self.goal.request(workspace, stack).await?,
        };
        let allowed_loss = self.allowed_loss();
        let (no_destroy, skip_checks) = (self.no_destroy, self.goal.skip_checks);
        let request = Request {
            no_destroy,
            skip_checks,
            batch_size: self.goal.batch_size,
            allowed_loss,
            ..request
        };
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

    fn saved_plan(&self, workspace: &Workspace<'_>) -> Result<Option<PlanFile>> {
        let Some(path) = &self.plan else { return Ok(None) };
        PlanFile::read_for(workspace.store.keyring(), path, &self.name)?.for_command("up").map(Some)
    }
}
