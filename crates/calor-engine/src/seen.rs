//! Whether a plan looks at the cloud, and what holds it to an earlier look.

use std::collections::BTreeSet;
use std::sync::Arc;

use calor_core::{Drift, Finding};
use calor_model::Address;
use serde::{Deserialize, Serialize};

/// Whether an update reads every resource first. It then plans again what is gone, and lists the
/// rest of what it finds apart.
#[derive(Clone, Debug, Default)]
pub enum Look {
    /// It goes by the records, as Heat does.
    #[default]
    Never,
    /// The same, for a user who could have had a look and is to be reminded of that.
    Offline,
    Afresh,
    /// It looks, and cannot be applied if it would act on more drift than this.
    Within(Arc<SeenDrift>),
}

/// The drift that a plan acts on: what it makes again, and the edits that it undoes. It holds no
/// secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeenDrift(BTreeSet<(Address, String)>);

impl Look {
    /// For applying a plan that has seen this, or did not look.
    pub fn as_reviewed(seen: Option<SeenDrift>) -> Self {
        seen.map_or(Self::Offline, |seen| Self::Within(seen.into()))
    }

    pub(crate) fn is_taken(&self) -> bool {
        matches!(self, Self::Afresh | Self::Within(_))
    }

    /// Where a plan with this drift would do what was not reviewed.
    pub(crate) fn unreviewed(&self, drift: &[Drift]) -> Vec<Address> {
        let Self::Within(reviewed) = self else { return Vec::new() };
        let now = SeenDrift::of(drift);
        let mut new: Vec<_> = now.0.difference(&reviewed.0).map(|(at, _)| at.clone()).collect();
        new.dedup();
        new
    }
}

impl SeenDrift {
    pub(crate) fn of(drift: &[Drift]) -> Self {
        let mut items = BTreeSet::new();
        for drift in drift {
            if matches!(drift.finding, Finding::Gone { is_remade: true, .. }) {
                items.insert((drift.address.clone(), String::new()));
            }
            for edit in drift.edits().iter().filter(|edit| edit.outcome.undoes()) {
                let [recorded, seen] = [&edit.recorded, &edit.seen].map(|it| it.masked().to_json());
                items.insert((drift.address.clone(), format!("{} {recorded} {seen}", edit.path)));
            }
        }
        Self(items)
    }
}
