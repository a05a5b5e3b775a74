//! Which agents serve a network or a router.

use calor_core::Diff;
use calor_model::{Map, Value};
use calor_openstack::http::Method;
use calor_openstack::{Error, ErrorKind, Service};
use serde_json::json;

use crate::cloud::{Outcome, Text};
use crate::rest::Remote;

pub(super) struct Scheduler {
    property: &'static str,
    /// Below the resource, its agents.
    agents: &'static str,
    /// Below an agent, its resources.
    hosted: &'static str,
    key: &'static str,
}

pub(super) const DHCP: Scheduler = Scheduler {
    property: "dhcp_agent_ids",
    agents: "dhcp-agents",
    hosted: "dhcp-networks",
    key: "network_id",
};
pub(super) const L3: Scheduler = Scheduler {
    property: "l3_agent_ids",
    agents: "l3-agents",
    hosted: "l3-routers",
    key: "router_id",
};

impl Scheduler {
    pub(super) async fn reconcile(&self, remote: &Remote<'_>, diff: Option<&Diff>) -> Outcome {
        let wanted = self.wanted(remote);
        if !diff.map_or(!wanted.is_empty(), |diff| diff.has(self.property)) {
            return Ok(());
        }
        let held = self.held(remote).await?;
        // A router that is not highly available must leave one agent before it can have another.
        for agent in &held {
            if !wanted.contains(agent) {
                let path = ["agents", agent, self.hosted, remote.id()];
                remote.session.delete(Service::Network, path).optional().await?;
            }
        }
        for agent in &wanted {
            if held.contains(agent) {
                continue;
            }
            let request = remote.session.post(Service::Network, ["agents", agent, self.hosted]);
            let outcome = request.body(json!({self.key: remote.id()})).send().await;
            // Neutron's own scheduler may have got there first.
            let is_conflict = |error: &Error| error.kind() == ErrorKind::Conflict;
            if !(outcome.as_ref().is_err_and(is_conflict)
                && self.held(remote).await?.contains(agent))
            {
                outcome?;
            }
        }
        Ok(())
    }

    pub(super) async fn differences(&self, remote: &Remote<'_>, differences: &mut Map) -> Outcome {
        let wanted = self.wanted(remote);
        if !wanted.is_empty() {
            let held = self.held(remote).await?;
            if !wanted.iter().all(|agent| held.contains(agent)) {
                differences.insert(self.property.into(), Value::list(held));
            }
        }
        Ok(())
    }

    fn wanted(&self, remote: &Remote<'_>) -> Vec<String> {
        let agents = remote.properties()[self.property].items();
        agents.iter().filter_map(Text::text).map(str::to_owned).collect()
    }

    async fn held(&self, remote: &Remote<'_>) -> Outcome<Vec<String>> {
        let agents = remote.request(Method::GET, &[self.agents]).list("agents").await?;
        Ok(agents.iter().map(|agent| agent["id"].str().to_owned()).collect())
    }
}
