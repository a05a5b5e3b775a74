use async_trait::async_trait;
use calor_core::Diff;
use calor_openstack::collections::SUBNETS;
use calor_openstack::http::Method;
use calor_openstack::{Collection, Microversion, Request, Session};
use serde_json::{Value as Json, json};

use super::{MARK, SECURITY_SERVICES, collection};
use crate::cloud::{Checks, Definition, Items, Members, Others, Outcome, StepError, Text};
use crate::rest::{Body, Field, Hooks, Remote, Rest};

/// Later ones move the fields that Heat's properties and attributes name into a list of subnets.
const LAST_WITH_ONE_SUBNET: Microversion = Microversion(2, 50);

pub(crate) const SHARE_NETWORKS: Collection =
    collection("share-networks", "share_network", "share_networks").at(LAST_WITH_ONE_SUBNET);

const OF_SUBNET: &[&str] = &["cidr", "ip_version", "network_type", "segmentation_id"];

pub(super) const SHARE_NETWORK: Definition = Definition {
    validate,
    overwrites: |diff, property| {
        let is_sent = diff.has("neutron_network") || diff.has("neutron_subnet");
        property.starts_with("neutron_").then(|| calor_core::Overwrite::Whole.when(is_sent))
    },
    affects: &[("neutron_network", OF_SUBNET), ("neutron_subnet", OF_SUBNET)],
    ..Definition::new("OS::Manila::ShareNetwork", &REST)
};

const REST: Rest = Rest {
    fields: &[
        Field::new("neutron_network").to("neutron_net_id"),
        Field::new("neutron_subnet").to("neutron_subnet_id"),
        Field::apart("nova_network"),
    ],
    members: &[&SERVICES],
    hooks: &ShareNetwork,
    ..Rest::new(SHARE_NETWORKS, MARK)
};

const SERVICES: Members = Members {
    property: "security_services",
    wanted: |properties, _| properties["security_services"].to_json(),
    list: |session, id| {
        session.request_in(Method::GET, &SECURITY_SERVICES, &[]).query("share_network_id", id)
    },
    key: "security_services",
    listed: |held| held.items().iter().map(|it| it["id"].clone()).collect(),
    add: |session, id, service| act(session, id, "add_security_service", service),
    remove: |session, id, service| act(session, id, "remove_security_service", service),
    together: false,
    others: Others::Removed,
};

fn act(session: &Session, id: &str, action: &str, service: &Json) -> Request {
    let request = session.request_in(Method::POST, &SHARE_NETWORKS, &[id, "action"]);
    request.body(json!({action: {"security_service_id": service}}))
}

fn validate(checks: &mut Checks<'_>) {
    if checks.is_set("nova_network") {
        checks.error("nova_network", "Nova has no networks any more; use `neutron_network`");
    }
    if checks.is_set("neutron_network") && !checks.is_given("neutron_subnet") {
        checks.error("neutron_network", "`neutron_network` needs `neutron_subnet`");
    }
}

struct ShareNetwork;

#[async_trait]
impl Hooks for ShareNetwork {
    /// Manila takes the network and the subnet only together, and does not check that they match.
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        if diff.is_some_and(|diff| !diff.has("neutron_network") && !diff.has("neutron_subnet")) {
            return Ok(());
        }
        let properties = remote.properties();
        let subnet = match properties["neutron_subnet"].text() {
            Some(subnet) => remote.session.find(&SUBNETS, subnet).await?,
            None if diff.is_none() => return Ok(()),
            None => Json::Null.into(),
        };
        if let Some(network) =
            properties["neutron_network"].text().filter(|it| subnet["network_id"] != *it)
        {
            return Err(StepError::new(format!(
                "`neutron_subnet` is not on the network {network}"
            )));
        }
        body.set("neutron_net_id", subnet["network_id"].clone());
        body.set("neutron_subnet_id", subnet["id"].clone());
        Ok(())
    }
}
