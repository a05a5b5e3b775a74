//! What a plan's look at the cloud has found.

use calor_engine::{Drift, Edit, EditOutcome, Finding, Preface};
use calor_model::{Address, Name};
use serde::Serialize;

use super::plan::{Detail, columns};
use super::{Plain, some_of};
use crate::options::Options;
use crate::terminal::{BOLD, DIM, RED, Text, YELLOW};

#[derive(Serialize)]
pub(crate) struct JsonLook {
    looked: bool,
    drift: Vec<JsonDrift>,
}

#[derive(Serialize)]
struct JsonDrift {
    address: Address,
    #[serde(rename = "type")]
    type_name: Name,
    state: &'static str,
    reason: Option<String>,
    data_lost: bool,
    dependants: Vec<Address>,
    edits: Vec<JsonEdit>,
}

#[derive(Serialize)]
struct JsonEdit {
    path: String,
    item: bool,
    recorded: Plain,
    seen: Plain,
    outcome: &'static str,
    reason: Option<String>,
}

/// What goes ahead of the plan's changes.
pub(crate) fn section(preface: &Preface, detail: Detail) -> Text {
    let mut text = Text::default();
    if let Some(left_out) = &preface.left_out {
        let left_out = match left_out.as_slice() {
            [] => String::new(),
            addresses => format!(" It leaves out changes to {}.", some_of(addresses)),
        };
        text.add(YELLOW, format_args!("This is for a part of the stack.{left_out}")).end().end();
    }
    if preface.is_offline {
        let note = "Offline: calor did not look at the cloud, so this plan goes by its records.";
        text.add(YELLOW, note).end().end();
    }
    let entries = calor_report::drift_entries(&preface.drift, detail, "`--full`");
    if !entries.is_empty() {
        text.add(BOLD, "Not as recorded:").end().append(&columns(&entries)).end();
    }
    if calor_report::leaves_edits(&preface.drift) {
        text.add(DIM, "`--refresh` undoes the edits that are left alone.").end().end();
    }
    let gone = calor_report::gone_with_data(&preface.drift);
    if !gone.is_empty() {
        let line = format!("Gone from the cloud, with its data: {}", some_of(&gone));
        text.add(RED.bold(), line).end().end();
    }
    text
}

pub(crate) fn json(preface: &Preface, options: &Options) -> JsonLook {
    let edit = |edit: &Edit| JsonEdit {
        path: edit.path.clone(),
        item: edit.is_item,
        recorded: Plain(options.shown(&edit.recorded)),
        seen: Plain(options.shown(&edit.seen)),
        outcome: edit.outcome.name(),
        reason: match &edit.outcome {
            EditOutcome::PastRepair(why) => Some(why.clone()),
            _ => None,
        },
    };
    let entry = |drift: &Drift| {
        let (reason, data_lost, dependants) = match drift.finding.clone() {
            Finding::Gone { held_data, dependants, .. } => (None, held_data, dependants),
            Finding::Broken { why, .. } | Finding::Unseen(why) => (Some(why), false, Vec::new()),
            Finding::Edited(_) => (None, false, Vec::new()),
        };
        JsonDrift {
            address: drift.address.clone(),
            type_name: drift.type_name.clone(),
            state: drift.finding.name(),
            reason,
            data_lost,
            dependants,
            edits: drift.edits().iter().map(edit).collect(),
        }
    };
    JsonLook { looked: preface.has_looked, drift: preface.drift.iter().map(entry).collect() }
}
