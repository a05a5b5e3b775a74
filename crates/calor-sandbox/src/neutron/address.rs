//! Addresses: reading them from requests, and handing them out from a subnet's pools.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::PORT;
use crate::cloud::Context;
use crate::json::Json;
use crate::wire::{Outcome, Refusal};

pub(super) fn address(value: &Value) -> Outcome<IpAddr> {
    let parsed = value.as_str().and_then(|text| text.parse().ok());
    parsed.ok_or_else(|| Refusal::bad(format!("{value} is not an IP address.")))
}

/// A CIDR, or a lone address as the network of just that address.
pub(crate) fn prefix(value: &Value) -> Outcome<IpNet> {
    let parsed = value
        .as_str()
        .and_then(|text| text.parse().ok())
        .or_else(|| address(value).ok().map(IpNet::from));
    parsed.ok_or_else(|| Refusal::bad(format!("{value} is not a CIDR.")))
}

/// Checks a list of routes, and writes each in its canonical form.
pub(super) fn routes(routes: &[Value]) -> Outcome<Vec<Value>> {
    let mut checked = Vec::new();
    for route in routes {
        let (destination, hop) = (prefix(&route["destination"])?, address(&route["nexthop"])?);
        let route = json!({"destination": destination.to_string(), "nexthop": hop});
        if checked.contains(&route) {
            return Err(Refusal::bad(format!("The route {route} is given twice.")));
        }
        checked.push(route);
    }
    Ok(checked)
}

pub(super) fn number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// The address with this number, in the family of `network`.
pub(super) fn numbered(network: IpNet, number: u128) -> IpAddr {
    match (network, u32::try_from(number)) {
        (IpNet::V4(_), Ok(number)) => Ipv4Addr::from_bits(number).into(),
        _ => Ipv6Addr::from_bits(number).into(),
    }
}

/// The addresses that a port may have: all but the network's own and, in IPv4, the broadcast address.
pub(super) fn hosts(network: IpNet) -> RangeInclusive<u128> {
    let (first, last) = (number(network.network()), number(network.broadcast()));
    match network {
        IpNet::V4(_) if network.prefix_len() >= 31 => first..=last,
        IpNet::V4(_) => first + 1..=last - 1,
        IpNet::V6(_) => first.saturating_add(1)..=last,
    }
}

pub(super) fn is_host(network: IpNet, address: IpAddr) -> bool {
    network.contains(&address) && hosts(network).contains(&number(address))
}

pub(super) fn contains(subnet: &Value, address: IpAddr) -> bool {
    prefix(&subnet["cidr"]).is_ok_and(|network| network.contains(&address))
}

pub(super) fn overlaps(subnet: &Value, network: IpNet) -> bool {
    prefix(&subnet["cidr"]).is_ok_and(|held| held.contains(&network) || network.contains(&held))
}

pub(super) fn pool(pool: &Value) -> Outcome<RangeInclusive<u128>> {
    Ok(number(address(&pool["start"])?)..=number(address(&pool["end"])?))
}

/// Whether the subnet's addresses follow from MAC addresses.
pub(super) fn is_automatic(subnet: &Value) -> bool {
    ["ipv6_address_mode", "ipv6_ra_mode"]
        .iter()
        .any(|mode| matches!(subnet.text(mode), "slaac" | "dhcpv6-stateless"))
}

/// The EUI-64 address of a port in such a subnet.
pub(super) fn automatic(subnet: &Value, port: &Value) -> Outcome<IpAddr> {
    let mac =
        u128::from_str_radix(&port.text("mac_address").replace(':', ""), 16).unwrap_or_default();
    let interface = (((mac >> 24) << 40) | (0xfffe << 24) | (mac & 0xff_ffff)) ^ (1 << 57);
    prefix(&subnet["cidr"]).map(|network| numbered(network, number(network.network()) | interface))
}

/// An address's key in the ports' `_addresses` index.
pub(super) fn key(subnet: &str, address: impl std::fmt::Display) -> String {
    format!("{subnet}/{address}")
}

pub(super) fn is_held(context: &Context, subnet: &str, address: IpAddr) -> bool {
    !context.store.matches(&PORT, "_addresses", &key(subnet, address)).is_empty()
}

/// A free address from the subnet's pools, at random as in Neutron. It walks on from a random start, so it
/// takes a step or two until a pool is nearly full.
pub(super) fn allocate(
    context: &mut Context,
    subnet: &Value,
    is_reserved: impl Fn(IpAddr) -> bool,
) -> Option<IpAddr> {
    let (network, mut random) = (prefix(&subnet["cidr"]).ok()?, context.random());
    let pools = subnet.list("allocation_pools").iter().filter_map(|entry| pool(entry).ok());
    let candidates = pools.flat_map(|pool| {
        let (first, last) = pool.into_inner();
        let start = random.u128(first..=last.min(first.saturating_add(0xffff)));
        (start..=last).chain(first..start)
    });
    let mut candidates = candidates.map(|number| numbered(network, number));
    candidates.find(|&address| !is_reserved(address) && !is_held(context, subnet.id(), address))
}
