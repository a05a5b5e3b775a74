//! Nova's types.

mod interface;
mod key_pair;
mod server;
mod server_group;

use crate::cloud::Definition;

pub use key_pair::rsa_key_pair;

pub(crate) const TYPES: &[&Definition] = &[
    &server::SERVER,
    &key_pair::KEY_PAIR,
    &server_group::SERVER_GROUP,
    &interface::SERVER_INTERFACE,
];
