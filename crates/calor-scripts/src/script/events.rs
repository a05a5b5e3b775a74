//! Turns a command's output into events, a line each.

use calor_core::Job;

use crate::shell::Output;

/// Each event is stored, so a script that floods its output is cut short.
const MOST_LINES: usize = 2_000;
const LONGEST_LINE: usize = 64 << 10;

pub(super) struct Lines<'a> {
    job: &'a Job,
    is_shown: bool,
    /// What has come of the current line of each stream. One that is too long is left out whole,
    /// as part of a secret would not be masked.
    pending: [Option<Vec<u8>>; 2],
    count: usize,
    last_error: String,
}

impl<'a> Lines<'a> {
    pub(super) fn new(job: &'a Job, is_shown: bool) -> Self {
        Self {
            job,
            is_shown,
            pending: [Some(Vec::new()), Some(Vec::new())],
            count: 0,
            last_error: String::new(),
        }
    }

    pub(super) fn take(&mut self, output: &Output) {
        let (stream, bytes) = match output {
            Output::Standard(bytes) => (0, bytes),
            Output::Error(bytes) => (1, bytes),
            Output::Exit(_) => return (0..2).for_each(|stream| self.end_line(stream)),
        };
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let pending = &mut self.pending[stream];
            pending.take_if(|line| line.len() > LONGEST_LINE);
            pending.iter_mut().for_each(|line| line.extend(piece));
            if piece.ends_with(b"\n") {
                self.end_line(stream);
            }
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
        self.count += 1;
        match self.count.cmp(&MOST_LINES) {
            std::cmp::Ordering::Less => self.job.note(&line),
            std::cmp::Ordering::Equal => self.job.note("(the rest of the output is left out)"),
            std::cmp::Ordering::Greater => {}
        }
        if stream == 1 {
            self.last_error = line;
        }
    }
}

/// The text without what would drive a terminal.
pub(super) fn printable(text: &str) -> String {
    text.trim_end()
        .chars()
        .filter(|letter| !letter.is_control() || matches!(letter, '\t' | '\n'))
        .collect()
}
