use async_trait::async_trait;
use calor_core::{Diff, Relations};
use calor_model::{Map, Value};
use calor_openstack::collections::ROUTERS;
use serde_json::Value as Json;

use super::{MARK, NEEDS_TAGS, STATUS, TAGS, agents, blocking_ports};
use crate::cloud::{Checks, Definition, Need, Outcome, claims};
use crate::rest::{Compare, Field, Hooks, Remote, Rest};

const GATEWAY: &str = "external_gateway_info";

pub(super) const ROUTER: Definition = Definition {
    needs: &[
        Need::extension("router"),
        NEEDS_TAGS,
        Need::extension("dvr").with("distributed"),
        Need::extension("l3-ha").with("ha"),
        Need::extension("l3_agent_scheduler").with("l3_agent_ids"),
        Need::extension("router_availability_zone").with("availability_zone_hints"),
    ],
    validate,
    relations,
    affects: &[("admin_state_up", &["status"])],
    ..Definition::new("OS::Neutron::Router", &REST)
};

const REST: Rest = Rest {
    fields: &[
        TAGS,
        Field::new(GATEWAY)
            .records(&[("network", "network_id"), ("subnet", "subnet_id")])
            .compared(Compare::Among),
        Field::apart("l3_agent_ids"),
    ],
    identifies_stack: true,
    status: STATUS,
    hooks: &Router,
    ..Rest::new(ROUTERS, MARK)
};

fn validate(checks: &mut Checks<'_>) {
    checks.at_most_one(&["distributed", "l3_agent_ids"]);
    checks.at_most_one(&["distributed", "ha"]);
    let may_be_ha = checks.is_set("ha") || checks.value["ha"].is_unknown();
    if checks.value["l3_agent_ids"].items().len() > 1 && !may_be_ha {
        checks.error("l3_agent_ids", "a router needs `ha: true` to have more than one agent");
    }
}

fn relations(properties: &Value) -> Relations {
    let (network, release) = (&properties[GATEWAY]["network"], claims::by_clearing(GATEWAY));
    let addresses = properties[GATEWAY]["external_fixed_ips"].items().iter().flat_map(|fixed| {
        claims::address(network, &fixed["subnet"], &fixed["ip_address"], &release)
    });
    Relations {
        provides: vec![claims::routes_out()],
        awaits: (!network.is_null()).then(|| claims::subnets_of(network)).into_iter().collect(),
        claims: addresses.collect(),
        ..Relations::default()
    }
}

struct Router;

#[async_trait]
impl Hooks for Router {
    async fn reconcile(
        &self,
        remote: &Remote<'_>,
        diff: Option<&Diff>,
        item: Json,
    ) -> Outcome<Json> {
        agents::L3.reconcile(remote, diff).await?;
        Ok(item)
    }

    async fn holders(&self, remote: &Remote<'_>) -> Outcome<Vec<String>> {
        blocking_ports(remote.session, "device_id", remote.id()).await
    }

    async fn differences(&self, remote: &Remote<'_>, _: &Json, differences: &mut Map) -> Outcome {
        agents::L3.differences(remote, differences).await
    }
}
