//! A list of changes: what happens to each resource, and why.

use calor_engine::{Change, OutputChange, Plan, PropertyChange, Reason, Review};
use calor_model::{Address, Name, Value};
pub(crate) use calor_report::Detail;
use calor_report::{Entry, Tone};
use serde::Serialize;

use super::{Plain, some_of, table};
use crate::cloud::StackLocation;
use crate::options::Options;
use crate::terminal::{ALARM, BOLD, DIM, GREEN, MAGENTA, PLAIN, RED, Style, Text, YELLOW};

pub(super) const EXPANDER: &str = "`--full`";

#[derive(Serialize)]
pub(crate) struct JsonChange {
    address: Address,
    #[serde(rename = "type")]
    type_name: Name,
    action: &'static str,
    verb: &'static str,
    reasons: Vec<String>,
    certain: bool,
    destroys: bool,
    loses_data: bool,
    nested: bool,
    properties: Vec<JsonProperty>,
    sections: Vec<JsonProperty>,
}

#[derive(Serialize)]
struct JsonProperty {
    name: Name,
    old: Plain,
    new: Plain,
    known: bool,
}

#[derive(Serialize)]
pub(crate) struct JsonOutput {
    action: &'static str,
    #[serde(flatten)]
    value: JsonProperty,
}

pub(crate) fn plan(location: &StackLocation, plan: &Plan, detail: Detail) -> Text {
    let mut text = heading("Plan for", location);
    text.append(&super::drift::section(&plan.preface(), detail));
    text.append(&listing(&plan.changes, &plan.outputs, detail));
    text
}

/// A plan as it was shown.
pub(crate) fn review(location: &StackLocation, review: &Review, detail: Detail) -> Text {
    let mut text = heading("Plan for", location);
    text.append(&super::drift::section(&review.preface, detail));
    text.append(&listing(&review.changes, &review.outputs, detail));
    text
}

/// What changes, and then that in short.
pub(crate) fn listing(changes: &[Change], outputs: &[OutputChange], detail: Detail) -> Text {
    let mut text = Text::default();
    if changes.is_empty() && outputs.is_empty() {
        text.plain("No resource changes.").end();
        return text;
    }
    let mut entries = calor_report::entries(changes, detail, EXPANDER);
    entries.extend(calor_report::output_entries(outputs, detail, EXPANDER));
    text.append(&columns(&entries)).end().add(BOLD, calor_engine::summary(changes, outputs)).end();
    for (heading, lost) in calor_report::losses(changes) {
        text.add(RED.bold(), format_args!("{heading} {}", some_of(&lost))).end();
    }
    text
}

/// Names the stack, its cloud and its project.
pub(crate) fn heading(title: &str, location: &StackLocation) -> Text {
    let mut text = Text::default();
    text.add(BOLD, format_args!("{title} stack `{}`", location.key.name));
    text.plain(format_args!(" in {location}")).end().end();
    text
}

pub(crate) fn changes(changes: &[Change], detail: Detail) -> Text {
    columns(&calor_report::entries(changes, detail, EXPANDER))
}

pub(super) fn columns(entries: &[Entry]) -> Text {
    let widths = [
        table::column_width(entries.iter().map(|entry| &*entry.label)),
        table::column_width(entries.iter().map(|entry| entry.type_name)),
    ];
    let mut text = Text::default();
    for entry in entries {
        headline(&mut text, entry, widths);
        for line in entry.details.lines() {
            line.iter()
                .fold(text.indent(6), |text, (tone, part)| text.add(style(*tone), part))
                .end();
        }
    }
    text
}

pub(crate) fn json(changes: &[Change], options: &Options) -> Vec<JsonChange> {
    let property = |it: &PropertyChange| json_property(&it.name, [&it.old, &it.new], options);
    let change = |change: &Change| JsonChange {
        address: change.address.clone(),
        type_name: change.type_name.clone(),
        action: change.action.name(),
        verb: change.verb().name(),
        reasons: change.reasons.iter().map(Reason::to_string).collect(),
        certain: change.certain,
        destroys: change.destroys(),
        loses_data: change.loses_data,
        nested: change.is_module,
        properties: match options.show_secrets {
            true => change.properties.iter().map(property).collect(),
            false => change.redacted_properties().map(property).collect(),
        },
        sections: change.sections.iter().map(property).collect(),
    };
    changes.iter().map(change).collect()
}

pub(crate) fn json_outputs(outputs: &[OutputChange], options: &Options) -> Vec<JsonOutput> {
    let output = |it: &OutputChange| JsonOutput {
        action: it.action.name(),
        value: json_property(&it.name, [&it.old, &it.new], options),
    };
    outputs.iter().map(output).collect()
}

fn json_property(name: &Name, [old, new]: [&Value; 2], options: &Options) -> JsonProperty {
    let known = new.is_known();
    let [old, new] = [old, new].map(|value| Plain(options.shown(value)));
    JsonProperty { name: name.clone(), old, new, known }
}

fn headline(text: &mut Text, entry: &Entry, [label_width, type_width]: [usize; 2]) {
    let style = style(entry.tone);
    text.indent(2).add(style, entry.sign).indent(1).add(style.bold(), &entry.label);
    text.indent(table::padding(&entry.label, label_width)).add(DIM, entry.type_name);
    text.indent(table::padding(entry.type_name, type_width)).add(style, &entry.action);
    if let Some(alarm) = entry.alarm {
        text.indent(2).add(ALARM, alarm);
    }
    text.end();
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Quiet => DIM,
        Tone::Note => DIM.italic(),
        Tone::Added => GREEN,
        Tone::Changed => YELLOW,
        Tone::Replaced => MAGENTA,
        Tone::Removed => RED,
    }
}
