//! Runs the real front end, engine, resource types and client against the sandbox in one thread,
//! with no sockets and a simulated clock, so that a seed decides everything that happens.
//!
//! A [`Rig`] runs single operations, which may be crashed at any step. [`run_history`] takes one
//! seed through random templates, edits, faults and crashes, and checks what the cloud holds.
//! This crate is for tests alone.

mod census;
mod design;
mod history;
mod render;
mod rig;
mod store;
mod wire;

pub use census::Census;
pub use history::{Recovery, Tally, run_history};
pub use rig::{Rig, crashing, goal, simulate};
pub use wire::{SandboxTransport, config};
