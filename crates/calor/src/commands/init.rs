use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::Exit;
use crate::refusal::Refusal;
use crate::terminal::{self, BOLD, PLAIN};

const TEMPLATE: &str = include_str!("init.yaml");

#[derive(Args)]
pub(crate) struct Init {
    /// The file to write, which must not exist
    #[arg(default_value = "stack.yaml")]
    file: PathBuf,
}

impl Init {
    pub(crate) fn run(self) -> Result<Exit> {
        let name = self.file.display();
        self.file.parent().map(fs_err::create_dir_all).transpose()?;
        match fs_err::File::create_new(&self.file) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let hint = "name a new file, as in `calor init web.yaml`".to_owned();
                return Err(Refusal::new(format!("`{name}` exists already")).hint(hint));
            }
            file => file?.write_all(TEMPLATE.as_bytes())?,
        }
        terminal::say(BOLD, format_args!("Wrote `{name}`. Try it with no cloud:"));
        terminal::say(PLAIN, format_args!("  calor up first --sandbox -t {name}"));
        Ok(Exit::Success)
    }
}
