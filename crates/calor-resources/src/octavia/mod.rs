//! Octavia's types.

mod flavor;
mod health_monitor;
mod in_turn;
mod l7;
mod listener;
mod load_balancer;
mod pool;
mod pool_member;
mod quota;
mod tree;

use calor_openstack::Collection;
use calor_openstack::Service::LoadBalancer;

use crate::cloud::Definition;
use crate::rest::{Field, Mark, Rest, Status};
pub(crate) use flavor::{FLAVOR_PROFILES, FLAVORS, ZONE_PROFILES, ZONES};
use in_turn::InTurn;

pub(crate) const TYPES: &[&Definition] = &[
    &load_balancer::LOAD_BALANCER,
    &listener::LISTENER,
    &pool::POOL,
    &pool_member::POOL_MEMBER,
    &health_monitor::HEALTH_MONITOR,
    &l7::L7_POLICY,
    &l7::L7_RULE,
    &quota::QUOTA,
    &flavor::FLAVOR,
    &flavor::FLAVOR_PROFILE,
    &flavor::ZONE,
    &flavor::ZONE_PROFILE,
];

pub(crate) const LISTENERS: Collection =
    Collection::new(LoadBalancer, "lbaas/listeners", "listener", "listeners");
pub(crate) const POOLS: Collection = Collection::new(LoadBalancer, "lbaas/pools", "pool", "pools");
pub(crate) const L7_POLICIES: Collection =
    Collection::new(LoadBalancer, "lbaas/l7policies", "l7policy", "l7policies");

const PENDING: &[&str] = &["PENDING_CREATE", "PENDING_UPDATE"];
const STATUS: Status = Status {
    field: "provisioning_status",
    pending: PENDING,
    going: &["PENDING_DELETE"],
    gone: &["DELETED"],
    ..Status::PLAIN
};
const PROJECT: Field<'static> = Field::new("tenant_id").to("project_id");

/// The type that does the work of one of Neutron's retired load balancer types.
pub(crate) fn successor_of(type_name: &str) -> Option<String> {
    type_name.strip_prefix("OS::Neutron::LBaaS::").map(|name| format!("OS::Octavia::{name}"))
}

/// A load balancer, or any part of one.
const fn provisioned(collection: Collection, fields: &'static [Field<'static>]) -> Rest {
    Rest { fields, status: Some(STATUS), ..Rest::new(collection, Mark::Tags) }
}
