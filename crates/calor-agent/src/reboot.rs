//! Reboots the guest for a run that has asked for it.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};

use crate::root::{Root, optional, write};

/// It names the run, and a reboot takes it away with the rest of `/run`.
const OWED: &str = "/run/calor-agent/reboot";
const PROGRAM: &str = "/sbin/reboot";

const LONGEST_SHUTDOWN: Duration = Duration::from_secs(600);
const LONGEST_BOOT: Duration = Duration::from_secs(120);

pub(crate) fn owe(root: &Root, run_id: &str) -> Result<()> {
    write(&root.path(OWED), run_id)
}

/// The run whose reboot has yet to happen.
pub(crate) fn owed(root: &Root) -> Result<Option<String>> {
    Ok(optional(fs_err::read_to_string(root.path(OWED)))?)
}

/// Returns only if the guest does not go down.
pub(crate) fn perform(root: &Root) -> Error {
    let error = match Command::new(root.path(PROGRAM)).stdin(Stdio::null()).status() {
        Err(error) => anyhow!("could not start `{PROGRAM}`: {error}"),
        // The shutdown may end the program before it has ended by itself.
        Ok(status) if status.code().is_some_and(|code| code != 0) => {
            anyhow!("`{PROGRAM}` ended with {status}")
        }
        Ok(_) => {
            std::thread::sleep(LONGEST_SHUTDOWN);
            anyhow!("the guest is still up {} s after `{PROGRAM}`", LONGEST_SHUTDOWN.as_secs())
        }
    };
    fs_err::remove_file(root.path(OWED)).ok();
    error
}

/// The next step should find the guest's services started.
pub(crate) fn await_boot(root: &Root) {
    let is_starting = || {
        let state = Command::new("systemctl").arg("is-system-running").output();
        state.is_ok_and(|it| matches!(it.stdout.trim_ascii(), b"initializing" | b"starting"))
    };
    let started = Instant::now();
    while root.moved().is_none() && started.elapsed() < LONGEST_BOOT && is_starting() {
        std::thread::sleep(Duration::from_millis(250));
    }
}
