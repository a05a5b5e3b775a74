use calor_openstack::{Collection, Service};

use super::rbac_policy::Shareable;
use crate::cloud::{Definition, Need};
use crate::rest::{Key, Mark, Rest};

pub(crate) const ADDRESS_SCOPES: Collection =
    Collection::new(Service::Network, "address-scopes", "address_scope", "address_scopes");

pub(super) const ADDRESS_SCOPE: Definition = Definition {
    needs: &[Need::extension("address-scope")],
    ..Definition::new("OS::Neutron::AddressScope", &REST)
};

const REST: Rest = Rest {
    hooks: &Shareable,
    key: Key::ambiguous(&["name"]),
    ..Rest::new(ADDRESS_SCOPES, Mark::Name)
};
