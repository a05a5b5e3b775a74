//! A stack's events as operations, each operation as stretches of work, and its critical path.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use calor_core::{Event, EventKind, Phase, Status};
use indexmap::IndexMap;
use jiff::Timestamp;

use crate::{count, duration};

/// The events of one run of an operation, or of its rollback.
pub struct Run<'a> {
    /// The event that ended it or, if none has, the one that began it.
    pub outcome: &'a Event,
    pub start: Timestamp,
    pub end: Timestamp,
    pub is_running: bool,
    pub events: &'a [Event],
}

/// One action on one resource. Times are from the start of the run.
pub struct Span {
    /// Its last event that tells how it stands.
    pub outcome: Event,
    pub start: Duration,
    pub end: Duration,
    /// The place of the earlier span that it waited for last.
    after: Option<usize>,
}

/// Oldest first. `now` is given if the last is still running.
pub fn runs(events: &[Event], now: Option<Timestamp>) -> Vec<Run<'_>> {
    let begins = |event: &Event| event.address.is_none() && event.status.phase == Phase::InProgress;
    let runs = events.chunk_by(|_, next| !begins(next)).filter_map(|run| {
        let first = run.first().filter(|first| begins(first))?;
        let end = run.iter().position(|event| {
            event.address.is_none() && event.kind != EventKind::Damaged && !begins(event)
        });
        let events = run.get(..end.map_or(run.len(), |end| end + 1))?;
        let last = events.last()?;
        let outcome = if end.is_some() { last } else { first };
        Some(Run { outcome, start: first.time, end: last.time, is_running: false, events })
    });
    let mut runs: Vec<_> = runs.collect();
    if let Some((last, now)) = runs.last_mut().zip(now)
        && last.status().phase == Phase::InProgress
    {
        (last.end, last.is_running) = (now, true);
    }
    runs
}

/// The places of the spans that decided a run's length: from the one that ended last, back along
/// what each waited for. It takes linear time.
pub fn critical_path(spans: &[Span]) -> Vec<usize> {
    let modules: HashSet<_> =
        spans.iter().flat_map(|span| outer_addresses(span.address())).collect();
    let resources = (0..spans.len()).filter(|place| !modules.contains(spans[*place].address()));
    let last = match spans.iter().any(|span| span.after.is_some()) {
        // Of those that are still running, the one that began first has held things up longest.
        true => resources.max_by_key(|place| (spans[*place].end, spans[*place].length())),
        // Nothing waited, or the events are from before waits were recorded.
        false => resources.max_by_key(|place| spans[*place].length()),
    };
    let mut path: Vec<_> = std::iter::successors(last, |place| spans[*place].after).collect();
    path.reverse();
    path
}

/// The addresses that `address` would lie inside, innermost first.
pub fn outer_addresses(address: &str) -> impl Iterator<Item = &str> {
    address.rmatch_indices('.').filter_map(|(dot, _)| address.get(..dot))
}

/// Like [`duration`], but exact enough for what takes less than a second.
pub fn lapse(length: Duration) -> String {
    if length.as_secs() == 0 { format!("{}ms", length.as_millis()) } else { duration(length) }
}

impl Run<'_> {
    pub fn status(&self) -> Status {
        self.outcome.status
    }

    pub fn length(&self) -> Duration {
        self.until(self.end)
    }

    /// In the order in which they began.
    pub fn spans(&self) -> Vec<Span> {
        let (mut spans, mut latest) = (IndexMap::new(), HashMap::new());
        for event in self.events {
            let Some(address) = &event.address else { continue };
            let (at, entry) = (self.until(event.time), spans.entry((address, event.status.action)));
            // A second action in one turn follows the first, as an install does an uninstall.
            let after = latest.get(event.after.as_ref().unwrap_or(address)).copied();
            latest.insert(address, entry.index());
            let begun = || Span { outcome: event.clone(), start: at, end: at, after };
            let span = entry.or_insert_with(begun);
            span.end = at.max(span.start);
            // A hook's events have no record, and may follow the resource's last.
            if event.record.is_some() || event.status.phase == Phase::Failed {
                span.outcome = event.clone();
            }
        }
        let unfinished =
            spans.values_mut().filter(|it| it.outcome.status.phase == Phase::InProgress);
        for span in unfinished.filter(|_| self.is_running) {
            span.end = self.length().max(span.end);
        }
        spans.into_values().collect()
    }

    /// A sentence on the critical path. None if it is empty.
    pub fn verdict(&self, spans: &[Span], path: &[usize]) -> Option<String> {
        let longest = path.iter().map(|place| &spans[*place]).max_by_key(|span| span.length())?;
        Some(format!(
            "{} in a row decided the {}. The longest is `{}`: {}, or {:.0}% of it.",
            count(path.len(), "resource"),
            lapse(self.length()),
            longest.address(),
            lapse(longest.length()),
            100.0 * self.share(longest.length()),
        ))
    }

    /// From 0 to 1.
    pub fn share(&self, part: Duration) -> f64 {
        part.div_duration_f64(self.length().max(Duration::from_millis(1))).min(1.0)
    }

    fn until(&self, time: Timestamp) -> Duration {
        time.duration_since(self.start).try_into().unwrap_or_default()
    }
}

impl Span {
    pub fn address(&self) -> &str {
        self.outcome.address.as_ref().map_or("", |address| address.as_str())
    }

    pub fn length(&self) -> Duration {
        self.end.saturating_sub(self.start)
    }
}
