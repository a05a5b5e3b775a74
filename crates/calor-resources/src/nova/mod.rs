//! Nova's types.

mod aggregate;
mod flavor;
mod floating_ip;
mod interface;
mod key_pair;
mod quota;
mod server;
mod server_group;

use crate::cloud::Definition;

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
