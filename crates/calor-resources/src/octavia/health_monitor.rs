use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::{Collection, Service};

use super::{InTurn, PROJECT, provisioned};
use crate::cloud::{Definition, claims};
use crate::rest::Field;

pub(super) const HEALTH_MONITOR: Definition = Definition {
    relations,
    ..Definition::new("OS::Octavia::HealthMonitor", &InTurn(provisioned(MONITORS, FIELDS)))
};

pub(super) const MONITORS: Collection = Collection::new(
    Service::LoadBalancer,
    "lbaas/healthmonitors",
    "healthmonitor",
    "healthmonitors",
);
const FIELDS: &[Field<'static>] = &[Field::new("pool").to("pool_id"), PROJECT];

fn relations(properties: &Value) -> Relations {
    let claim = claims::on("the health monitor of pool", &properties["pool"], &Release::Delete);
    claims::holding(claim)
}
