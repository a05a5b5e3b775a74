mod files;
mod yaml;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use calor_engine::{EngineError, Store};
use calor_resources::discovery::{self, Found};
use clap::Args;
use glob::Pattern;
use serde_json::json;

use self::files::Files;
use crate::cloud::Choice;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::source::Compiler;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, render};

const PROJECT_FILE: &str = "calor.yaml";

#[derive(Args)]
pub(crate) struct Discover {
    /// The stack that is to hold it all
    #[arg(value_parser = super::new_stack_name)]
    name: String,

    /// The folder to write NAME.yaml and calor.yaml in
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Only what has this name, id or type, with its parts; `*` and `?` are wildcards
    #[arg(long, value_name = "PATTERN")]
    only: Vec<Pattern>,

    /// Leave out what has this name, id or type, with its parts
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<Pattern>,
}

impl Discover {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let name = &self.name;
        let template =
            if name == "calor" { "stack.yaml".to_owned() } else { format!("{name}.yaml") };
        let paths = [&*template, PROJECT_FILE].map(|file| self.out.join(file));
        if let Some(path) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
            let refusal = Refusal::new(format!("`{}` exists already", path.display()));
            return Err(refusal.hint("give `--out` another folder".to_owned()));
        }
        let location = Choice::named_or_usual(workspace.options)?.location(name).await?;
        if workspace.store.stack(&location.key).await?.is_some_and(|it| !it.is_deleted()) {
            return Err(EngineError::StackExists(name.clone()).into());
        }
        let connected = workspace.connect(&location, Compiler::default()).await?;
        let found = discovery::discover(connected.session(), held(workspace).await?, &self).await;
        let (found, location) =
            (found.map_err(EngineError::Cloud)?, connected.name(location).await);
        found.notes.iter().for_each(|note| render::diagnostics::warn(note.clone()));
        if found.resources.is_empty() {
            let among = if self.only.is_empty() && self.exclude.is_empty() {
                ""
            } else {
                " that is chosen"
            };
            let message = format!("there is nothing{among} in {location} that no stack holds");
            return Err(Refusal::new(message).into());
        }

        let files = Files::of(&found);
        let texts =
            [files.template(), inherited(workspace.options) + &files.project(name, &template)];
        let write = || {
            std::fs::create_dir_all(&self.out)?;
            paths.iter().zip(texts).try_for_each(|(path, text)| std::fs::write(path, text))
        };
        write().with_context(|| format!("could not write in `{}`", self.out.display()))?;
        for variable in files.variables() {
            render::diagnostics::warn(format!(
                "some metadata looks like a secret, and was not written: set `{variable}` to it"
            ));
        }
        let (count, left) = (render::count(found.resources.len(), "resource"), found.in_stacks);
        let folder = self.out.display();
        terminal::say(
            PLAIN,
            format_args!("Found {count} in {location}, and left {left} to their stacks."),
        );
        terminal::say(
            PLAIN,
            format_args!("In `{folder}`, read `{template}`; `calor up {name}` then imports them."),
        );
        if workspace.options.wants_json() {
            let resources = files.addresses.iter().zip(&found.resources).map(|(address, it)| {
                json!({"address": address, "type": it.type_name, "physical_id": it.physical_id})
            });
            let resources: Vec<_> = resources.collect();
            terminal::print_json(
                &json!({"name": name, "resources": resources, "warnings": found.notes}),
            )?;
        }
        Ok(Exit::Success)
    }
}

impl discovery::Choice for Discover {
    fn includes(&self, found: &Found) -> bool {
        self.only.is_empty() || matches(&self.only, found)
    }

    fn excludes(&self, found: &Found) -> bool {
        matches(&self.exclude, found)
    }
}

/// The new project file hides the one around it, so it must name the same state and cloud.
fn inherited(options: &Options) -> String {
    let Some(project) = &options.project else { return String::new() };
    let state = project.state.as_ref().map(|state| &state.text);
    let settings =
        [("state", state), ("cloud", project.cloud.as_ref()), ("region", project.region.as_ref())];
    let line =
        |(key, value): (&str, Option<&String>)| Some(format!("{key}: {}\n", yaml::scalar(value?)));
    settings.into_iter().filter_map(line).collect()
}

fn matches(patterns: &[Pattern], found: &Found) -> bool {
    let words =
        [found.properties["name"].as_str(), Some(&found.physical_id), Some(found.type_name)];
    patterns.iter().any(|pattern| words.iter().flatten().any(|word| pattern.matches(word)))
}

/// The physical ids that the state's stacks hold, and the state's own container.
async fn held(workspace: &Workspace<'_>) -> Result<HashSet<String>> {
    let mut held =
        HashSet::from_iter(crate::state::place(workspace.options).map(|it| it.container));
    for stack in workspace.store.stacks().await?.iter().filter(|stack| !stack.is_deleted()) {
        let records = workspace.store.salvaged_resources(stack.id).await?.into_iter();
        held.extend(records.filter(|it| !it.is_external()).filter_map(|it| it.physical_id));
    }
    Ok(held)
}
