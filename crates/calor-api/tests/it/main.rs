#![expect(clippy::unwrap_used, reason = "a test's helpers fail as the test would")]

mod access;
mod bad_input;
mod guest;
mod harness;
mod import;
mod lifecycle;
mod operating;
mod reading;
mod scaling;
mod software;
mod written_secrets;
