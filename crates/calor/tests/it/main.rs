//! The `calor` binary, run as a user runs it, on the sandbox.

#![expect(clippy::unwrap_used, reason = "a helper's failure is the test's")]

mod autostrap;
mod blueprints;
mod booting;
mod clouds;
mod contents;
mod damage;
mod damaged_pages;
mod discovery;
mod from_heat;
mod guests;
mod harness;
mod heat_conf;
mod interruptions;
mod looks;
mod lsp;
mod manual;
mod mistakes;
mod parts;
mod plans;
mod postgres;
mod pull_requests;
mod read_only;
mod reading;
mod records;
mod recovery;
mod regions;
mod released;
mod sandbox_names;
mod scaling;
mod secrets;
#[path = "../../../calor-store/tests/it/server.rs"]
mod server;
mod shared_state;
mod sign_in;
mod sources;
mod stack_tests;
mod state;
mod team;
mod tools;
mod unattended;
mod whole_plan;

use harness::Project;
