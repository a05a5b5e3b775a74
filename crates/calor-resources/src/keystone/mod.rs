//! Keystone's types. Most names are unique, so they serve in place of a marker.

mod catalog;
mod directory;
mod roles;

use calor_openstack::{Collection, Search, Service};

use crate::cloud::Definition;

pub(crate) const TYPES: &[&Definition] = &[
    &directory::DOMAIN,
    &directory::PROJECT,
    &directory::USER,
    &directory::GROUP,
    &roles::ROLE,
    &roles::USER_ASSIGNMENT,
    &roles::GROUP_ASSIGNMENT,
    &catalog::REGION,
    &catalog::SERVICE,
    &catalog::ENDPOINT,
];

pub(crate) const DOMAINS: Collection = collection("domain", "domains");
pub(crate) const GROUPS: Collection = collection("group", "groups");
pub(crate) const ROLES: Collection = collection("role", "roles");
pub(crate) const SERVICES: Collection = collection("service", "services");
pub(crate) const REGIONS: Collection =
    Collection { search: Search::Id, ..collection("region", "regions") };

const fn collection(singular: &'static str, plural: &'static str) -> Collection {
    Collection { patched: true, ..Collection::new(Service::Identity, plural, singular, plural) }
}
