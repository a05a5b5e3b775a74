use std::sync::Arc;

/// Something in the cloud that a creating request may have made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub physical_id: String,
    pub evidence: Evidence,
}

/// Why it may be the request's, from the strongest reason to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// It carries something that only this record's request had, and is no copy.
    Marker,
    /// It has a key that was free just before the request, and that is unique or lies within the
    /// stack's own things. That proves less as time passes, so no later sweep acts on it.
    Key,
    /// It looks like what was asked for. It is reported, and never adopted or deleted.
    Likeness,
}

/// Where a resource may be whose record is lost.
pub enum Whereabouts {
    /// Its properties spell out its id.
    At(String),
    /// The list is the same for all the resources that choose from it.
    Among(Arc<[Candidate]>),
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub physical_id: String,
    pub name: String,
    /// How its marker ends, if it bears one of the stack's.
    pub short_id: Option<String>,
    /// With no marker: no other can have the same key.
    pub is_unique: bool,
}

impl Whereabouts {
    pub fn nowhere() -> Self {
        Self::Among(Arc::new([]))
    }
}

impl Match {
    pub fn new(physical_id: impl Into<String>, evidence: Evidence) -> Self {
        Self { physical_id: physical_id.into(), evidence }
    }
}
