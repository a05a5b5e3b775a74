use async_trait::async_trait;
use calor_core::Diff;
use calor_model::{Map, Value};
use calor_openstack::collections::{NETWORKS, SUBNETS};
use serde_json::{Value as Json, json};

use super::{MARK, NEEDS_TAGS, SEGMENTS, STATUS, TAGS, agents, blocking_ports, rbac_policy};
use crate::cloud::{Checks, Definition, Need, Outcome, marker};
use crate::rest::{Cascade, Children, Field, Hooks, Remote, Rest, Unowned, Via};

pub(super) const NETWORK: Definition = Definition {
    needs: &[
        NEEDS_TAGS,
        Need::extension("dhcp_agent_scheduler").with("dhcp_agent_ids"),
        Need::extension("dns-integration").with("dns_domain"),
        Need::extension("network_availability_zone").with("availability_zone_hints"),
        Need::extension("port-security").with("port_security_enabled"),
        Need::extension("qos").with("qos_policy"),
    ],
    validate,
    affects: &[("admin_state_up", &["status"]), ("qos_policy", &["qos_policy_id"])],
    costly: &["segments"],
    ..Definition::new("OS::Neutron::Net", &REST)
};

const REST: Rest = Rest {
    fields: &[
        TAGS,
        Field::apart("dhcp_agent_ids"),
        Field::new("dns_domain").cleared(|| json!("")),
        Field::new("port_security_enabled").cleared(|| json!(true)),
        Field::new("qos_policy").to("qos_policy_id"),
    ],
    identifies_stack: true,
    status: STATUS,
    cascade: Some(CONTENTS),
    hooks: &Network,
    ..Rest::new(NETWORKS, MARK)
};

pub(super) const CONTENTS: Cascade = Cascade::of(
    &[
        Children::new(SUBNETS, Via::Ids("subnets")),
        Children {
            // Only those who are shown the provider's fields may list segments.
            are_possible: |it| it.get("segments").or(it.get("provider:network_type")).is_some(),
            extension: Some("segment"),
            // The one that came with the network.
            is_exempt: |_, segment| segment["name"].is_null() && marker::of(segment).is_none(),
            ..Children::new(SEGMENTS, Via::Filter("network_id"))
        },
    ],
    Unowned::BLOCKS,
);

/// Of all types with `value_specs`, Heat holds only this one to its rule.
fn validate(checks: &mut Checks<'_>) {
    const PROPERTIES: &[&str] = &[
        "admin_state_up",
        "availability_zone_hints",
        "dhcp_agent_ids",
        "dns_domain",
        "name",
        "port_security_enabled",
        "qos_policy",
        "shared",
        "tags",
        "tenant_id",
        "value_specs",
    ];
    let specs = &checks.value["value_specs"];
    for key in PROPERTIES.iter().filter(|key| specs.get(key).is_some()) {
        checks
            .error("value_specs", format!("`{key}` is a property, and cannot be in `value_specs`"));
    }
}

pub(super) struct Network;

#[async_trait]
impl Hooks for Network {
    async fn reconcile(
        &self,
        remote: &Remote<'_>,
        diff: Option<&Diff>,
        item: Json,
    ) -> Outcome<Json> {
        agents::DHCP.reconcile(remote, diff).await?;
        Ok(item)
    }

    async fn holders(&self, remote: &Remote<'_>) -> Outcome<Vec<String>> {
        blocking_ports(remote.session, "network_id", remote.id()).await
    }

    async fn differences(&self, remote: &Remote<'_>, _: &Json, differences: &mut Map) -> Outcome {
        rbac_policy::ignore_policy_sharing(remote, differences).await?;
        agents::DHCP.differences(remote, differences).await
    }

    async fn attribute(&self, remote: &Remote<'_>, _: &Json, name: &str) -> Outcome<Option<Value>> {
        if name != "segments" || !remote.session.has_extension("segment").await? {
            return Ok(None);
        }
        let mut segments = remote.session.list(&SEGMENTS, &[("network_id", remote.id())]).await?;
        // The one that came with the network has no name, and templates take it to be the first.
        segments.sort_by_key(|segment| !segment["name"].is_null());
        Ok(Some(Value::list(segments.iter().map(marker::hidden))))
    }
}
