use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};

use crate::render::reference;
use crate::{Arguments, Exit, terminal};

#[derive(Args)]
pub(crate) struct Man {
    /// Where to write them, such as ~/.local/share/man/man1
    #[arg(required_unless_present = "markdown")]
    folder: Option<PathBuf>,

    /// Print all commands as one Markdown page instead
    #[arg(long, conflicts_with = "folder")]
    markdown: bool,
}

impl Man {
    pub(crate) fn run(self) -> Result<Exit> {
        // A page is for everyone, so it shows no value of this process's variables.
        let calor = Arguments::command().mut_args(|option| option.hide_env_values(true));
        match self.folder {
            Some(folder) => {
                fs_err::create_dir_all(&folder)?;
                clap_mangen::generate_to(calor, &folder)
                    .with_context(|| format!("could not write to `{}`", folder.display()))?;
            }
            None => terminal::print_verbatim(&reference::markdown(calor))?,
        }
        Ok(Exit::Success)
    }
}
