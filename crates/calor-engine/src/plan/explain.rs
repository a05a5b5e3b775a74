//! Traces each changing property back to the changes that cause it.

use std::collections::HashMap;

use calor_model::{Address, Unknown};

use super::planner::Planned;
use crate::walk::Tree;
use calor_core::{ChangeAction, Reason};

const LONGEST_CHAIN: usize = 4;

/// What a change passes on to those that it causes.
struct Cause {
    /// The change itself, then what causes it.
    chain: Vec<(Address, ChangeAction)>,
    certain: bool,
}

/// `planned` has causes ahead of their effects, so one pass is enough.
pub(super) fn add_causes(tree: &Tree, planned: &mut [Planned]) {
    let has_property = |planned: &Planned| {
        planned.change.reasons.iter().any(|reason| matches!(reason, Reason::Property { .. }))
    };
    if !planned.iter().any(has_property) {
        return;
    }
    let mut known: HashMap<Address, Cause> = HashMap::new();
    for Planned { node, change, .. } in planned {
        if change.is_only_recorded() {
            continue;
        }
        let mut chain = vec![(change.address.clone(), change.action)];
        let (mut has_doubtful, mut has_sure) = (false, false);
        for reason in &mut change.reasons {
            if let Reason::Wiped { host } | Reason::Carried { by: host } = reason {
                has_doubtful |= known.get(host).is_some_and(|cause| !cause.certain);
                continue;
            }
            let Reason::Property { name, unknown, causes } = reason else {
                has_sure |=
                    !matches!(reason, Reason::Note(_) | Reason::Retained | Reason::Snapshotted);
                continue;
            };
            let new = change
                .properties
                .iter()
                .find(|property| property.name == *name)
                .map(|property| &property.new);
            let origin = new.and_then(|new| new.first_unknown());
            let cause = match origin {
                Some(Unknown::IdOf(address) | Unknown::From(address)) => known.get(address),
                _ => None,
            };
            // The id of what is surely new surely differs from any old one.
            *unknown = origin.is_some_and(|origin| {
                !(matches!(origin, Unknown::IdOf(_)) && cause.is_some_and(|cause| cause.certain))
            });
            let cause = cause.or_else(|| {
                tree.read_by(*node, name).into_iter().find_map(|address| known.get(address))
            });
            *causes = cause.map(|cause| cause.chain.clone()).unwrap_or_default();
            has_doubtful |= *unknown;
            has_sure |= !*unknown;
            if chain.len() == 1 {
                chain.extend(causes.iter().take(LONGEST_CHAIN - 1).cloned());
            }
        }
        change.certain &= has_sure || !has_doubtful;
        known.insert(change.address.clone(), Cause { chain, certain: change.certain });
    }
}
