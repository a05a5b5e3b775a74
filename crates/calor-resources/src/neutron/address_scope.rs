use calor_engine::Relations;
use calor_model::Value;
use calor_openstack::{Collection, Service};

use super::rbac_policy::Shareable;
use crate::cloud::{Definition, Need, Text};
use crate::rest::{Mark, Rest};

pub(crate) const ADDRESS_SCOPES: Collection =
    Collection::new(Service::Network, "address-scopes", "address_scope", "address_scopes");

pub(super) const ADDRESS_SCOPE: Definition = Definition {
    needs: &[Need::extension("address-scope")],
    relations,
    ..Definition::new("OS::Neutron::AddressScope", &REST)
};

const REST: Rest = Rest { hooks: &Shareable, ..Rest::new(ADDRESS_SCOPES, Mark::Key(&["name"])) };

/// A scope has no description and is known only by its name, so namesakes are made one at a time.
fn relations(properties: &Value) -> Relations {
    let queue = properties["name"].text().map(|name| format!("address scope {name}").into());
    Relations { queues: queue.into_iter().collect(), ..Relations::default() }
}
