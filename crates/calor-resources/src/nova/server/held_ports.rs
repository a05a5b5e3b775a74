//! Which ports a server has, and who made each.

use std::time::Duration;

use calor_model::Value;
use calor_openstack::Peers;
use calor_openstack::collections::PORTS;
use calor_openstack::http::Method;
use futures_util::future::try_join_all;
use serde_json::{Value as Json, json};

use super::attributes::{MAC_ADDRESS, all_addresses};
use super::networks::{Interface, Origin, entries};
use crate::cloud::{Outcome, RetryBudget, Text};
use crate::neutron;
use crate::rest::Remote;

/// The note of the MAC addresses at boot, which tell Nova's ports from those that others add.
pub(super) const BOOT_MACS: &str = "boot_macs";

const LIST_LAG: Duration = Duration::from_secs(1);

/// The server's own interfaces, and its owned ports whether they are attached or not.
pub(super) async fn held(remote: &Remote<'_>, item: &Json) -> Outcome<Vec<Interface>> {
    let (known, macs) = (known_entries(remote), remote.job.data(BOOT_MACS));
    let ports = ports(remote, item).await?;
    let tags = if !ports.is_empty() && known.iter().any(|entry| entry["tag"].text().is_some()) {
        remote.request(Method::GET, &["os-interface"]).list("interfaceAttachments").await?
    } else {
        Vec::new()
    };
    let owned_ports = remote.job.owned();
    let interfaces = ports.into_iter().filter_map(|port| {
        let id = port["id"].str();
        let was_at_boot = |macs: &[Value]| macs.iter().any(|mac| port["mac_address"] == mac.str());
        let origin = match owned_ports.iter().find(|owned| owned.physical_id.as_deref() == Some(id))
        {
            Some(owned) => Origin::Owned(owned.clone()),
            None if known.iter().any(|entry| entry["port"].str() == id) => Origin::Given,
            // A server that was imported has no note.
            None if macs.as_list().is_none_or(was_at_boot) && remote.job.peer(id).is_none() => {
                Origin::Nova
            }
            None => return None,
        };
        let tag = tags.iter().find(|it| it["port_id"] == id).map(|it| it["tag"].str().to_owned());
        Some(Interface { port, origin, tag: tag.unwrap_or_default() })
    });
    with_owned(remote, interfaces.collect()).await
}

/// A list can leave a port out, so it is held against the addresses that the server shows.
pub(super) async fn ports(remote: &Remote<'_>, item: &Json) -> Outcome<Vec<Json>> {
    let mut retry_budget = RetryBudget::new(LIST_LAG);
    loop {
        let ports = neutron::ports_of(remote.session, remote.id()).await?;
        let is_listed =
            |shown: &Json| ports.iter().any(|port| port["mac_address"] == shown[MAC_ADDRESS]);
        if all_addresses(item).all(is_listed) || !retry_budget.wait().await {
            return Ok(ports);
        }
    }
}

/// The entries that the server has, and any that an unfinished update may have acted on.
pub(super) fn known_entries(remote: &Remote<'_>) -> Vec<Value> {
    let mut known = entries(remote.properties()).to_vec();
    for entry in remote.job.record().attempted.iter().flat_map(entries) {
        if !known.contains(entry) {
            known.push(entry.clone());
        }
    }
    known
}

pub(super) fn is_attached(remote: &Remote<'_>, port: &Json) -> bool {
    !remote.id().is_empty() && port["device_id"] == remote.id()
}

/// Adds the owned ports that are not attached. One that is gone fits no entry.
pub(super) async fn with_owned(
    remote: &Remote<'_>,
    mut interfaces: Vec<Interface>,
) -> Outcome<Vec<Interface>> {
    let mut owned_ports = remote.job.owned();
    owned_ports
        .retain(|owned| !interfaces.iter().any(|it| Some(it.id()) == owned.physical_id.as_deref()));
    let readings = owned_ports.into_iter().map(|owned| async move {
        let port = match owned.physical_id.as_deref().filter(|_| owned.is_ready()) {
            Some(id) => remote.session.read(&PORTS, id, Peers::Ids).await?.unwrap_or_default(),
            None => promised(&owned.properties),
        };
        Outcome::Ok(Interface { port, origin: Origin::Owned(owned), tag: String::new() })
    });
    interfaces.extend(try_join_all(readings).await?);
    Ok(interfaces)
}

/// The port that an unfinished owned port is to become.
fn promised(properties: &Value) -> Json {
    let fixed = properties["fixed_ips"].items().iter().map(|fixed| {
        let (subnet, address) = (fixed["subnet"].str(), fixed["ip_address"].str());
        json!({"subnet_id": subnet, "ip_address": address})
    });
    json!({"network_id": properties["network"].str(), "fixed_ips": Json::from_iter(fixed)})
}
