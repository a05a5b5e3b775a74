//! Turns a command's output into events, a line each.
//!
//! Lines that come in one burst are masked together, since a secret may be broken over several.

use std::time::{Duration, Instant};

use calor_core::Job;
use calor_model::{MASK, names_a_secret};

use crate::shell::Output;

/// Each event is stored, so a script that floods its output is cut short.
const MOST_LINES: usize = 2_000;
const LONGEST_LINE: usize = 64 << 10;
/// A burst that goes on is shown in parts.
const LONGEST_HOLD: Duration = Duration::from_secs(2);
const MOST_HELD: usize = 256 << 10;

pub(super) struct Lines<'a> {
    job: &'a Job,
    is_shown: bool,
    /// What has come of the current line of each stream. One that is too long is left out whole,
    /// as part of a secret would not be masked.
    pending: [Option<Vec<u8>>; 2],
    /// The lines of the current burst, each with its stream.
    held: Vec<(usize, String)>,
    held_bytes: usize,
    held_since: Option<Instant>,
    count: usize,
    last_error: String,
}

impl<'a> Lines<'a> {
    pub(super) fn new(job: &'a Job, is_shown: bool) -> Self {
        Self {
            job,
            is_shown,
            pending: [Some(Vec::new()), Some(Vec::new())],
            held: Vec::new(),
            held_bytes: 0,
            held_since: None,
            count: 0,
            last_error: String::new(),
        }
    }

    pub(super) fn take(&mut self, output: &Output) {
        let (stream, bytes) = match output {
            Output::Standard(bytes) => (0, bytes),
            Output::Error(bytes) => (1, bytes),
            Output::Pause => return self.flush(),
            Output::Exit(_) => {
                (0..2).for_each(|stream| self.end_line(stream));
                return self.flush();
            }
        };
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let pending = &mut self.pending[stream];
            pending.take_if(|line| line.len() > LONGEST_LINE);
            pending.iter_mut().for_each(|line| line.extend(piece));
            if piece.ends_with(b"\n") {
                self.end_line(stream);
            }
        }
        if self.held_bytes > MOST_HELD
            || self.held_since.is_some_and(|it| it.elapsed() > LONGEST_HOLD)
        {
            self.flush();
        }
    }

    /// Shows the lines that are held.
    pub(super) fn flush(&mut self) {
        let mut held = std::mem::take(&mut self.held);
        (self.held_bytes, self.held_since) = (0, None);
        let room = MOST_LINES.saturating_sub(self.count);
        let masked = [0, 1].map(|stream| {
            let lines = held.iter().filter(|line| line.0 == stream && (room > 0 || stream == 1));
            self.job.scrub(&lines.map(|line| &*line.1).collect::<Vec<_>>().join("\n"))
        });
        if let Some(last) = masked[1].lines().next_back() {
            self.last_error = last.to_owned();
        }
        held.truncate(room);
        let mut masked = masked.each_ref().map(|text| text.lines());
        for (stream, _) in held {
            self.count += 1;
            self.job.note(match masked[stream].next().filter(|_| self.count < MOST_LINES) {
                Some(line) => line,
                None => "(the rest of the output is left out)",
            });
        }
    }

    /// Says that `what` failed, with the last thing that it complained of.
    pub(super) fn failure(&self, what: &str, status: i64) -> String {
        let colon = if self.last_error.is_empty() { "" } else { ": " };
        format!("{what} ended with status {status}{colon}{}", self.last_error)
    }

    fn end_line(&mut self, stream: usize) {
        let line = match self.pending[stream].replace(Vec::new()) {
            Some(line) => printable(&String::from_utf8_lossy(&line)),
            None => "(a very long line)".to_owned(),
        };
        if line.is_empty() || !self.is_shown {
            return;
        }
        self.held_bytes += line.len();
        self.held_since.get_or_insert_with(Instant::now);
        self.held.push((stream, without_traced_secret(line)));
    }
}

/// The script may have been cut short.
impl Drop for Lines<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

/// `set -x` prints the call that stores a password before calor has heard of that password.
fn without_traced_secret(line: String) -> String {
    let words: Vec<&str> = line.split(' ').collect();
    let is_call = |words: &[&str]| {
        matches!(words[0], "runtime-properties" | "runtime_properties")
            && names_a_secret(words[1].trim_matches(['\'', '"']))
    };
    match words.windows(3).position(is_call) {
        Some(at) => format!("{} {MASK}", words[..at + 2].join(" ")),
        None => line,
    }
}

/// The text without what would drive a terminal.
pub(super) fn printable(text: &str) -> String {
    text.trim_end()
        .chars()
        .filter(|letter| !letter.is_control() || matches!(letter, '\t' | '\n'))
        .collect()
}
