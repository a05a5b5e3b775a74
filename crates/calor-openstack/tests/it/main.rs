#![expect(clippy::unwrap_used, reason = "a test's helper fails the test")]

mod absence;
mod auth;
mod catalog;
mod config;
mod contract;
mod errors;
mod harness;
mod requests;
mod retries;
mod sharing;
mod sign_in;
mod transport;
mod versions;
