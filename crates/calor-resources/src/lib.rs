//! The resource types: a folder for each service and a file for each type.
//!
//! A type's properties and attributes are declared in a data file under `schemas/`, which is enough
//! to validate templates that use it. One line in its service's `mod.rs` gives it an implementation.
//! [`Resources`] hands them all to the engine.
//!
//! This crate knows nothing of SQL or of template syntax.

mod aodh;
mod aws;
mod barbican;
mod blazar;
mod catalog;
mod cinder;
mod cloud;
mod designate;
pub mod discovery;
mod fit;
mod glance;
mod heat;
mod keystone;
mod magnum;
mod manila;
mod neutron;
mod nova;
mod octavia;
mod rest;
pub mod scaling;
mod schemas;
mod software;
mod swift;
mod trove;

pub use barbican::read_secret;
pub use catalog::{Listing, Resources};
pub use cloud::{needs_own_project, redelegates};
pub use heat::config::{CONFIG_DOCUMENT, definition as config_definition};
pub use nova::console_log;
pub use schemas::{schema, type_names};
pub use software::{
    Booting, Callback, Callbacks, DEPLOYMENT_DOCUMENT, Trust, awaited_servers, deployment_state,
    former_source, image_property, is_nova_server, knows_authority, protocol,
};
