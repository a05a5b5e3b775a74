use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use calor_engine::{Export, StoreError};
use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cloud::Place;
use crate::terminal::{self, PLAIN};
use crate::workspace::Workspace;
use crate::{Exit, files, render};

const FORMAT: u32 = 1;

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
        name: String,
        /// Write to this file, for its owner alone
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Add an exported stack to this state
    Import {
        /// The export, or - for stdin
        #[arg(default_value = "-")]
        file: PathBuf,
    },
}

#[derive(Serialize, Deserialize)]
struct Document<T> {
    calor_export: u32,
    content: T,
}

impl State {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        match &self.command {
            StateCommand::Export { name, out } => export(workspace, name, out.as_deref()).await?,
            StateCommand::Import { file } => import(workspace, file).await?,
        }
        Ok(Exit::Success)
    }
}

async fn export(workspace: &Workspace<'_>, name: &str, out: Option<&Path>) -> Result<()> {
    let (place, _) = workspace.existing(name).await?;
    let _lease = workspace.lock(&place, "state export").await?;
    let content = Export::read(&workspace.store, &place.key).await?;
    let document = Document { calor_export: FORMAT, content };
    let json = match workspace.options.show_secrets {
        true => serde_json::to_string(&document)?,
        false => calor_store::encode(workspace.store.keyring(), IDENTITY, &document)?,
    };
    match out {
        Some(path) => files::write_private(path, &(json + "\n")),
        None => terminal::print_verbatim(&(json + "\n")),
    }
}

async fn import(workspace: &Workspace<'_>, file: &Path) -> Result<()> {
    let keyring = workspace.store.keyring();
    let json =
        if file == "-" { io::read_to_string(io::stdin())? } else { fs_err::read_to_string(file)? };
    let header: Document<serde::de::IgnoredAny> =
        serde_json::from_str(&json).context("this is not what `calor state export` writes")?;
    let format = header.calor_export;
    anyhow::ensure!(
        format == FORMAT,
        "the export is in format {format}, and this calor reads {FORMAT}"
    );
    let Document::<Export> { content, .. } = calor_store::decode(keyring, IDENTITY, &json)?;
    if content.is_sealed() {
        keyring.check()?;
        return Err(StoreError::Key("the export's secrets do not open with this key".into()).into());
    }
    let (place, count) = (Place::of(&content.stack), content.resources.len());
    let lease = workspace.lock(&place, "state import").await?;
    content.write(&workspace.store, &*lease).await?;
    let (name, records) = (&place.key.name, render::count(count, "record"));
    terminal::say(PLAIN, format_args!("Imported stack `{name}` in {place}, with {records}"));
    if workspace.options.wants_json() {
        terminal::print_json(&json!(place.key))?;
    }
    Ok(())
}
