//! Neutron's types.

mod address_scope;
mod agents;
mod extra_route;
mod floating_ip;
mod floating_ip_association;
mod following;
mod group_member;
mod metering;
mod network;
mod port;
mod port_forward;
mod provider_network;
mod qos;
mod quota;
mod rbac_policy;
mod router;
mod router_gateway;
mod router_interface;
mod rule;
mod security_group;
mod security_group_rule;
mod segment;
mod subnet;
mod subnet_pool;
mod trunk;
mod vpn;

use calor_openstack::collections::{NETWORKS, PORTS};
use calor_openstack::{Collection, Service, Session};
use serde_json::Value as Json;

use crate::cloud::{Definition, Need, Outcome, StepError, Text, having};
use crate::rest::{Field, Mark, Route, Status, describe_all};
pub(crate) use address_scope::ADDRESS_SCOPES;
pub(crate) use floating_ip_association::{associate, association_of, dissociate};
pub(crate) use following::{address_on, follow_port};
pub(crate) use port::{PORT, network_of, subnets_of};
pub(crate) use port_forward::FORWARDS;
pub(crate) use router_interface::INTERFACE_OWNERS;
pub(crate) use security_group::{GROUP_RULES, inline_rules};
pub(crate) use security_group_rule::same_rule;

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
    &address_scope::ADDRESS_SCOPE,
    &extra_route::EXTRA_ROUTE,
    &extra_route::EXTRA_ROUTE_SET,
    &metering::LABEL,
    &metering::RULE,
    &port_forward::PORT_FORWARD,
    &provider_network::PROVIDER_NETWORK,
    &qos::POLICY,
    &qos::BANDWIDTH_LIMIT,
    &qos::DSCP_MARKING,
    &qos::MINIMUM_BANDWIDTH,
    &qos::MINIMUM_PACKET_RATE,
    &quota::QUOTA,
    &rbac_policy::RBAC_POLICY,
    &router_gateway::ROUTER_GATEWAY,
    &segment::SEGMENT,
    &subnet_pool::SUBNET_POOL,
    &trunk::TRUNK,
    &vpn::SERVICE,
    &vpn::IKE_POLICY,
    &vpn::IPSEC_POLICY,
    &vpn::CONNECTION,
];

pub(crate) const SEGMENTS: Collection =
    Collection::new(Service::Network, "segments", "segment", "segments");

const LONGEST_DESCRIPTION: usize = 255;
pub(crate) const MARK: Mark = Mark::Description(LONGEST_DESCRIPTION);
const STATUS: Option<Status> =
    Some(Status { pending: &["BUILD"], broken: &["ERROR", "DEGRADED"], ..Status::PLAIN });
const TAGS: Field<'static> = Field::new("tags").via(Route::OwnOnly);
const NEEDS_TAGS: Need = Need::extension("standard-attr-tag").with("tags");

/// The ports of a server or a router.
pub(crate) async fn ports_of(session: &Session, device: &str) -> Outcome<Vec<Json>> {
    // An empty id would match every port that is attached to nothing.
    if device.is_empty() {
        return Ok(Vec::new());
    }
    Ok(having(session, &PORTS, &[("device_id", device)]).await?)
}

/// The id of the cloud's one external network. `hint` says what to do if it has several.
pub(crate) async fn only_external_network(session: &Session, hint: &str) -> Outcome<Json> {
    let list = || session.list(&NETWORKS, &[("router:external", "true")]);
    let mut networks = list().await?;
    // One list that lacks it proves nothing.
    if networks.is_empty() {
        networks = list().await?;
    }
    match &networks[..] {
        [only] => Ok(only["id"].clone()),
        _ => Err(StepError::hinting(
            format!("the cloud has {} external networks", networks.len()),
            hint,
        )),
    }
}

/// Describes the ports that pass a filter, but for those that Neutron removes by itself.
async fn blocking_ports(session: &Session, filter: &str, value: &str) -> Outcome<Vec<String>> {
    const OWN: &[&str] = &["network:dhcp", "network:distributed", "network:router_gateway"];
    let ports = session.list(&PORTS, &[(filter, value)]).await?;
    Ok(describe_all("port", ports.iter().filter(|port| !OWN.contains(&port["device_owner"].str()))))
}
