//! Attaches and detaches a server's ports.
//!
//! At boot Nova makes the ports that it can. Later ones are always owned ports: attaching a port
//! that exists can be repeated, and having Nova make one cannot.

use std::time::Duration;

use calor_core::{DeletionPolicy, Diff};
use calor_model::Value;
use calor_openstack::collections::{NETWORKS, PORTS};
use calor_openstack::http::Method;
use calor_openstack::{ErrorKind, Peers, Service};
use serde_json::{Value as Json, json};

use super::attributes::{MAC_ADDRESS, all_addresses};
use super::floating_ips;
use super::held_ports::{BOOT_MACS, held, is_attached, known_entries, with_owned};
use super::networks::{
    Interface, Origin, allocation, assign, drops_port, entries, is_claimed, needs_owned_port,
};
use super::owned_ports::make_ports;
use crate::cloud::{Outcome, RetryBudget, StepError, Text, despite_conflicts};
use crate::rest::{Body, Remote, State};

/// The note of each entry's port at boot; null where Nova makes it.
const BOOT_PORTS: &str = "boot_ports";
/// The note of a port that may look attached while Nova is about to detach it.
const DETACHING: &str = "detaching";

/// Nova reports no failure of a detach. It goes on asking the guest for less than this.
const DETACH: Duration = Duration::from_secs(300);
/// How long Nova's own copy of the addresses may lag behind Neutron.
const ADDRESS_LAG: Duration = Duration::from_secs(10);

pub(super) async fn prepare(remote: &Remote<'_>) -> Outcome {
    let entries = entries(remote.properties());
    let (assigned, unused) = assign(entries, with_owned(remote, Vec::new()).await?);
    discard(remote, &unused).await?;
    let ports = make_ports(remote, entries, &assigned, needs_owned_port).await?;
    if ports.iter().any(Option::is_some) {
        remote.job.set_data(BOOT_PORTS, Value::list(ports));
    } else {
        remote.job.set_data(BOOT_PORTS, Value::NULL);
    }
    Ok(())
}

pub(super) fn request(remote: &Remote<'_>, body: &mut Body) {
    let (properties, ports) = (remote.properties(), remote.job.data(BOOT_PORTS));
    let requested = entries(properties).iter().enumerate().map(|(index, entry)| {
        let fields = match ports.items().get(index).and_then(Text::text) {
            Some(port) => [("port", Some(port)), ("fixed_ip", None)],
            None => [("uuid", entry["network"].text()), ("fixed_ip", entry["fixed_ip"].text())],
        };
        let fields = fields.into_iter().chain([("tag", entry["tag"].text())]);
        Json::from_iter(fields.filter_map(|(field, value)| Some((field, value?))))
    });
    body.set("networks", allocation(properties).map_or_else(|| requested.collect(), Json::from));
    let groups = properties["security_groups"].items().iter().filter_map(Text::text);
    let groups: Vec<Json> = groups.map(|name| json!({"name": name})).collect();
    let has_own_ports = ports.is_null() || ports.items().iter().any(Value::is_null);
    if has_own_ports && !groups.is_empty() {
        body.set("security_groups", groups);
    }
}

pub(super) async fn finish(remote: &Remote<'_>, item: &Json) -> Outcome {
    let macs = all_addresses(item).map(|address| address[MAC_ADDRESS].str());
    remote.job.set_data(BOOT_MACS, Value::list(macs));
    let ports = remote.job.data(BOOT_PORTS);
    for (entry, port) in entries(remote.properties()).iter().zip(ports.items()) {
        floating_ips::add(remote, entry, port.str()).await?;
    }
    Ok(())
}

/// Leaves alone any port that someone else has attached. Returns the server.
pub(super) async fn update(remote: &Remote<'_>, diff: &Diff, item: &Json) -> Outcome<Json> {
    let properties = remote.properties();
    if let Some(port) = remote.job.data(DETACHING).text() {
        detach(remote, port).await?;
    }
    let held = held(remote, item).await?;
    let wanted = match allocation(properties) {
        Some("auto") => {
            vec![Value::map([("network", automatic_network(remote, diff, &held).await?)])]
        }
        _ => entries(properties).to_vec(),
    };
    let (assigned, mut unused) = assign(&wanted, held);
    // A server that was imported may have ports that no entry has ever stood for.
    if remote.job.data(BOOT_MACS).is_null() {
        let was_listed = |it: &Interface| {
            allocation(&diff.old).is_some() || entries(&diff.old).iter().any(|entry| it.fits(entry))
        };
        unused.retain(|it| {
            !matches!(it.origin, Origin::Nova) || (drops_port(diff) && was_listed(it))
        });
    }
    let is_ours = |port: &str| assigned.iter().flatten().chain(&unused).any(|it| it.id() == port);
    for entry in known_entries(remote) {
        let is_kept = wanted.iter().any(|wanted| wanted["floating_ip"] == entry["floating_ip"]);
        if let Some(floating_ip) = entry["floating_ip"].text().filter(|_| !is_kept) {
            floating_ips::remove(remote, floating_ip, is_ours).await?;
        }
    }
    discard(remote, &unused).await?;
    let ports = make_ports(remote, &wanted, &assigned, |_| true).await?;
    for ((entry, interface), port) in wanted.iter().zip(&assigned).zip(&ports) {
        let port = port.as_deref().unwrap_or_default();
        // An unfinished owned port may have been made again, as another port.
        match interface.as_ref().filter(|it| it.id() == port && is_attached(remote, &it.port)) {
            Some(interface) if interface.tag == entry["tag"].str() => {}
            Some(_) => {
                detach(remote, port).await?;
                attach(remote, entry, port).await?;
            }
            None => attach(remote, entry, port).await?,
        }
        floating_ips::add(remote, entry, port).await?;
    }
    without(remote, &unused).await
}

/// Lets go of the ports, addresses and floating IPs that entries name.
pub(super) async fn release(remote: &Remote<'_>) -> Outcome {
    drop_floating_ips(remote).await?;
    let item = match remote.read().await? {
        // An interrupted update may have left it half resized.
        Some(item) => {
            Some(super::actions::confirm_resize(remote, remote.at_rest(item).await?).await?)
        }
        None => None,
    };
    if item.as_ref().is_some_and(|item| !matches!(remote.state(item), State::Ready)) {
        // Nova detaches nothing from such a server, and deleting it later would unbind its
        // ports from whichever server had them by then.
        if remote.job.record().deletion_policy == DeletionPolicy::Retain {
            return Err(StepError::new(
                "the old server is in error and is to be retained, so it keeps its ports",
            ));
        }
        super::block_devices::settle_volumes(remote).await?;
        remote.remove().await?;
    }
    let mut claiming = known_entries(remote);
    for entry in &claiming {
        floating_ips::remove_from_owned(remote, entry).await?;
    }
    claiming.retain(is_claimed);
    let (claimed, _) = assign(&claiming, held(remote, &item.unwrap_or_default()).await?);
    discard(remote, &claimed.into_iter().flatten().collect::<Vec<_>>()).await
}

/// A port that the server was given outlives it, and would keep its floating IP. By the time of a
/// delete, though, both may belong to the server that replaces this one.
pub(super) async fn drop_floating_ips(remote: &Remote<'_>) -> Outcome {
    for entry in known_entries(remote) {
        if let Some((floating_ip, port)) = entry["floating_ip"].text().zip(entry["port"].text())
            && let Some(item) = remote.session.read(&PORTS, port, Peers::Ids).await?
            && is_attached(remote, &item)
        {
            floating_ips::remove(remote, floating_ip, |held| held == port).await?;
        }
        floating_ips::give_back(remote, &entry).await?;
    }
    Ok(())
}

async fn discard(remote: &Remote<'_>, interfaces: &[Interface]) -> Outcome {
    for interface in interfaces {
        if is_attached(remote, &interface.port) {
            detach(remote, interface.id()).await?;
        }
        if let Origin::Owned(owned) = &interface.origin {
            remote.job.remove_owned(&owned.name).await?;
        }
    }
    Ok(())
}

async fn attach(remote: &Remote<'_>, entry: &Value, port: &str) -> Outcome {
    let mut attachment = json!({"port_id": port});
    if let Some(tag) = entry["tag"].text() {
        attachment["tag"] = tag.into();
    }
    let request = remote.request(Method::POST, &["os-interface"]);
    let request = request.body(json!({"interfaceAttachment": attachment}));
    let attempt = || async {
        match request.send().await {
            // An earlier request of ours may have landed late.
            Err(error) if error.kind() == ErrorKind::Conflict => {
                let port = remote.session.show(&PORTS, port).await?;
                if port.is_some_and(|port| is_attached(remote, &port)) {
                    Ok(())
                } else {
                    Err(error)
                }
            }
            outcome => outcome.map(drop),
        }
    };
    Ok(despite_conflicts(attempt).await?)
}

async fn detach(remote: &Remote<'_>, port: &str) -> Outcome {
    remote.job.waiting_for(format!("port {port} to be detached"));
    let request = remote.request(Method::DELETE, &["os-interface", port]);
    remote.job.set_data(DETACHING, port);
    remote.job.save().await?;
    let sent = despite_conflicts(|| request.optional()).await;
    if sent.as_ref().is_err_and(|error| error.is_refusal()) {
        remote.job.set_data(DETACHING, Value::NULL);
    }
    sent?;
    let is_free =
        |port: Option<Json>| port.is_none_or(|it| !is_attached(remote, &it)).then_some(());
    let freed = remote.session.watch(&PORTS, port, Peers::Ids).until(is_free);
    let Ok(outcome) = tokio::time::timeout(DETACH, freed).await else {
        let message = format!("server {} does not let go of port {port}", remote.id());
        return Err(StepError::hinting(
            message,
            "`openstack server event list` shows Nova's reason",
        ));
    };
    outcome?;
    remote.job.set_data(DETACHING, Value::NULL);
    Ok(())
}

/// The server, once it no longer shows these interfaces.
async fn without(remote: &Remote<'_>, detached: &[Interface]) -> Outcome<Json> {
    let mut retry_budget = RetryBudget::new(ADDRESS_LAG);
    loop {
        let item = remote.settled(remote.present().await?).await?;
        let is_shown = |it: &Interface| {
            all_addresses(&item).any(|shown| shown[MAC_ADDRESS] == it.port["mac_address"])
        };
        if !detached.iter().any(is_shown) || !retry_budget.wait().await {
            return Ok(item);
        }
    }
}

/// The network that Nova would choose for a new server.
async fn automatic_network(
    remote: &Remote<'_>,
    diff: &Diff,
    held: &[Interface],
) -> Outcome<String> {
    let session = remote.session;
    let chosen = held.iter().find(|interface| matches!(interface.origin, Origin::Nova));
    if let Some(interface) = chosen.filter(|_| allocation(&diff.old) == Some("auto")) {
        return Ok(interface.port["network_id"].str().to_owned());
    }
    let project = session.project_id().await?;
    let mut networks = session.list(&NETWORKS, &[]).await?;
    networks.retain(|network| {
        network["shared"] == true
            || (network["project_id"] == *project && network["admin_state_up"] == true)
    });
    let network = match networks.as_slice() {
        [] => {
            let request = session.get(Service::Network, ["auto-allocated-topology", &project]);
            request.field("auto_allocated_topology").await?
        }
        [network] => network.clone(),
        _ => {
            return Err(StepError::hinting(
                "the project has several networks",
                "name one in `networks`",
            ));
        }
    };
    Ok(network["id"].str().to_owned())
}
