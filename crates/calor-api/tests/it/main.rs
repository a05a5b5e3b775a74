#![expect(clippy::unwrap_used, reason = "a test's helpers fail as the test would")]

mod access;
mod bad_input;
mod budgets;
mod callers;
mod guest;
mod harness;
mod import;
mod lifecycle;
mod nested_updates;
mod operating;
mod policy;
mod reading;
mod scaling;
mod software;
mod trusts;
mod written_secrets;
