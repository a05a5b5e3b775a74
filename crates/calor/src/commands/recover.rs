use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use calor_engine::{EngineError, Goal, LostStack, Recovery, ResourceRecord, Role};
use calor_model::Value;
use clap::Args;

use crate::guest_server::GuestServer;
use crate::guests::GuestOptions;
use crate::project::{Listed, require_target};
use crate::refusal::Refusal;
use crate::source::{self, SourceOptions};
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, questions, render};

#[derive(Args)]
pub(crate) struct Recover {
    /// The stack, by the name that it had
    #[arg(value_parser = super::new_stack_name)]
    name: String,

    /// What only the state held, such as password.value=TEXT
    #[arg(long = "value", value_name = "ADDRESS.ATTRIBUTE=VALUE")]
    values: Vec<String>,

    /// Such a value that is a file's text, as a private key is
    #[arg(long = "value-file", value_name = "ADDRESS.ATTRIBUTE=FILE")]
    value_files: Vec<String>,

    /// A YAML or JSON map of such values
    #[arg(long = "values", value_name = "FILE")]
    value_maps: Vec<String>,

    /// The id or name of a resource that bears no marker, or has a twin
    #[arg(long = "import", value_name = "ADDRESS=ID")]
    imports: Vec<String>,

    /// Record what is found, even if the cloud has more or less than the files ask for
    #[arg(long)]
    partial: bool,

    /// Show what is found, and record nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    source: SourceOptions,

    #[command(flatten)]
    guests: GuestOptions,
}

impl Recover {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (name, values) = (&self.name, self.values(workspace)?);
        let imports = self.imports.iter().map(|pair| {
            let (address, id) = source::split(pair, "`--import` takes ADDRESS=ID")?;
            Ok((address.into(), id.to_owned()))
        });
        let imports = imports.collect::<Result<_>>()?;
        let mut listed = Listed::find(workspace, name, &self.source)?;
        let given = listed.as_ref().map_or(&self.source, |listed| &listed.source);
        let no_files = || Refusal::usage("give the stack's files, as for `up`: `-t FILE`");
        given.template.as_ref().ok_or_else(no_files)?;
        let location = workspace.location(name, given).await?;
        require_target(workspace.options, &location, None)?;
        if let Some(listed) = &mut listed {
            listed.complete(workspace, &location, &HashMap::new()).await?;
        }
        let given = listed.as_ref().map_or(&self.source, |listed| &listed.source);
        let (Goal::Source(source), compiler) =
            super::goal::read(workspace, given, None, false).await?
        else {
            return Err(no_files().into());
        };
        let directives = listed.map(|listed| listed.directives());
        let lease = workspace.lock(&location, "recover").await?;
        workspace.store.require_key().await?;
        let mut guests = self.guests.setup(&location, None)?;
        // This settles the port and the authority that guests are given.
        GuestServer::close(guests.serve(workspace).await?).await;
        let connected = workspace.connect_with(&location, compiler, &guests).await?;
        let location = connected.name(location).await;
        let settings = guests.remember(location.settings(None)?)?;

        let mut lost =
            LostStack { source, settings, directives, imports, values, is_partial: self.partial };
        let (batch, warnings) = loop {
            match connected.engine.prepare_recovery(&location.key, &lost).await? {
                Recovery::Lacking(keys) => lost.values.extend(ask(&keys)?),
                Recovery::Ready { batch, warnings } => break (*batch, warnings),
            }
        };
        let records = batch.records.iter().filter(|record| record.role != Role::Module);
        let mut records: Vec<_> = records.map(|record| ResourceRecord::clone(record)).collect();
        records.sort_by(|one, other| one.address.cmp(&other.address));
        workspace.options.mask_ids(&mut records);
        if !self.dry_run {
            lease.commit(batch).await?;
        }

        render::diagnostics::print(&warnings);
        render::records::print(workspace.options, name, &records, &warnings)?;
        let verb = if self.dry_run { "Would recover" } else { "Recovered" };
        let count = render::count(records.len(), "resource");
        terminal::say(
            PLAIN,
            format_args!(
                "{verb} {count} of stack `{name}` in {location}. Nothing in the cloud was changed."
            ),
        );
        Ok(Exit::Success)
    }

    fn values(&self, workspace: &Workspace<'_>) -> Result<BTreeMap<String, Value>> {
        let (disk, mut values) = (&workspace.disk, BTreeMap::new());
        let invalid = |error: Box<_>| EngineError::Invalid(vec![*error]);
        for file in &self.value_maps {
            let (given, warnings) = disk.read_values(file).map_err(invalid)?;
            render::diagnostics::print(&warnings);
            values.extend(given.into_iter().map(|(key, given)| (key.to_string(), given.value)));
        }
        for pair in &self.value_files {
            let (key, file) = source::split(pair, "`--value-file` takes ADDRESS.ATTRIBUTE=FILE")?;
            let file = disk.read(file).map_err(invalid)?;
            // An editor ends a password's line, and that is no part of it.
            let line =
                Some(file.text().trim_end_matches(['\r', '\n'])).filter(|it| !it.contains('\n'));
            values.insert(key.to_owned(), line.unwrap_or(file.text()).into());
        }
        for pair in &self.values {
            let (key, value) = source::split(pair, "`--value` takes ADDRESS.ATTRIBUTE=VALUE")?;
            values.insert(key.to_owned(), value.into());
        }
        Ok(values)
    }
}

/// A private key has several lines, so its file is asked for.
fn ask(keys: &[String]) -> Result<Vec<(String, Value)>> {
    let answer = |key: &String| {
        let value = match key.ends_with(".private_key") {
            true => {
                let path = questions::ask_secret(&format!("The file that holds `{key}`:")).ok()?;
                std::fs::read_to_string(path).ok()?
            }
            false => questions::ask_secret(&format!("The value of `{key}`:")).ok()?,
        };
        Some((key.clone(), value.into()))
    };
    keys.iter().map(answer).collect::<Option<_>>().ok_or_else(|| {
        let names: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
        let message =
            format!("only the lost state held {}, so nothing was recorded", names.join(", "));
        Refusal::new(message).hint(
            "give each as `--value KEY=VALUE` or `--value-file KEY=FILE`, or in `--values FILE`"
                .to_owned(),
        )
    })
}
