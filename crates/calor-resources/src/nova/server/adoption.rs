//! Adopts the ports that a server's former owner made for it.

use calor_core::OwnedResource;
use calor_model::Value;
use serde_json::Value as Json;

use super::held_ports::{BOOT_MACS, held};
use super::networks::{EXTRA, Interface, Origin, allocation, assign, entries, needs_owned_port};
use super::owned_ports::owned_port_properties;
use crate::cloud::{Outcome, Text, marker};
use crate::neutron::PORT;
use crate::rest::{Remote, same_scalar};

/// Nova deletes only the ports that it made itself, and it gives those no name. Any other that
/// serves an entry becomes an owned port.
pub(super) async fn ports(remote: &Remote<'_>) -> Outcome {
    let Some(item) = remote.read().await? else { return Ok(()) };
    let held = held(remote, &item).await?;
    let mac = |interface: &Interface| Value::from(&interface.port["mac_address"]);
    if allocation(remote.properties()).is_some() {
        remote.job.set_data(BOOT_MACS, Value::list(held.iter().map(mac)));
        return Ok(());
    }
    let assigned = assigned(remote, held);
    remote.job.set_data(BOOT_MACS, Value::list(assigned.iter().flatten().map(mac)));
    let is_made =
        |entry: &Value, port: &Json| needs_owned_port(entry) || port["name"].text().is_some();
    for owned in owned(remote, &assigned, is_made).await? {
        remote.job.adopt_owned(&owned)?;
    }
    Ok(())
}

/// Of a server that is imported, only the ports that were plainly made for it: any other may be
/// someone's own, and must outlive it.
pub(super) async fn imported_ports(remote: &Remote<'_>) -> Outcome<Vec<OwnedResource>> {
    let item = remote.present().await?;
    let assigned = assigned(remote, held(remote, &item).await?);
    let is_made = |entry: &Value, port: &Json| {
        key_in(port).is_some() && (marker::of(port).is_some() || needs_owned_port(entry))
    };
    let mut unheld = Vec::new();
    for owned in owned(remote, &assigned, is_made).await? {
        let id = &owned.physical_id;
        if !remote.job.is_being_imported(id) && remote.job.holder_of(id).await?.is_none() {
            unheld.push(owned);
        }
    }
    Ok(unheld)
}

/// Each entry's interface.
fn assigned(remote: &Remote<'_>, held: Vec<Interface>) -> Vec<Option<Interface>> {
    let entries = entries(remote.properties()).iter();
    let traits: Vec<_> = entries.map(|entry| telling_traits(entry, &held)).collect();
    assign(&traits, held).0
}

async fn owned(
    remote: &Remote<'_>,
    assigned: &[Option<Interface>],
    is_made: fn(&Value, &Json) -> bool,
) -> Outcome<Vec<OwnedResource>> {
    let mut owned = Vec::<OwnedResource>::new();
    for (index, (entry, interface)) in entries(remote.properties()).iter().zip(assigned).enumerate()
    {
        if let Some(interface @ Interface { origin: Origin::Nova, port, .. }) = interface
            && is_made(entry, port)
        {
            let numbers = key_in(port).into_iter().chain(index..);
            let mut keys = numbers.map(|number| format!("port-{number}"));
            let key = keys.find(|key| owned.iter().all(|it| it.key != *key)).unwrap_or_default();
            let properties = owned_port_properties(remote, entry, &key).await?;
            // Its name tells of the server's earlier address, and is no drift.
            let properties = match marker::of(port) {
                Some(_) => properties.with("name", &port["name"]),
                None => properties,
            };
            let physical_id = interface.id().to_owned();
            owned.push(OwnedResource { key, type_name: PORT.name, properties, physical_id });
        }
    }
    Ok(owned)
}

/// The number that ends the name of a port which calor or Heat has made for a server.
fn key_in(port: &Json) -> Option<usize> {
    port["name"].str().rsplit_once("-port-")?.1.parse().ok()
}

/// What an entry's port can be told by, while nothing is recorded of it.
fn telling_traits(entry: &Value, held: &[Interface]) -> Value {
    let mac = entry[EXTRA]["mac_address"].text();
    let has_mac =
        |it: &&Interface| mac.is_some_and(|mac| same_scalar(&mac.into(), &it.port["mac_address"]));
    match held.iter().find(has_mac) {
        Some(interface) => Value::map([("port", interface.id())]),
        None if entry[EXTRA]["no_fixed_ips"].as_bool() == Some(true) => {
            entry.without(EXTRA).without("subnet").without("fixed_ip")
        }
        None => entry.without(EXTRA),
    }
}
