//! A port's fixed addresses.

use std::net::IpAddr;

use serde_json::{Value, json};

use super::address::{self, address, prefix};
use super::port::is_interface;
use super::{PORT, SUBNET, invalid};
use crate::cloud::{Context, Record};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

/// A port's `fixed_ips`, with the indexes that follow from them.
pub(super) fn address_fields(fixed_ips: Vec<Value>) -> Value {
    let keys: Value = fixed_ips
        .iter()
        .map(|fixed| address::key(fixed.text("subnet_id"), fixed.text("ip_address")))
        .collect();
    let subnets: Value = fixed_ips.iter().map(|fixed| fixed.text("subnet_id")).collect();
    json!({"fixed_ips": fixed_ips, "_addresses": keys, "_subnets": subnets})
}

/// Gives a port its address in a new subnet whose addresses are automatic.
pub(super) fn join_automatic(context: &mut Context, port: &Value, subnet: &Value) -> Outcome<()> {
    if !is_interface(port) {
        let added = fixed(subnet, address::automatic(subnet, port)?);
        context.amend(
            &PORT,
            port.id(),
            address_fields(port.list("fixed_ips").iter().cloned().chain([added]).collect()),
        );
    }
    Ok(())
}

/// Stores `fixed_ips` in the port, with an address in each automatic subnet unless it is a router's.
pub(super) fn assign(
    port: &mut Value,
    subnets: &[Record],
    mut fixed_ips: Vec<Value>,
) -> Outcome<()> {
    for subnet in
        subnets.iter().filter(|subnet| address::is_automatic(subnet) && !is_interface(port))
    {
        if !fixed_ips.iter().any(|fixed| fixed["subnet_id"] == subnet.id()) {
            fixed_ips.push(fixed(subnet, address::automatic(subnet, port)?));
        }
    }
    port.merge(address_fields(fixed_ips));
    Ok(())
}

pub(super) fn one_of_each_family(context: &mut Context, subnets: &[Record]) -> Outcome<Vec<Value>> {
    let mut fixed_ips = Vec::new();
    for version in [4, 6] {
        let family: Vec<_> = subnets
            .iter()
            .filter(|s| s["ip_version"] == version && !address::is_automatic(s))
            .collect();
        if let Some(first) = family.first() {
            let found = family.iter().find_map(|subnet| {
                Some(fixed(subnet, address::allocate(context, subnet, |_| false)?))
            });
            fixed_ips.push(found.ok_or_else(|| exhausted(first))?);
        }
    }
    Ok(fixed_ips)
}

/// Resolves the port's `fixed_ips`, each of which names a subnet, an address or both. What it `held` it may keep.
pub(super) fn requested(
    context: &mut Context,
    port: &Value,
    subnets: &[Record],
    held: &[Value],
) -> Outcome<Vec<Value>> {
    let mut wanted = Vec::new();
    for entry in port.list("fixed_ips") {
        let named = entry.get("ip_address").map(address).transpose()?;
        let subnet = choose_subnet(context, subnets, entry.given("subnet_id"), named)?;
        if let Some(named) = named.filter(|named| !held.contains(&fixed(subnet, *named))) {
            check_address(context, port, subnet, named)?;
        }
        wanted.push((subnet, named));
    }
    let mut fixed_ips: Vec<Value> = Vec::new();
    for &(subnet, named) in &wanted {
        let is_reserved = |candidate| {
            let is_named = wanted
                .iter()
                .any(|(other, named)| other.id() == subnet.id() && *named == Some(candidate));
            is_named || fixed_ips.contains(&fixed(subnet, candidate))
        };
        let kept = held.iter().filter(|entry| entry["subnet_id"] == subnet.id());
        let kept = kept
            .filter_map(|entry| address(&entry["ip_address"]).ok())
            .find(|kept| !is_reserved(*kept));
        let chosen = match named.or(kept) {
            Some(chosen) => chosen,
            None if address::is_automatic(subnet) => address::automatic(subnet, port)?,
            None => {
                address::allocate(context, subnet, is_reserved).ok_or_else(|| exhausted(subnet))?
            }
        };
        require(!fixed_ips.contains(&fixed(subnet, chosen)), || {
            Refusal::bad(format!("{chosen} is given twice."))
        })?;
        fixed_ips.push(fixed(subnet, chosen));
    }
    Ok(fixed_ips)
}

fn choose_subnet<'a>(
    context: &Context,
    subnets: &'a [Record],
    id: Option<&str>,
    address: Option<IpAddr>,
) -> Outcome<&'a Record> {
    match (id, address) {
        (Some(id), _) => {
            subnets.iter().find(|subnet| subnet.id() == id).ok_or_else(|| {
                match context.store.get(&SUBNET, id) {
                    Some(_) => invalid(format!("Subnet {id} is not on the port's network.")),
                    None => SUBNET.missing(id),
                }
            })
        }
        (None, Some(address)) => {
            subnets.iter().find(|subnet| address::contains(subnet, address)).ok_or_else(|| {
                Refusal::bad(format!("No subnet of the network contains {address}."))
                    .class("InvalidIpForNetwork")
            })
        }
        (None, None) => Err(invalid("A fixed IP needs a subnet_id or an ip_address.")),
    }
}

fn check_address(context: &Context, port: &Value, subnet: &Value, address: IpAddr) -> Outcome<()> {
    let (id, cidr) = (subnet.id(), prefix(&subnet["cidr"])?);
    let is_gateway = is_interface(port) && cidr.contains(&address);
    let outside = || {
        Refusal::bad(format!("{address} is no host address of subnet {id}."))
            .class("InvalidIpForSubnet")
    };
    require(is_gateway || address::is_host(cidr, address), outside)?;
    let is_allowed = is_gateway
        || !address::is_automatic(subnet)
        || address == address::automatic(subnet, port)?;
    require(is_allowed, || {
        invalid(format!("Subnet {id} derives its addresses, so {address} cannot be chosen."))
    })?;
    require(!address::is_held(context, id, address), || {
        Refusal::conflict(
            "IpAddressAlreadyAllocated",
            format!("Another port holds {address} in subnet {id}."),
        )
    })
}

fn fixed(subnet: &Value, address: IpAddr) -> Value {
    json!({"subnet_id": subnet.id(), "ip_address": address})
}

fn exhausted(subnet: &Value) -> Refusal {
    Refusal::conflict(
        "IpAddressGenerationFailure",
        format!("Network {} has no free address.", subnet.text("network_id")),
    )
}
