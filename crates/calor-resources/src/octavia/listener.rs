use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::Microversion;

use super::{InTurn, LISTENERS, PROJECT, provisioned, tree};
use crate::cloud::{Checks, Definition, Need, Text, claims};
use crate::rest::{Field, Rest};

pub(super) const LISTENER: Definition = Definition {
    needs: &[Need::version(Microversion(2, 12)).with("allowed_cidrs")],
    validate,
    relations,
    affects: &[("default_pool", &["default_pool_id"])],
    ..Definition::new("OS::Octavia::Listener", &InTurn(REST))
};

const FIELDS: &[Field<'static>] = &[
    Field::new("default_pool").to("default_pool_id"),
    Field::new("loadbalancer").to("loadbalancer_id"),
    PROJECT,
];
const REST: Rest = Rest { cascade: Some(tree::OF_LISTENER), ..provisioned(LISTENERS, FIELDS) };

fn validate(checks: &mut Checks<'_>) {
    if checks.value["protocol"].str() == "TERMINATED_HTTPS"
        && !checks.is_given("default_tls_container_ref")
    {
        checks.error("protocol", "`TERMINATED_HTTPS` needs `default_tls_container_ref`");
    }
}

fn relations(properties: &Value) -> Relations {
    let what = if properties["protocol"].str() == "UDP" { "UDP port" } else { "TCP port" };
    let port = Value::from(properties["protocol_port"].as_i64().map(|port| port.to_string()));
    let claim = claims::on(what, &port, &Release::Delete);
    claims::holding(claims::within(&properties["loadbalancer"], claim))
}
