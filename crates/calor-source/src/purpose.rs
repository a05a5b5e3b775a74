use crate::{ReadError, Unread};

/// What a source is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// What is yet to be given is unknown. What would only stop a blueprint's install is a warning.
    Validate,
    Deploy,
}

impl Purpose {
    /// Validation does without the URLs that were not fetched.
    pub fn excuses(self, unread: &Unread) -> bool {
        self == Self::Validate && matches!(unread.error, ReadError::NotFetched)
    }
}
