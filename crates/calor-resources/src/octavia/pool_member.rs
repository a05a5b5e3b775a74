use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::{Collection, Service};

use super::{InTurn, provisioned};
use crate::cloud::{Definition, Text, claims};
use crate::rest::{Field, Rest};

pub(super) const POOL_MEMBER: Definition =
    Definition { relations, ..Definition::new("OS::Octavia::PoolMember", &InTurn(REST)) };

pub(super) const MEMBERS: Collection =
    Collection::new(Service::LoadBalancer, "lbaas/pools/{}/members", "member", "members");
const FIELDS: &[Field<'static>] = &[Field::apart("pool"), Field::new("subnet").to("subnet_id")];
const REST: Rest = Rest { parent: Some("pool"), ..provisioned(MEMBERS, FIELDS) };

fn relations(properties: &Value) -> Relations {
    let (address, port) = (&properties["address"], properties["protocol_port"].as_i64());
    let place = address.text().zip(port).map(|(address, port)| format!("{address} port {port}"));
    let claim = claims::on("member", &Value::from(place).marked_like(address), &Release::Delete);
    claims::holding(claims::within(&properties["pool"], claim))
}
