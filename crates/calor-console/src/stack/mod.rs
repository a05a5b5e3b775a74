//! What pages show of a stack, worked out from its records and events. There is no HTML here.

pub(crate) mod cause;
pub(crate) mod layout;
pub(crate) mod level;
pub(crate) mod reading;
pub(crate) mod revisions;
pub(crate) mod state;
pub(crate) mod tree;
pub(crate) mod work;
