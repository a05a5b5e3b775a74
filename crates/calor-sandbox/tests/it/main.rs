//! The sandbox as its clients see it.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod client;
mod faults;
mod guests;
mod identity;
mod lasting;
mod script;
mod settings;
