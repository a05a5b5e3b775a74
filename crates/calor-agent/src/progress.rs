//! Tells calor that a run has begun, and what it prints.
//!
//! calor keeps only the latest message. So lines are numbered, and each message repeats those of the
//! one before: nothing is shown twice, and calor can tell how many it has missed.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use fs_err::File;
use serde_json::json;

use crate::deployment::Deployment;
use crate::hooks;
use crate::http::Client;
use crate::root::Root;

/// A longer line is left out whole, as part of a secret would not be masked.
const LONGEST_LINE: usize = 16 << 10;
/// Of the lines in one message. With JSON's escapes they still fit in a signal.
const MOST_BYTES: usize = 128 << 10;
/// Of each log at a time, so that a flood cannot keep the reader from ever sending.
const MOST_READ: u64 = 8 << 20;

pub(crate) struct Progress<'a> {
    client: &'a Client,
    url: String,
    logs: Vec<Log>,
    lines: Lines,
    /// The number of the first line that calor has not been sent; none before it has heard anything.
    unsent: Option<usize>,
}

struct Log {
    path: PathBuf,
    file: Option<BufReader<File>>,
    /// What has come of the last line.
    line: Vec<u8>,
}

#[derive(Default)]
struct Lines {
    first: usize,
    texts: VecDeque<String>,
    bytes: usize,
}

impl<'a> Progress<'a> {
    /// None unless the result goes to calor itself.
    pub(crate) fn of(root: &Root, client: &'a Client, deployment: &Deployment) -> Option<Self> {
        let (address, token) = deployment.signal_url()?.rsplit_once("/guest/signal/")?;
        let streams =
            ["stdout", "stderr"].into_iter().filter(|_| hooks::has_readable_logs(deployment));
        let path = |stream| hooks::log_path(root, deployment.id(), stream);
        let logs = streams.map(|it| Log { path: path(it), file: None, line: Vec::new() }).collect();
        let url = format!("{address}/guest/progress/{token}");
        Some(Self { client, url, logs, lines: Lines::default(), unsent: None })
    }

    pub(crate) fn tell(&mut self) {
        self.logs.iter_mut().for_each(|log| log.read(&mut self.lines));
        if self.unsent != Some(self.lines.end()) {
            self.send(false);
        }
    }

    pub(crate) fn finish(mut self, is_rebooting: bool) {
        for log in &mut self.logs {
            log.read(&mut self.lines);
            if !log.line.is_empty() {
                self.lines.add(&log.line);
            }
        }
        if is_rebooting || self.unsent.unwrap_or_default() != self.lines.end() {
            self.send(is_rebooting);
        }
    }

    /// What does not arrive goes with the next message, or in the result.
    fn send(&mut self, is_rebooting: bool) {
        let Lines { first, texts, .. } = &self.lines;
        let body = json!({"first_line": first, "lines": texts, "is_rebooting": is_rebooting});
        if self.client.send_progress(&self.url, &body.to_string()).is_ok() {
            let fresh = self.unsent.replace(self.lines.end()).unwrap_or_default();
            self.lines.drop_while(|lines| lines.first < fresh);
        }
    }
}

impl Log {
    fn read(&mut self, lines: &mut Lines) {
        self.file = self.file.take().or_else(|| File::open(&self.path).ok().map(BufReader::new));
        let Some(mut file) = self.file.as_mut().map(|file| file.take(MOST_READ)) else { return };
        while let Ok(1..) = file.read_until(b'\n', &mut self.line) {
            if self.line.pop_if(|last| *last == b'\n').is_some() {
                lines.add(&std::mem::take(&mut self.line));
            }
            self.line.truncate(LONGEST_LINE + 1);
        }
    }
}

impl Lines {
    fn end(&self) -> usize {
        self.first + self.texts.len()
    }

    fn add(&mut self, line: &[u8]) {
        let text = match line.len() {
            ..=LONGEST_LINE => String::from_utf8_lossy(line).into_owned(),
            _ => "(a very long line)".to_owned(),
        };
        self.bytes += text.len() + 1;
        self.texts.push_back(text);
        self.drop_while(|lines| lines.bytes > MOST_BYTES);
    }

    fn drop_while(&mut self, is_due: impl Fn(&Self) -> bool) {
        while is_due(self)
            && let Some(text) = self.texts.pop_front()
        {
            (self.first, self.bytes) = (self.first + 1, self.bytes - text.len() - 1);
        }
    }
}
