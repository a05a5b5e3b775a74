//! A local cloud that speaks OpenStack's HTTP APIs: Keystone, Neutron, Nova, Glance, Cinder, Swift,
//! Octavia, Designate, Barbican, Aodh, Manila, Blazar, Magnum and Trove.
//!
//! 1. Choose [`Options`]: timings, quotas, faults, another cloud's [`Names`], and a folder if the cloud should last.
//! 2. Serve it on a loopback port with [`Sandbox::start`], or use no socket at all with
//!    [`Sandbox::new`] and [`Sandbox::call`].
//! 3. Point a client at [`Sandbox::credentials`] or [`Sandbox::clouds_yaml`].
//! 4. Judge the client by [`Sandbox::inventory`] and [`Sandbox::requests`].
//!
//! The core is a synchronous state machine: a request is a transaction on tables of JSON records, and
//! whatever takes time is a deadline on a record, applied when the next request arrives. A service
//! describes its resources as data (`collection::RecordKind`) and adds code only for what is particular to them.
//!
//! Servers boot only where [`Guests`] asks for it. The crate knows nothing of templates or stacks.

mod account;
mod aodh;
mod barbican;
mod blazar;
mod cinder;
mod cloud;
mod collection;
mod designate;
mod error;
mod fault;
mod glance;
mod guests;
mod json;
mod keystone;
mod magnum;
mod manila;
mod names;
mod neutron;
mod nova;
mod octavia;
mod options;
mod sandbox;
mod seed;
mod server;
mod service;
mod swift;
mod trove;
mod wire;

pub use axum::{body::Bytes, http};

pub use crate::account::{Account, Credentials, SECOND_REGION};
pub use crate::cloud::Inventory;
pub use crate::error::{ConnectionDropped, Error};
pub use crate::fault::{Fault, Faults};
pub use crate::guests::{Agent, GUESTS_PORT, Guests, ImageDisk, guests_folder, supervise};
pub use crate::keystone::passcode;
pub use crate::names::{Names, NamesError};
pub use crate::options::Options;
pub use crate::sandbox::{LoggedRequest, Sandbox};

/// Every service of the cloud, in the catalog's order.
static SERVICES: &[&service::Service] = &[
    &keystone::KEYSTONE,
    &neutron::NEUTRON,
    &nova::NOVA,
    &glance::GLANCE,
    &cinder::CINDER,
    &swift::SWIFT,
    &octavia::OCTAVIA,
    &designate::DESIGNATE,
    &barbican::BARBICAN,
    &aodh::AODH,
    &manila::MANILA,
    &blazar::BLAZAR,
    &magnum::MAGNUM,
    &trove::TROVE,
];
