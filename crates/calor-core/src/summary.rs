//! The word for each change, and a plan in one line.

use std::collections::BTreeMap;

use crate::{Change, ChangeAction, OutputChange, Reason};

/// A [`ChangeAction`] as people tell them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Verb {
    Create,
    Adopt,
    Update,
    Rebuild,
    Replace,
    /// Only the record goes.
    Retain,
    /// It is deleted once it has been copied.
    Snapshot,
    Delete,
}

/// Such as "2 to create, 1 to replace". Outputs are counted only if nothing else changes.
pub fn summary(changes: &[Change], outputs: &[OutputChange]) -> String {
    let mut by_verb: BTreeMap<Verb, Vec<&Change>> = BTreeMap::new();
    changes.iter().for_each(|change| by_verb.entry(change.verb()).or_default().push(change));
    let part = |(verb, changes): (Verb, Vec<&Change>)| {
        let asides = [(Reason::Retained, "retained"), (Reason::Snapshotted, "snapshotted")];
        let asides =
            asides.iter().filter(|_| verb == Verb::Replace).filter_map(|(reason, word)| {
                let count = changes.iter().filter(|change| change.reasons.contains(reason)).count();
                (count > 0).then(|| format!("{count} old {word}"))
            });
        match asides.collect::<Vec<_>>().join(" and ") {
            none if none.is_empty() => format!("{} to {}", changes.len(), verb.phrase()),
            asides => format!("{} to {} ({asides})", changes.len(), verb.phrase()),
        }
    };
    match (changes.len(), outputs.len()) {
        (0, 0) => "no changes".to_owned(),
        (0, 1) => "1 output to change".to_owned(),
        (0, count) => format!("{count} outputs to change"),
        _ => by_verb.into_iter().map(part).collect::<Vec<_>>().join(", "),
    }
}

impl Change {
    pub fn verb(&self) -> Verb {
        let is_adopted = self.reasons.iter().any(|reason| matches!(reason, Reason::Adopted(_)));
        match self.action {
            ChangeAction::Create if is_adopted => Verb::Adopt,
            ChangeAction::Create => Verb::Create,
            ChangeAction::Update if self.rebuilds => Verb::Rebuild,
            ChangeAction::Update => Verb::Update,
            ChangeAction::Replace => Verb::Replace,
            ChangeAction::Delete if self.reasons.contains(&Reason::Retained) => Verb::Retain,
            ChangeAction::Delete if self.reasons.contains(&Reason::Snapshotted) => Verb::Snapshot,
            ChangeAction::Delete => Verb::Delete,
        }
    }
}

impl Verb {
    pub fn name(self) -> &'static str {
        match self {
            Verb::Create => "create",
            Verb::Adopt => "adopt",
            Verb::Update => "update",
            Verb::Rebuild => "rebuild",
            Verb::Replace => "replace",
            Verb::Retain => "retain",
            Verb::Snapshot => "snapshot",
            Verb::Delete => "delete",
        }
    }

    pub fn phrase(self) -> &'static str {
        if self == Verb::Snapshot { "snapshot and delete" } else { self.name() }
    }
}
