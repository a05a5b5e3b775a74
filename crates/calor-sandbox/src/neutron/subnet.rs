//! Subnets.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::address::{self, address, hosts, number, numbered, prefix};
use super::{
    DESCRIPTION, NAME, NETWORK, NEUTRON, PORT, fixed_ips, invalid, port, rbac, segment, subnet_pool,
};
use crate::cloud::Context;
use crate::collection::{Field, Filter, OnDelete, RecordKind, Removal, Scope};
use crate::json::{Json, boolean};
use crate::wire::{Outcome, Refusal, require};

const IPV6_MODES: &[&str] = &["slaac", "dhcpv6-stateful", "dhcpv6-stateless"];

pub(crate) static SUBNET: RecordKind = RecordKind {
    scope: Scope::Shared(is_shared),
    fields: &[
        NAME,
        DESCRIPTION,
        Field::reference("network_id", &NETWORK, OnDelete::Cascade).required(),
        Field::number("ip_version", 4, 6).required(),
        Field::text("cidr"),
        Field::number("prefixlen", 0, 128),
        Field::text("gateway_ip").updatable(),
        Field::list("allocation_pools").updatable(),
        Field::list("dns_nameservers").updatable(),
        Field::list("host_routes").updatable(),
        Field::flag("enable_dhcp", true).updatable(),
        Field::choice("ipv6_ra_mode", IPV6_MODES),
        Field::choice("ipv6_address_mode", IPV6_MODES),
        Field::reference("subnetpool_id", &subnet_pool::SUBNET_POOL, OnDelete::Ignore),
        Field::reference("segment_id", &segment::SEGMENT, OnDelete::Block).updatable(),
        Field::flag("dns_publish_fixed_ip", false).updatable(),
        Field::list("service_types").computed(),
    ],
    indexes: &["name", "description", "tags"],
    quota: Some("subnet"),
    create,
    update,
    delete,
    view: |context, view, subnet| {
        let network = context.store.get(&NETWORK, subnet.text("network_id")).unwrap_or_default();
        view.set("router:external", network.flag("router:external"));
    },
    filter: |_, key, values| {
        let wanted = values.first().and_then(|value| boolean(&(*value).into()));
        let by_sharing =
            Filter::test(move |context, subnet| Some(is_shared(context, subnet)) == wanted);
        Ok(if key == "shared" { by_sharing } else { Filter::Field })
    },
    ..RecordKind::of(&NEUTRON, "Subnet", "subnet", "subnets")
};

fn is_shared(context: &Context, subnet: &Value) -> bool {
    context
        .store
        .get(&NETWORK, subnet.text("network_id"))
        .is_some_and(|network| rbac::is_shared(context, &network))
}

fn create(context: &mut Context, subnet: &mut Value, given: &Value) -> Outcome<()> {
    let network = context.draft(&NETWORK, subnet.text("network_id"))?;
    subnet_pool::allocate(context, subnet)?;
    let cidr = subnet.text("cidr").parse::<IpNet>().map(|cidr| cidr.trunc());
    let cidr = cidr.map_err(|_| Refusal::bad(format!("{} is not a CIDR.", subnet["cidr"])))?;
    let version = if cidr.addr().is_ipv4() { 4 } else { 6 };
    require(subnet["ip_version"] == version, || {
        invalid(format!("{cidr} is not of the subnet's IP version."))
    })?;
    require(cidr.prefix_len() > 0, || invalid("A subnet cannot span all addresses."))?;
    for other in context.store.find(&SUBNET, "network_id", network.id()) {
        require(!address::overlaps(&other, cidr), || {
            invalid(format!("{cidr} overlaps subnet {} of the same network.", other.id()))
        })?;
        require(other["segment_id"].is_null() == subnet["segment_id"].is_null(), || {
            invalid("Either all of a network's subnets have a segment, or none has.")
        })?;
    }
    subnet.set("cidr", cidr.to_string());
    if given.get("gateway_ip").is_none() {
        let gateway =
            if version == 4 { numbered(cidr, *hosts(cidr).start()) } else { cidr.network() };
        subnet.set("gateway_ip", gateway.to_string());
    }
    if given.list("allocation_pools").is_empty() {
        subnet.set("allocation_pools", default_pools(cidr, subnet)?);
    }
    check(subnet)?;
    context.save(&NETWORK, network);
    if address::is_automatic(subnet) {
        for held in context.store.find(&PORT, "network_id", subnet.text("network_id")) {
            fixed_ips::join_automatic(context, &held, subnet)?;
        }
    }
    Ok(())
}

fn update(context: &mut Context, subnet: &mut Value, before: &Value) -> Outcome<()> {
    check(subnet)?;
    let holder = context.store.first(
        &PORT,
        "_addresses",
        &address::key(subnet.id(), before.text("gateway_ip")),
    );
    let is_pinned = subnet["gateway_ip"] != before["gateway_ip"]
        && holder.is_some_and(|held| port::is_interface(&held));
    require(!is_pinned, || {
        Refusal::conflict("GatewayIpInUse", "A router holds the subnet's present gateway address.")
    })
}

fn delete(context: &mut Context, subnet: &Value) -> Outcome<Removal> {
    for held in context.store.find(&PORT, "_subnets", subnet.id()) {
        let lets_go = held["device_owner"] == "network:dhcp"
            || (address::is_automatic(subnet) && !port::is_interface(&held));
        require(lets_go, || SUBNET.in_use(subnet.id(), &PORT, &held))?;
        let kept = held.list("fixed_ips").iter().filter(|fixed| fixed["subnet_id"] != subnet.id());
        context.amend(&PORT, held.id(), fixed_ips::address_fields(kept.cloned().collect()));
    }
    Ok(Removal::Now)
}

/// All host addresses, split around the gateway.
fn default_pools(cidr: IpNet, subnet: &Value) -> Outcome<Value> {
    let (first, last) = hosts(cidr).into_inner();
    let gateway = subnet.given("gateway_ip").map(|_| address(&subnet["gateway_ip"])).transpose()?;
    let pools = match gateway.filter(|gateway| address::is_host(cidr, *gateway)).map(number) {
        Some(gateway) => {
            vec![(Some(first), gateway.checked_sub(1)), (gateway.checked_add(1), Some(last))]
        }
        None => vec![(Some(first), Some(last))],
    };
    let pools = pools
        .into_iter()
        .filter_map(|(start, end)| start.zip(end))
        .filter(|(start, end)| start <= end);
    Ok(pools
        .map(|(start, end)| json!({"start": numbered(cidr, start), "end": numbered(cidr, end)}))
        .collect())
}

fn check(subnet: &mut Value) -> Outcome<()> {
    let cidr = prefix(&subnet["cidr"])?;
    let is_tiny = cidr.max_prefix_len() - cidr.prefix_len() < 2;
    require(!(is_tiny && subnet.flag("enable_dhcp")), || {
        invalid(format!("{cidr} is too small for DHCP."))
    })?;
    let is_special = cidr.addr().is_loopback() || cidr.addr().is_multicast();
    require(!(is_special && subnet.flag("enable_dhcp")), || {
        invalid(format!("DHCP cannot serve the loopback or multicast range {cidr}."))
    })?;
    check_ipv6_modes(cidr, subnet)?;
    require(subnet["gateway_ip"] != "", || Refusal::bad("No gateway is null, not an empty text."))?;
    let gateway = subnet.given("gateway_ip").map(|_| address(&subnet["gateway_ip"])).transpose()?;
    if let Some(gateway) = gateway {
        let is_edge =
            gateway.is_ipv4() && cidr.contains(&gateway) && !address::is_host(cidr, gateway);
        let fits = gateway.is_ipv4() == cidr.addr().is_ipv4() && !is_edge;
        require(fits, || invalid(format!("{gateway} cannot be the gateway of {cidr}.")))?;
    }
    let mut pools: Vec<std::ops::RangeInclusive<u128>> = Vec::new();
    for entry in subnet.list("allocation_pools") {
        let pool = address::pool(entry)?;
        let refuse = |status, class: &str, fault: &str| {
            Refusal::new(status, format!("The pool {entry} {fault}.")).class(class)
        };
        require(!pool.is_empty(), || {
            refuse(400, "InvalidAllocationPool", "ends before it starts")
        })?;
        let is_inside = address::is_host(cidr, address(&entry["start"])?)
            && address::is_host(cidr, address(&entry["end"])?);
        require(is_inside, || {
            refuse(400, "OutOfBoundsAllocationPool", "reaches beyond the subnet's hosts")
        })?;
        let overlaps =
            pools.iter().any(|other| other.start() <= pool.end() && pool.start() <= other.end());
        require(!overlaps, || refuse(409, "OverlappingAllocationPools", "overlaps another"))?;
        let has_gateway = gateway.is_some_and(|gateway| pool.contains(&number(gateway)));
        require(!has_gateway, || {
            refuse(409, "GatewayConflictWithAllocationPools", "contains the gateway")
        })?;
        pools.push(pool);
    }
    let servers = subnet.list("dns_nameservers");
    require(servers.len() <= 5, || {
        Refusal::bad("A subnet has at most 5 name servers.").class("DNSNameServersExhausted")
    })?;
    for (index, server) in servers.iter().enumerate() {
        address(server)?;
        require(!servers[..index].contains(server), || {
            Refusal::bad(format!("The name server {server} is given twice."))
        })?;
    }
    subnet.set("host_routes", address::routes(subnet.list("host_routes"))?);
    Ok(())
}

fn check_ipv6_modes(cidr: IpNet, subnet: &Value) -> Outcome<()> {
    let fault = match [subnet.given("ipv6_ra_mode"), subnet.given("ipv6_address_mode")] {
        [None, None] => return Ok(()),
        _ if cidr.addr().is_ipv4() => "An IPv4 subnet has no IPv6 modes.",
        _ if !subnet.flag("enable_dhcp") => "IPv6 modes need DHCP enabled.",
        [Some(advertised), Some(assigned)] if advertised != assigned => {
            "The two IPv6 modes must agree."
        }
        _ if address::is_automatic(subnet) && cidr.prefix_len() != 64 => {
            "Automatic IPv6 addresses need a /64."
        }
        _ => return Ok(()),
    };
    Err(invalid(fault))
}
