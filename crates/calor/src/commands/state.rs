use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use calor_engine::{DamagedRow, Export, Part, Store, StoreError};
use calor_model::{Diagnostic, Span};
use calor_store::{Dump, Resealed, upgrade_export};
use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cloud::StackLocation;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::state::Remote;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, files, render};

const FORMAT: u32 = 2;

/// What an export's secrets are sealed under.
const IDENTITY: &str = "export";

#[derive(Args)]
pub(crate) struct State {
    #[command(subcommand)]
    command: StateCommand,
}

#[derive(Subcommand)]
enum StateCommand {
    /// Print all that is recorded of a stack as JSON, encrypted unless --show-secrets is given
    Export {
        /// The stack
        #[arg(required_unless_present = "all")]
        name: Option<String>,
        /// The whole state, always encrypted, with deleted stacks and all that a service keeps
        #[arg(long, conflicts_with = "name")]
        all: bool,
        /// Write to this file, for its owner alone
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Add an exported stack to this state, or fill an empty state with a whole one
    Import {
        /// The export, or - for stdin
        #[arg(default_value = "-")]
        file: PathBuf,
    },
    /// Put a new key at the top of the key file, and encrypt every secret with it
    RotateKey {
        /// Make no key: finish with the one that is at the top
        #[arg(long)]
        finish: bool,
    },
    /// Give a state in Swift or S3 a head again, at the newest version that is whole
    Repair,
}

#[derive(Serialize, Deserialize)]
struct Document<T> {
    calor_export: u32,
    content: T,
}

/// Every row of a state.
#[derive(Serialize, Deserialize)]
struct Whole {
    calor_export: u32,
    tables: Dump,
}

#[derive(Deserialize)]
struct Header {
    calor_export: u32,
    tables: Option<serde::de::IgnoredAny>,
}

impl State {
    /// That is for a state which does not open.
    pub(crate) fn is_repair(&self) -> bool {
        matches!(self.command, StateCommand::Repair)
    }

    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        match &self.command {
            StateCommand::Export { name, out, .. } => {
                let json = match name {
                    Some(name) => export(workspace, name).await?,
                    None => export_all(workspace).await?,
                };
                match out {
                    Some(path) => files::write_private(path, &(json + "\n"))?,
                    None => terminal::print_verbatim(&(json + "\n"))?,
                }
            }
            StateCommand::RotateKey { finish } => {
                if !finish {
                    let id = workspace.store.renew_key().await?;
                    terminal::say(PLAIN, format_args!("The new key is {id}"));
                }
                reseal(workspace).await?;
            }
            StateCommand::Import { file } => import(workspace, file).await?,
            StateCommand::Repair => return repair(workspace.options).await,
        }
        Ok(Exit::Success)
    }
}

pub(super) async fn repair(options: &Options) -> Result<Exit> {
    let remote = Remote::of(options).await?;
    let remote =
        remote.ok_or(Refusal::usage("only a state in Swift or S3 has a head to repair"))?;
    let version = calor_store::repair(remote.bucket.clone(), remote.keyring).await?;
    match version {
        Some(number) => terminal::say(
            PLAIN,
            format_args!(
                "The state goes on from its version {number}. Check it with `calor plan`."
            ),
        ),
        None => terminal::say(PLAIN, "The state is whole, and was left as it is."),
    }
    if options.wants_json() {
        terminal::print_json(&json!({"repaired": version.is_some(), "version": version}))?;
    }
    Ok(Exit::Success)
}

async fn export(workspace: &Workspace<'_>, name: &str) -> Result<String> {
    let (location, _) = workspace.existing(name).await?;
    let _lease = match workspace.lock(&location, "state export").await {
        Err(error) if matches!(error.downcast_ref(), Some(StoreError::ReadOnly(_))) => {
            // It may be read-only to this process alone.
            if let Some(holder) = workspace.store.holder(&location.key).await? {
                return Err(StoreError::Busy { name: name.to_owned(), holder }.into());
            }
            None
        }
        lease => Some(lease?),
    };
    workspace.store.require_key().await?;
    let content = Export::read(&workspace.store, &location.key).await?;
    let is_lost = |row: &&DamagedRow| {
        row.stored.is_empty() && matches!(row.part, Part::Event(_) | Part::Revision(_))
    };
    let (lost, damaged): (Vec<_>, Vec<_>) = content.damaged.iter().partition(is_lost);
    let events = lost.iter().filter(|row| matches!(row.part, Part::Event(_))).count();
    warn_of_lost([events, lost.len() - events]);
    let damaged = damaged.iter().map(|row| {
        Diagnostic::warning(
            &Span::default(),
            format!("{} is damaged, and is exported as it is stored", row.part),
        )
    });
    render::diagnostics::print(&damaged.collect::<Vec<_>>());
    let document = Document { calor_export: FORMAT, content };
    Ok(match workspace.options.show_secrets {
        true => serde_json::to_string(&document)?,
        false => calor_store::encode(&workspace.store.sealer().await?, IDENTITY, &document)?,
    })
}

async fn export_all(workspace: &Workspace<'_>) -> Result<String> {
    if workspace.options.show_secrets {
        let refusal = Refusal::usage("a whole state is only exported encrypted");
        return Err(refusal.hint("give the importer the same key file".to_owned()));
    }
    let tables = workspace.store.dump().await?;
    warn_of_lost(tables.lost_history());
    Ok(serde_json::to_string(&Whole { calor_export: FORMAT, tables })?)
}

/// One row may stand for all that a damaged page held.
fn warn_of_lost([events, revisions]: [usize; 2]) {
    for (count, noun) in [(events, "event"), (revisions, "revision record")] {
        if count > 0 {
            let lost = render::count(count, noun);
            render::diagnostics::warn(format!("left out, as unreadable: at least {lost}"));
        }
    }
}

async fn import(workspace: &Workspace<'_>, file: &Path) -> Result<()> {
    let keyring = workspace.store.keyring();
    let json =
        if file == "-" { io::read_to_string(io::stdin())? } else { fs_err::read_to_string(file)? };
    let header: Header =
        serde_json::from_str(&json).context("this is not what `calor state export` writes")?;
    let format = header.calor_export;
    anyhow::ensure!(
        (1..=FORMAT).contains(&format),
        "the export is in format {format}, and this calor reads up to {FORMAT}"
    );
    if header.tables.is_some() {
        return import_all(workspace, &json).await;
    }
    let json = if format < FORMAT { upgrade_export(keyring, IDENTITY, &json)? } else { json };
    let Document::<Export> { content, .. } = calor_store::decode(keyring, IDENTITY, &json)?;
    if content.is_sealed() {
        keyring.check()?;
        return Err(StoreError::Key("the export's secrets do not open with this key".into()).into());
    }
    let (location, count) = (StackLocation::of(&content.stack), content.resources.len());
    let lease = workspace.lock(&location, "state import").await?;
    content.write(&workspace.store, &*lease).await?;
    let (name, records) = (&location.key.name, render::count(count, "record"));
    terminal::say(PLAIN, format_args!("Imported stack `{name}` in {location}, with {records}"));
    if workspace.options.wants_json() {
        terminal::print_json(&json!(location.key))?;
    }
    Ok(())
}

async fn import_all(workspace: &Workspace<'_>, json: &str) -> Result<()> {
    let Whole { tables, calor_export } =
        serde_json::from_str(json).context("the export is damaged")?;
    let tables = if calor_export < FORMAT { tables.upgraded() } else { tables };
    let count = tables.stack_count();
    workspace.store.restore(tables).await?;
    terminal::say(PLAIN, format_args!("Imported a state of {}", render::count(count, "stack")));
    if workspace.options.wants_json() {
        terminal::print_json(&json!({"stacks": count}))?;
    }
    Ok(())
}

async fn reseal(workspace: &Workspace<'_>) -> Result<()> {
    workspace.store.require_key().await?;
    let Resealed { rows: count, damaged } = workspace.store.reseal().await.map_err(|error| {
        let hint = "nothing is lost: mend the cause, then run `calor state rotate-key --finish`";
        Refusal::new(format!("{:#}", anyhow::Error::from(error))).hint(hint.to_owned())
    })?;
    for row in damaged {
        render::diagnostics::warn(format!("the {row} is damaged, and stays as it was"));
    }
    let records = render::count(count, "record");
    terminal::say(PLAIN, format_args!("Encrypted {records} again. The state needs no older key."));
    if workspace.options.wants_json() {
        terminal::print_json(&json!({"resealed": count}))?;
    }
    Ok(())
}
