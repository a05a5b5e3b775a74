//! Adopts the ports that a server's former owner made for it.

use calor_model::Value;

use super::held_ports::{BOOT_MACS, held};
use super::networks::{EXTRA, Interface, Origin, allocation, assign, entries, needs_owned_port};
use super::owned_ports::owned_port_properties;
use crate::cloud::{Outcome, Text};
use crate::neutron::PORT;
use crate::rest::{Remote, same_scalar};

/// Nova deletes only the ports that it made itself, and it gives those no name. Any other that
/// serves an entry becomes an owned port.
pub(super) async fn ports(remote: &Remote<'_>) -> Outcome {
    let Some(item) = remote.read().await? else { return Ok(()) };
    let (held, entries) = (held(remote, &item).await?, entries(remote.properties()));
    let mac = |interface: &Interface| Value::from(&interface.port["mac_address"]);
    if allocation(remote.properties()).is_some() {
        remote.job.set_data(BOOT_MACS, Value::list(held.iter().map(mac)));
        return Ok(());
    }
    let traits: Vec<_> = entries.iter().map(|entry| telling_traits(entry, &held)).collect();
    let (assigned, _) = assign(&traits, held);
    remote.job.set_data(BOOT_MACS, Value::list(assigned.iter().flatten().map(mac)));
    for (index, (entry, interface)) in entries.iter().zip(&assigned).enumerate() {
        if let Some(interface @ Interface { origin: Origin::Nova, port, .. }) = interface
            && (needs_owned_port(entry) || port["name"].text().is_some())
        {
            let key = format!("port-{index}");
            let properties = owned_port_properties(remote, entry, &key).await?;
            remote.job.adopt_owned(&key, PORT.name, &properties, interface.id())?;
        }
    }
    Ok(())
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
