//! A repository's files as they were at a revision. Its work tree and its index are left alone.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::refusal::Refusal;

pub(super) struct Checkout {
    /// Of the work tree.
    top: PathBuf,
    copy: PathBuf,
}

impl Checkout {
    /// `file` is in the repository. The copy goes to `copy`, which must not exist.
    pub(super) fn make(file: &Path, revision: &str, copy: PathBuf) -> Result<Self> {
        let folder = file.parent().unwrap_or(file);
        let command = |folder: &Path, arguments: &[&str]| {
            let mut command = Command::new("git");
            command.current_dir(folder).args(arguments).stdin(Stdio::null());
            // A hook is given these for its own folder.
            command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
            command.env("GIT_INDEX_FILE", copy.with_extension("index"));
            command
        };
        let top = PathBuf::from(output(command(folder, &["rev-parse", "--show-toplevel"]))?);
        let name = format!("{revision}^{{commit}}");
        let find = command(&top, &["rev-parse", "--verify", "--end-of-options", &name]);
        let commit = output(find).map_err(|_| {
            let hint = "a CI job has only the last commit unless it is told to fetch more";
            Refusal::new(format!("git knows no revision `{revision}`")).hint(hint.to_owned())
        })?;
        output(command(&top, &["-c", "core.sparseCheckout=false", "read-tree", &commit]))?;
        let prefix = format!("--prefix={}/", copy.display());
        output(command(&top, &["checkout-index", "--all", &prefix]))?;
        Ok(Self { top, copy })
    }

    /// Where the file at `path` is in the copy. One outside the repository is taken as it is.
    pub(super) fn place(&self, path: &Path) -> PathBuf {
        // git gives the top with its links resolved, and the file itself may be gone by now.
        let is_top = |folder: &&Path| folder.canonicalize().is_ok_and(|it| it == self.top);
        let inside = path.ancestors().find(is_top).and_then(|top| path.strip_prefix(top).ok());
        inside.map_or_else(|| path.to_owned(), |inside| self.copy.join(inside))
    }
}

fn output(mut command: Command) -> Result<String> {
    let output = command.output().context("could not run `git`")?;
    if !output.status.success() {
        bail!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}
