//! Running the system's programs.

use std::ffi::{OsStr, OsString};
use std::io::{self, Seek, Write};
use std::process::{Command, Stdio};

/// What `systemd-run` needs to find a user's manager. The rest may hold credentials.
const PASSED_ON: [&str; 2] = ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];

/// A command with almost nothing of this process's environment.
pub(crate) fn command(name: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", search_path());
    command.envs(std::env::vars_os().filter(|(name, _)| PASSED_ON.iter().any(|it| name == it)));
    command
}

pub(crate) fn exists(name: &str) -> bool {
    std::env::split_paths(&search_path()).any(|folder| folder.join(name).is_file())
}

/// Gives its output. A failure holds what it said.
pub(crate) fn run(command: &mut Command) -> io::Result<String> {
    // Past what only enters a namespace.
    let mut words = std::iter::once(command.get_program())
        .chain(command.get_args())
        .map(OsStr::to_string_lossy);
    let name = words
        .find(|word| word != "nsenter" && !word.starts_with("--"))
        .unwrap_or_default()
        .into_owned();
    let output = command.stderr(Stdio::piped()).output().map_err(|error| {
        io::Error::new(error.kind(), format!("`{name}` could not be run: {error}"))
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(format!("`{name}` failed: {}", said.trim())))
}

pub(crate) fn run_with_input(command: &mut Command, input: &str) -> io::Result<()> {
    let mut file =
        std::fs::File::from(rustix::fs::memfd_create("input", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    run(command.stdin(file)).map(drop)
}

/// A user's own often lacks the folders of `ip` and `nft`.
fn search_path() -> OsString {
    let mut path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    path.push(":/usr/sbin:/sbin");
    path
}
