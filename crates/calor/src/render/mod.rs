//! Turns the engine's data into text for people and JSON for programs.

pub(crate) mod diagnostics;
mod difference;
mod fold;
pub(crate) mod outputs;
pub(crate) mod plan;
pub(crate) mod progress;
pub(crate) mod reference;
pub(crate) mod stack;
pub(crate) mod table;

use std::fmt::Display;
use std::time::Duration;

use calor_engine::{Action, Phase, StackRecord, Status};
use calor_model::Value;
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

pub(crate) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        ..60 => format!("{:.1}s", duration.as_secs_f64()),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

/// "1 error", "2 errors".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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
        Action::Delete => format!("`calor down {name}` goes on deleting it."),
        _ => {
            format!("`calor up {name}` goes on from here, and `calor down {name}` removes it all.")
        }
    }
}
