//! What a plan's look at the cloud has found, apart from the plan's changes.

use std::collections::HashMap;

use calor_core::{Change, ChangeAction, Drift, Edit, EditOutcome, Finding, Reason};

use crate::Tone::{Added, Changed, Note, Quiet, Removed, Replaced};
use crate::fold::{Fold, fold};
use crate::plan::Writer;
use crate::{Detail, Entry, Passage, by_address};

/// Characters of an item of a list.
const LONG: usize = 1000;

/// What the plan's own changes do not tell, in order of address. Each edit leads from the record
/// to the cloud.
pub fn drift_entries<'a>(
    drift: &'a [Drift],
    Detail { full, show_secrets }: Detail,
    expander: &'static str,
) -> Vec<Entry<'a>> {
    let mut listed: Vec<_> = drift.iter().filter(|drift| !is_among_changes(drift)).collect();
    listed.sort_by(|left, right| by_address(left.address.as_str(), right.address.as_str()));
    let likenesses: Vec<_> = listed.iter().map(|drift| likeness(drift)).collect();
    let likenesses: Vec<_> = likenesses.iter().collect();
    let folds =
        if full { likenesses.into_iter().map(Fold::from).collect() } else { fold(&likenesses) };
    let listed: HashMap<_, _> = listed.into_iter().map(|drift| (&drift.address, drift)).collect();
    let writer = Writer { full, show_secrets, expander };
    let entries = folds.iter().map(|fold| entry(listed[&fold.first.address], fold, writer));
    entries.collect()
}

/// Whether a refresh would undo an edit that this plan leaves.
pub fn leaves_edits(drift: &[Drift]) -> bool {
    drift.iter().flat_map(Drift::edits).any(|edit| edit.outcome == EditOutcome::LeftAlone)
}

/// The addresses of what is gone together with its data, in order.
pub fn gone_with_data(drift: &[Drift]) -> Vec<&str> {
    let gone =
        drift.iter().filter(|it| matches!(it.finding, Finding::Gone { held_data: true, .. }));
    let mut addresses: Vec<_> = gone.map(|drift| drift.address.as_str()).collect();
    addresses.sort_by(|left, right| by_address(left, right));
    addresses
}

fn is_among_changes(drift: &Drift) -> bool {
    match &drift.finding {
        Finding::Gone { is_remade, .. } => *is_remade,
        Finding::Edited(edits) => edits.iter().all(|edit| edit.outcome == EditOutcome::Repaired),
        Finding::Broken { .. } | Finding::Unseen(_) => false,
    }
}

/// A change that folds with another's if the same was found of both, values aside.
fn likeness(drift: &Drift) -> Change {
    let edits = drift.edits().iter().map(|it| format!("{} {}", it.path, it.outcome.name()));
    let notes = edits.chain([drift.finding.name().to_owned()]).map(Reason::Note).collect();
    Change::new(drift.address.clone(), drift.type_name.clone(), ChangeAction::Update, notes)
}

fn entry<'a>(drift: &'a Drift, fold: &Fold, writer: Writer) -> Entry<'a> {
    let mut details = Passage::default();
    if fold.size > 1 {
        let note = format!("as for `{}`; {} shows each one", drift.address, writer.expander);
        details.add(Note, note).end();
    }
    let mut tell = |text: &str| _ = details.add(Quiet, "↳ ").plain(text).end();
    let (tone, sign) = match &drift.finding {
        Finding::Gone { .. } => (Removed, '!'),
        Finding::Broken { why, holds_data } => {
            let loss = if *holds_data { ", which loses its data" } else { "" };
            tell(&format!("{why}; `--refresh` replaces it{loss}"));
            (Removed, '!')
        }
        Finding::Unseen(why) => {
            tell(why);
            (Changed, '?')
        }
        Finding::Edited(edits) => {
            let left = edits.iter().filter(|edit| edit.outcome != EditOutcome::Repaired);
            left.for_each(|edit| write_edit(&mut details, edit, writer));
            (Changed, '*')
        }
    };
    let times = if fold.size > 1 { format!(" ×{}", fold.size) } else { String::new() };
    Entry {
        label: fold.label.clone(),
        type_name: &drift.type_name,
        tone,
        sign,
        action: format!("{}{times}", drift.finding.name()),
        alarm: None,
        details,
    }
}

fn write_edit(text: &mut Passage, edit: &Edit, writer: Writer) {
    let (tone, outcome) = match &edit.outcome {
        EditOutcome::LeftAlone => (Quiet, "left alone".to_owned()),
        EditOutcome::PastRepair(why) => (Quiet, format!("cannot be undone: {why}")),
        EditOutcome::Repaired | EditOutcome::Overwritten => {
            (Replaced, "the update overwrites this".to_owned())
        }
        EditOutcome::MayBeOverwritten => (Replaced, "the update may overwrite this".to_owned()),
        EditOutcome::Discarded => (Replaced, "goes with the resource".to_owned()),
    };
    let mut remark = Passage::default();
    remark.indent(2).add(tone, format_args!("({outcome})"));
    if !edit.is_item {
        return writer.difference(text, &edit.path, [&edit.recorded, &edit.seen], &remark);
    }
    let (tone, sign, item) = match edit.recorded.is_null() {
        true => (Added, '+', &edit.seen),
        false => (Removed, '-', &edit.recorded),
    };
    text.add(Quiet, format_args!("{}: ", edit.path));
    text.add(tone, format_args!("{sign} {}", writer.inline(item, LONG))).append(&remark).end();
}
