//! The web console: pages drawn on the server, with a little script to keep them live.
//!
//! - [`for_service`] gives the routes to serve beside Heat's API. Visitors sign in with Keystone.
//! - [`for_one_user`] gives routes over any [`Desk`]. Its user comes in by a one-time link.
//!
//! A page learns of stacks only through its visitor's desk, which decides what is in reach. Between
//! requests nothing is kept but sessions: the browser holds a launch's files and values.

mod access;
mod assets;
mod desk;
mod launch;
mod pages;
mod query;
mod routes;
mod service;
mod stack;
mod visit;

pub use calor_api::Fault;
pub use desk::{Desk, Order, Visitor};
pub use routes::{for_one_user, for_service};

pub type Result<T, E = Fault> = std::result::Result<T, E>;
