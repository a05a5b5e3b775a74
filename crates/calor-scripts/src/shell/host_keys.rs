//! Remembers each host's key from the first login, in a file for each stack.
//!
//! A line holds an address, a key's fingerprint, and the servers that were behind the address.
//! A different key is taken only from a server that is new, as after a replacement or a rebuild.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use calor_core::Failure;

use super::AttemptError;

#[derive(Clone)]
pub(crate) struct HostKeys {
    pub file: PathBuf,
    /// What tells apart the servers that this login may reach.
    pub machines: Vec<String>,
}

impl HostKeys {
    pub(super) fn admit(&self, address: &str, fingerprint: &str) -> Result<(), AttemptError> {
        let unusable = |error: std::io::Error| AttemptError::lasting(error.to_string());
        let text = match fs_err::read_to_string(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text.map_err(unusable)?,
        };
        let lines = text.lines().map(|line| line.split(' ').collect::<Vec<_>>());
        let known: Vec<Vec<&str>> = lines.filter(|words| words[0] == address).collect();
        let is_new =
            |machine: &String| known.iter().all(|words| !words.contains(&machine.as_str()));
        if known.is_empty() || self.machines.iter().any(is_new) {
            self.file.parent().map_or(Ok(()), fs_err::create_dir_all).map_err(unusable)?;
            let mut file = fs_err::OpenOptions::new()
                .create(true)
                .append(true)
                .open(&self.file)
                .map_err(unusable)?;
            let line = format!("{address} {fingerprint} {}\n", self.machines.join(" "));
            return file.write_all(line.as_bytes()).map_err(unusable);
        }
        if known.last().and_then(|words| words.get(1)) == Some(&fingerprint) {
            return Ok(());
        }
        let message = format!("{address} shows another host key than before: {fingerprint}");
        let hint = format!(
            "if the host has really changed, remove its lines from `{}`",
            self.file.display()
        );
        Err(AttemptError::Final(Failure::new(message).with_hint(hint)))
    }
}
