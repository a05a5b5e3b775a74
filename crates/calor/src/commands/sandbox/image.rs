use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use calor_guests::{Debian, Images, Kind};
use calor_model::did_you_mean;
use calor_sandbox::Sandbox;
use clap::Subcommand;
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use crate::options::Options;
use crate::refusal::Refusal;
use crate::render::{diagnostics, table};
use crate::terminal::{self, PLAIN};
use crate::{Exit, embedded};

#[derive(Subcommand)]
pub(crate) enum Image {
    /// Give an image a disk to boot: a root folder or a tarball of one, or a qcow2 cloud image
    Add {
        /// What templates call it
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        name: String,
        /// The folder or file, which is copied
        path: PathBuf,
    },
    /// Build a Debian root folder with mmdebstrap, and add it
    Build {
        /// What templates call it
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        name: String,
        /// Debian's release
        #[arg(long, value_name = "NAME", default_value = "bookworm")]
        suite: String,
        /// Install these too
        #[arg(long, value_name = "PACKAGE,...", value_delimiter = ',')]
        packages: Vec<String>,
        /// Keep the tarball, to add it to other states
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// More arguments for mmdebstrap, such as a mirror
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// List the images that can boot
    List,
    /// Delete an image's disk
    Remove {
        /// The image
        name: String,
    },
}

impl Image {
    pub(super) fn run(self, options: &Options) -> Result<Exit> {
        let sandbox =
            Sandbox::new(embedded::behaviour(options, Some(options.sandbox_folder()?), None)?)?;
        match self {
            Self::Add { name, path } => add(options, &sandbox, &name, &path)?,
            Self::Build { name, suite, packages, out, arguments } => {
                let agent = calor_api::guest::agent_beside_calor().filter(|agent| agent.is_file());
                if agent.is_none() {
                    diagnostics::warn(
                        "there is no `calor-agent` beside `calor`, so the image gets none".into(),
                    );
                }
                let scratch = tempfile::tempdir()?;
                let tarball = out.unwrap_or_else(|| scratch.path().join("root.tar"));
                Debian { suite, packages, agent, arguments }
                    .build(&std::path::absolute(&tarball)?)?;
                add(options, &sandbox, &name, &tarball)?
            }
            Self::List => list(options, &sandbox)?,
            Self::Remove { name } => remove(options, &sandbox, &name)?,
        }
        Ok(Exit::Success)
    }
}

fn add(options: &Options, sandbox: &Sandbox, name: &str, path: &Path) -> Result<()> {
    let folder = embedded::guests_folder(options)?;
    let images = Images::open(&folder)?;
    prune(&images, sandbox)?;
    let key = images.add(path).with_context(|| format!("could not add `{}`", path.display()))?;
    sandbox.set_disk(name, Some(&key))?;
    prune(&images, sandbox)?;
    terminal::say(
        PLAIN,
        format_args!("The image `{name}` boots as a {}", word(Kind::of(&folder, &key))),
    );
    Ok(())
}

fn remove(options: &Options, sandbox: &Sandbox, name: &str) -> Result<()> {
    let (images, disks) = (Images::open(&embedded::guests_folder(options)?)?, sandbox.disks()?);
    let Some(disk) = disks.iter().find(|disk| disk.name == name || disk.id == name) else {
        let hint = did_you_mean(name, disks.iter().map(|disk| &disk.name));
        return Err(Refusal::new(format!("there is no image `{name}` with a disk")).hint(hint));
    };
    if images.pinned()?.contains(&disk.key) {
        let refusal =
            Refusal::new(format!("a server or a volume is layered on the image `{name}`"));
        return Err(refusal.hint("delete its stack first".to_owned()));
    }
    sandbox.set_disk(name, None)?;
    prune(&images, sandbox)?;
    terminal::say(PLAIN, format_args!("Removed the disk of `{name}`"));
    Ok(())
}

fn list(options: &Options, sandbox: &Sandbox) -> Result<()> {
    let (folder, disks) = (embedded::guests_folder(options)?, sandbox.disks()?);
    let rows =
        disks.into_iter().map(|it| [it.name, word(Kind::of(&folder, &it.key)).to_owned(), it.id]);
    if options.wants_json() {
        let entries = rows.map(|[name, kind, id]| json!({"name": name, "kind": kind, "id": id}));
        return terminal::print_json(&entries.collect::<Vec<_>>());
    }
    table::table(["NAME", "KIND", "ID"], rows.map(|row| row.map(|cell| (PLAIN, cell)))).print()
}

fn prune(images: &Images, sandbox: &Sandbox) -> Result<()> {
    Ok(images.keep_only(&sandbox.disks()?.into_iter().map(|disk| disk.key).collect::<Vec<_>>())?)
}

fn word(kind: Option<Kind>) -> &'static str {
    match kind {
        Some(Kind::Container) => "container",
        Some(Kind::Machine) => "virtual machine",
        None => "missing",
    }
}
