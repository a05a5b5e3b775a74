//! What a plan's walk knows of the resources that stand on something which is made anew.

use std::collections::{BTreeSet, HashMap};

use calor_core::RecordId;
use calor_model::{Address, Name};

#[derive(Default)]
pub(crate) struct Upheaval {
    /// The installations that are redone, each with what carries it.
    pub carried: HashMap<RecordId, Address>,
    /// The resources whose shared values may change before they are read.
    pub unsettled: BTreeSet<Name>,
    /// Those whose shared values were taken to stay.
    pub trusted: BTreeSet<Name>,
}

impl Upheaval {
    /// Notes that a resource's shared value is read, and says whether it is unknown.
    pub(crate) fn read(&mut self, name: &Name) -> bool {
        let is_unknown = self.unsettled.contains(name);
        self.trusted.extend((!is_unknown).then(|| name.clone()));
        is_unknown
    }
}
