use anyhow::Result;
use calor_engine::{Change, Effect};
use clap::Args;

use super::plan::{Report, print_reports, warn_if_busy};
use crate::cloud::StackLocation;
use crate::render::plan::Detail;
use crate::source::Compiler;
use crate::terminal::{BOLD, Text};
use crate::workspace::Workspace;
use crate::{Exit, render};

#[derive(Args)]
pub(crate) struct Drift {
    /// The stack
    #[arg(required_unless_present = "all")]
    name: Option<String>,

    /// Every stack of the project file
    #[arg(long, conflicts_with = "name")]
    all: bool,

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
        let names = match &self.name {
            Some(name) => vec![name],
            None => super::all::project(options)?.stacks.keys().collect(),
        };
        let looks = names.into_iter().map(|name| Box::pin(look(workspace, name)));
        let found = futures_util::future::try_join_all(looks).await?;
        if options.wants_json() {
            let reports = found.iter().map(|(location, changes)| Report {
                key: &location.key,
                changes: render::plan::json(changes, options),
                look: None,
            });
            print_reports(self.all, &Vec::from_iter(reports))?;
        } else if options.wants_markdown() {
            found
                .iter()
                .for_each(|(at, changes)| options.comment.add_drift(at, changes, self.full));
        } else {
            let detail = Detail { full: self.full, show_secrets: options.show_secrets };
            let mut texts =
                found.iter().map(|(location, changes)| describe(location, changes, detail));
            let mut text = texts.next().unwrap_or_default();
            texts.for_each(|next| _ = text.end().append(&next));
            text.print()?;
        }
        let has_drifted = found.iter().any(|(_, changes)| !changes.is_empty());
        Ok(if self.exit_code && has_drifted { Exit::Different } else { Exit::Success })
    }
}

async fn look(workspace: &Workspace<'_>, name: &str) -> Result<(StackLocation, Vec<Change>)> {
    let (location, stack) = workspace.existing(name).await?;
    workspace.require_key(&stack).await?;
    let connected = workspace.connect(&location, Compiler::default()).await?;
    let changes = connected.engine.drift(&location.key).await?;
    let location = connected.name(location).await;
    warn_if_busy(workspace, &location).await?;
    Ok((location, changes))
}

fn describe(location: &StackLocation, changes: &[Change], detail: Detail) -> Text {
    let (mut text, name) = (render::plan::heading("Drift of", location), &location.key.name);
    if changes.is_empty() {
        text.plain("The cloud matches the record.").end();
        return text;
    }
    text.append(&render::plan::changes(changes, detail)).end();
    text.add(BOLD, format_args!("{} drifted.", render::count(changes.len(), "resource")));
    let mut properties = changes.iter().flat_map(|change| &change.properties);
    let repairs = match properties.any(|property| property.effect == Effect::Refuse) {
        true => "only the repairs that can work",
        false => "these repairs",
    };
    text.plain(format_args!(" `calor up {name} --refresh` makes {repairs}.")).end();
    text
}
