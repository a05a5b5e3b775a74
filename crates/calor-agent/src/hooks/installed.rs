//! Hooks of heat-config's kind: programs that read the deployment on stdin and print the signal.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fs_err::File;
use serde_json::{Map, Value};

use super::process;
use crate::deployment::{Deployment, is_plain};
use crate::python;
use crate::report::Report;
use crate::root::{Root, write};

const FOLDERS: [&str; 2] = ["/usr/libexec/heat-config/hooks", "/var/lib/heat-config/hooks"];
const ANSWER_BYTES: u64 = 64 << 20;

/// A hook in `$HEAT_CONFIG_HOOKS`, which comes before a built-in one.
pub(super) fn preferred(group: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("HEAT_CONFIG_HOOKS")?;
    search(std::env::split_paths(&folders).filter(|folder| folder.is_absolute()), group)
}

pub(super) fn find(root: &Root, group: &str) -> Result<PathBuf> {
    search(FOLDERS.iter().map(|folder| root.path(folder)), group).with_context(|| {
        format!("there is no hook for the group `{group}` in `{}`", FOLDERS.join("` or `"))
    })
}

pub(super) fn run(root: &Root, deployment: &Deployment, hook: &Path) -> Result<Report> {
    let id = deployment.id();
    let input = process::log_path(root, id, "stdin");
    write(&input, deployment.entry().to_string())?;
    let input = File::open(input)?.into_file().into();
    let report = process::run_with_input(root, id, &mut Command::new(hook), input)?;
    let answer = File::open(process::log_path(root, id, "stdout"))?;
    let is_short = answer.metadata()?.len() <= ANSWER_BYTES;
    ensure!(is_short, "the hook printed more than {ANSWER_BYTES} bytes");
    Ok(match serde_json::from_reader(BufReader::new(answer)) {
        Ok(answer) => with_answer(report, answer),
        Err(_) => report,
    })
}

fn search(folders: impl Iterator<Item = PathBuf>, group: &str) -> Option<PathBuf> {
    let name: String = group.chars().filter(|character| is_plain(*character)).collect();
    folders.map(|folder| folder.join(&name)).find(|hook| hook.is_file())
}

/// The hook's own stderr, a debug log that quotes the inputs, is shown only if the hook crashed.
fn with_answer(hook: Report, mut outputs: Map<String, Value>) -> Report {
    let mut take = |key| {
        let value = outputs.remove(key).filter(|value| !value.is_null());
        value.map(|value| python::str(&value)).unwrap_or_default()
    };
    let status = match take("deploy_status_code").as_str() {
        "" => 0,
        code => code.parse().unwrap_or(1),
    };
    let (stdout, stderr) = (take("deploy_stdout"), take("deploy_stderr"));
    if status == 0 && hook.status != 0 {
        return Report { stdout, stderr: stderr + &hook.stderr, outputs, ..hook };
    }
    Report { status, stdout, stderr, outputs, ..hook }
}
