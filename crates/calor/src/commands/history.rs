use anyhow::Result;
use calor_engine::{Author, Store};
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
                let author = revision.author.as_ref();
                json!({
                    "revision": revision.number,
                    "time": render::time(revision.time),
                    "status": revision.status,
                    "summary": revision.summary,
                    "author": author.map(|author| &author.name),
                    "commit": author.and_then(|author| author.commit.as_ref()),
                    "modified": author.is_some_and(|author| author.is_modified),
                    "current": revision.number == stack.revision,
                })
            });
            terminal::print_json(&listed.collect::<Vec<_>>())?;
            return Ok(Exit::Success);
        }
        let rows = revisions.into_iter().map(|revision| {
            let remark = if revision.number == stack.revision { " (current)" } else { "" };
            let author = revision.author.as_ref();
            [
                (BOLD, format!("{}{remark}", revision.number)),
                (PLAIN, render::time(revision.time)),
                (render::status_style(revision.status), revision.status.to_string()),
                (PLAIN, author.map(|author| author.name.clone()).unwrap_or_default()),
                (PLAIN, author.and_then(short_commit).unwrap_or_default()),
                (PLAIN, revision.summary),
            ]
        });
        table(["REVISION", "TIME", "STATUS", "BY", "COMMIT", "CHANGES"], rows).print()?;
        Ok(Exit::Success)
    }
}

fn short_commit(author: &Author) -> Option<String> {
    let start: String = author.commit.as_ref()?.chars().take(10).collect();
    Some(if author.is_modified { format!("{start} (modified)") } else { start })
}
