use async_trait::async_trait;
use calor_core::{Diff, Relations, Release};
use calor_model::Value;
use calor_openstack::collections::FLOATING_IPS;
use serde_json::json;

use super::{FORWARDS, MARK};
use crate::cloud::{Checks, Definition, Need, Outcome, Text, claims};
use crate::rest::{Body, Compare, Field, Hooks, Remote, Rest};

const ASSOCIATION: &[&str] = &["port_id", "fixed_ip_address", "router_id"];

pub(super) const FLOATING_IP: Definition = Definition {
    needs: &[
        Need::extension("router"),
        Need::extension("dns-integration").with("dns_name"),
        Need::extension("dns-integration").with("dns_domain"),
    ],
    validate,
    relations,
    affects: &[("port_id", ASSOCIATION), ("fixed_ip_address", ASSOCIATION)],
    ..Definition::new("OS::Neutron::FloatingIP", &REST)
};

const REST: Rest = Rest {
    fields: &[
        // Neutron keeps these only if it has a DNS service to publish them to.
        Field::new("dns_domain").cleared(|| json!("")).compared(Compare::Never),
        Field::new("dns_name").cleared(|| json!("")).compared(Compare::Never),
        Field::new("floating_network").to("floating_network_id"),
        Field::new("floating_subnet").to("subnet_id"),
    ],
    identifies_stack: true,
    cascade: Some(FORWARDS),
    hooks: &FloatingIp,
    ..Rest::new(FLOATING_IPS, MARK)
};

fn validate(checks: &mut Checks<'_>) {
    if checks.is_set("fixed_ip_address") && !checks.is_given("port_id") {
        checks.error("fixed_ip_address", "`fixed_ip_address` needs `port_id`");
    }
}

fn relations(properties: &Value) -> Relations {
    let (network, subnet) = (&properties["floating_network"], &properties["floating_subnet"]);
    let address =
        claims::address(network, subnet, &properties["floating_ip_address"], &Release::Delete);
    let port =
        claims::association(&Value::NULL, &properties["port_id"], &claims::by_clearing("port_id"));
    Relations {
        awaits: vec![claims::subnets_of(network), claims::routes_out()],
        // A port detaches its floating IPs while its addresses change.
        queues: vec![properties["port_id"].clone()],
        claims: address.chain(port).collect(),
        ..Relations::default()
    }
}

struct FloatingIp;

#[async_trait]
impl Hooks for FloatingIp {
    /// Neutron takes the port and its address only together.
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        let properties = remote.properties();
        if diff.is_some_and(|diff| diff.has("port_id") || diff.has("fixed_ip_address"))
            && let Some(port) = properties["port_id"].text()
        {
            body.set("port_id", port);
            body.set("fixed_ip_address", properties["fixed_ip_address"].text());
        }
        Ok(())
    }
}
