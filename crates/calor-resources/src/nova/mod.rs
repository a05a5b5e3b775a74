//! Nova's types.

mod key_pair;
mod server;
mod server_group;

use crate::cloud::Definition;

pub(crate) const TYPES: &[&Definition] =
    &[&server::SERVER, &key_pair::KEY_PAIR, &server_group::SERVER_GROUP];
