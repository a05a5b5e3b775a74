//! Whether a server still has the interfaces that its `networks` ask for.

use calor_core::{Diff, Overwrite};
use calor_model::Value;
use calor_openstack::Peers;
use calor_openstack::collections::FLOATING_IPS;
use serde_json::Value as Json;

use super::attributes::{MAC_ADDRESS, all_addresses};
use super::held_ports::{held, is_attached};
use super::networks::{assign, entries};
use crate::cloud::{Outcome, Text};
use crate::rest::{Remote, State};

/// The entries as far as the server has them, if some entry lacks its interface or floating IP.
pub(super) async fn networks(remote: &Remote<'_>, item: &Json) -> Outcome<Option<Value>> {
    let entries = entries(remote.properties());
    if !matches!(remote.state(item), State::Ready) || looks_complete(remote, entries, item).await? {
        return Ok(None);
    }
    let mut held = held(remote, item).await?;
    held.retain(|interface| is_attached(remote, &interface.port));
    let mut seen = Vec::new();
    for (entry, interface) in entries.iter().zip(assign(entries, held).0) {
        let Some(interface) = interface else { continue };
        let is_astray = floating_port(remote, entry).await?.is_some_and(|it| it != interface.id());
        seen.push(if is_astray { entry.without("floating_ip") } else { entry.clone() });
    }
    Ok((seen != entries).then(|| seen.into()))
}

/// A rebuild for new user data takes the template's image.
pub(super) fn overwrites(diff: &Diff, property: &str) -> Option<Overwrite> {
    let rebuilds = diff.has("user_data") && diff.new["user_data_update_policy"].str() == "REBUILD";
    (property == "image" && rebuilds).then_some(Overwrite::Whole)
}

/// Judges by the addresses that the server shows, which spares a list of ports for each server.
async fn looks_complete(remote: &Remote<'_>, entries: &[Value], item: &Json) -> Outcome<bool> {
    let mut macs: Vec<&str> =
        all_addresses(item).map(|address| address[MAC_ADDRESS].str()).collect();
    macs.sort_unstable();
    macs.dedup();
    for entry in entries {
        let port = entry["port"].text().map(|port| remote.job.peer(port));
        let mac = port.map(|port| {
            port.map(|port| port.attributes["mac_address"].clone()).unwrap_or_default()
        });
        let is_shown = |address: &str| all_addresses(item).any(|shown| shown["addr"] == address);
        let floating_port = floating_port(remote, entry).await?;
        let is_sound = mac.is_none_or(|mac| macs.contains(&mac.str()))
            && entry["fixed_ip"].text().is_none_or(is_shown)
            && floating_port.is_none_or(|port| {
                entry["port"].str() == port
                    || remote
                        .job
                        .owned()
                        .iter()
                        .any(|owned| owned.physical_id.as_ref() == Some(&port))
            });
        if !is_sound {
            return Ok(false);
        }
    }
    Ok(macs.len() >= entries.len())
}

/// If the entry has a floating IP, the port that it leads to, or an empty string.
async fn floating_port(remote: &Remote<'_>, entry: &Value) -> Outcome<Option<String>> {
    let Some(id) = entry["floating_ip"].text() else { return Ok(None) };
    let item = remote.session.read(&FLOATING_IPS, id, Peers::Ids).await?.unwrap_or_default();
    Ok(Some(item["port_id"].str().to_owned()))
}
