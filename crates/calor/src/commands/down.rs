use anyhow::Result;
use calor_engine::{Goal, Request};
use clap::Args;

use super::selection::SelectionOptions;
use crate::Exit;
use crate::guests::GuestOptions;
use crate::operation::{Locked, OperationOptions};
use crate::render::diagnostics;
use crate::source::Compiler;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Down {
    /// The stack
    name: String,

    /// Succeed if there is no such stack
    #[arg(long)]
    if_exists: bool,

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
        let (options, name) = (workspace.options, &self.name);
        if self.if_exists && workspace.find(name).await?.is_none() {
            terminal::say(PLAIN, format_args!("There is no stack `{name}`"));
            if options.wants_json() {
                terminal::print_json(
                    &serde_json::json!({"name": name, "status": null, "changes": []}),
                )?;
            }
            return Ok(Exit::Success);
        }
        let (location, _) = workspace.existing(name).await?;
        let locked = Locked::take(workspace, location, "down").await?;
        let mut guests = self.guests.setup(&locked.location, locked.stack.as_ref())?;
        // Most deletes need no guest, and an address that is gone must not stand in their way.
        let guest_server = guests.serve(&workspace.store).await.unwrap_or_else(|error| {
            diagnostics::warn(error.to_string());
            None
        });
        let request = Request { selection: self.part.selection(), ..Goal::Nothing.into() };
        let part = if request.selection.is_whole() { "" } else { "this part of " };
        if let Some(stack) = locked.stack.as_ref().filter(|_| !request.selection.is_whole()) {
            workspace.require_key(stack).await?;
        }
        let (operation, plan) =
            locked.plan(request, Compiler::default(), guests, guest_server).await?;
        operation.show(&plan, self.full);
        operation.run(plan, &self.operation, &format!("Delete {part}stack `{name}`?")).await
    }
}
