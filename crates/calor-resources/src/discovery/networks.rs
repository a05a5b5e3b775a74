//! Networks, subnets, routers, ports and floating IPs.

use std::collections::HashMap;
use std::net::IpAddr;

use calor_model::Value;
use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::survey::{Kind, Survey, omit, omit_usual};
use crate::cloud::{Items, Outcome, Text};
use crate::neutron::INTERFACE_OWNERS;

const NETWORK: Kind = ("OS::Neutron::Net", "net");
const SUBNET: Kind = ("OS::Neutron::Subnet", "subnet");
const ROUTER: Kind = ("OS::Neutron::Router", "router");
const INTERFACE: Kind = ("OS::Neutron::RouterInterface", "interface");
const ROUTE: Kind = ("OS::Neutron::ExtraRoute", "route");
const PORT: Kind = ("OS::Neutron::Port", "port");
const FLOATING_IP: Kind = ("OS::Neutron::FloatingIP", "floating IP");

/// What the things on networks need to know of them.
#[derive(Default)]
pub(super) struct Layout {
    pub ports: Vec<Json>,
    /// Those that are no stack's.
    pub floating_ips: Vec<Json>,
    /// The project's networks and subnets, by id.
    items: HashMap<String, Json>,
    /// The physical ids of each subnet's router interfaces.
    interfaces: HashMap<String, Vec<String>>,
}

pub(super) async fn read(survey: &mut Survey<'_>) -> Outcome<Layout> {
    let mut layout = Layout::default();
    for item in survey.list(NETWORK, "").await? {
        if survey.claim(&item) {
            survey.add(NETWORK, &item, |it| network(it, &item))?;
        }
        layout.items.insert(item["id"].str().to_owned(), item);
    }
    for item in survey.list(SUBNET, "").await? {
        if survey.claim(&item) {
            survey.add(SUBNET, &item, |it| subnet(it, &item))?;
            survey.join(item["id"].str(), item["network_id"].str());
        }
        layout.items.insert(item["id"].str().to_owned(), item);
    }
    let routers = survey.list_free(ROUTER, "").await?;
    for item in &routers {
        survey.add(ROUTER, item, router)?;
    }
    layout.ports = survey.list(PORT, "").await?;
    layout.floating_ips = survey.list_free(FLOATING_IP, "").await?;
    let mut of_router = HashMap::<_, Vec<_>>::new();
    for port in
        layout.ports.iter().filter(|it| INTERFACE_OWNERS.contains(&it["device_owner"].str()))
    {
        for (subnet, id) in add_interfaces(survey, &layout, port)? {
            of_router.entry(port["device_id"].str()).or_default().push(id.clone());
            layout.interfaces.entry(subnet).or_default().push(id);
        }
    }
    for item in &routers {
        let router = item["id"].str();
        for route in item["routes"].items() {
            let (destination, hop) = (route["destination"].str(), route["nexthop"].str());
            let id = format!("{router}:{destination}:{hop}");
            let link = [("router_id", router), ("destination", destination), ("nexthop", hop)];
            if !survey.is_held(&id)
                && let Some(entry) = survey.add_as(ROUTE, &id, "", Value::map(link))
            {
                entry.after = of_router.get(router).cloned().unwrap_or_default();
                survey.join(&id, router);
            }
        }
    }
    Ok(layout)
}

/// They come last, as they lead to ports and balancers. One that a server names is there already.
pub(super) async fn read_floating_ips(survey: &mut Survey<'_>, layout: &Layout) -> Outcome {
    let ports: HashMap<_, _> = layout.ports.iter().map(|port| (port["id"].str(), port)).collect();
    for item in &layout.floating_ips {
        let (id, port_id) = (item["id"].str(), item["port_id"].str());
        let port = ports.get(port_id).copied().unwrap_or(&Json::Null);
        let balancer = survey.attributes.get(port_id).map(|(balancer, _)| balancer.clone());
        // Whoever holds any other port has led the floating IP there.
        let is_led = survey.has(port_id) || balancer.is_some();
        let has_choice = is_led && port["fixed_ips"].items().len() > 1;
        let amend = |properties: Value| {
            let properties = omit(properties, &["floating_ip_address", "floating_subnet"]);
            let properties =
                if has_choice { properties } else { properties.without("fixed_ip_address") };
            if is_led { properties } else { properties.without("port_id") }
        };
        if let Some(entry) = survey.add(FLOATING_IP, item, amend)?.filter(|_| is_led) {
            entry.after = layout.ways_out(port);
        }
        let device = Some(port["device_id"].str()).filter(|device| survey.has(device));
        survey.join(id, balancer.as_deref().or(device).unwrap_or(port_id));
        let address = item["floating_ip_address"].str().to_owned();
        survey.attributes.insert(address, (id.to_owned(), "floating_ip_address"));
    }
    Ok(())
}

impl Layout {
    /// The router interfaces without which no floating IP can lead to the port.
    pub(super) fn ways_out(&self, port: &Json) -> Vec<String> {
        let subnets = port["fixed_ips"].items().iter().map(|fixed| fixed["subnet_id"].str());
        subnets.filter_map(|subnet| self.interfaces.get(subnet)).flatten().cloned().collect()
    }

    /// An address is worth keeping only on a subnet that the template makes.
    pub(super) fn is_pinned(&self, survey: &Survey<'_>, subnet: &str) -> bool {
        survey.has(subnet) && !self.is_automatic(subnet)
    }

    /// The subnet gives each port an address, and takes no wish for one.
    pub(super) fn is_automatic(&self, subnet: &str) -> bool {
        let mode = self.items.get(subnet).map(|it| it["ipv6_address_mode"].str());
        matches!(mode, Some("slaac" | "dhcpv6-stateless"))
    }

    /// Whether the port is as secure as a new one on its network.
    pub(super) fn has_usual_security(&self, port: &Json) -> bool {
        let network = self.items.get(port["network_id"].str());
        let is_open = |item: &Json| item["port_security_enabled"] == false;
        is_open(port) == network.is_some_and(is_open)
    }

    pub(super) fn add_port(
        &self,
        survey: &mut Survey<'_>,
        item: &Json,
        default_group: &str,
    ) -> Outcome {
        let fixed = item["fixed_ips"].items().iter().filter_map(|fixed| {
            let subnet = Some(fixed["subnet_id"].str()).filter(|it| !self.is_automatic(it))?;
            let address =
                self.is_pinned(survey, subnet).then(|| ("ip_address", fixed["ip_address"].str()));
            Some(Value::map([("subnet", subnet)].into_iter().chain(address)))
        });
        let fixed: Vec<_> = fixed.collect();
        let amend = |properties: Value| {
            let chosen = ["device_id", "device_owner", "mac_address", "propagate_uplink_status"];
            let mut it = omit(properties, &chosen);
            it = match (item["fixed_ips"].items(), fixed.is_empty()) {
                ([], _) => it.with("no_fixed_ips", true),
                (_, true) => it.without("fixed_ips"),
                _ => it.with("fixed_ips", fixed),
            };
            if self.has_usual_security(item) {
                it = it.without("port_security_enabled");
            }
            // Nova names its ports in DNS.
            if item["device_owner"].str().starts_with("compute:") {
                it = it.without("dns_name");
            }
            if let Some(pairs) = it.get("allowed_address_pairs") {
                let own = [("mac_address", Value::from(&item["mac_address"]))];
                it = it.with(
                    "allowed_address_pairs",
                    pairs.map_children(|it| omit_usual(it.clone(), &own)),
                );
            }
            match item["security_groups"].items() {
                [only] if only == default_group => it.without("security_groups"),
                [] if item["port_security_enabled"] == true && !is_routers(item) => {
                    it.with("security_groups", Vec::new())
                }
                _ => it,
            }
        };
        survey.add(PORT, item, amend).map(drop)
    }
}

/// Gives each interface's subnet and physical id. One at the gateway's address needs no port.
fn add_interfaces(
    survey: &mut Survey<'_>,
    layout: &Layout,
    port: &Json,
) -> Outcome<Vec<(String, String)>> {
    let (router, mut added) = (port["device_id"].str(), Vec::new());
    let is_gateway = |fixed: &Json| {
        layout
            .items
            .get(fixed["subnet_id"].str())
            .is_some_and(|it| it["gateway_ip"] == fixed["ip_address"])
    };
    let (fixed, is_named) = (port["fixed_ips"].items(), port["name"].text().is_some());
    let has_port = is_named || !fixed.iter().all(is_gateway);
    for fixed in fixed.iter().take(if has_port { 1 } else { usize::MAX }) {
        let subnet = fixed["subnet_id"].str();
        let (end, end_id) = if has_port { ("port", port["id"].str()) } else { ("subnet", subnet) };
        let id = format!("{router}:{end}_id={end_id}");
        // With one end in a stack of another state, nothing tells whose the interface is.
        let is_free = !survey.is_held(&id) && survey.has(subnet) && survey.claim(port);
        if !is_free {
            continue;
        }
        if has_port {
            layout.add_port(survey, port, "")?;
            survey.join(end_id, subnet);
        }
        survey.add_as(INTERFACE, &id, "", Value::map([("router", router), (end, end_id)]));
        survey.join(&id, end_id);
        added.push((subnet.to_owned(), id));
    }
    Ok(added)
}

fn is_routers(port: &Json) -> bool {
    INTERFACE_OWNERS.contains(&port["device_owner"].str())
}

fn network(properties: Value, item: &Json) -> Value {
    let properties = omit_usual(properties, &[("port_security_enabled", true.into())]);
    match item["router:external"] == true {
        true => {
            properties.with("value_specs", properties["value_specs"].with("router:external", true))
        }
        false => properties,
    }
}

fn subnet(properties: Value, item: &Json) -> Value {
    let properties = omit(properties, &["subnetpool", "prefixlen", "segment"]);
    let usual = item["cidr"].str().parse().ok().and_then(usual_addresses);
    match usual {
        _ if item["gateway_ip"].is_null() => properties.with("gateway_ip", Value::NULL),
        Some((gateway, pool)) if item["gateway_ip"] == gateway => {
            let pools = Value::from(json!([pool]));
            omit_usual(properties.without("gateway_ip"), &[("allocation_pools", pools)])
        }
        _ => properties,
    }
}

/// The gateway and the pool that Neutron chooses in an IPv4 range.
fn usual_addresses(range: IpNet) -> Option<(String, Json)> {
    let IpNet::V4(range) = range else { return None };
    let (first, last) = (range.network().to_bits(), range.broadcast().to_bits());
    let spell = |bits: Option<u32>| Some(IpAddr::V4(bits?.into()).to_string());
    let (start, end) = (spell(first.checked_add(2))?, spell(last.checked_sub(1))?);
    Some((spell(first.checked_add(1))?, json!({"start": start, "end": end})))
}

/// Policy leaves the gateway's address, and all that differs from the usual, to administrators.
fn router(properties: Value) -> Value {
    let properties = omit_usual(properties, &[("distributed", false.into()), ("ha", false.into())]);
    let Some(gateway) = properties.get("external_gateway_info") else { return properties };
    let gateway =
        omit_usual(gateway.without("external_fixed_ips"), &[("enable_snat", true.into())]);
    properties.with("external_gateway_info", gateway)
}
