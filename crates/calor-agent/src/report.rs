//! The result of a run, and the signal that carries it.

use std::fmt::Display;

use serde_json::{Map, Value};

/// The longest signal. Engines, and proxies by default, refuse more than 1 MiB.
pub(crate) const SIGNAL_BYTES: usize = 1_000_000;

/// Outputs must leave this much for the end of stdout and stderr.
const LOG_BYTES: usize = 10_000;

const CUT: &str = "[the start is left out]\n";

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) status: i64,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) outputs: Map<String, Value>,
    /// The run asks for a reboot, which it gets if it has succeeded.
    pub(crate) wants_reboot: bool,
    /// It was ended because the engine no longer listed it.
    pub(crate) was_called_off: bool,
}

impl Report {
    pub(crate) fn failure(problem: impl Display) -> Self {
        let mut report = Self::default();
        report.fail(problem);
        report
    }

    /// The problem goes last in stderr, which is the part that the engine shows.
    pub(crate) fn fail(&mut self, problem: impl Display) {
        if self.status == 0 {
            self.status = 1;
        }
        if !self.stderr.is_empty() && !self.stderr.ends_with('\n') {
            self.stderr.push('\n');
        }
        self.stderr += &format!("calor-agent: {problem}\n");
    }

    /// Half of an output is a wrong output, so outputs that do not fit fail the run.
    pub(crate) fn refuse_long_outputs(&mut self) {
        let most = SIGNAL_BYTES - LOG_BYTES;
        if self.with_logs("", "").len() > most {
            self.outputs.clear();
            self.fail(format_args!("the outputs are longer than {most} bytes in all"));
        }
    }

    /// JSON of at most [`SIGNAL_BYTES`]. Each log has half of the room, and what the other leaves.
    pub(crate) fn signal(&self) -> String {
        let room = SIGNAL_BYTES.saturating_sub(self.with_logs("", "").len());
        let stderr = tail(&self.stderr, room - encoded_length(&self.stdout).min(room / 2));
        let stdout = tail(&self.stdout, room.saturating_sub(encoded_length(&stderr)));
        self.with_logs(&stdout, &stderr)
    }

    fn with_logs(&self, stdout: &str, stderr: &str) -> String {
        let mut body = self.outputs.clone();
        body.insert("deploy_stdout".to_owned(), stdout.into());
        body.insert("deploy_stderr".to_owned(), stderr.into());
        body.insert("deploy_status_code".to_owned(), self.status.into());
        if self.was_called_off {
            body.insert("deploy_called_off".to_owned(), true.into());
        }
        Value::Object(body).to_string()
    }
}

/// The end of the text, in at most `room` bytes once it is in a JSON string.
fn tail(text: &str, room: usize) -> String {
    if encoded_length(text) <= room {
        return text.to_owned();
    }
    let mut used = encoded_length(CUT);
    let fitting = text.bytes().rev().take_while(|byte| {
        used += encoded_width(*byte);
        used <= room
    });
    format!("{CUT}{}", &text[text.ceil_char_boundary(text.len() - fitting.count())..])
}

fn encoded_length(text: &str) -> usize {
    text.bytes().map(encoded_width).sum()
}

fn encoded_width(byte: u8) -> usize {
    match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
        ..0x20 => 6,
        _ => 1,
    }
}
