//! The agent's executable, in a folder, against a scripted engine on loopback.
#![expect(clippy::unwrap_used, reason = "a test that cannot set itself up should stop")]

mod engine;
mod guest;
mod hooks;
mod lifecycle;
mod runs;
