use async_trait::async_trait;
use calor_core::{Diff, Overwrite, Relations, Release};
use calor_model::{Map, Value};
use calor_openstack::collections::FLOATING_IPS;
use serde_json::{Value as Json, json};

use super::following::{address_on, follow_port, is_left_behind};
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
    overwrites: |diff, property| {
        let is_sent = ASSOCIATION.iter().any(|it| diff.has(it));
        ASSOCIATION.contains(&property).then(|| Overwrite::Whole.when(is_sent))
    },
    follows: |it, updates| follow_port("port_id", &it["port_id"], &it["fixed_ip_address"], updates),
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
            let given = &properties["fixed_ip_address"];
            let address = address_on(remote.session, remote.id(), port, given).await?;
            body.set("port_id", port);
            body.set("fixed_ip_address", address.text());
        }
        Ok(())
    }

    async fn differences(&self, remote: &Remote<'_>, item: &Json, found: &mut Map) -> Outcome {
        let properties = remote.properties();
        if item["port_id"] == properties["port_id"].str()
            && properties["fixed_ip_address"].text().is_none()
            && is_left_behind(remote.session, item).await?
        {
            found.insert("fixed_ip_address".into(), (&item["fixed_ip_address"]).into());
        }
        Ok(())
    }
}
