//! The resource types.

mod schemas;

pub use schemas::{schema, type_names};
