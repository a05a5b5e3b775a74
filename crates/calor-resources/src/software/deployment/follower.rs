//! Follows a run that is not answered yet: shows its output, and keeps true what a time-out would say.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use calor_core::guest::{EndpointKey, EndpointKind, EndpointQuery, Signal, SignalStore};
use calor_core::{Failure, Job};
use calor_model::{Value, python};
use jiff::Timestamp;
use tokio::time::{Instant, timeout_at};

use crate::cloud::Text;
use crate::software::call::Call;
use crate::software::server::Target;
use crate::software::text::printable;

/// How long a run may take before it is worth asking what has become of it.
const QUICK_RUN: Duration = Duration::from_millis(300);
const LONG_SILENCE: Duration = Duration::from_secs(60);
/// The guest keeps to a time limit itself. This is for one that cannot, or has died.
const OVERTIME: Duration = Duration::from_secs(30);
/// Each event is stored, so a script that floods its output is cut short.
const MOST_LINES: i64 = 2_000;

pub(super) struct Follower<'a> {
    job: &'a Job,
    signal_store: Arc<dyn SignalStore>,
    key: EndpointKey,
    /// The number of the next line to show, and how many have been.
    next_line: AtomicI64,
    shown: AtomicI64,
}

/// The option `time_limit` of a config's `options`.
pub(super) fn time_limit(options: &Value) -> Result<Option<Duration>, String> {
    let given = &options["time_limit"];
    if given.is_null() || !given.is_known() {
        return Ok(None);
    }
    let seconds = python::str(given).parse().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    let flaw =
        || format!("the option `time_limit` must be a number of seconds, not {}", given.brief());
    seconds.map(Duration::from_secs_f64).map(Some).ok_or_else(flaw)
}

/// The key of the server's own endpoint, if any stack here has it.
pub(super) async fn reader_of(job: &Job, target: &Target) -> Result<Option<EndpointKey>, Failure> {
    let query = EndpointQuery::Server(&target.server_key, EndpointKind::Reader);
    Ok(job.signal_store()?.find_one(query).await?.map(|reader| reader.key))
}

impl<'a> Follower<'a> {
    /// `key` is the run's.
    pub(super) fn new(job: &'a Job, key: EndpointKey) -> Result<Self, Failure> {
        let (next_line, shown) = Default::default();
        Ok(Self { job, signal_store: job.signal_store()?, key, next_line, shown })
    }

    /// Returns only if the run is well past its limit. `awaited` follows "waiting for".
    pub(super) async fn follow(
        &self,
        target: &Target,
        run_id: &str,
        awaited: &str,
        limit: Option<Duration>,
    ) -> Result<Infallible, Failure> {
        let job = self.job;
        tokio::time::sleep(QUICK_RUN).await;
        let mut listener = self.signal_store.notifier().listen(&self.key.status_topic());
        let reader = reader_of(job, target).await?;
        if reader.is_none() {
            job.waiting_for(format!(
                "{awaited}; no stack here gave that server an address to call"
            ));
        }
        let reader = reader.filter(|_| target.reach.is_some());
        reader.iter().for_each(|reader| listener.add(&reader.status_topic()));
        let (mut began, mut silence) = (None, Some(Instant::now() + LONG_SILENCE));
        loop {
            let progress = self.show_output().await?;
            let call = match &reader {
                Some(reader) => Call::last(&*self.signal_store, reader).await?,
                None => None,
            };
            let is_fetched = call.as_ref().is_some_and(|call| call.has_fetched(run_id));
            let is_mute = call.as_ref().is_some_and(|call| !call.is_agent());
            if reader.is_some() || progress.is_some() {
                let state = state(call.as_ref(), is_fetched, progress.as_ref());
                job.waiting_for(format!("{awaited}; {state}"));
            }
            if progress.as_ref().is_some_and(is_rebooting) {
                began = None;
            } else if progress.is_some() || (is_fetched && is_mute) {
                began.get_or_insert_with(Instant::now);
            }
            silence = silence.filter(|_| reader.is_some() && !is_fetched);
            let overdue = began.zip(limit).map(|(began, limit)| began + limit + OVERTIME);
            let Some(deadline) = overdue.or(silence) else {
                listener.notified().await;
                continue;
            };
            match (timeout_at(deadline, listener.notified()).await, limit) {
                (Ok(()), _) => {}
                (Err(_), Some(limit)) if overdue.is_some() => {
                    let (seconds, state) =
                        (limit.as_secs_f64(), state(call.as_ref(), is_fetched, progress.as_ref()));
                    return Err(Failure::new(format!(
                        "its time limit of {seconds} s ran out while waiting for {awaited}; {state}"
                    )));
                }
                (Err(_), _) => {
                    job.note(&format!("{} has not called for it yet", target.label));
                    silence = None;
                }
            }
        }
    }

    /// Shows the lines that are new, and gives what the guest last said of the run.
    pub(super) async fn show_output(&self) -> Result<Option<Signal>, Failure> {
        let status = self.signal_store.status(&self.key).await?;
        let Some(status) = status.filter(|status| status.number == 0) else { return Ok(None) };
        let first = status.body["first_line"].as_i64().unwrap_or_default().clamp(0, i64::MAX / 2);
        let lines: Vec<_> = status.body["lines"].items().iter().map(Text::str).collect();
        let next = self.next_line.fetch_max(first + lines.len() as i64, Ordering::Relaxed);
        if first > next {
            self.show(&format!("({} lines are left out)", first - next));
        }
        if next < first + lines.len() as i64 && self.shown.load(Ordering::Relaxed) < MOST_LINES {
            // Masked together, and with those before them, since a secret may be broken over several.
            let masked = self.job.scrub(&lines.join("\n"));
            let fresh = masked.split('\n').skip((next - first).try_into().unwrap_or_default());
            fresh.map(printable).filter(|it| !it.trim().is_empty()).for_each(|it| self.show(&it));
        }
        Ok(Some(status))
    }

    fn show(&self, line: &str) {
        match self.shown.fetch_add(1, Ordering::Relaxed) + 1 {
            ..MOST_LINES => self.job.note(line.trim_end()),
            MOST_LINES => self.job.note("(the rest of the output is left out)"),
            _ => {}
        }
    }
}

fn is_rebooting(progress: &Signal) -> bool {
    progress.body["is_rebooting"].as_bool() == Some(true)
}

fn state(call: Option<&Call>, is_fetched: bool, progress: Option<&Signal>) -> String {
    let times = [call.map(|call| call.time), progress.map(|progress| progress.time)];
    let Some(last) = times.into_iter().flatten().max() else {
        return "the server has never called".to_owned();
    };
    let last = Timestamp::from_second(last.as_second()).unwrap_or(last);
    let run = match progress {
        Some(progress) if is_rebooting(progress) => "has ended this run and is rebooting",
        Some(_) => "has taken this run and begun it",
        None if !is_fetched => "has not taken this run",
        None if call.is_some_and(Call::is_agent) => "has taken this run, but is busy with another",
        None => "has taken this run",
    };
    format!("the server last called at {last}, and {run}")
}
