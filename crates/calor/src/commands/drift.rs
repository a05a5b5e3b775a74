use anyhow::Result;
use calor_engine::Effect;
use clap::Args;

use super::plan::{Report, warn_if_busy};
use crate::render::plan::Detail;
use crate::source::Compiler;
use crate::terminal::{self, BOLD};
use crate::workspace::Workspace;
use crate::{Exit, render};

#[derive(Args)]
pub(crate) struct Drift {
    /// The stack
    name: String,

    /// Exit with 3 if anything has drifted
    #[arg(long)]
    exit_code: bool,

    /// Fold no group and shorten no value
    #[arg(long)]
    full: bool,
}

impl Drift {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let options = workspace.options;
        let (location, stack) = workspace.existing(&self.name).await?;
        workspace.require_key(&stack).await?;
        let connected = workspace.connect(&location, Compiler::default()).await?;
        let changes = connected.engine.drift(&location.key).await?;
        let location = connected.name(location).await;
        warn_if_busy(workspace, &location).await?;
        let mut text = render::plan::heading("Drift of", &location);
        if options.wants_json() {
            let changes = render::plan::json(&changes, options);
            terminal::print_json(&Report { key: &location.key, changes, look: None })?;
        } else if options.wants_markdown() {
            options.comment.add_drift(&location, &changes, self.full);
        } else if changes.is_empty() {
            text.plain("The cloud matches the record.").end().print()?;
        } else {
            let detail = Detail { full: self.full, show_secrets: options.show_secrets };
            text.append(&render::plan::changes(&changes, detail)).end();
            text.add(BOLD, format_args!("{} drifted.", render::count(changes.len(), "resource")));
            let mut properties = changes.iter().flat_map(|change| &change.properties);
            let repairs = match properties.any(|property| property.effect == Effect::Refuse) {
                true => "only the repairs that can work",
                false => "these repairs",
            };
            text.plain(format_args!(" `calor up {} --refresh` makes {repairs}.", self.name));
            text.end().print()?;
        }
        Ok(if self.exit_code && !changes.is_empty() { Exit::Different } else { Exit::Success })
    }
}
