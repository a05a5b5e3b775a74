use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::collections::FLOATING_IPS;
use calor_openstack::{ErrorKind, Peers, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::{Definition, Link, Linked, Outcome, Text, Work, claims, despite_conflicts};
use crate::rest::same_scalar;

pub(super) const FLOATING_IP_ASSOCIATION: Definition = Definition {
    relations,
    ..Definition::new("OS::Neutron::FloatingIPAssociation", &Linked(Association))
};

fn relations(properties: &Value) -> Relations {
    let (floating_ip, port) = (&properties["floatingip_id"], &properties["port_id"]);
    Relations {
        awaits: vec![claims::routes_out()],
        queues: vec![floating_ip.clone()],
        claims: claims::association(floating_ip, port, &Release::Delete).collect(),
        ..Relations::default()
    }
}

struct Association;

#[async_trait]
impl Link for Association {
    const SERVICE: Service = Service::Network;
    const KEY: &[&str] = &["floatingip_id", "port_id"];

    fn taken(&self, _: &Value) -> Option<String> {
        None
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let item = session.read(&FLOATING_IPS, link["floatingip_id"].str(), Peers::Ids).await?;
        let address = link["fixed_ip_address"].text().map(Json::from);
        Ok(item.filter(|item| {
            item["port_id"] == link["port_id"].str()
                && address.is_none_or(|address| same_scalar(&address, &item["fixed_ip_address"]))
        }))
    }

    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let port = link["port_id"].str();
        associate(work.session, link["floatingip_id"].str(), port, &link["fixed_ip_address"]).await
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let is_ours = |port: &str| port == link["port_id"].str();
        dissociate(work.session, link["floatingip_id"].str(), is_ours).await
    }
}

pub(crate) async fn associate(
    session: &Session,
    floating_ip: &str,
    port: &str,
    address: &Value,
) -> Outcome {
    let changes = json!({"port_id": port, "fixed_ip_address": address.text()});
    despite_conflicts(|| session.update(&FLOATING_IPS, floating_ip, changes.clone())).await?;
    Ok(())
}

/// Leaves the floating IP alone if it has since been given to a port that is not ours.
pub(crate) async fn dissociate(
    session: &Session,
    floating_ip: &str,
    is_ours: impl Fn(&str) -> bool,
) -> Outcome {
    let item = session.read(&FLOATING_IPS, floating_ip, Peers::Ids).await?;
    if !item.is_some_and(|item| item["port_id"].text().is_some_and(&is_ours)) {
        return Ok(());
    }
    match session.update(&FLOATING_IPS, floating_ip, json!({"port_id": null})).await {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
