//! Writes the service's settings from Heat's.

mod ini;
mod translation;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use self::ini::Ini;
use self::translation::Translation;
use crate::refusal::Refusal;
use crate::terminal::{self, BOLD, PLAIN, YELLOW};
use crate::{Exit, files};

/// How the sections and the options begin that configure what calor does without.
const NEEDLESS_SECTIONS: [&str; 8] = [
    "cache",
    "database",
    "ec2authtoken",
    "heat_api_cfn",
    "oslo_messaging_rabbit",
    "oslo_concurrency",
    "paste_deploy",
    "profiler",
];
const NEEDLESS_OPTIONS: [&str; 11] = [
    "auth_encryption_key",
    "heat_metadata_server_url",
    "heat_stack_user_role",
    "heat_waitcondition_server_url",
    "memcache",
    "num_engine_workers",
    "rpc_",
    "stack_domain_",
    "stack_user_domain",
    "transport_url",
    "workers",
];

#[derive(Args)]
pub(crate) struct HeatConf {
    /// Heat's heat.conf. Its policy, environments and templates are looked for beside it
    file: PathBuf,
    /// Where to write service.yaml and clouds.yaml, neither of which may exist
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    out: PathBuf,
}

impl HeatConf {
    pub(crate) fn run(self) -> Result<Exit> {
        let ini = Ini::parse(&self.file.to_string_lossy(), &fs_err::read_to_string(&self.file)?)?;
        let path = std::path::absolute(&self.file)?;
        let Translation { settings, clouds, notes, ini, .. } =
            Translation::of(ini, path.parent().unwrap_or(Path::new("/")))?;
        let written = [("service.yaml", settings), ("clouds.yaml", clouds)];
        let written = written.map(|(name, document)| (self.out.join(name), document));
        if let Some((path, _)) = written.iter().find(|(path, _)| path.exists()) {
            let hint = "give `--out` another folder".to_owned();
            return Err(Refusal::new(format!("`{}` exists already", path.display())).hint(hint));
        }
        fs_err::create_dir_all(&self.out)?;
        for (path, document) in written {
            let text = calor_source::dump_yaml(&document.into())
                .context("it cannot be written as YAML")?;
            files::write_private(&path, &text)?;
            terminal::say(BOLD, format_args!("Wrote `{}`", path.display()));
        }

        let (needless, unequalled): (Vec<_>, Vec<_>) = ini.left().partition(|(section, name)| {
            NEEDLESS_SECTIONS.contains(section)
                || NEEDLESS_OPTIONS.iter().any(|it| name.starts_with(it))
        });
        list("calor needs none of these:", needless);
        list("These have no equal, and are not carried over:", unequalled);
        notes.iter().for_each(|note| terminal::say(YELLOW, format_args!("note: {note}")));
        Ok(Exit::Success)
    }
}

fn list(title: &str, options: Vec<(&str, &str)>) {
    let mut sections = BTreeMap::<_, Vec<_>>::new();
    options.into_iter().for_each(|(section, name)| sections.entry(section).or_default().push(name));
    if !sections.is_empty() {
        terminal::say(BOLD, title);
    }
    for (section, names) in sections {
        terminal::say(PLAIN, format_args!("  [{section}] {}", names.join(", ")));
    }
}
