//! Whether a plan looks at the cloud, and what holds it to an earlier look.

use std::collections::BTreeSet;
use std::sync::Arc;

use calor_core::{Drift, Finding};
use calor_model::Address;
use serde::{Deserialize, Serialize};

use crate::error::EngineError;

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
    /// It looks, and fails if it would act on drift that this review did not have.
    Within(Arc<Review>),
}

/// The drift that a plan acts on: what it makes again, and the edits that it undoes. It holds no
/// secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review(BTreeSet<(Address, String)>);

impl Look {
    /// For applying a plan that had this review, or did not look.
    pub fn as_reviewed(review: Option<Review>) -> Self {
        review.map_or(Self::Offline, |review| Self::Within(review.into()))
    }

    pub(crate) fn is_taken(&self) -> bool {
        matches!(self, Self::Afresh | Self::Within(_))
    }

    pub(crate) fn admit(&self, drift: &[Drift]) -> Result<(), EngineError> {
        let Self::Within(review) = self else { return Ok(()) };
        let now = Review::of(drift);
        let mut new: Vec<_> = now.0.difference(&review.0).map(|(at, _)| at.clone()).collect();
        new.dedup();
        if new.is_empty() { Ok(()) } else { Err(EngineError::DriftedSinceReview(new)) }
    }
}

impl Review {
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
