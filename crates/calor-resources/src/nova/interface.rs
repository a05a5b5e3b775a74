use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::collections::PORTS;
use calor_openstack::{Peers, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::{
    Definition, Link, Linked, Outcome, RetryBudget, StepError, Text, Work, claims,
    despite_conflicts,
};

/// A guest can be slow to let go of a device.
const DETACHING: Duration = Duration::from_secs(120);

pub(super) const SERVER_INTERFACE: Definition = Definition {
    relations: |link| Relations {
        queues: vec![link["server"].clone()],
        claims: claims::on("port", &link["port"], &Release::Delete).into_iter().collect(),
        ..Relations::default()
    },
    ..Definition::new("Calor::ServerInterface", &Linked(Interface))
};

struct Interface;

#[async_trait]
impl Link for Interface {
    const SERVICE: Service = Service::Compute;
    const KEY: &[&str] = &["server", "port"];

    fn taken(&self, link: &Value) -> Option<String> {
        Some(format!("server {} already has port {}", link["server"].str(), link["port"].str()))
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let port = session.read(&PORTS, link["port"].str(), Peers::Ids).await?;
        Ok(port.filter(|port| port["device_id"] == link["server"].str()))
    }

    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let request =
            work.session.post(Service::Compute, ["servers", link["server"].str(), "os-interface"]);
        let request = request.body(json!({"interfaceAttachment": {"port_id": link["port"].str()}}));
        despite_conflicts(|| request.send()).await?;
        Ok(())
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let (server, port) = (link["server"].str(), link["port"].str());
        let request =
            work.session.delete(Service::Compute, ["servers", server, "os-interface", port]);
        match despite_conflicts(|| request.optional()).await {
            // A shelved server gives up no port until it is deleted.
            Err(error) if error.will_recur() && work.job.permit_cascade(server).is_some() => {
                return Ok(());
            }
            sent => drop(sent?),
        }
        work.job.waiting_for("the port to be detached");
        let mut retry_budget = RetryBudget::new(DETACHING);
        while self.read(work.session, link).await?.is_some() {
            if !retry_budget.wait().await {
                return Err(StepError::new(format!("server {server} does not let go of the port")));
            }
        }
        Ok(())
    }
}
