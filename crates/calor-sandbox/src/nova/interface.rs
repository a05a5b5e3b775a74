//! A server's ports, and the security groups that it has through them.

use serde_json::{Value, json};

use super::{HOST, SERVER, ZONE, lifecycle};
use crate::cloud::{Context, DUE, Record};
use crate::collection;
use crate::json::{Json, wrap};
use crate::neutron::{NETWORK, PORT, SECURITY_GROUP, SUBNET, requests_resources};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

const ATTACHABLE: &[&str] = &["active", "paused", "stopped"];

pub(super) fn route(context: &mut Context, request: &Request, id: &str, rest: &[&str]) -> Outcome {
    let server = context.read(&SERVER, id)?;
    let held = |context: &Context, port| {
        context
            .read(&PORT, port)
            .ok()
            .filter(|port| port["device_id"] == id)
            .ok_or_else(|| PORT.missing(port))
    };
    match (request.method.as_str(), rest) {
        ("GET", []) => Ok(Reply::list(
            "interfaceAttachments",
            ports(context, id).iter().map(|port| describe(context, port)),
        )),
        ("GET", [port]) => {
            Ok(Reply::ok(&wrap("interfaceAttachment", describe(context, &*held(context, port)?))))
        }
        ("POST", []) => {
            let given = &request.json()?["interfaceAttachment"];
            let mut wanted = json!({"tag": given["tag"], "port": given["port_id"], "uuid": given["net_id"], "fixed_ip": given["fixed_ips"][0]["ip_address"]});
            match (wanted.given("port"), wanted.given("uuid")) {
                (Some(_), Some(_)) => {
                    return Err(Refusal::bad("Give a port_id or a net_id, not both."));
                }
                (None, None) => wanted.set("uuid", only_network(context)?),
                _ => {}
            }
            lifecycle::require_idle(context, &server, "attach_interface", ATTACHABLE)?;
            let port = plug(context, id, &wanted, &[])?;
            Ok(Reply::ok(&wrap("interfaceAttachment", describe(context, &port))))
        }
        ("DELETE", [port]) => {
            lifecycle::require_idle(context, &server, "detach_interface", ATTACHABLE)?;
            let port = held(context, port)?;
            if port[DUE].is_null() {
                context.amend(
                    &PORT,
                    port.id(),
                    wrap(DUE, context.after(context.options.boot_time / 4)),
                );
            }
            Ok(Reply::empty(202))
        }
        _ => Err(Refusal::no_route()),
    }
}

/// Gives a new server the ports that its request asks for. Its security groups apply only to those made here.
pub(super) fn attach_at_boot(context: &mut Context, server: &str, given: &Value) -> Outcome<()> {
    let groups =
        given.list("security_groups").iter().map(|group| find_group(context, group.text("name")));
    let groups = groups.collect::<Outcome<Vec<_>>>().map_err(missing_is_bad)?;
    let is_explicit = context.minor >= 37;
    let wanted = match (&given["networks"], given.text("networks")) {
        (Value::Array(networks), _) if !networks.is_empty() => networks.clone(),
        (_, "none") if is_explicit => Vec::new(),
        (Value::Null | Value::Array(_), _) if !is_explicit => {
            only_network(context)?.map(|id| wrap("uuid", id)).into_iter().collect()
        }
        (_, "auto") if is_explicit => vec![wrap("uuid", only_network(context)?)],
        _ => {
            return Err(Refusal::bad(
                "'networks' must be a list. From 2.37 on it is required, and may be 'auto' or 'none'.",
            ));
        }
    };
    wanted.iter().try_for_each(|network| {
        let port = plug(context, server, network, &groups).map_err(missing_is_bad)?;
        // Only a boot asks this, and not of a port that was made to have no address.
        require(!port.list("fixed_ips").is_empty() || port["ip_allocation"] == "none", || {
            Refusal::bad(format!("Port {} has no fixed address.", port.id()))
        })
    })
}

/// The server's ports, in the order in which it got them.
pub(crate) fn ports(context: &Context, server: &str) -> Vec<Record> {
    let mut ports = context.store.find(&PORT, "device_id", server);
    ports.sort_by_key(|port| port.number("_slot"));
    ports
}

pub(super) fn groups(context: &Context, server: &str) -> Vec<Record> {
    let ports = ports(context, server);
    ports
        .iter()
        .flat_map(|port| port.texts("security_groups"))
        .filter_map(|id| context.store.get(&SECURITY_GROUP, id))
        .collect()
}

pub(super) fn list_groups(context: &Context, server: &str) -> Outcome {
    context.read(&SERVER, server)?;
    let brief = |group: &Record| {
        group.select(|key| matches!(key, "id" | "name" | "description" | "tenant_id"))
    };
    Ok(Reply::list("security_groups", groups(context, server).iter().map(brief)))
}

pub(super) fn add_group(context: &mut Context, server: &str, name: &str) -> Outcome<()> {
    let group = find_group(context, name)?;
    for port in ports(context, server) {
        require(port.flag("port_security_enabled"), || {
            Refusal::bad(format!("Port {} has no port security.", port.id()))
        })?;
        let groups: Value = port
            .texts("security_groups")
            .filter(|held| *held != group)
            .chain([group.as_str()])
            .collect();
        context.amend(&PORT, port.id(), wrap("security_groups", groups));
    }
    Ok(())
}

pub(super) fn remove_group(context: &mut Context, server: &str, name: &str) -> Outcome<()> {
    let group = find_group(context, name)?;
    let is_held = groups(context, server).iter().any(|held| held.id() == group);
    require(is_held, || {
        Refusal::new(404, format!("Server {server} does not have security group {name}."))
    })?;
    for port in ports(context, server) {
        let groups: Value = port.texts("security_groups").filter(|held| *held != group).collect();
        context.amend(&PORT, port.id(), wrap("security_groups", groups));
    }
    Ok(())
}

/// Binds the port that `wanted` names, or a new one on the network that it names.
fn plug(context: &mut Context, server: &str, wanted: &Value, groups: &[String]) -> Outcome<Record> {
    let mut port = match wanted.given("port") {
        Some(id) => context.draft(&PORT, id)?,
        None => make_port(context, wanted, groups)?,
    };
    let (id, is_running) = (port.id(), context.store.get(&SERVER, server).is_some());
    require(port.given("device_id").is_none(), || {
        Refusal::new(409, format!("Port {id} is in use by another device."))
    })?;
    require(is_running || context.minor >= 72 || !requests_resources(context, &port), || {
        Refusal::bad("Before 2.72, a server cannot be made with a port that is promised bandwidth.")
    })?;
    port.merge(json!({"device_id": server, "device_owner": format!("compute:{ZONE}"), "binding:host_id": HOST}));
    port.merge(
        json!({"status": "ACTIVE", "_tag": wanted["tag"], "_slot": context.store.next_serial()}),
    );
    Ok(context.save(&PORT, port))
}

fn make_port(context: &mut Context, wanted: &Value, groups: &[String]) -> Outcome<Value> {
    let id =
        wanted.given("uuid").ok_or_else(|| Refusal::bad("The server has no network to join."))?;
    let network = context.read(&NETWORK, id)?;
    let is_open = context.owns(&NETWORK, &network) || network.flag("shared");
    require(is_open, || {
        Refusal::forbidden(format!("A server cannot join the external network {id}."))
    })?;
    let has_subnet = !context.store.matches(&SUBNET, "network_id", id).is_empty();
    require(has_subnet, || {
        Refusal::bad(format!("Network {id} needs a subnet before a server can join it."))
    })?;
    let mut port = json!({"network_id": id});
    if let Some(address) = wanted.given("fixed_ip") {
        port.set("fixed_ips", json!([{"ip_address": address}]));
    }
    if !groups.is_empty() {
        port.set("security_groups", groups);
    }
    let port = collection::create(context, &PORT, &port).map_err(|refusal| {
        match refusal.class.as_deref() {
            Some("OverQuota") => Refusal { status: 403, ..refusal },
            _ => refusal.into_bad(),
        }
    })?;
    let mut port = Value::clone(&port);
    port.set("_made_by_nova", true);
    Ok(port)
}

/// The network for a request that names none: the only one that is the project's or shared.
fn only_network(context: &Context) -> Outcome<Option<String>> {
    let is_open = |network: &&Record| {
        network["project_id"] == context.caller.project || network.flag("shared")
    };
    let mut networks = context.store.scan(&NETWORK, ..).filter(is_open);
    let first = networks.next().map(|network| network.id().into());
    require(networks.next().is_none(), || {
        Refusal::new(409, "Several networks are possible, so name one.")
    })
    .map(|()| first)
}

/// The id of the project's group with this name or id.
fn find_group(context: &Context, name: &str) -> Outcome<String> {
    let mut named = context.store.find(&SECURITY_GROUP, "name", name);
    named.retain(|group| group["project_id"] == context.caller.project);
    match &named[..] {
        [] => context.read(&SECURITY_GROUP, name).map(|group| group.id().into()),
        [group] => Ok(group.id().into()),
        _ => Err(Refusal::new(
            409,
            format!("Several security groups are named {name}, so give an id."),
        )),
    }
}

fn missing_is_bad(refusal: Refusal) -> Refusal {
    if refusal.status == 404 { refusal.into_bad() } else { refusal }
}

fn describe(context: &Context, port: &Value) -> Value {
    let mut described = json!({
        "port_id": port.id(),
        "net_id": port["network_id"],
        "mac_addr": port["mac_address"],
        "port_state": port["status"],
        "fixed_ips": port["fixed_ips"],
    });
    if context.minor >= 70 {
        described.set("tag", port["_tag"].clone());
    }
    described
}
