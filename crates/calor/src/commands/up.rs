use std::path::PathBuf;

use anyhow::Result;
use calor_engine::{Plan, Request};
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
        let is_unread = self.operation.yes && saved.is_none() && !request.refresh;
        let mut guests = self.guests.setup(&locked.location, stack)?;
        let guest_server = guests.serve(&workspace.store).await?;
        let (mut operation, plan) = locked.plan(request, compiler, guests, guest_server).await?;
        operation.rollback = self.enable_rollback;
        operation.show(&plan, self.full);
        if let Some(saved) = &saved {
            saved.plan.admit(&plan)?;
        }
        if is_unread {
            refuse_casualties(&plan)?;
        }
        operation.run(plan, &self.operation, "Go ahead?").await
    }

    fn saved_plan(&self, workspace: &Workspace<'_>) -> Result<Option<PlanFile>> {
        let Some(path) = &self.plan else { return Ok(None) };
        PlanFile::read_for(workspace.store.keyring(), path, &self.name)?.for_command("up").map(Some)
    }
}

/// What someone else has deleted must not cost more data before anyone has read the plan.
fn refuse_casualties(plan: &Plan) -> Result<()> {
    if plan.casualties.is_empty() {
        return Ok(());
    }
    let names = crate::render::some_of(&plan.casualties);
    let message =
        format!("making again what is gone from the cloud would lose the data of {names}");
    let hint = "to accept that loss, answer the question without `--yes`, or apply a saved plan; \
                `--offline` leaves what is gone as it is";
    Err(Refusal::new(message).hint(hint.to_owned()))
}
