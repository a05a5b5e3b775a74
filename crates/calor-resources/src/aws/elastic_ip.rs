//! `AWS::EC2::EIP` and its association.

use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Job, Relations, Release};
use calor_model::{Problem, Step, Value};
use calor_openstack::Session;
use calor_openstack::collections::FLOATING_IPS;
use serde_json::Value as Json;

use super::{Translation, given};
use crate::cloud::{Outcome, RetryBudget, StepError, Text, claims, having};
use crate::neutron::{only_external_network, ports_of};

const OF_INSTANCE: &str = "the elastic address of instance";

pub(super) struct Address;

pub(super) struct Association;

#[async_trait]
impl Translation for Address {
    fn native(&self) -> &'static str {
        "OS::Neutron::FloatingIP"
    }

    fn sources(&self) -> &'static [(&'static str, &'static str)] {
        &[("port_id", "InstanceId")]
    }

    fn properties(&self, _: &Value, found: &Value) -> Value {
        as_found(found, ["floating_network", "port_id"])
    }

    async fn look_up(&self, session: &Session, own: &Value) -> Outcome<Value> {
        let hint = "use `OS::Neutron::FloatingIP`, which names its network";
        let network = only_external_network(session, hint).await?;
        let port = match own["InstanceId"].text() {
            Some(instance) => Value::from(&first_port(session, instance).await?["id"]),
            None => Value::NULL,
        };
        Ok(given([("floating_network", (&network).into()), ("port_id", port)]))
    }

    fn relations(&self, own: &Value) -> Option<Relations> {
        let claim = claims::on(OF_INSTANCE, &own["InstanceId"], &claims::by_clearing("InstanceId"));
        Some(Relations {
            awaits: vec![claims::routes_out()],
            claims: Vec::from_iter(claim),
            ..Relations::default()
        })
    }

    fn attribute(&self, job: &Job, _: &Value, _: &str) -> Value {
        job.physical_id().into()
    }

    fn reference(&self, native: &Value) -> Option<Value> {
        Some(native["floating_ip_address"].clone())
    }
}

#[async_trait]
impl Translation for Association {
    fn native(&self) -> &'static str {
        "OS::Neutron::FloatingIPAssociation"
    }

    fn sources(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn properties(&self, _: &Value, found: &Value) -> Value {
        as_found(found, ["floatingip_id", "port_id"])
    }

    fn validate(&self, own: &Value) -> Vec<Problem> {
        let may_have = |name| own[name].is_unknown() || own[name].text().is_some();
        let has = |name| own[name].text().is_some();
        let message = if (has("EIP") && has("AllocationId"))
            || !(may_have("EIP") || may_have("AllocationId"))
        {
            "give either `EIP` or `AllocationId`"
        } else if has("EIP") && !may_have("InstanceId") {
            "`EIP` needs `InstanceId`"
        } else if !may_have("InstanceId") && !may_have("NetworkInterfaceId") {
            "give `InstanceId` or `NetworkInterfaceId`"
        } else {
            return Vec::new();
        };
        vec![Problem::error(None::<Step>, message)]
    }

    async fn look_up(&self, session: &Session, own: &Value) -> Outcome<Value> {
        let floating_ip = match own["EIP"].text() {
            None => own["AllocationId"].clone(),
            Some(address) => {
                let filter = [("floating_ip_address", address)];
                let mut listed = having(session, &FLOATING_IPS, &filter).await?;
                // One list that lacks it proves nothing.
                if listed.is_empty() {
                    listed = having(session, &FLOATING_IPS, &filter).await?;
                }
                let missing = || StepError::new(format!("there is no floating IP {address}"));
                (&listed.first().ok_or_else(missing)?["id"]).into()
            }
        };
        let port = match own["NetworkInterfaceId"].text() {
            Some(port) => port.into(),
            None => Value::from(&first_port(session, own["InstanceId"].str()).await?["id"]),
        };
        Ok(given([("floatingip_id", floating_ip), ("port_id", port)]))
    }

    fn relations(&self, own: &Value) -> Option<Relations> {
        let release = &Release::Delete;
        let claims = claims::association(&own["AllocationId"], &own["NetworkInterfaceId"], release)
            .chain(claims::on("the association of address", &own["EIP"], release))
            .chain(claims::on(OF_INSTANCE, &own["InstanceId"], release));
        Some(Relations {
            awaits: vec![claims::routes_out()],
            claims: claims.collect(),
            ..Relations::default()
        })
    }

    /// An update could not tell which port an earlier, unfinished one had looked up.
    fn is_fixed(&self) -> bool {
        true
    }
}

/// The port that the instance has had the longest.
pub(super) async fn first_port(session: &Session, instance: &str) -> Outcome<Json> {
    // One list may leave a port out.
    let mut retry_budget = RetryBudget::new(Duration::from_secs(2));
    loop {
        let ports = ports_of(session, instance).await?;
        let age = |port: &Json| ["created_at", "id"].map(|key| port[key].str().to_owned());
        if let Some(first) = ports.into_iter().min_by_key(age) {
            return Ok(first);
        }
        if !retry_budget.wait().await {
            return Err(StepError::new(format!("instance {instance} has no port")));
        }
    }
}

fn as_found(found: &Value, names: [&str; 2]) -> Value {
    given(names.map(|name| (name, found.select(&[name.into()]))))
}
