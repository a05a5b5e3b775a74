//! A stack's events as operations, and each operation as stretches of work.

use std::time::Duration;

use calor_engine::{Action, Event, EventKind, Phase, Status};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::state::State;
use super::tree::Tree;

pub(crate) struct Operation<'a> {
    pub status: Status,
    pub reason: &'a str,
    pub start: Timestamp,
    pub end: Timestamp,
    pub is_running: bool,
    events: &'a [Event],
}

/// One action on one resource. Times are seconds into the operation.
pub(crate) struct Span<'a> {
    pub address: &'a str,
    pub action: Action,
    pub state: State,
    pub start: f64,
    pub end: f64,
}

/// Why a stack is not as it was asked to be.
pub(crate) struct Cause<'a> {
    /// None if no resource is at fault, as when the operation was cancelled.
    pub address: Option<&'a str>,
    pub reason: &'a str,
}

/// Oldest first. `now` is given if the last is still running.
pub(crate) fn operations(events: &[Event], now: Option<Timestamp>) -> Vec<Operation<'_>> {
    let begins = |event: &Event| event.address.is_none() && event.status.phase == Phase::InProgress;
    let runs = events.chunk_by(|_, next| !begins(next));
    let operations = runs.filter_map(|run| {
        let first = run.first().filter(|first| begins(first))?;
        let end = run.iter().position(|event| {
            event.address.is_none() && event.kind != EventKind::Damaged && !begins(event)
        });
        let events = run.get(..end.map_or(run.len(), |end| end + 1))?;
        let last = events.last()?;
        let Event { status, reason, .. } = if end.is_some() { last } else { first };
        let (start, end) = (first.time, last.time);
        Some(Operation { status: *status, reason, start, end, is_running: false, events })
    });
    let mut operations: Vec<_> = operations.collect();
    if let Some((last, now)) = operations.last_mut().zip(now)
        && last.status.phase == Phase::InProgress
    {
        (last.end, last.is_running) = (now, true);
    }
    operations
}

/// Of the last operation, or of the one that it rolled back.
pub(crate) fn first_cause<'a>(operations: &[Operation<'a>], tree: &Tree) -> Option<Cause<'a>> {
    let operation = operations.iter().rfind(|it| it.status.action != Action::Rollback)?;
    // What was merely stopped fails too, and so does a nested stack around either.
    let is_failure =
        |event: &&Event| event.status.phase == Phase::Failed && event.kind == EventKind::Status;
    let mut failures = operation.events.iter().filter(is_failure);
    let is_at_fault = |address: &str| {
        operation.status.phase == Phase::Failed
            || tree.find(address).is_some_and(|node| node.badge.state == State::Failed)
    };
    let found = failures.find_map(|event| {
        let address = event.address.as_ref()?.as_str();
        is_at_fault(address).then_some(Cause { address: Some(address), reason: &event.reason })
    });
    match operation.status.phase {
        Phase::Complete => None,
        Phase::InProgress => found,
        Phase::Failed => found.or(Some(Cause { address: None, reason: operation.reason })),
    }
}

impl<'a> Operation<'a> {
    pub(crate) fn length(&self) -> Duration {
        self.until(self.end)
    }

    /// In the order in which they began.
    pub(crate) fn spans(&self) -> Vec<Span<'a>> {
        let mut spans = IndexMap::new();
        for event in self.events {
            let Some(address) = event.address.as_ref().map(|address| address.as_str()) else {
                continue;
            };
            let (action, state) = (event.status.action, State::of(event.status));
            let at = self.until(event.time).as_secs_f64();
            let begun = Span { address, action, state, start: at, end: at };
            let span = spans.entry((address, action)).or_insert(begun);
            span.end = at.max(span.start);
            // A hook's events have no record, and may follow the resource's last.
            if event.record.is_some() || state == State::Failed {
                span.state = state;
            }
        }
        for span in spans.values_mut().filter(|span| span.state == State::Working) {
            match self.status.phase {
                _ if self.is_running => span.end = self.length().as_secs_f64().max(span.end),
                Phase::Complete => span.state = State::Complete,
                Phase::InProgress | Phase::Failed => span.state = State::Stopped,
            }
        }
        spans.into_values().collect()
    }

    fn until(&self, time: Timestamp) -> Duration {
        time.duration_since(self.start).try_into().unwrap_or_default()
    }
}

impl Span<'_> {
    pub(crate) fn length(&self) -> f64 {
        self.end - self.start
    }
}

/// The addresses that `address` would lie inside, innermost first.
pub(crate) fn outer_addresses(address: &str) -> impl Iterator<Item = &str> {
    address.rmatch_indices('.').filter_map(|(dot, _)| address.get(..dot))
}
