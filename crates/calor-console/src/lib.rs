//! The web console: pages drawn on the server, with a little script to keep them live.
//!
//! - [`for_service`] gives the routes to serve beside Heat's API. Users sign in with Keystone.
//! - [`for_one_user`] gives routes over any [`Backend`]. Its user comes in by a one-time link.
//!
//! A page learns of stacks only through its user's backend, which decides what is in reach. Between
//! requests it keeps sessions, and what it has read of stacks at rest. The browser holds a launch's
//! files and values.

mod access;
mod actions;
mod assets;
mod backend;
mod context;
mod launch;
mod pages;
mod query;
mod routes;
mod service;
mod stack;

pub use backend::{Backend, Errands, Order, User, deleted};
pub use calor_api::ApiError;
pub use routes::{for_one_user, for_service};

pub type Result<T, E = ApiError> = std::result::Result<T, E>;
