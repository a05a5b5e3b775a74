//! QEMU's machine protocol: a command in a line of JSON, and its answer in another.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Monitor(BufReader<UnixStream>);

impl Monitor {
    pub(super) fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_read_timeout(Some(PATIENCE))?;
        let mut monitor = Self(BufReader::new(stream));
        monitor.ask("qmp_capabilities", json!({})).map(|()| monitor)
    }

    pub(super) fn ask(&mut self, command: &str, arguments: Value) -> io::Result<()> {
        let line = format!("{}\n", json!({"execute": command, "arguments": arguments}));
        self.0.get_mut().write_all(line.as_bytes())?;
        // The greeting and events come in between.
        for line in (&mut self.0).lines() {
            let message: Value = serde_json::from_str(&line?)?;
            if let Some(why) = message["error"]["desc"].as_str() {
                return Err(io::Error::other(format!("QEMU refused `{command}`: {why}")));
            }
            if message.get("return").is_some() {
                return Ok(());
            }
        }
        Err(io::Error::other("QEMU has ended"))
    }
}
