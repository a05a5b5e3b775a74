//! The changes that a type or an environment forbids.

use calor_model::Name;

use crate::decide::{Decision, Fit, Misfit};
use crate::walk::Site;
use crate::{Effect, Failure};

/// Why the decision must not be carried out, and the property to blame if there is one.
pub(crate) fn refusal(site: &Site, decision: &Decision) -> Option<(Option<Name>, Failure)> {
    decision.current.as_ref().filter(|current| current.ready)?;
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
    let known =
        |fit: &Fit, effect| fit.taking(effect).find(|name| fit.diff.new[name].is_known()).cloned();
    match (&decision.misfit, &decision.fit) {
        (Some(Misfit::Properties(fit)), _) => {
            match (known(fit, Effect::Refuse), known(fit, Effect::Replace)) {
                (Some(name), _) => {
                    let mut assessed = fit.diff.changed.iter().zip(&fit.assessments);
                    let note =
                        assessed.find(|(it, _)| **it == name).and_then(|(_, it)| it.note.as_ref());
                    let failure = Failure::new(match note {
                        Some(why) => format!("`{name}` cannot be changed in this way: {why}"),
                        None => {
                            format!("`{name}` cannot be changed once `{}` exists", site.address)
                        }
                    });
                    let hint = format!(
                        "undo the change, or ask for a new resource with `--replace {}`",
                        site.address
                    );
                    Some((Some(name), failure.with_hint(hint)))
                }
                (None, Some(name)) if site.restrictions.replace => {
                    Some(restricted("replacement", Some(&name)))
                }
                _ => None,
            }
        }
        (Some(Misfit::Other(_)), _) => {
            site.restrictions.replace.then(|| restricted("replacement", None))
        }
        (None, Some(fit)) if site.restrictions.update => {
            known(fit, Effect::InPlace).map(|name| restricted("update", Some(&name)))
        }
        (None, _) => None,
    }
}
