//! Keystone's types. It cannot list by a description, so most are sought by their unique names.

mod catalog;
mod directory;
mod roles;

use calor_openstack::{Collection, Search, Service};

use crate::cloud::Definition;
use crate::rest::{Key, Mark};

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

const MARK: Mark = Mark::Description(255);
const NAME: Option<Key> = Key::unique(&["name", "domain_id"]);

const fn collection(singular: &'static str, plural: &'static str) -> Collection {
    Collection { patched: true, ..Collection::new(Service::Identity, plural, singular, plural) }
}
