//! The changes that a type or an environment forbids.

use calor_model::{DiagnosticKind, Name};

use crate::decide::{Decision, InPlaceDiff, ReplaceReason};
use crate::site::Site;
use calor_core::{Effect, Failure, Operation};

/// Why the decision must not be carried out, and the property to blame if there is one.
pub(crate) fn refusal(
    operation: &Operation,
    site: &Site,
    decision: &Decision,
) -> Option<(Option<Name>, Failure)> {
    if operation.is_rolling_back {
        return None;
    }
    decision.current.as_ref().filter(|current| current.is_ready())?;
    let restricted = |action: &str, property: Option<&Name>| {
        let failure = Failure::new(format!(
            "`restricted_actions` forbids the {action} of `{}`",
            site.address
        ));
        (
            property.cloned(),
            failure.with_hint(
                "undo the change, or lift the restriction in the environment".to_owned(),
            ),
        )
    };
    // What rests on an unknown value may yet turn out to be no change.
    let known = |in_place: &InPlaceDiff, effect| {
        in_place.taking(effect).find(|name| in_place.diff.new[name].is_known()).cloned()
    };
    match (&decision.replace_reason, &decision.in_place) {
        (Some(ReplaceReason::Properties(in_place)), _) => {
            match (known(in_place, Effect::Refuse), known(in_place, Effect::Replace)) {
                (Some(name), _) => {
                    let mut assessed = in_place.diff.changed.iter().zip(&in_place.assessments);
                    let note =
                        assessed.find(|(it, _)| **it == name).and_then(|(_, it)| it.note.as_ref());
                    let failure = Failure::new(match note {
                        Some(why) => format!("`{name}` cannot be changed in this way: {why}"),
                        None => {
                            format!("`{name}` cannot be changed once `{}` exists", site.address)
                        }
                    });
                    let failure = Failure {
                        diagnostic_kind: DiagnosticKind::NeedsReplacement(site.address.clone()),
                        ..failure.with_hint("undo the change, or ask for a new resource, which loses any data in the old one".to_owned())
                    };
                    Some((Some(name), failure))
                }
                (None, Some(name)) if site.restrictions.replace => {
                    Some(restricted("replacement", Some(&name)))
                }
                _ => None,
            }
        }
        (Some(ReplaceReason::Other(_)), _) => {
            site.restrictions.replace.then(|| restricted("replacement", None))
        }
        (None, Some(in_place)) if site.restrictions.update => {
            known(in_place, Effect::InPlace).map(|name| restricted("update", Some(&name)))
        }
        (None, _) => None,
    }
}
