//! Gathers the changes that a group's members have in common, so that a big plan stays short.

use std::collections::BTreeSet;

use calor_core::Change;
use indexmap::IndexMap;

/// Fewer members than this are listed one by one.
const SMALLEST_FOLD: usize = 4;

/// One change, or several that differ only in their members' numbers and their values.
pub(crate) struct Fold<'a> {
    /// Such as `fleet.[0-9,12].server`.
    pub(crate) label: String,
    pub(crate) first: &'a Change,
    pub(crate) size: usize,
}

impl<'a> From<&'a Change> for Fold<'a> {
    fn from(change: &'a Change) -> Self {
        Self { label: change.address.to_string(), first: change, size: 1 }
    }
}

/// Each fold stands where its first change stood.
pub(crate) fn fold<'a>(changes: &[&'a Change]) -> Vec<Fold<'a>> {
    let mut alike: IndexMap<_, Vec<(usize, &Change)>> = IndexMap::new();
    for (position, change) in changes.iter().enumerate() {
        let properties: Vec<_> = change.properties.iter().map(|property| &property.name).collect();
        let sections: Vec<_> = change.sections.iter().map(|section| &section.name).collect();
        let reasons =
            change.reasons.iter().map(|reason| reason.to_string().replace(char::is_numeric, ""));
        let steps: Vec<_> =
            steps(change).map(|step| number(step).is_none().then_some(step)).collect();
        let marks = (change.action, change.certain, change.rebuilds, change.loses_data);
        let likeness =
            (steps, &change.type_name, marks, [properties, sections], reasons.collect::<Vec<_>>());
        alike.entry(likeness).or_default().push((position, change));
    }
    let mut folds = Vec::new();
    for members in alike.into_values() {
        match members[..] {
            [(position, first), ..] if members.len() >= SMALLEST_FOLD => {
                folds.push((
                    position,
                    Fold { label: label(first, &members), first, size: members.len() },
                ));
            }
            _ => folds.extend(members.into_iter().map(|(at, change)| (at, change.into()))),
        }
    }
    folds.sort_by_key(|(position, _)| *position);
    folds.into_iter().map(|(_, fold)| fold).collect()
}

fn label(first: &Change, members: &[(usize, &Change)]) -> String {
    let parts = steps(first).enumerate().map(|(depth, step)| {
        let numbers = members.iter().filter_map(|(_, change)| number(steps(change).nth(depth)?));
        let numbers: Vec<u32> = numbers.collect::<BTreeSet<_>>().into_iter().collect();
        if numbers.len() < 2 {
            return step.to_owned();
        }
        let runs = numbers.chunk_by(|left, right| left + 1 == *right).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run.iter().map(u32::to_string).collect(),
        });
        format!("[{}]", runs.collect::<Vec<_>>().join(","))
    });
    parts.collect::<Vec<_>>().join(".")
}

fn steps(change: &Change) -> impl Iterator<Item = &str> {
    change.address.as_str().split('.')
}

fn number(step: &str) -> Option<u32> {
    step.parse().ok()
}
