//! A list of changes: what happens to each resource, and why.

use calor_engine::{Change, ChangeAction, Effect, Plan, PropertyChange, Reason};
use calor_model::{Address, Name};
use serde::Serialize;

use super::fold::{Fold, fold};
use super::{Plain, some_of, stack, table};
use crate::cloud::Place;
use crate::options::Options;
use crate::terminal::{ALARM, BOLD, DIM, GREEN, MAGENTA, PLAIN, RED, Style, Text, YELLOW};

/// How much of a plan is shown.
#[derive(Clone, Copy)]
pub(crate) struct Detail {
    /// Nothing is folded or cut short.
    pub(crate) full: bool,
    pub(crate) show_secrets: bool,
}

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

pub(crate) fn plan(place: &Place, plan: &Plan, detail: Detail) -> Text {
    let mut text = heading("Plan for", place);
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
pub(crate) fn heading(title: &str, place: &Place) -> Text {
    let mut text = Text::default();
    text.add(BOLD, format_args!("{title} stack `{}`", place.key.name));
    text.plain(format_args!(" in {place}")).end().end();
    text
}

pub(crate) fn changes(changes: &[Change], detail: Detail) -> Text {
    let mut sorted: Vec<_> = changes.iter().collect();
    sorted.sort_by(|left, right| stack::by_address(left.address.as_str(), right.address.as_str()));
    let folds =
        if detail.full { sorted.into_iter().map(Fold::from).collect() } else { fold(&sorted) };
    let widths = [
        table::column_width(folds.iter().map(|fold| &*fold.label)),
        table::column_width(folds.iter().map(|fold| &*fold.first.type_name)),
    ];
    let mut text = Text::default();
    for fold in &folds {
        headline(&mut text, fold, widths);
        details(&mut text, fold, detail);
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

fn headline(text: &mut Text, fold: &Fold, [label_width, type_width]: [usize; 2]) {
    let change = fold.first;
    let (style, sign, verb) = look(change);
    text.indent(2).add(style, sign).indent(1).add(style.bold(), &fold.label);
    text.indent(table::padding(&fold.label, label_width)).add(DIM, &change.type_name);
    text.indent(table::padding(&change.type_name, type_width));
    text.add(style, format_args!("{}{verb}", if change.certain { "" } else { "may " }));
    if fold.size > 1 {
        text.add(style, format_args!(" ×{}", fold.size));
    }
    if change.loses_data && !change.is_module {
        text.indent(2).add(ALARM, if change.certain { "DATA IS LOST" } else { "DATA MAY BE LOST" });
    }
    text.end();
}

fn look(change: &Change) -> (Style, char, &'static str) {
    let is_adopted = change.reasons.iter().any(|reason| matches!(reason, Reason::Adopted(_)));
    match change.action {
        ChangeAction::Create if is_adopted => (GREEN, '+', "adopt"),
        ChangeAction::Create => (GREEN, '+', "create"),
        ChangeAction::Update if change.rebuilds => (MAGENTA, '±', "rebuild"),
        ChangeAction::Update => (YELLOW, '~', "update"),
        ChangeAction::Replace => (MAGENTA, '±', "replace"),
        ChangeAction::Delete if !change.destroys() => (PLAIN, '-', "let go"),
        ChangeAction::Delete => (RED, '-', "delete"),
    }
}

fn details(text: &mut Text, fold: &Fold, detail: Detail) {
    let change = fold.first;
    // What a module's larger values do shows in the resources inside it.
    let is_shown = |PropertyChange { new, .. }: &&PropertyChange| {
        !change.is_module || detail.full || (new.is_known() && new.depth() == 0)
    };
    let properties: Vec<_> = change.properties.iter().filter(is_shown).collect();
    let is_evident = |reason: &&Reason| match reason {
        Reason::New | Reason::Removed => true,
        Reason::Property { name, causes, .. } => {
            causes.is_empty() && properties.iter().any(|property| property.name == *name)
        }
        _ => false,
    };
    let reasons: Vec<_> = change.reasons.iter().filter(|reason| !is_evident(reason)).collect();
    if fold.size > 1 && !(properties.is_empty() && reasons.is_empty()) {
        let note = format!("as for `{}`; `--full` shows each one", change.address);
        text.indent(6).add(DIM.italic(), note).end();
    }
    for PropertyChange { name, old, new, effect } in properties {
        if change.action == ChangeAction::Create {
            detail.value(text, name, new);
            continue;
        }
        let mut remark = Text::default();
        match effect {
            Effect::Replace => remark.indent(2).add(MAGENTA, "(forces replacement)"),
            Effect::Rebuild => remark.indent(2).add(MAGENTA, "(forces a rebuild)"),
            Effect::InPlace | Effect::Refuse => &mut remark,
        };
        detail.difference(text, name, [old, new], &remark);
    }
    for reason in reasons {
        text.indent(6).add(DIM, "↳ ").plain(reason).end();
    }
}
