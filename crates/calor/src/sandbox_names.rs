//! The file that gives the sandbox another cloud's names: read from disk, or drawn up from a cloud.

use std::path::Path;

use anyhow::Result;
use calor_engine::EngineError;
use calor_model::Diagnostic;
use calor_openstack::collections::{
    FLAVORS, IMAGES, KEY_PAIRS, NETWORKS, PORTS, ROUTERS, SECURITY_GROUPS, SUBNETS, VOLUME_TYPES,
};
use calor_openstack::{Collection, Service, Session};
use calor_sandbox::Names;
use calor_source::File;
use serde_json::{Map, Value as Json, json};

pub(crate) fn read(path: &Path) -> Result<Names> {
    let file = File::from_bytes(path.display().to_string(), &fs_err::read(path)?);
    let invalid = |diagnostic| EngineError::Invalid(vec![diagnostic]);
    let root = &file.document().map_err(|diagnostic| invalid(diagnostic.clone()))?.root;
    Ok(Names::new(&root.value().to_json()).map_err(|error| {
        let section = root.entry(&error.section);
        let entry = section.zip(error.entry).and_then(|(it, index)| it.value.items().get(index));
        let span = entry.map(|it| it.span()).or(section.map(|it| &it.key_span));
        invalid(Diagnostic::error(span.unwrap_or(root.span()), error.reason))
    })?)
}

/// What the project can name in a template. Only lists are asked for.
pub(crate) async fn survey(session: &Session) -> Result<Json> {
    let mut sections = Map::new();
    let mut add = |name: &str, entries: Vec<Json>| sections.insert(name.into(), entries.into());
    if session.has_service(Service::Image).await? {
        let mut images = listed(session, &IMAGES).await?;
        images.retain(|image| image["status"] == "active");
        add("images", entries(&images, &["min_disk", "min_ram"]));
    }
    if session.has_service(Service::Compute).await? {
        add("flavors", entries(&listed(session, &FLAVORS).await?, &["vcpus", "ram", "disk"]));
        add("zones", zones(session, Service::Compute).await?);
        let pairs = listed(session, &KEY_PAIRS).await?;
        add("key_pairs", pairs.iter().map(|pair| pair["keypair"]["name"].clone()).collect());
    }
    if session.has_service(Service::Volume).await? {
        add("volume_types", entries(&listed(session, &VOLUME_TYPES).await?, &[]));
        add("volume_zones", zones(session, Service::Volume).await?);
    }
    if session.has_service(Service::Network).await? {
        let mut groups = listed(session, &SECURITY_GROUPS).await?;
        // The sandbox makes that one itself.
        groups.retain(|group| group["name"] != "default");
        add("security_groups", entries(&groups, &[]));
        let networks = listed(session, &NETWORKS).await?;
        let subnets = session.list(&SUBNETS, &[]).await?;
        let networks: Vec<_> = networks.iter().map(|it| network(it, &subnets)).collect();
        add("routers", routers(session, &networks).await?);
        add("networks", networks);
    }
    Ok(sections.into())
}

/// In an order that makes two surveys comparable.
async fn listed(session: &Session, collection: &Collection) -> Result<Vec<Json>> {
    let mut items = session.list_within_reach(collection).await?;
    items.sort_by_cached_key(|item| (item["name"].to_string(), item["id"].to_string()));
    Ok(items)
}

fn entries(items: &[Json], fields: &[&str]) -> Vec<Json> {
    items.iter().map(|item| entry(item, fields)).collect()
}

fn entry(item: &Json, fields: &[&str]) -> Json {
    let present = ["name", "id"].iter().chain(fields).filter(|field| !item[field].is_null());
    present.map(|field| (*field, item[field].clone())).collect()
}

async fn zones(session: &Session, service: Service) -> Result<Vec<Json>> {
    let zones = session.get(service, ["os-availability-zone"]).list("availabilityZoneInfo").await?;
    let available = zones.iter().filter(|zone| zone["zoneState"]["available"] == true);
    Ok(available.map(|zone| zone["zoneName"].clone()).collect())
}

fn network(item: &Json, all_subnets: &[Json]) -> Json {
    let (is_external, is_shared) = (item["router:external"] == true, item["shared"] == true);
    let subnet = |(index, id): (usize, &Json)| {
        // A member may be kept from an external network's subnets.
        let Some(subnet) = all_subnets.iter().find(|subnet| subnet["id"] == *id) else {
            return json!({"id": id});
        };
        let mut described = entry(subnet, &[]);
        // A floating IP of the sandbox's must not be an address that leads to somebody.
        if is_shared || !is_external {
            for field in ["cidr", "gateway_ip", "enable_dhcp"] {
                described[field] = subnet[field].clone();
            }
        } else if subnet["ip_version"] == 6 {
            described["cidr"] = format!("2001:db8:{index:x}::/64").into();
        }
        described
    };
    let mut described = entry(item, &[]);
    for (flag, is_set) in [("external", is_external), ("shared", is_shared)] {
        if is_set {
            described[flag] = true.into();
        }
    }
    described["subnets"] = items(&item["subnets"]).enumerate().map(subnet).collect();
    described
}

/// Each with the subnets that it is the gateway of.
async fn routers(session: &Session, networks: &[Json]) -> Result<Vec<Json>> {
    if !session.has_extension("router").await? {
        return Ok(Vec::new());
    }
    let mut routers = Vec::new();
    for router in listed(session, &ROUTERS).await? {
        let mut described = entry(&router, &[]);
        let gateway = &router["external_gateway_info"]["network_id"];
        if networks.iter().any(|network| network["id"] == *gateway && network["external"] == true) {
            described["gateway"] = gateway.clone();
        }
        let filter = [("device_id", router["id"].as_str().unwrap_or_default())];
        let ports = session.list(&PORTS, &filter).await?;
        let is_joined = |subnet: &&Json| {
            let mut held = ports.iter().flat_map(|port| items(&port["fixed_ips"]));
            held.any(|it| {
                it["subnet_id"] == subnet["id"] && it["ip_address"] == subnet["gateway_ip"]
            })
        };
        let subnets = networks.iter().flat_map(|network| items(&network["subnets"]));
        described["subnets"] = subnets.filter(is_joined).map(|it| it["id"].clone()).collect();
        routers.push(described);
    }
    Ok(routers)
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}
