use std::path::PathBuf;

use anyhow::Result;
use calor_engine::Request;
use clap::Args;

use super::goal::GoalOptions;
use crate::Exit;
use crate::guests::GuestOptions;
use crate::operation::{Locked, OperationOptions};
use crate::refusal::Refusal;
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
    ])]
    plan: Option<PathBuf>,

    /// Refuse a plan that deletes, replaces or rebuilds anything
    #[arg(long)]
    no_destroy: bool,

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
        let request = Request { no_destroy: self.no_destroy, ..request };
        let request = Request { skip_checks: self.goal.skip_checks, ..request };
        let mut guests = self.guests.setup(&locked.location, stack)?;
        let guest_server = guests.serve(&workspace.store).await?;
        let (mut operation, plan) = locked.plan(request, compiler, guests, guest_server).await?;
        operation.rollback = self.enable_rollback;
        operation.show(&plan, self.full);
        if let Some(saved) = &saved {
            saved.plan.admit(&plan)?;
        }
        operation.run(plan, &self.operation, "Go ahead?").await
    }

    fn saved_plan(&self, workspace: &Workspace<'_>) -> Result<Option<PlanFile>> {
        let Some(path) = &self.plan else { return Ok(None) };
        let saved = PlanFile::read(workspace.store.keyring(), path)?;
        let (planned, named) = (&saved.location.key.name, &self.name);
        if planned != named {
            let message = format!("the plan is for stack `{planned}`, not `{named}`");
            return Err(Refusal::new(message).into());
        }
        Ok(Some(saved))
    }
}
