//! The part of a stack that an operation is confined to.

use std::collections::BTreeSet;

use calor_model::Address;
use serde::{Deserialize, Serialize};

use super::{Operation, RecordId, ResourceRecord};

/// The part that a user asks for. An address stands for all inside it too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// With none, everything is.
    pub targets: BTreeSet<Address>,
    pub excluded: BTreeSet<Address>,
}

/// A selection, closed over dependencies. All outside it is held as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Extent {
    pub selection: Selection,
    /// What is inside it is deleted, whatever the template says.
    pub is_removal: bool,
    pub addresses: BTreeSet<Address>,
    /// Those of `addresses` that are modules with something inside them held.
    pub partial: BTreeSet<Address>,
    /// Those whose members are not known yet, and are all inside it.
    pub undecided: BTreeSet<Address>,
    /// Those of its records that a rollback would move to another address.
    pub moved: BTreeSet<RecordId>,
    /// Where the stack will still differ from its template.
    pub left_out: BTreeSet<Address>,
}

impl Selection {
    pub fn is_whole(&self) -> bool {
        self.targets.is_empty() && self.excluded.is_empty()
    }
}

impl Operation {
    /// Whether it may act at this address.
    pub fn reaches(&self, address: &Address) -> bool {
        self.extent.as_ref().is_none_or(|extent| {
            extent.addresses.contains(address)
                || extent.undecided.iter().any(|module| module.contains(address))
        })
    }

    /// Whether it may act on the record. An owned resource goes by its owner, which is to be asked for.
    pub fn covers(&self, record: &ResourceRecord) -> bool {
        let is_moved = self.extent.as_ref().is_some_and(|it| it.moved.contains(&record.id));
        self.reaches(&record.address)
            || (self.is_rolling_back && (is_moved || self.has_added(record)))
    }

    /// Whether it holds something inside the module at this address.
    pub fn is_partial_at(&self, address: &Address) -> bool {
        self.extent.as_ref().is_some_and(|extent| extent.partial.contains(address))
    }

    /// Whether it deletes what it covers, and wants nothing made.
    pub fn is_removal(&self) -> bool {
        !self.is_rolling_back && self.extent.as_ref().is_some_and(|extent| extent.is_removal)
    }
}
