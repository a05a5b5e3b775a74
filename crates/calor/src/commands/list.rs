use anyhow::Result;
use calor_engine::Store;
use clap::Args;

use crate::cloud::StackLocation;
use crate::listing::Listing;
use crate::render::table::table;
use crate::terminal::{self, BOLD, DIM, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, render};

#[derive(Args)]
pub(crate) struct List {
    /// List the stacks of every cloud and project, even when one is chosen
    #[arg(long, alias = "all-projects")]
    all: bool,
}

impl List {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let mut stacks = workspace.store.stacks().await?;
        let total = stacks.len();
        if !self.all
            && let Some(listing) = Listing::chosen(workspace.options).await?
        {
            listing.retain(&mut stacks).await;
        }
        if let Some(region) = workspace.options.os_region_name.as_ref().filter(|_| !self.all) {
            stacks.retain(|stack| stack.region() == region);
        }
        let mut listed = Vec::new();
        for stack in stacks {
            listed.push(workspace.observe(stack).await?);
        }
        if workspace.options.wants_json() {
            terminal::print_json(&listed.iter().map(render::stack::json).collect::<Vec<_>>())?;
        } else if listed.is_empty() {
            terminal::say(PLAIN, "No stacks");
        } else {
            let rows = listed.iter().map(|observed| {
                let stack = &observed.stack;
                [
                    (BOLD, stack.key.name.clone()),
                    render::stack::status(observed),
                    (PLAIN, StackLocation::of(stack).cloud_name().to_owned()),
                    (PLAIN, stack.region().to_owned()),
                    (PLAIN, StackLocation::of(stack).project().to_owned()),
                    (PLAIN, render::time(stack.updated_at.unwrap_or(stack.created_at))),
                ]
            });
            table(["NAME", "STATUS", "CLOUD", "REGION", "PROJECT", "CHANGED"], rows).print()?;
        }
        for stack in listed.iter().filter(|at| at.is_interrupted()).map(|at| &at.stack) {
            let (name, next) = (&stack.key.name, render::next_step(stack));
            terminal::say(PLAIN, format_args!("`{name}` was interrupted. {next}"));
        }
        if let hidden @ 1.. = total - listed.len() {
            let hidden = render::count(hidden, "more stack");
            terminal::say(DIM, format_args!("`--all` lists {hidden} in other clouds or projects"));
        }
        Ok(Exit::Success)
    }
}
