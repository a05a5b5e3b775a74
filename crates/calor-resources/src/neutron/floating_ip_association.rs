use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::collections::{FLOATING_IPS, PORTS};
use calor_openstack::{ErrorKind, Peers, Service, Session};
use serde_json::{Value as Json, json};

use super::following::{address_on, follow_port};
use crate::cloud::earlier::Occupant;
use crate::cloud::{Definition, Link, Linked, Outcome, Text, Work, claims, despite_conflicts};
use crate::rest::same_scalar;

pub(super) const FLOATING_IP_ASSOCIATION: Definition = Definition {
    relations,
    follows: |it, updates| follow_port("port_id", &it["port_id"], &it["fixed_ip_address"], updates),
    ..Definition::new("OS::Neutron::FloatingIPAssociation", &Linked(Association))
};

fn relations(properties: &Value) -> Relations {
    let (floating_ip, port) = (&properties["floatingip_id"], &properties["port_id"]);
    Relations {
        awaits: vec![claims::routes_out()],
        queues: vec![floating_ip.clone(), port.clone()],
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

    /// One that is there already may lead to an address that the port has given up.
    async fn ensure(&self, work: &Work<'_>, link: &Value) -> Outcome<Json> {
        let (id, port) = (link["floatingip_id"].str(), link["port_id"].str());
        let address = address_on(work.session, id, port, &link["fixed_ip_address"]).await?;
        associate(work.session, id, port, &address).await.map(|()| Json::Null)
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        self.put_back(work, link, &Json::Null).await
    }

    async fn occupant(&self, work: &Work<'_>, link: &Value) -> Outcome<Option<Occupant>> {
        association_of(work, link["floatingip_id"].str()).await
    }

    async fn put_back(&self, work: &Work<'_>, link: &Value, state: &Json) -> Outcome {
        let is_ours = |port: &str| port.eq_ignore_ascii_case(link["port_id"].str());
        dissociate(work, link["floatingip_id"].str(), state, is_ours).await
    }
}

/// Where a floating IP leads, if anywhere. It fails if a property of another stack's floating IP
/// or server says so.
pub(crate) async fn association_of(
    work: &Work<'_>,
    floating_ip: &str,
) -> Outcome<Option<Occupant>> {
    let item = work.session.read(&FLOATING_IPS, floating_ip, Peers::Ids).await?.unwrap_or_default();
    let (id, Some(port)) = (item["id"].str(), item["port_id"].text()) else { return Ok(None) };
    let what = format!("the association of floating IP {id}");
    let leads = |it: &Value| it["port_id"].text().or(it["InstanceId"].text()).is_some();
    work.require_unheld(&what, id, leads).await?;
    let mut ids = vec![format!("{id}:{port}")];
    let port_item = work.session.show(&PORTS, port).await?.unwrap_or_default();
    if let Some(server) = port_item["device_id"].text() {
        let names_it = |entry: &Value| entry["floating_ip"].str() == id;
        work.require_unheld(&what, server, |it| it["networks"].items().iter().any(names_it))
            .await?;
        ids.push(format!("{id}:{server}"));
    }
    let state = json!({"port_id": port, "fixed_ip_address": item["fixed_ip_address"]});
    Ok(Some(Occupant { what, state, ids, obstacle: None }))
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

/// Leads the floating IP back to where `earlier` has it, or nowhere. It is left alone if it has
/// since been given to a port that is not ours.
pub(crate) async fn dissociate(
    work: &Work<'_>,
    floating_ip: &str,
    earlier: &Json,
    is_ours: impl Fn(&str) -> bool,
) -> Outcome {
    let session = work.session;
    let item = session.read(&FLOATING_IPS, floating_ip, Peers::Ids).await?.unwrap_or_default();
    if !item["port_id"].text().is_some_and(&is_ours) {
        return Ok(());
    }
    if let Some(port) = earlier["port_id"].text() {
        let address = &earlier["fixed_ip_address"];
        if item["port_id"] == port && item["fixed_ip_address"] == *address {
            return Ok(());
        }
        match associate(session, floating_ip, port, &address.into()).await {
            Err(error) if error.is_lasting() => {
                let why = calor_core::Failure::from(error);
                work.job.note(&format!("the floating IP cannot go back to port {port}: {why}"));
            }
            outcome => return outcome,
        }
    }
    match session.update(&FLOATING_IPS, floating_ip, json!({"port_id": null})).await {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
