//! What pages show of a stack, worked out from its records and events. There is no HTML here.

pub(crate) mod critical;
pub(crate) mod history;
pub(crate) mod layout;
pub(crate) mod level;
pub(crate) mod state;
pub(crate) mod tree;
