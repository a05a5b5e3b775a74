//! Runs the real front end, engine, service, resource types and client against the sandbox in one
//! thread, with no sockets and a simulated clock, so that a seed decides everything that happens.
//!
//! A [`Harness`] runs single operations, which may be crashed at any step. [`run_history`] takes one
//! seed through random templates, users' actions, faults and crashes, and checks what the cloud holds.
//! This crate is for tests alone.

mod actions;
mod audit;
mod commands;
mod design;
mod extras;
mod harness;
mod history;
mod invariants;
mod inventory;
mod others;
mod render;
mod service;
mod store;
mod tight;
mod wire;

pub use harness::{Harness, crashing, goal, simulate};
pub use history::{Sabotage, Tally, run_history};
pub use inventory::Inventory;
pub use tight::{Verdicts, run_tight_history, set_quota};
pub use wire::{SandboxTransport, config};
