//! Manila's types.

mod access;
mod share;
mod share_network;
mod share_type;

use calor_openstack::{Collection, Service};

use crate::cloud::Definition;
use crate::rest::{Mark, Rest};
pub(crate) use share_network::SHARE_NETWORKS;
pub(crate) use share_type::SHARE_TYPES;

pub(crate) const TYPES: &[&Definition] =
    &[&share::SHARE, &share_network::SHARE_NETWORK, &share_type::SHARE_TYPE, &SECURITY_SERVICE];

pub(crate) const SECURITY_SERVICES: Collection =
    collection("security-services", "security_service", "security_services");

const MARK: Mark = Mark::Description(255);

const SECURITY_SERVICE: Definition =
    Definition::new("OS::Manila::SecurityService", &Rest::new(SECURITY_SERVICES, MARK));

const fn collection(
    path: &'static str,
    singular: &'static str,
    plural: &'static str,
) -> Collection {
    let plain = Collection::new(Service::SharedFileSystem, path, singular, plural);
    Collection { detail: true, ..plain }
}
