//! Neutron leaves a floating IP leading to an address that its port has given up.

use std::net::Ipv4Addr;

use calor_core::{Follow, Updates};
use calor_model::Value;
use calor_openstack::collections::{FLOATING_IPS, PORTS};
use calor_openstack::{Peers, Session};
use serde_json::Value as Json;

use crate::cloud::{Items, Outcome, Text};
use crate::rest::same_scalar;

/// For a resource whose `property` leads a floating IP to `port`, at `address` if that is given.
pub(crate) fn follow_port(
    property: &'static str,
    port: &Value,
    address: &Value,
    updates: Updates<'_>,
) -> Option<Follow> {
    let update = updates(port).filter(|it| it.has("fixed_ips") || it.has("no_fixed_ips"))?;
    let fixed = &update.new["fixed_ips"];
    let may_be_it = |entry: &Value| {
        let given = entry["ip_address"].text();
        given.is_none_or(|given| same_scalar(&given.into(), &address.str().into()))
    };
    let obstacle = if update.new["no_fixed_ips"].as_bool() == Some(true) {
        Some("a floating IP needs the port to have an address".to_owned())
    } else if address.text().is_some() {
        // It stays at the address that it names, or moves when the template changes that.
        if fixed.items().is_empty() || fixed.items().iter().any(may_be_it) {
            return None;
        }
        Some(format!("the port gives up {}, which the floating IP is to lead to", address.brief()))
    } else {
        None
    };
    Some(Follow { property, leader: port.clone(), obstacle })
}

/// For a floating IP that is told only its port: the address that it leads to, while the port has
/// that, or else the port's first. Nothing if it leads to another port, and Neutron is to choose.
pub(super) async fn address_on(
    session: &Session,
    floating_ip: &str,
    port: &str,
) -> Outcome<Option<String>> {
    let item = session.read(&FLOATING_IPS, floating_ip, Peers::Ids).await?.unwrap_or_default();
    if item["port_id"] != port {
        return Ok(None);
    }
    let mut addresses = addresses_of(session, port).await?;
    addresses.sort_by_key(|address| item["fixed_ip_address"] != **address);
    Ok(addresses.into_iter().next())
}

/// Whether the floating IP leads to an address that its port no longer has.
pub(super) async fn is_left_behind(session: &Session, item: &Json) -> Outcome<bool> {
    let Some(port) = item["port_id"].text() else { return Ok(false) };
    let addresses = addresses_of(session, port).await?;
    Ok(!addresses.is_empty() && addresses.iter().all(|it| item["fixed_ip_address"] != **it))
}

async fn addresses_of(session: &Session, port: &str) -> Outcome<Vec<String>> {
    let port = session.read(&PORTS, port, Peers::Ids).await?.unwrap_or_default();
    let addresses = port["fixed_ips"].items().iter().map(|fixed| fixed["ip_address"].str());
    Ok(addresses.filter(|it| it.parse::<Ipv4Addr>().is_ok()).map(str::to_owned).collect())
}
