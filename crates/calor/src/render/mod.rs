//! Turns the engine's data into text for people and JSON for programs.

pub(crate) mod diagnostics;
pub(crate) mod drift;
pub(crate) mod hints;
pub(crate) mod losses;
pub(crate) mod markdown;
pub(crate) mod outputs;
pub(crate) mod plan;
pub(crate) mod progress;
pub(crate) mod records;
pub(crate) mod reference;
pub(crate) mod sarif;
pub(crate) mod stack;
pub(crate) mod table;

use std::fmt::Display;

use calor_engine::{Action, Part, Phase, StackRecord, Status};
use calor_model::Value;
pub(crate) use calor_report::{count, duration};
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::terminal::{GREEN, RED, Style, YELLOW};

/// A value as plain JSON, with big integers exact. Mask it first.
pub(crate) struct Plain(pub(crate) Value);

impl Serialize for Plain {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.revealed().serialize(serializer)
    }
}

pub(crate) fn status_style(status: Status) -> Style {
    match status.phase {
        Phase::InProgress => YELLOW,
        Phase::Complete => GREEN,
        Phase::Failed => RED,
    }
}

/// In UTC, to the second, as Heat prints it.
pub(crate) fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// The first few names, and how many more there are.
pub(crate) fn some_of(names: &[impl Display]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("`{name}`")).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// What to run after an operation that did not finish.
pub(crate) fn next_step(stack: &StackRecord) -> String {
    let name = &stack.key.name;
    match stack.status.action {
        _ if stack.damaged => crate::refusal::way_out(name, &Part::Stack) + ".",
        Action::Delete => format!("`calor down {name}` goes on deleting it, with its data."),
        _ if stack.is_partial && stack.status.is_complete() => {
            format!("`calor up {name}` applies the rest.")
        }
        _ if let Some(extent) = stack.operation.as_ref().and_then(|it| it.extent.as_ref()) => {
            let command = if extent.is_removal { "down" } else { "up" };
            let targets = extent.selection.targets.iter().map(|it| ("target", it));
            let options = targets.chain(extent.selection.excluded.iter().map(|it| ("exclude", it)));
            let options = options.map(|(option, it)| format!(" --{option} {}", losses::word(it)));
            format!("`calor {command} {name}{}` goes on from here.", options.collect::<String>())
        }
        // Giving up is no next step for a stack that has been in use.
        _ if stack.good_revision.is_some() => format!("`calor up {name}` goes on from here."),
        _ => format!(
            "`calor up {name}` goes on from here. `calor down {name}` deletes it all, with its data."
        ),
    }
}
