//! How plans and values are worded for people, so that the terminal and the console say the same.
//!
//! [`entries`] turns a plan's changes into [`Passage`]s: text in [`Tone`]s, which each medium gives
//! its own colours. Nothing here is escaped, as that too depends on the medium.

mod difference;
mod drift;
mod fold;
mod log_mask;
mod outputs;
mod passage;
mod plan;
pub mod timeline;
mod words;

pub use drift::{drift_entries, gone_with_data, leaves_edits};
pub use log_mask::LogMask;
pub use outputs::output_entries;
pub use passage::{Passage, Tone};
pub use plan::{Detail, Entry, difference, entries, losses};
pub use words::{attributes, by_address, count, duration, shown, spell};
