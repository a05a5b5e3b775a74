//! calor's HTTP endpoints, as routers for the command line and the service to serve.
//!
//! This crate knows nothing of SQL.

pub mod guest;
