use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::Exit;
use crate::project::require_editable;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;

#[derive(Args)]
pub(crate) struct Move {
    /// The stack
    name: String,

    /// The resource's present address
    from: String,

    /// Its new address, which may be inside a nested stack
    to: String,
}

impl Move {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let Self { name, from, to } = &self;
        let (location, stack) = workspace.existing(name).await?;
        require_editable(workspace, &location, &stack, Some(from)).await?;
        let lease = workspace.lock(&location, "move").await?;
        let [old, new] = [from, to].map(|address| address.as_str().into());
        calor_engine::relocate(&workspace.store, &*lease, &location.key, &old, &new).await?;
        terminal::say(PLAIN, format_args!("Moved `{from}` to `{to}`"));
        terminal::say(
            PLAIN,
            format_args!("Next, run `calor up {name} -t FILE` with a template that has it there"),
        );
        if workspace.options.wants_json() {
            terminal::print_json(&json!({"name": name, "from": from, "to": to}))?;
        }
        Ok(Exit::Success)
    }
}
