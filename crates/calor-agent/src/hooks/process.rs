//! Runs a program and collects what it printed.

use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::family;
use crate::report::{Report, SIGNAL_BYTES};
use crate::root::{Root, create};

pub(crate) const LOGS: &str = "/var/lib/calor-agent/logs";

pub(super) fn run(root: &Root, id: &str, command: &mut Command) -> Result<Report> {
    run_with_input(root, id, command, Stdio::null())
}

/// Output goes to files: a pipe would stay open for as long as a daemon that the program started.
pub(super) fn run_with_input(
    root: &Root,
    id: &str,
    command: &mut Command,
    input: Stdio,
) -> Result<Report> {
    let (stdout, stderr) = (log_path(root, id, "stdout"), log_path(root, id, "stderr"));
    command.stdin(input).stdout(create(&stdout)?.into_file()).stderr(create(&stderr)?.into_file());
    command.envs([family::mark(root, id)]).process_group(0);
    if let Some(folder) = root.moved() {
        command.env("CALOR_AGENT_ROOT", folder);
    }
    let program = PathBuf::from(command.get_program());
    let name = program.display();
    let status = match command.status() {
        Err(error) if error.kind() == ErrorKind::NotFound && program.is_absolute() => {
            bail!("the interpreter that `{name}` names in its first line is not installed")
        }
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("`{name}` is not installed"),
        status => status.with_context(|| format!("could not start `{name}`"))?,
    };
    let mut report = Report {
        status: status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1).into(),
        stdout: read_end(&stdout)?,
        stderr: read_end(&stderr)?,
        ..Report::default()
    };
    if let Some(signal) = status.signal() {
        report.fail(format_args!("`{name}` was ended by signal {signal}"));
    }
    Ok(report)
}

pub(crate) fn log_path(root: &Root, id: &str, stream: &str) -> PathBuf {
    root.path(&format!("{LOGS}/{id}.{stream}"))
}

/// As much of a file's end as could fit in a signal, and so a little more than does.
pub(super) fn read_end(path: &Path) -> Result<String> {
    let (mut file, most) = (fs_err::File::open(path)?, SIGNAL_BYTES as u64);
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
