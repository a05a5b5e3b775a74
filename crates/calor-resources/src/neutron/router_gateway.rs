use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::collections::ROUTERS;
use calor_openstack::{Peers, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::earlier::Occupant;
use crate::cloud::{
    Definition, Link, Linked, Need, Outcome, Text, Work, claims, despite_conflicts,
};

const GATEWAY: &str = "external_gateway_info";

pub(super) const ROUTER_GATEWAY: Definition = Definition {
    needs: &[Need::extension("router")],
    relations,
    ..Definition::new("OS::Neutron::RouterGateway", &Linked(Gateway))
};

fn relations(link: &Value) -> Relations {
    let router = &link["router_id"];
    Relations {
        provides: vec![claims::routes_out()],
        awaits: vec![claims::subnets_of(&link["network"])],
        queues: vec![router.clone()],
        claims: Vec::from_iter(claims::on("the gateway of router", router, &Release::Delete)),
        ..Relations::default()
    }
}

struct Gateway;

#[async_trait]
impl Link for Gateway {
    const SERVICE: Service = Service::Network;
    const KEY: &[&str] = &["router_id", "network"];

    fn taken(&self, _: &Value) -> Option<String> {
        None
    }

    /// A gateway that is moved gives up its address, and Neutron lets few ask for one again.
    async fn occupant(&self, work: &Work<'_>, link: &Value) -> Outcome<Option<Occupant>> {
        let router = work.session.read(&ROUTERS, link["router_id"].str(), Peers::Ids).await?;
        let router = router.unwrap_or_default();
        let (id, Some(network)) = (router["id"].str(), router[GATEWAY]["network_id"].text()) else {
            return Ok(None);
        };
        let what = format!("the gateway of router {id}");
        work.require_unheld(&what, id, |theirs| !theirs[GATEWAY].is_null()).await?;
        let obstacle = (network != link["network"].str()).then(|| {
            format!("router {id} has a gateway on network {network}, whose address would be lost")
        });
        let ids = vec![format!("{id}:{network}")];
        Ok(Some(Occupant { what, state: network.into(), ids, obstacle }))
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let router = session.read(&ROUTERS, link["router_id"].str(), Peers::Ids).await?;
        let gateway = router.map(|router| router[GATEWAY].clone());
        Ok(gateway.filter(|gateway| gateway["network_id"] == link["network"].str()))
    }

    /// Setting a gateway that is there would reset the rest of it, such as `enable_snat`.
    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        if self.read(work.session, link).await?.is_some() {
            return Ok(());
        }
        set(work.session, link, json!({"network_id": link["network"].str()})).await
    }

    /// A gateway on another network is no longer ours.
    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        match self.read(work.session, link).await? {
            Some(_) => set(work.session, link, json!({})).await,
            None => Ok(()),
        }
    }
}

async fn set(session: &Session, link: &Value, gateway: Json) -> Outcome {
    let router = link["router_id"].str();
    despite_conflicts(|| session.update(&ROUTERS, router, json!({GATEWAY: gateway}))).await?;
    Ok(())
}
