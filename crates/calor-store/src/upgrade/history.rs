//! What the first layout kept only in the text of events.

use std::collections::{BTreeSet, HashMap};

use calor_core::{Action, EventKind, Move, Phase, RecordId, Status};
use calor_model::{Address, Hook};
use jiff::Timestamp;

use super::Fields;

const STOPPED: [&str; 4] = [
    "interrupted",
    "cancelled",
    "stopped, as another resource failed",
    "not all inside it finished",
];

#[derive(Default)]
pub(super) struct History {
    pub moves: HashMap<RecordId, Vec<Move>>,
    /// Each imported record, and whether no revision has been complete since.
    pub imports: HashMap<RecordId, bool>,
    pub paused: BTreeSet<(Address, Hook)>,
    /// When the last run that was no rollback began.
    pub started: Option<Timestamp>,
}

impl History {
    /// Also gives each event its kind.
    pub(super) fn read(events: &mut [Fields], revisions: &[Fields]) -> Self {
        let mut history = Self::default();
        for (number, event) in (1..).zip(events) {
            let Some(status) = event.get::<Status>("status") else { continue };
            let Some(address) = event.get::<Address>("address") else {
                history.follow_stack(status, event.get("time"), revisions);
                continue;
            };
            let (reason, record) =
                (event.get::<String>("reason").unwrap_or_default(), event.get("record"));
            let kind = kind_of(status, &reason);
            match (kind, record) {
                (EventKind::Paused(hook), _) => _ = history.paused.insert((address, hook)),
                (EventKind::Cleared(hook), _) => _ = history.paused.remove(&(address, hook)),
                (EventKind::Imported, Some(id)) => _ = history.imports.insert(id, true),
                (EventKind::Moved, Some(id)) => {
                    let from = between(&reason, "moved from `", "`").unwrap_or_default().into();
                    history.moves.entry(id).or_default().push(Move {
                        number,
                        from,
                        revision: None,
                    });
                }
                _ => {}
            }
            if kind != EventKind::Status {
                event.set("kind", kind);
            }
        }
        history
    }

    fn follow_stack(&mut self, status: Status, time: Option<Timestamp>, revisions: &[Fields]) {
        match (status.action, status.phase) {
            (Action::Rollback, _) => {}
            (_, Phase::InProgress) => (self.started, self.paused) = (time, BTreeSet::new()),
            (Action::Create | Action::Update | Action::Restore, Phase::Complete) => {
                let known = revisions.iter().filter(|revision| revision.get("time") <= time);
                let revision = known.filter_map(|revision| revision.get::<u32>("number")).max();
                for moved in self.moves.values_mut().flatten() {
                    moved.revision = moved.revision.or(revision);
                }
                self.imports.values_mut().for_each(|is_pending| *is_pending = false);
            }
            _ => {}
        }
    }
}

fn kind_of(status: Status, reason: &str) -> EventKind {
    let hook = |text: &str, start| Hook::from_name(between(text, start, " is cleared")?);
    if let Some(hook) =
        reason.split_once(" paused ").and_then(|(_, rest)| hook(rest, "until Hook "))
    {
        return EventKind::Paused(hook);
    }
    match reason {
        _ if let Some(hook) = hook(reason, "Hook ") => EventKind::Cleared(hook),
        _ if between(reason, "moved from `", "`").is_some() => EventKind::Moved,
        _ if status.phase == Phase::Failed && STOPPED.contains(&reason) => EventKind::Stopped,
        "forgotten, and left in the cloud" => EventKind::Forgotten,
        "imported" | "taken over" => EventKind::Imported,
        "" if status == Action::Adopt.complete() => EventKind::Imported,
        _ => EventKind::Status,
    }
}

pub(super) fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    text.strip_prefix(start)?.strip_suffix(end)
}
