//! Magnum's types.

mod cluster;
mod template;

use calor_openstack::{Collection, Search, Service};

use crate::cloud::Definition;
pub(crate) use template::TEMPLATES;

pub(crate) const TYPES: &[&Definition] = &[&template::TEMPLATE, &cluster::CLUSTER];

/// Magnum refuses every filter.
const fn collection(path: &'static str, one: &'static str, many: &'static str) -> Collection {
    Collection {
        id_field: "uuid",
        enveloped: false,
        search: Search::All,
        ..Collection::new(Service::ContainerInfra, path, one, many)
    }
}
