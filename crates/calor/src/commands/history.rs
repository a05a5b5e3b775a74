use anyhow::Result;
use calor_engine::Store;
use clap::Args;
use serde_json::json;

use crate::render::table::table;
use crate::terminal::{self, BOLD, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, render};

#[derive(Args)]
pub(crate) struct History {
    /// The stack
    name: String,
}

impl History {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (_, stack) = workspace.existing(&self.name).await?;
        let revisions = workspace.store.revisions(stack.id).await?;
        if workspace.options.wants_json() {
            let listed = revisions.iter().map(|revision| {
                json!({
                    "revision": revision.number,
                    "time": render::time(revision.time),
                    "status": revision.status,
                    "summary": revision.summary,
                    "current": revision.number == stack.revision,
                })
            });
            terminal::print_json(&listed.collect::<Vec<_>>())?;
            return Ok(Exit::Success);
        }
        let rows = revisions.into_iter().map(|revision| {
            let remark = if revision.number == stack.revision { " (current)" } else { "" };
            [
                (BOLD, format!("{}{remark}", revision.number)),
                (PLAIN, render::time(revision.time)),
                (render::status_style(revision.status), revision.status.to_string()),
                (PLAIN, revision.summary),
            ]
        });
        table(["REVISION", "TIME", "STATUS", "CHANGES"], rows).print()?;
        Ok(Exit::Success)
    }
}
