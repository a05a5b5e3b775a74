//! The ports that a server makes for itself.

use calor_model::Value;
use calor_openstack::collections::SUBNETS;
use futures_util::future::join_all;

use super::networks::{EXTRA, Interface, Origin};
use crate::cloud::{Outcome, Text};
use crate::neutron::PORT;
use crate::rest::Remote;

/// Each entry's port. Owned ports are made together, so that they go out in one request.
pub(super) async fn make_ports(
    remote: &Remote<'_>,
    entries: &[Value],
    assigned: &[Option<Interface>],
    gets_owned_port: fn(&Value) -> bool,
) -> Outcome<Vec<Option<String>>> {
    let owned_ports = remote.job.owned();
    let mut free_keys = (0..)
        .map(|number| format!("port-{number}"))
        .filter(|key| owned_ports.iter().all(|owned| *owned.name != **key));
    let ports = entries.iter().zip(assigned).map(|(entry, interface)| {
        let (key, existing) = match interface {
            Some(Interface { origin: Origin::Owned(owned), .. }) => {
                (Some(owned.name.to_string()), None)
            }
            Some(interface) => (None, Some(interface.id())),
            None if entry["port"].text().is_none() && gets_owned_port(entry) => {
                (free_keys.next(), None)
            }
            None => (None, entry["port"].text()),
        };
        async move {
            let Some(key) = key else { return Ok(existing.map(str::to_owned)) };
            let properties = owned_port_properties(remote, entry, &key).await?;
            Outcome::Ok(
                remote.job.converge_owned(&key, PORT.name, properties).await?.physical_id.clone(),
            )
        }
    });
    // One failure must not drop the others in the middle of their requests.
    join_all(ports.collect::<Vec<_>>()).await.into_iter().collect()
}

pub(super) async fn owned_port_properties(
    remote: &Remote<'_>,
    entry: &Value,
    key: &str,
) -> Outcome<Value> {
    let (session, subnet) = (remote.session, entry["subnet"].str());
    let network = match (entry["network"].text(), remote.job.peer(subnet)) {
        (Some(network), _) => network.into(),
        (None, Some(peer)) if peer.properties["network"].text().is_some() => {
            peer.properties["network"].clone()
        }
        (None, _) => Value::from(&session.find(&SUBNETS, subnet).await?["network_id"]),
    };
    let name = format!("{}-{key}", remote.job.record().name);
    let mut properties = entry[EXTRA].with("name", name).with("network", network);
    let fixed = [("subnet", &entry["subnet"]), ("ip_address", &entry["fixed_ip"])];
    let fixed = Value::map(
        fixed.into_iter().filter(|(_, it)| it.text().is_some()).map(|(key, it)| (key, it.clone())),
    );
    if !fixed.entries().is_empty() && entry[EXTRA]["no_fixed_ips"].as_bool() != Some(true) {
        properties = properties.with("fixed_ips", vec![fixed]);
    }
    let groups = &remote.properties()["security_groups"];
    if !groups.items().is_empty() && entry[EXTRA]["port_security_enabled"].as_bool() != Some(false)
    {
        properties = properties.with("security_groups", groups.clone());
    }
    Ok(properties)
}
