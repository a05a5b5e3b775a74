//! Nova's types.

mod aggregate;
mod console_log;
mod flavor;
mod floating_ip;
mod interface;
mod key_pair;
mod quota;
mod server;
mod server_group;

use calor_openstack::Microversion;

use crate::cloud::Definition;
pub use console_log::console_log;
pub(crate) use server::READING as SERVER_READING;
pub(crate) use server::{
    block_devices, network_allocation, network_entries, without_claimed_interfaces,
};

pub(crate) const TYPES: &[&Definition] = &[
    &server::SERVER,
    &key_pair::KEY_PAIR,
    &server_group::SERVER_GROUP,
    &interface::SERVER_INTERFACE,
    &aggregate::HOST_AGGREGATE,
    &flavor::FLAVOR,
    &floating_ip::FLOATING_IP,
    &floating_ip::ASSOCIATION,
    &quota::QUOTA,
];

/// Later ones take no `personality`, and have no limits on it.
const LAST_WITH_FILES: Microversion = Microversion(2, 56);
