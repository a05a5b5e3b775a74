#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod access;
mod harness;
mod launch;
mod pages;
