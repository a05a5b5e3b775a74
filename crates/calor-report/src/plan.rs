//! What happens to each resource, and why.

use calor_core::{Change, ChangeAction, Effect, PropertyChange, Reason, Verb};

use crate::Tone::{Added, Changed, Note, Plain, Quiet, Removed, Replaced};
use crate::fold::{Fold, fold};
use crate::{Passage, Tone, by_address};

/// How much of a plan is shown.
#[derive(Clone, Copy)]
pub struct Detail {
    /// Nothing is folded or cut short.
    pub full: bool,
    pub show_secrets: bool,
}

/// One change, or several members' changes that are alike.
pub struct Entry<'a> {
    /// An address, or several: `fleet.[0-9,12].server`.
    pub label: String,
    pub type_name: &'a str,
    pub tone: Tone,
    pub sign: char,
    /// Such as "may replace ×11".
    pub action: String,
    /// That data is lost, or may be.
    pub alarm: Option<&'static str>,
    pub details: Passage,
}

#[derive(Clone, Copy)]
pub(crate) struct Writer {
    pub(crate) full: bool,
    pub(crate) show_secrets: bool,
    pub(crate) expander: &'static str,
}

/// In order of address. `expander` names the way to ask for [`Detail::full`].
pub fn entries<'a>(
    changes: &'a [Change],
    Detail { full, show_secrets }: Detail,
    expander: &'static str,
) -> Vec<Entry<'a>> {
    let mut sorted: Vec<_> = changes.iter().collect();
    sorted.sort_by(|left, right| by_address(left.address.as_str(), right.address.as_str()));
    let folds = if full { sorted.into_iter().map(Fold::from).collect() } else { fold(&sorted) };
    folds.into_iter().map(|fold| entry(fold, Writer { full, show_secrets, expander })).collect()
}

/// How a value that is no resource's has changed.
pub fn difference(
    name: &str,
    values: [&calor_model::Value; 2],
    Detail { full, show_secrets }: Detail,
    expander: &'static str,
) -> Passage {
    let mut text = Passage::default();
    Writer { full, show_secrets, expander }.difference(
        &mut text,
        name,
        values,
        &Passage::default(),
    );
    text
}

/// The addresses with which data is lost, and those with which it may be, each after its heading.
pub fn losses(changes: &[Change]) -> impl Iterator<Item = (&'static str, Vec<&str>)> {
    let headings = [("Data is lost with", true), ("Data may be lost with", false)];
    headings.into_iter().filter_map(|(heading, certain)| {
        let lost = changes.iter().filter(|it| it.loses_data && it.certain == certain);
        let mut lost: Vec<_> = lost.map(|change| change.address.as_str()).collect();
        lost.sort_by(|left, right| by_address(left, right));
        (!lost.is_empty()).then_some((heading, lost))
    })
}

fn entry(fold: Fold<'_>, writer: Writer) -> Entry<'_> {
    let change = fold.first;
    let ((tone, sign), verb) = (look(change), change.verb().phrase());
    let times = if fold.size > 1 { format!(" ×{}", fold.size) } else { String::new() };
    let (doubt, alarm) =
        if change.certain { ("", "DATA IS LOST") } else { ("may ", "DATA MAY BE LOST") };
    Entry {
        details: details(&fold, writer),
        label: fold.label,
        type_name: &change.type_name,
        tone,
        sign,
        action: format!("{doubt}{verb}{times}"),
        alarm: (change.loses_data && !change.is_module).then_some(alarm),
    }
}

fn look(change: &Change) -> (Tone, char) {
    match change.verb() {
        _ if change.discards() => (Replaced, '±'),
        Verb::Create | Verb::Adopt => (Added, '+'),
        Verb::Update => (Changed, '~'),
        Verb::Rebuild | Verb::Replace => (Replaced, '±'),
        Verb::Retain => (Plain, '-'),
        Verb::Snapshot | Verb::Delete => (Removed, '-'),
    }
}

fn details(fold: &Fold, writer: Writer) -> Passage {
    let (change, mut passage) = (fold.first, Passage::default());
    let text = &mut passage;
    // What a module's larger values do shows in the resources inside it.
    let is_shown = |PropertyChange { new, .. }: &&PropertyChange| {
        !change.is_module || writer.full || (new.is_known() && new.depth() == 0)
    };
    let properties: Vec<_> = match writer.show_secrets {
        true => change.properties.iter().filter(is_shown).collect(),
        false => change.redacted_properties().filter(is_shown).collect(),
    };
    let is_evident = |reason: &&Reason| match reason {
        Reason::New | Reason::Removed | Reason::Metadata => true,
        Reason::Snapshotted => change.verb() == Verb::Snapshot,
        Reason::Property { name, causes, .. } => {
            causes.is_empty() && properties.iter().any(|property| property.name == *name)
        }
        _ => false,
    };
    let reasons: Vec<_> = change.reasons.iter().filter(|reason| !is_evident(reason)).collect();
    if fold.size > 1 && !(properties.is_empty() && change.sections.is_empty() && reasons.is_empty())
    {
        let note = format!("as for `{}`; {} shows each one", change.address, writer.expander);
        text.add(Note, note).end();
    }
    for PropertyChange { name, old, new, effect } in properties {
        if change.verb() == Verb::Create {
            writer.value(text, name, new);
            continue;
        }
        let mut remark = Passage::default();
        match effect {
            Effect::Replace => remark.indent(2).add(Replaced, "(forces replacement)"),
            Effect::Rebuild => remark.indent(2).add(Replaced, "(forces a rebuild)"),
            Effect::Discard => remark.indent(2).add(Replaced, "(deletes a part of it)"),
            Effect::InPlace | Effect::Refuse => &mut remark,
        };
        writer.difference(text, name, [old, new], &remark);
    }
    for PropertyChange { name, old, new, .. } in &change.sections {
        // A server has a property of the same name.
        let name = if &**name == "metadata" { "(metadata)" } else { name };
        match change.action {
            ChangeAction::Create => writer.value(text, name, new),
            _ => writer.difference(text, name, [old, new], &Passage::default()),
        }
    }
    for reason in reasons {
        text.add(Quiet, "↳ ");
        match (reason, change.action) {
            (Reason::Retained, ChangeAction::Replace) => {
                text.plain("the old one stays in the cloud")
            }
            _ => text.plain(reason),
        }
        .end();
    }
    passage
}
