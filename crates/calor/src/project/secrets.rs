//! Reads the secrets that a project file points to. No error holds one.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use calor_project::Secret;

use crate::options::Options;
use crate::refusal::Refusal;

/// None for one that is kept in the cloud. `folder` is the project's.
pub(super) fn read_here(
    options: &Options,
    folder: &Path,
    secret: &Secret,
) -> Result<Option<String>> {
    let text = match secret {
        Secret::Barbican(_) => return Ok(None),
        Secret::Variable(name) => {
            std::env::var(name).ok().with_context(|| format!("the variable `{name}` is not set"))?
        }
        Secret::File(path) => without_line_end(&fs_err::read_to_string(path)?),
        Secret::Command(_) if !options.allow_local_exec => {
            let hint = "read the command, and then allow it with `--allow-local-exec`".to_owned();
            return Err(Refusal::new("it would run a command on this machine").hint(hint));
        }
        Secret::Command(line) => {
            let mut command = Command::new("sh");
            command.args(["-c", line]).current_dir(folder);
            // A password manager may have to ask.
            let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
            let output = output.context("could not start `sh`")?;
            if !output.status.success() {
                bail!("its command ended with {}", output.status);
            }
            without_line_end(str::from_utf8(&output.stdout).context("it is not UTF-8 text")?)
        }
    };
    // A CI job that may not see a secret gets it as an empty text.
    if text.is_empty() {
        bail!("it is empty");
    }
    Ok(Some(text))
}

/// Editors and `echo` add one, and some editors a byte-order mark.
fn without_line_end(text: &str) -> String {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let line = text.strip_suffix('\n').map_or(text, |line| line.strip_suffix('\r').unwrap_or(line));
    // A key in PEM must keep its last line end.
    if line.contains('\n') { text } else { line }.to_owned()
}
