//! The attributes that are more than a field of the server.

use calor_model::{Map, Value};
use calor_openstack::collections::{FLOATING_IPS, NETWORKS};
use calor_openstack::http::Method;
use futures_util::future::try_join_all;
use serde_json::{Value as Json, json};

use super::{held_ports, networks};
use crate::cloud::{Items, Outcome, StepError, Text};
use crate::neutron;
use crate::rest::Remote;

pub(super) const MAC_ADDRESS: &str = "OS-EXT-IPS-MAC:mac_addr";
/// Each console's name in Heat, which is its type in Nova, and its protocol.
const CONSOLES: [(&str, &str); 6] = [
    ("novnc", "vnc"),
    ("xvpvnc", "vnc"),
    ("spice-html5", "spice"),
    ("rdp-html5", "rdp"),
    ("serial", "serial"),
    ("webmks", "mks"),
];

pub(super) async fn read(remote: &Remote<'_>, item: &Json, name: &str) -> Outcome<Option<Value>> {
    Ok(Some(match name {
        "addresses" => addresses(remote, item).await?,
        "console_urls" => console_urls(remote).await?,
        "first_address" => {
            let used = by_network(item).filter_map(|(name, list)| Some((name, list.first()?)));
            used.max_by_key(|(name, _)| *name).map_or("", |(_, first)| first["addr"].str()).into()
        }
        "instance_name" => (&item["OS-EXT-SRV-ATTR:instance_name"]).into(),
        "networks" => networks(remote, item).await?,
        "os_collect_config" => crate::software::collector_settings(remote.job),
        _ => return Ok(None),
    }))
}

pub(super) fn all_addresses(item: &Json) -> impl Iterator<Item = &Json> {
    by_network(item).flat_map(|(_, addresses)| addresses)
}

fn by_network(item: &Json) -> impl Iterator<Item = (&str, &[Json])> {
    item["addresses"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, list)| (name.as_str(), list.items()))
}

/// The addresses on each network, under both its name and its id.
async fn networks(remote: &Remote<'_>, item: &Json) -> Outcome<Value> {
    let plain = |list: &[Json]| Value::list(list.iter().map(|address| &address["addr"]));
    let mut networks: Map =
        by_network(item).map(|(name, list)| (name.into(), plain(list))).collect();
    for id in network_ids(remote, item).await? {
        let name = match remote.job.peer(&id).map(|peer| peer.attributes["name"].clone()) {
            Some(name) if networks.contains_key(name.str()) => name,
            _ => Value::from(&remote.session.find(&NETWORKS, &id).await?["name"]),
        };
        if let Some(addresses) = networks.get(name.str()).cloned() {
            networks.insert(id.into(), addresses);
        }
    }
    Ok(networks.into())
}

/// From the stack's own records where they tell, which costs no request.
async fn network_ids(remote: &Remote<'_>, item: &Json) -> Outcome<Vec<String>> {
    let recorded = |entry: &Value| {
        let Some(id) = entry["port"].text().or(entry["subnet"].text()) else {
            return entry["network"].text().map(str::to_owned);
        };
        remote.job.peer(id)?.properties["network"].text().map(str::to_owned)
    };
    let entries = networks::entries(remote.properties());
    if let Some(ids) =
        entries.iter().map(recorded).collect::<Option<Vec<_>>>().filter(|ids| !ids.is_empty())
    {
        return Ok(ids);
    }
    let ports = held_ports::ports(remote, item).await?;
    Ok(ports.iter().map(|port| port["network_id"].str().to_owned()).collect())
}

/// The same, with each address's port, subnets and network.
async fn addresses(remote: &Remote<'_>, item: &Json) -> Outcome<Value> {
    let session = remote.session;
    let mut ports = held_ports::ports(remote, item).await?;
    ports.sort_by_key(|port| {
        all_addresses(item).position(|shown| shown[MAC_ADDRESS] == port["mac_address"])
    });
    let filters: Vec<_> = ports.iter().map(|port| ("port_id", port["id"].str())).collect();
    let floating =
        if ports.is_empty() { Vec::new() } else { session.list(&FLOATING_IPS, &filters).await? };
    let mut addresses = Map::new();
    for port in &ports {
        let network = neutron::network_of(session, port).await?;
        let subnets = neutron::subnets_of(session, port).await?;
        let describe = |address: &Json, kind: &str, id: &Json| {
            let version = if address.str().contains(':') { 6 } else { 4 };
            Value::from(
                json!({"addr": address, "version": version, MAC_ADDRESS: port["mac_address"],
                               "OS-EXT-IPS:type": kind, "port": id}),
            )
        };
        let mut described = Vec::new();
        for fixed in port["fixed_ips"].items() {
            let leads_here = |it: &&Json| {
                it["port_id"] == port["id"] && it["fixed_ip_address"] == fixed["ip_address"]
            };
            let floating = floating.iter().filter(leads_here);
            described.extend(
                floating.map(|it| describe(&it["floating_ip_address"], "floating", &Json::Null)),
            );
            let fixed = describe(&fixed["ip_address"], "fixed", &port["id"]);
            described.push(fixed.with("subnets", subnets.clone()).with("network", network.clone()));
        }
        for key in [network["name"].str(), network["id"].str()] {
            let listed = addresses.entry(key.into()).or_default();
            *listed = [listed.items(), &described].concat().into();
        }
    }
    Ok(addresses.into())
}

/// A console that the cloud does not offer has the reason in place of its URL.
async fn console_urls(remote: &Remote<'_>) -> Outcome<Value> {
    let urls = CONSOLES.map(|(kind, protocol)| async move {
        let request = remote.request(Method::POST, &["remote-consoles"]);
        let request = request.body(json!({"remote_console": {"protocol": protocol, "type": kind}}));
        let url = match request.repeatable().probing().field("remote_console").await {
            Ok(console) => console["url"].str().to_owned(),
            Err(error) if error.status().is_some() && !error.is_from_proxy() => {
                format!("no such console: {}", error.message())
            }
            Err(error) => return Err(StepError::from(error)),
        };
        Ok((kind, url))
    });
    Ok(Value::map(try_join_all(urls).await?))
}
