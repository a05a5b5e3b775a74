//! What an update does beyond the properties that it changes.

use calor_model::Value;

use super::Diff;

/// What an update does to a value that someone else has given a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overwrite {
    Nothing,
    /// The template's entries of the list or map are set again, and others' stay.
    OwnEntries,
    Whole,
}

impl Overwrite {
    pub fn when(self, is_sent: bool) -> Self {
        if is_sent { self } else { Self::Nothing }
    }
}

/// Gives the planned update of the stack's resource that has this id. One that stays as it is has
/// an empty one.
pub type Updates<'a> = &'a dyn Fn(&Value) -> Option<Diff>;

/// Another resource's update leaves this one behind, unless `property` is applied again.
pub struct Follow {
    pub property: &'static str,
    /// The other one's id.
    pub leader: Value,
    /// Why it cannot follow, if it cannot.
    pub obstacle: Option<String>,
}
