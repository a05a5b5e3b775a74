use std::path::PathBuf;

use anyhow::Result;
use calor_engine::{SavedPlan, Store};
use clap::Args;
use serde::Serialize;

use super::goal::GoalOptions;
use crate::Exit;
use crate::cloud::StackLocation;
use crate::guests::GuestOptions;
use crate::render::plan::{Detail, JsonChange};
use crate::render::{self, diagnostics};
use crate::saved_plan::PlanFile;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Plan {
    /// The stack
    #[arg(value_parser = super::new_stack_name)]
    name: String,

    /// Save the plan, encrypted, for `up --plan`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Exit with 3 if anything would change
    #[arg(long)]
    exit_code: bool,

    /// Fold no group and shorten no value
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    goal: GoalOptions,

    #[command(flatten)]
    guests: GuestOptions,
}

/// The JSON form of `plan` and `drift`.
#[derive(Serialize)]
pub(super) struct Report<'a> {
    #[serde(flatten)]
    pub(super) key: &'a calor_engine::StackKey,
    pub(super) changes: Vec<JsonChange>,
}

impl Plan {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let options = workspace.options;
        let location = self.goal.location(workspace, &self.name).await?;
        let stack = workspace.store.stack(&location.key).await?;
        let (request, compiler) = self.goal.request(workspace, stack.as_ref()).await?;
        let guests = self.guests.setup(&location, stack.as_ref())?;
        let (connected, plan) =
            workspace.plan(&location, request.clone(), compiler, &guests).await?;
        let location = connected.name(location).await;
        drop(connected);

        diagnostics::print(&plan.warnings);
        if let Err(error) = plan.check() {
            diagnostics::warn(crate::refusal::explain(&error.into()));
        }
        render::losses::offer_moves(&self.name, &plan.losses);
        warn_if_busy(workspace, &location).await?;
        if options.wants_json() {
            let changes = render::plan::json(&plan.changes, options);
            terminal::print_json(&Report { key: &location.key, changes })?;
        } else {
            let detail = Detail { full: self.full, show_secrets: options.show_secrets };
            render::plan::plan(&location, &plan, detail).print()?;
        }
        if let Some(path) = &self.out {
            let sealer = workspace.store.sealer().await?;
            PlanFile { location, plan: SavedPlan::new(request, &plan) }.write(&sealer, path)?;
            let (name, path) = (&self.name, path.display());
            terminal::say(PLAIN, format_args!("Apply it with `calor up {name} --plan {path}`"));
        }
        Ok(if self.exit_code && !plan.changes.is_empty() { Exit::Different } else { Exit::Success })
    }
}

pub(super) async fn warn_if_busy(
    workspace: &Workspace<'_>,
    location: &StackLocation,
) -> Result<()> {
    if let Some(holder) = workspace.store.holder(&location.key).await? {
        let message = format!("{holder} is changing the stack, so this may be out of date");
        diagnostics::warn(message);
    }
    Ok(())
}
