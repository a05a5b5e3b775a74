//! calor's HTTP endpoints: Heat's API, and what guests call.
//!
//! 1. Make a [`Service`] from its [`Parts`]: a store, a Keystone account and [`Settings`].
//! 2. [`serve`] it on a listener. That also resumes operations whose process has died.
//!
//! [`import`] takes stacks over from a running Heat.
//! The command line serves [`guest::router`] alone while an operation runs. A service keeps nothing
//! that matters in memory, so any number can share a store. This crate knows nothing of SQL.

mod body;
mod fault;
pub mod guest;
mod heat;
mod phrases;
mod server;
mod service;

pub use body::read_body;
pub use fault::Fault;
pub use heat::{Access, describe_parameters, import, routes};
pub use server::{ServeError, serve, serve_with};
pub use service::{Authentication, Limits, Location, Parts, Service, Settings, Tls};
pub use service::{Caller, Contents, Entry, Role, aside};
