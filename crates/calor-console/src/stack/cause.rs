//! Why a stack is not as it was asked to be.

use calor_engine::{Action, Event, EventKind, Phase};
use calor_report::timeline::Run;

use super::state::State;
use super::tree::Tree;

/// The event of the first resource at fault, in the last operation or in the one that it rolled
/// back. If none is, as when the operation was cancelled, it is the stack's own.
pub(crate) fn first_cause<'a>(runs: &[Run<'a>], tree: &Tree) -> Option<&'a Event> {
    let run = runs.iter().rfind(|run| run.status().action != Action::Rollback)?;
    let phase = run.status().phase;
    // What was merely stopped fails too, and so does a nested stack around either.
    let is_failure =
        |event: &&Event| event.status.phase == Phase::Failed && event.kind == EventKind::Status;
    let is_at_fault = |address: &str| {
        phase == Phase::Failed
            || tree.find(address).is_some_and(|node| node.badge.state == State::Failed)
    };
    let found = || {
        let mut failures = run.events.iter().filter(is_failure);
        failures.find(|event| event.address.as_ref().is_some_and(|at| is_at_fault(at.as_str())))
    };
    match phase {
        Phase::Complete => None,
        Phase::InProgress => found(),
        Phase::Failed => found().or(Some(run.outcome)),
    }
}
