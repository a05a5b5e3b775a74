//! A router's static routes, one to a resource or in sets.

use std::net::IpAddr;

use async_trait::async_trait;
use calor_core::Relations;
use calor_model::Value;
use calor_openstack::collections::ROUTERS;
use calor_openstack::{ErrorKind, Peers, Request, Service, Session};
use ipnet::IpNet;
use serde_json::{Value as Json, json};

use crate::cloud::{
    Definition, Items, Link, Linked, Members, Membership, Need, Others, Outcome, Text, Work,
    claims, despite_conflicts,
};

const ATOMIC: &str = "extraroute-atomic";

pub(super) const EXTRA_ROUTE: Definition = Definition {
    needs: &[Need::extension("extraroute")],
    relations: |link| {
        let routes = Value::map([("routes", Value::list([link.without("router_id")]))]);
        relations(&routes, &link["router_id"])
    },
    ..Definition::new("OS::Neutron::ExtraRoute", &Linked(Route))
};

pub(super) const EXTRA_ROUTE_SET: Definition = Definition {
    // OVN serves the atomic calls without announcing them.
    needs: &[Need::extension("extraroute")],
    relations: |properties| relations(properties, &properties["router"]),
    ..Definition::new(
        "OS::Neutron::ExtraRouteSet",
        &Membership { service: Service::Network, owner: "router", members: &ROUTES },
    )
};

const ROUTES: Members = Members {
    property: "routes",
    wanted: |properties, _| properties["routes"].to_json().items().iter().map(canonical).collect(),
    list: |session, router| session.get(Service::Network, ["routers", router]),
    key: "router",
    listed: |held| held["routes"].items().iter().map(canonical).collect(),
    add: |session, router, routes| call(session, router, "add_extraroutes", routes),
    remove: |session, router, routes| call(session, router, "remove_extraroutes", routes),
    together: true,
    others: Others::Reserved,
};

/// A next hop must be on a subnet that the router already has a port on.
fn relations(routes: &Value, router: &Value) -> Relations {
    Relations {
        awaits: vec![claims::routes_out()],
        queues: vec![router.clone()],
        claims: ROUTES.claims(routes, router),
        ..Relations::default()
    }
}

fn canonical(route: &Json) -> Json {
    let (destination, hop) = (route["destination"].str(), route["nexthop"].str());
    json!({
        "destination": destination.parse::<IpNet>().map_or(destination.into(), |it| it.to_string()),
        "nexthop": hop.parse::<IpAddr>().map_or(hop.into(), |it| it.to_string()),
    })
}

fn call(session: &Session, router: &str, action: &str, routes: &Json) -> Request {
    let request = session.put(Service::Network, ["routers", router, action]);
    request.body(json!({"router": {"routes": routes}}))
}

struct Route;

#[async_trait]
impl Link for Route {
    const SERVICE: Service = Service::Network;
    const KEY: &[&str] = &["router_id", "destination", "nexthop"];

    /// An IPv6 address has colons of its own, so the prefix length marks the place.
    fn parse(&self, id: &str) -> Option<Value> {
        let (router, route) = id.split_once(':')?;
        let (network, rest) = route.split_once('/')?;
        let (length, hop) = rest.split_once(':')?;
        let destination = format!("{network}/{length}");
        Some(Value::map([("router_id", router), ("destination", &destination), ("nexthop", hop)]))
    }

    fn taken(&self, link: &Value) -> Option<String> {
        Some(format!("router {} already has this route", link["router_id"].str()))
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let router = session.read(&ROUTERS, link["router_id"].str(), Peers::Ids).await?;
        let (router, route) = (router.unwrap_or_default(), canonical(&link.to_json()));
        Ok(router["routes"].items().iter().map(canonical).find(|held| *held == route))
    }

    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        change(work.session, link, Change::Add).await
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        match change(work.session, link, Change::Remove).await {
            Err(error) if error.is(ErrorKind::NotFound) => Ok(()),
            outcome => outcome,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Add,
    Remove,
}

/// Without the atomic calls the whole list is written back, unless the router has changed since.
async fn change(session: &Session, link: &Value, change: Change) -> Outcome {
    let (id, route) = (link["router_id"].str(), canonical(&link.to_json()));
    if session.has_extension(ATOMIC).await? {
        let request = if change == Change::Add { ROUTES.add } else { ROUTES.remove };
        request(session, id, &json!([route])).send().await?;
        return Ok(());
    }
    let attempt = || async {
        let router = (ROUTES.list)(session, id).field("router").await?;
        let (same, mut routes): (Vec<_>, Vec<_>) =
            router["routes"].items().iter().partition(|held| canonical(held) == route);
        // Routes go back as they came, with any field that calor does not know.
        if change == Change::Add {
            routes.extend(if same.is_empty() { vec![&route] } else { same });
        }
        let mut request = session.put(Service::Network, ["routers", id]);
        if let Some(revision) = router["revision_number"].as_i64() {
            request = request.header("if-match", format!("revision_number={revision}"));
        }
        request.body(json!({"router": {"routes": routes}})).send().await
    };
    despite_conflicts(attempt).await?;
    Ok(())
}
