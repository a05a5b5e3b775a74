//! Neutron's types.

mod agents;
mod floating_ip;
mod floating_ip_association;
mod group_member;
mod network;
mod port;
mod router;
mod router_interface;
mod rule;
mod security_group;
mod security_group_rule;
mod subnet;

use calor_openstack::collections::PORTS;
use calor_openstack::{Collection, Service, Session};
use serde_json::Value as Json;

use crate::cloud::{Definition, Need, Outcome, Text};
use crate::rest::{Field, Mark, Route, Status, describe_all};
pub(crate) use floating_ip_association::{associate, dissociate};
pub(crate) use port::{PORT, network_of, subnets_of};

pub(crate) const TYPES: &[&Definition] = &[
    &network::NETWORK,
    &subnet::SUBNET,
    &port::PORT,
    &router::ROUTER,
    &router_interface::ROUTER_INTERFACE,
    &security_group::SECURITY_GROUP,
    &security_group_rule::SECURITY_GROUP_RULE,
    &group_member::SECURITY_GROUP_MEMBER,
    &floating_ip::FLOATING_IP,
    &floating_ip_association::FLOATING_IP_ASSOCIATION,
];

pub(crate) const SEGMENTS: Collection =
    Collection::new(Service::Network, "segments", "segment", "segments");

const LONGEST_DESCRIPTION: usize = 255;
const MARK: Mark = Mark::Description(LONGEST_DESCRIPTION);
const STATUS: Option<Status> =
    Some(Status { pending: &["BUILD"], broken: &["ERROR", "DEGRADED"], ..Status::PLAIN });
const TAGS: Field<'static> = Field::new("tags").via(Route::OwnOnly);
const NEEDS_TAGS: Need = Need::extension("standard-attr-tag").with("tags");

/// The ports of a server or a router.
pub(crate) async fn ports_of(session: &Session, device: &str) -> Outcome<Vec<Json>> {
    let mut ports = session.list(&PORTS, &[("device_id", device)]).await?;
    ports.retain(|port| port["device_id"] == device);
    Ok(ports)
}

/// Describes the ports that pass a filter, but for those that Neutron removes by itself.
async fn blocking_ports(session: &Session, filter: &str, value: &str) -> Outcome<Vec<String>> {
    const OWN: &[&str] = &["network:dhcp", "network:distributed", "network:router_gateway"];
    let ports = session.list(&PORTS, &[(filter, value)]).await?;
    Ok(describe_all("port", ports.iter().filter(|port| !OWN.contains(&port["device_owner"].str()))))
}
