use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::collections::PORTS;
use calor_openstack::{Peers, Request, Service, Session};
use serde_json::{Value as Json, json};

use super::ports_of;
use crate::cloud::{
    Definition, Items, Link, Linked, Need, Outcome, Text, Work, claims, despite_conflicts,
};

const INTERFACE_OWNERS: &[&str] = &[
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
];

pub(super) const ROUTER_INTERFACE: Definition = Definition {
    needs: &[Need::extension("router")],
    validate: |checks| checks.exactly_one(&["subnet", "port"]),
    relations,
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

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let router = link["router"].str();
        let ports = match end(link) {
            ("port", id) => session.read(&PORTS, id, Peers::Ids).await?.into_iter().collect(),
            (_, subnet) => {
                let mut ports = ports_of(session, router).await?;
                ports.retain(|port| {
                    port["fixed_ips"].items().iter().any(|it| it["subnet_id"] == subnet)
                });
                ports
            }
        };
        Ok(ports.into_iter().find(|port| {
            port["device_id"] == router && INTERFACE_OWNERS.contains(&port["device_owner"].str())
        }))
    }

    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        call(work, link, "add_router_interface").once().send().await?;
        Ok(())
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let request = call(work, link, "remove_router_interface");
        despite_conflicts(|| request.optional()).await?;
        Ok(())
    }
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
