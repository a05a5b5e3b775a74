//! The floating IPs of Nova's old network service, which Neutron now provides.

use std::net::Ipv4Addr;

use async_trait::async_trait;
use calor_core::{Diff, Follow, Relations, Release, Updates};
use calor_model::Value;
use calor_openstack::collections::{FLOATING_IPS, PORTS};
use calor_openstack::{Peers, Service, Session};
use serde_json::Value as Json;

use crate::cloud::earlier::Occupant;
use crate::cloud::{Definition, Items, Link, Linked, Outcome, StepError, Text, Work, claims};
use crate::neutron::{
    FORWARDS, MARK, address_on, associate, association_of, dissociate, follow_port,
    only_external_network,
};
use crate::rest::{Body, Field, Hooks, Remote, Rest};

const NETWORK: &str = "floating_network_id";

pub(super) const FLOATING_IP: Definition = Definition {
    relations: |_| Relations { awaits: vec![claims::all_subnets()], ..Relations::default() },
    ..Definition::new("OS::Nova::FloatingIP", &REST)
};

pub(super) const ASSOCIATION: Definition = Definition {
    relations,
    follows,
    ..Definition::new("OS::Nova::FloatingIPAssociation", &Linked(Association))
};

const REST: Rest = Rest {
    fields: &[Field::new("pool").to(NETWORK)],
    shown_as: &[("ip", "floating_ip_address"), ("pool", NETWORK)],
    cascade: Some(FORWARDS),
    hooks: &FloatingIp,
    ..Rest::new(FLOATING_IPS, MARK)
};

struct FloatingIp;

#[async_trait]
impl Hooks for FloatingIp {
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        if diff.is_none() && !body.fields.contains_key(NETWORK) {
            body.set(NETWORK, only_external_network(remote.session, "name one in `pool`").await?);
        }
        Ok(())
    }
}

fn relations(link: &Value) -> Relations {
    let floating_ip = &link["floating_ip"];
    Relations {
        awaits: vec![claims::routes_out()],
        queues: vec![floating_ip.clone()],
        ..claims::holding(claims::association(floating_ip, &Value::NULL, &Release::Delete))
    }
}

/// The server's first address goes with its interfaces, and with the ports that it was given.
fn follows(link: &Value, updates: Updates<'_>) -> Option<Follow> {
    let server = updates(&link["server_id"])?;
    if server.has("networks") {
        let leader = link["server_id"].clone();
        return Some(Follow { property: "server_id", leader, obstacle: None });
    }
    let first = server.new["networks"].items().first()?;
    follow_port("server_id", &first["port"], &Value::NULL, updates)
}

struct Association;

#[async_trait]
impl Link for Association {
    const SERVICE: Service = Service::Network;
    const KEY: &[&str] = &["floating_ip", "server_id"];

    fn taken(&self, _: &Value) -> Option<String> {
        None
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let item = session.read(&FLOATING_IPS, link["floating_ip"].str(), Peers::Ids).await?;
        let Some(port) = item.as_ref().and_then(|it| it["port_id"].text()) else { return Ok(None) };
        let port = session.read(&PORTS, port, Peers::Ids).await?.unwrap_or_default();
        Ok(item.filter(|_| port["device_id"] == link["server_id"].str()))
    }

    /// One that is there already may lead to an address that its port has given up.
    async fn ensure(&self, work: &Work<'_>, link: &Value) -> Outcome<Json> {
        match self.read(work.session, link).await? {
            Some(item) => {
                let (id, port) = (item["id"].str(), item["port_id"].str());
                let address = address_on(work.session, id, port, &Value::NULL).await?;
                associate(work.session, id, port, &address).await?
            }
            None => self.make(work, link).await?,
        }
        Ok(Json::Null)
    }

    /// It leads to the server's first IPv4 address.
    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let server = link["server_id"].str();
        let request = work.session.get(Service::Compute, ["servers", server, "os-interface"]);
        let interfaces = request.list("interfaceAttachments").await?;
        let (port, address) = interfaces
            .iter()
            .find_map(ipv4_address)
            .ok_or_else(|| StepError::new(format!("server {server} has no IPv4 address")))?;
        associate(work.session, link["floating_ip"].str(), port, &address.into()).await
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        self.put_back(work, link, &Json::Null).await
    }

    async fn occupant(&self, work: &Work<'_>, link: &Value) -> Outcome<Option<Occupant>> {
        association_of(work, link["floating_ip"].str()).await
    }

    async fn put_back(&self, work: &Work<'_>, link: &Value, state: &Json) -> Outcome {
        let Some(item) = self.read(work.session, link).await? else { return Ok(()) };
        dissociate(work, link["floating_ip"].str(), state, |port| item["port_id"] == port).await
    }
}

/// An interface's port and its first IPv4 address.
fn ipv4_address(interface: &Json) -> Option<(&str, &str)> {
    let mut addresses = interface["fixed_ips"].items().iter().map(|it| it["ip_address"].str());
    Some((interface["port_id"].str(), addresses.find(|it| it.parse::<Ipv4Addr>().is_ok())?))
}
