//! calor's HTTP endpoints: Heat's API, and what guests call.
//!
//! 1. Make a [`Service`] from its [`Parts`]: a store, a Keystone account and [`Settings`].
//! 2. [`serve`] it on a listener. That also resumes operations whose process has died.
//!
//! [`import`] adopts stacks from a running Heat.
//! The command line serves [`guest::router`] alone while an operation runs. A service keeps nothing
//! that matters in memory, so any number can share a store. This crate knows nothing of SQL.

mod body;
mod error;
pub mod guest;
mod heat;
mod heat_errors;
mod mistakes;
mod reasons;
mod server;
mod service;

pub use body::read_body;
pub use error::ApiError;
pub use heat::{describe_parameters, import, routes};
pub use server::{ServeError, router, serve, serve_with};
pub use service::{Access, Caller, Contents, Entry, blocking};
pub use service::{Authentication, Limits, Location, Parts, Policy, Service, Settings, Tls};
pub use service::{GlobalEnvironment, PropertyDefaults};
