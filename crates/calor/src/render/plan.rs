//! A list of changes: what happens to each resource, and why.

use calor_engine::{Change, Plan, PropertyChange, Reason};
use calor_model::{Address, Name};
pub(crate) use calor_report::Detail;
use calor_report::{Entry, Tone};
use serde::Serialize;

use super::{Plain, some_of, stack, table};
use crate::cloud::StackLocation;
use crate::options::Options;
use crate::terminal::{ALARM, BOLD, DIM, GREEN, MAGENTA, PLAIN, RED, Style, Text, YELLOW};

#[derive(Serialize)]
pub(crate) struct JsonChange {
    address: Address,
    #[serde(rename = "type")]
    type_name: Name,
    action: &'static str,
    reasons: Vec<String>,
    certain: bool,
    destroys: bool,
    loses_data: bool,
    nested: bool,
    properties: Vec<JsonProperty>,
}

#[derive(Serialize)]
struct JsonProperty {
    name: Name,
    old: Plain,
    new: Plain,
    known: bool,
}

pub(crate) fn plan(location: &StackLocation, plan: &Plan, detail: Detail) -> Text {
    let mut text = heading("Plan for", location);
    if let Some(extent) = plan.operation.extent.as_ref().filter(|it| !it.is_removal) {
        let left_out = match Vec::from_iter(&extent.left_out).as_slice() {
            [] => String::new(),
            addresses => format!(" It leaves out changes to {}.", some_of(addresses)),
        };
        text.add(YELLOW, format_args!("This is for a part of the stack.{left_out}")).end().end();
    }
    if plan.changes.is_empty() {
        text.plain("No resource changes.").end();
        return text;
    }
    text.append(&changes(&plan.changes, detail)).end().add(BOLD, plan.summary()).end();
    let lost = plan.changes.iter().filter(|change| change.loses_data && !change.is_module);
    let mut lost: Vec<_> = lost.map(|change| change.address.as_str()).collect();
    lost.sort_by(|left, right| stack::by_address(left, right));
    if !lost.is_empty() {
        text.add(RED.bold(), format_args!("Data is lost with {}", some_of(&lost))).end();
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
    let entries = calor_report::entries(changes, detail, "`--full`");
    let widths = [
        table::column_width(entries.iter().map(|entry| &*entry.label)),
        table::column_width(entries.iter().map(|entry| entry.type_name)),
    ];
    let mut text = Text::default();
    for entry in &entries {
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
    let property = |property: &PropertyChange| JsonProperty {
        name: property.name.clone(),
        old: Plain(options.shown(&property.old)),
        new: Plain(options.shown(&property.new)),
        known: property.new.is_known(),
    };
    let change = |change: &Change| JsonChange {
        address: change.address.clone(),
        type_name: change.type_name.clone(),
        action: change.action.name(),
        reasons: change.reasons.iter().map(Reason::to_string).collect(),
        certain: change.certain,
        destroys: change.destroys(),
        loses_data: change.loses_data,
        nested: change.is_module,
        properties: change.properties.iter().map(property).collect(),
    };
    changes.iter().map(change).collect()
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
