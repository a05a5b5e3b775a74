use anyhow::Result;
use calor_engine::{Goal, Request, Store};
use calor_model::{Diagnostic, Span};
use clap::Args;

use crate::Exit;
use crate::guests::{Endpoints, GuestOptions};
use crate::operation::{Operation, OperationOptions};
use crate::render::diagnostics;
use crate::render::plan::Detail;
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
        let (place, _) = workspace.existing(name).await?;
        let lease = workspace.lock(&place, "down").await?;
        let stack = workspace.store.stack(&place.key).await?;
        let mut guests = self.guests.setup(&place, stack.as_ref())?;
        // Most deletes need no guest, and an address that is gone must not stand in their way.
        let endpoints = guests.serve(&workspace.store).await.unwrap_or_else(|error| {
            diagnostics::print(&[Diagnostic::warning(&Span::default(), error.to_string())]);
            None
        });
        let connected = workspace.connect_with(&place, Compiler::default(), &guests).await?;
        let request = Request { goal: Goal::Nothing, ..Request::default() };
        let plan = connected.engine.plan(&place.key, request).await?;
        let operation = Operation {
            options,
            operation: &self.operation,
            engine: &connected.engine,
            lease: &*lease,
            place: &place,
            stack: stack.as_ref(),
            guests: &guests,
            rollback: false,
        };
        operation.show(&plan, Detail { full: self.full, show_secrets: options.show_secrets });
        let exit = operation.run(plan, &format!("Delete stack `{name}`?")).await;
        Endpoints::close(endpoints).await;
        exit
    }
}
