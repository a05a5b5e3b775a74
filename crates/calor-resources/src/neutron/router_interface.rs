use async_trait::async_trait;
use calor_core::{Failure, Origin, Relations, Release};
use calor_model::Value;
use calor_openstack::collections::PORTS;
use calor_openstack::{Peers, Request, Service, Session};
use serde_json::{Value as Json, json};

use super::ports_of;
use crate::cloud::{
    Definition, Items, Link, Linked, Need, Outcome, StepError, Text, Work, claims,
    despite_conflicts,
};

/// The note of the interface's port.
const PORT: &str = "port";
pub(crate) const INTERFACE_OWNERS: &[&str] = &[
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
];

pub(super) const ROUTER_INTERFACE: Definition = Definition {
    needs: &[Need::extension("router")],
    validate: |checks| checks.exactly_one(&["subnet", "port"]),
    relations,
    consumes: Some("port"),
    ..Definition::new("OS::Neutron::RouterInterface", &Linked(Interface))
};

/// A port is not claimed: Neutron deletes it with its interface, so it cannot be handed on.
fn relations(properties: &Value) -> Relations {
    let gateway = claims::on("the gateway of subnet", &properties["subnet"], &Release::Delete);
    Relations {
        provides: vec![claims::routes_out()],
        claims: gateway.into_iter().collect(),
        ..Relations::default()
    }
}

struct Interface;

#[async_trait]
impl Link for Interface {
    const SERVICE: Service = Service::Network;

    fn id(&self, link: &Value) -> String {
        let (kind, id) = end(link);
        format!("{}:{kind}_id={id}", link["router"].str())
    }

    fn parse(&self, id: &str) -> Option<Value> {
        let (router, end) = id.split_once(':')?;
        let (kind, id) = end.split_once("_id=").unwrap_or(("subnet", end));
        Some(Value::map([("router", router), (kind, id)]))
    }

    fn taken(&self, link: &Value) -> Option<String> {
        let (kind, id) = end(link);
        Some(format!("router {} already has an interface on {kind} {id}", link["router"].str()))
    }

    /// The plan has checked this, unless it did not know the port.
    async fn prepare(&self, work: &Work<'_>) -> Outcome {
        match end(work.properties()) {
            ("port", id) if work.job.peer(id).is_none_or(|peer| peer.is_external()) => {
                Err(Failure::consuming("port", id).into())
            }
            _ => Ok(()),
        }
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let router = link["router"].str();
        let ports = match end(link) {
            ("port", id) => session.read(&PORTS, id, Peers::Ids).await?.into_iter().collect(),
            (_, subnet) => {
                let mut ports = ports_of(session, router).await?;
                ports.retain(|port| is_on(subnet, port));
                ports
            }
        };
        Ok(ports.into_iter().find(|port| is_interface_of(router, port)))
    }

    /// Asking for the port by its id also keeps a short list from passing for an absence.
    async fn glance(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        let (link, noted) = (work.properties(), work.job.data(PORT));
        let Some((id, subnet)) = noted.text().zip(link["subnet"].text()) else { return Ok(None) };
        let port = work.session.read(&PORTS, id, Peers::Ids).await?;
        Ok(port.filter(|port| is_interface_of(link["router"].str(), port) && is_on(subnet, port)))
    }

    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let reply = call(work, link, "add_router_interface").once().send().await?;
        work.job.set_data(PORT, &reply.json().unwrap_or_default()["port_id"]);
        Ok(())
    }

    /// Neutron has no way to take a port off a router but to delete it. Clearing the port's
    /// `device_id` only hides it: the router goes on holding it, and cannot be deleted.
    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let (job, is_given) = (work.job, end(link).0 == "port");
        if (is_given || !matches!(job.record().origin, Origin::Made(_)))
            && let Some(port) = self.read(work.session, link).await?
            && job.permit_cascade(port["id"].str()).is_none()
        {
            let (id, holder) = (port["id"].str(), job.holder_of(port["id"].str()).await?);
            if let Some(whose) = holder.or(is_given.then(|| "no stack's".to_owned())) {
                let message = format!("the interface would take along port {id}, which is {whose}");
                let hint = "remove or replace the port too, or `calor forget` the interface";
                return Err(StepError::hinting(message, hint));
            }
        }
        let request = call(work, link, "remove_router_interface");
        despite_conflicts(|| request.optional()).await?;
        Ok(())
    }
}

fn is_interface_of(router: &str, port: &Json) -> bool {
    port["device_id"] == router && INTERFACE_OWNERS.contains(&port["device_owner"].str())
}

fn is_on(subnet: &str, port: &Json) -> bool {
    port["fixed_ips"].items().iter().any(|it| it["subnet_id"] == subnet)
}

/// What the router is joined to, and its id.
fn end(link: &Value) -> (&'static str, &str) {
    link["subnet"].text().map_or(("port", link["port"].str()), |subnet| ("subnet", subnet))
}

fn call(work: &Work<'_>, link: &Value, action: &str) -> Request {
    let (kind, id) = end(link);
    let path = ["routers", link["router"].str(), action];
    work.session.put(Service::Network, path).body(json!({format!("{kind}_id"): id}))
}
