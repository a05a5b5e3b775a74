//! Runs the real front end, engine, service, resource types and client against the sandbox in one
//! thread, with no sockets and a simulated clock, so that a seed decides everything that happens.
//!
//! A [`Harness`] runs single operations, which may be crashed at any step. [`run_history`] takes one
//! seed through random templates, users' actions, faults and crashes, and checks what the cloud holds.
//! [`run_meddled_history`] adds edits by hand, and holds each request to the plan.
//! [`run_installed_history`] changes software on servers, and checks what their disks hold.
//! [`run_blueprint_history`] heals, moves and scales a blueprint's nodes, and checks what has run.
//! [`run_history_in`] keeps the state in an [`ObjectStore`].
//! This crate is for tests alone.

mod actions;
mod audit;
mod blueprints;
mod commands;
mod design;
mod extras;
mod fake_s3;
mod hand;
mod harness;
mod history;
mod installed;
mod invariants;
mod inventory;
mod meddled;
mod object_store;
mod others;
mod render;
mod service;
mod state;
mod store;
mod tight;
mod wire;
mod writes;

pub use blueprints::{BlueprintTally, run_blueprint_history};
pub use fake_s3::{Conditions, FakeS3};
pub use harness::{Harness, crashing, goal, simulate};
pub use history::{Sabotage, Tally, run_history, run_history_in};
pub use installed::{InstalledTally, run_installed_history};
pub use inventory::Inventory;
pub use meddled::{MeddledTally, run_meddled_history};
pub use object_store::{Link, ObjectStore};
pub use state::State;
pub use tight::{Verdicts, run_tight_history, set_quota};
pub use wire::{SandboxTransport, config};
