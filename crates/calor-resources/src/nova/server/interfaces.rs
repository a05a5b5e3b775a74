//! Makes, attaches and detaches a server's ports.
//!
//! At boot Nova makes the ports that it can. Later ones are always parts: attaching a port that
//! exists can be repeated, and having Nova make one cannot.

use std::time::Duration;

use calor_engine::{DeletionPolicy, Diff};
use calor_model::Value;
use calor_openstack::collections::{NETWORKS, PORTS, SUBNETS};
use calor_openstack::http::Method;
use calor_openstack::{ErrorKind, Microversion, Peers, Service};
use futures_util::future::{join_all, try_join_all};
use serde_json::{Value as Json, json};

use super::attributes::{MAC_ADDRESS, all_addresses};
use super::networks::{
    EXTRA, Interface, Origin, allocation, assign, claims_of, entries, needs_part,
};
use crate::cloud::{Fault, Outcome, Patience, Text, despite_conflicts};
use crate::neutron::{self, PORT};
use crate::rest::{Body, Remote, State};

/// The note of each entry's port at boot; null where Nova makes it.
const BOOT_PORTS: &str = "boot_ports";
/// The note of the MAC addresses at boot, which tell Nova's ports from those that others add.
pub(super) const BOOT_MACS: &str = "boot_macs";
/// The note of a port that may look attached while Nova is about to detach it.
const DETACHING: &str = "detaching";

const ATTACHING_TAGS: Microversion = Microversion(2, 49);
const LISTING_TAGS: Microversion = Microversion(2, 70);
/// Nova reports no failure of a detach, so after this long it is asked again.
const ONE_DETACH: Duration = Duration::from_secs(90);
const ALL_DETACHES: Duration = Duration::from_secs(300);
/// How long Nova's own copy of the addresses may lag behind Neutron.
const ADDRESS_LAG: Duration = Duration::from_secs(10);
const LIST_LAG: Duration = Duration::from_secs(1);

pub(super) async fn prepare(remote: &Remote<'_>) -> Outcome {
    let entries = entries(remote.properties());
    let (assigned, unused) = assign(entries, with_parts(remote, Vec::new()).await?);
    discard(remote, &unused).await?;
    let ports = make_ports(remote, entries, &assigned, needs_part).await?;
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
        add_floating_ip(remote, entry, port.str()).await?;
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
    let (assigned, unused) = assign(&wanted, held);
    let is_ours = |port: &str| assigned.iter().flatten().chain(&unused).any(|it| it.id() == port);
    for entry in known_entries(remote) {
        let is_kept = wanted.iter().any(|wanted| wanted["floating_ip"] == entry["floating_ip"]);
        if let Some(floating_ip) = entry["floating_ip"].text().filter(|_| !is_kept) {
            neutron::dissociate(remote.session, floating_ip, is_ours).await?;
        }
    }
    discard(remote, &unused).await?;
    let ports = make_ports(remote, &wanted, &assigned, |_| true).await?;
    for ((entry, interface), port) in wanted.iter().zip(&assigned).zip(&ports) {
        let port = port.as_deref().unwrap_or_default();
        // An unfinished part may have been made again, as another port.
        match interface.as_ref().filter(|it| it.id() == port && is_attached(remote, &it.port)) {
            Some(interface) if interface.tag == entry["tag"].str() => {}
            Some(_) => {
                detach(remote, port).await?;
                attach(remote, entry, port).await?;
            }
            None => attach(remote, entry, port).await?,
        }
        add_floating_ip(remote, entry, port).await?;
    }
    without(remote, &unused).await
}

/// Lets go of the ports, addresses and floating IPs that entries name.
pub(super) async fn release(remote: &Remote<'_>) -> Outcome {
    drop_floating_ips(remote).await?;
    let item = match remote.read().await? {
        Some(item) => Some(remote.at_rest(item).await?),
        None => None,
    };
    if item.as_ref().is_some_and(|item| !matches!(remote.state(item), State::Ready)) {
        // Nova detaches nothing from such a server, and deleting it later would unbind its
        // ports from whichever server had them by then.
        if remote.job.record().deletion_policy == DeletionPolicy::Retain {
            return Err(Fault::new(
                "the old server is in error and is to be retained, so it keeps its ports",
            ));
        }
        remote.remove().await?;
    }
    let mut claiming = known_entries(remote);
    claiming.retain(|entry| !claims_of(entry).is_empty());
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
            neutron::dissociate(remote.session, floating_ip, |held| held == port).await?;
        }
    }
    Ok(())
}

/// The entries that the server has, and any that an unfinished update may have acted on.
fn known_entries(remote: &Remote<'_>) -> Vec<Value> {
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

/// The server's own interfaces, and its parts whether they are attached or not.
pub(super) async fn held(remote: &Remote<'_>, item: &Json) -> Outcome<Vec<Interface>> {
    let (known, macs) = (known_entries(remote), remote.job.data(BOOT_MACS));
    let ports = ports(remote, item).await?;
    let tags = if !ports.is_empty() && known.iter().any(|entry| entry["tag"].text().is_some()) {
        let request = remote.request(Method::GET, &["os-interface"]).microversion(LISTING_TAGS);
        request.list("interfaceAttachments").await?
    } else {
        Vec::new()
    };
    let parts = remote.job.parts();
    let interfaces = ports.into_iter().filter_map(|port| {
        let id = port["id"].str();
        let was_at_boot = |macs: &[Value]| macs.iter().any(|mac| port["mac_address"] == mac.str());
        let origin = match parts.iter().find(|part| part.physical_id.as_deref() == Some(id)) {
            Some(part) => Origin::Part(part.clone()),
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
    with_parts(remote, interfaces.collect()).await
}

/// A list can leave a port out, so it is held against the addresses that the server shows.
pub(super) async fn ports(remote: &Remote<'_>, item: &Json) -> Outcome<Vec<Json>> {
    let mut patience = Patience::new(LIST_LAG);
    loop {
        let ports = neutron::ports_of(remote.session, remote.id()).await?;
        let is_listed =
            |shown: &Json| ports.iter().any(|port| port["mac_address"] == shown[MAC_ADDRESS]);
        if all_addresses(item).all(is_listed) || !patience.wait().await {
            return Ok(ports);
        }
    }
}

/// Adds the parts that are not attached. One that is gone fits no entry.
async fn with_parts(
    remote: &Remote<'_>,
    mut interfaces: Vec<Interface>,
) -> Outcome<Vec<Interface>> {
    let mut parts = remote.job.parts();
    parts.retain(|part| !interfaces.iter().any(|it| Some(it.id()) == part.physical_id.as_deref()));
    let readings = parts.into_iter().map(|part| async move {
        let port = match part.physical_id.as_deref().filter(|_| part.ready) {
            Some(id) => remote.session.read(&PORTS, id, Peers::Ids).await?.unwrap_or_default(),
            None => promised(&part.properties),
        };
        Outcome::Ok(Interface { port, origin: Origin::Part(part), tag: String::new() })
    });
    interfaces.extend(try_join_all(readings).await?);
    Ok(interfaces)
}

/// The port that an unfinished part is to become.
fn promised(properties: &Value) -> Json {
    let fixed = properties["fixed_ips"].items().iter().map(|fixed| json!({"subnet_id": fixed["subnet"].str(), "ip_address": fixed["ip_address"].str()}));
    json!({"network_id": properties["network"].str(), "fixed_ips": Json::from_iter(fixed)})
}

async fn discard(remote: &Remote<'_>, interfaces: &[Interface]) -> Outcome {
    for interface in interfaces {
        if is_attached(remote, &interface.port) {
            detach(remote, interface.id()).await?;
        }
        if let Origin::Part(part) = &interface.origin {
            remote.job.remove_part(&part.name).await?;
        }
    }
    Ok(())
}

/// Each entry's port. Parts are made together, so that they go out in one request.
async fn make_ports(
    remote: &Remote<'_>,
    entries: &[Value],
    assigned: &[Option<Interface>],
    gets_part: fn(&Value) -> bool,
) -> Outcome<Vec<Option<String>>> {
    let parts = remote.job.parts();
    let mut free_keys = (0..)
        .map(|number| format!("port-{number}"))
        .filter(|key| parts.iter().all(|part| *part.name != **key));
    let ports = entries.iter().zip(assigned).map(|(entry, interface)| {
        let (key, existing) = match interface {
            Some(Interface { origin: Origin::Part(part), .. }) => {
                (Some(part.name.to_string()), None)
            }
            Some(interface) => (None, Some(interface.id())),
            None if entry["port"].text().is_none() && gets_part(entry) => (free_keys.next(), None),
            None => (None, entry["port"].text()),
        };
        async move {
            let Some(key) = key else { return Ok(existing.map(str::to_owned)) };
            let properties = part_properties(remote, entry, &key).await?;
            Outcome::Ok(remote.job.part(&key, PORT.name, properties).await?.physical_id.clone())
        }
    });
    // One failure must not drop the others in the middle of their requests.
    join_all(ports.collect::<Vec<_>>()).await.into_iter().collect()
}

pub(super) async fn part_properties(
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

async fn attach(remote: &Remote<'_>, entry: &Value, port: &str) -> Outcome {
    let mut attachment = json!({"port_id": port});
    if let Some(tag) = entry["tag"].text() {
        attachment["tag"] = tag.into();
    }
    let request = remote.request(Method::POST, &["os-interface"]).microversion(ATTACHING_TAGS);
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
    let mut patience = Patience::new(ALL_DETACHES);
    loop {
        despite_conflicts(|| request.optional()).await?;
        let is_free =
            |port: Option<Json>| port.is_none_or(|it| !is_attached(remote, &it)).then_some(());
        let freed = remote.session.watch(&PORTS, port, Peers::Ids).until(is_free);
        if let Ok(outcome) = tokio::time::timeout(ONE_DETACH, freed).await {
            outcome?;
            remote.job.set_data(DETACHING, Value::NULL);
            return Ok(());
        }
        if !patience.wait().await {
            return Err(Fault::new(format!(
                "server {} does not let go of port {port}",
                remote.id()
            )));
        }
    }
}

/// The server, once it no longer shows these interfaces.
async fn without(remote: &Remote<'_>, detached: &[Interface]) -> Outcome<Json> {
    let mut patience = Patience::new(ADDRESS_LAG);
    loop {
        let item = remote.settled(remote.present().await?).await?;
        let is_shown = |it: &Interface| {
            all_addresses(&item).any(|shown| shown[MAC_ADDRESS] == it.port["mac_address"])
        };
        if !detached.iter().any(is_shown) || !patience.wait().await {
            return Ok(item);
        }
    }
}

async fn add_floating_ip(remote: &Remote<'_>, entry: &Value, port: &str) -> Outcome {
    match entry["floating_ip"].text() {
        Some(floating_ip) => {
            neutron::associate(remote.session, floating_ip, port, &entry["fixed_ip"]).await
        }
        None => Ok(()),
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
            return Err(Fault::hinting(
                "the project has several networks",
                "name one in `networks`",
            ));
        }
    };
    Ok(network["id"].str().to_owned())
}
