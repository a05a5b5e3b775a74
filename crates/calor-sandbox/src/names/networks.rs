//! The networks and routers among a set of names.

use serde_json::{Value, json};

use super::Names;
use super::adopt::{NAMED, attempt, founding, make};
use crate::Account;
use crate::cloud::{Context, OWNER, Record, Store};
use crate::collection::{self, RecordKind};
use crate::json::{Json, plain, wrap};
use crate::neutron::{self, NETWORK, PORT, ROUTER, SUBNET};
use crate::wire::{Outcome, Refusal};

/// Removes the networks and routers that the names replace. They hang together, so if any is in
/// use, all stay.
pub(super) fn clear(context: &mut Context, stock: &Store, names: &Names) {
    if !names.has("networks") && !names.has("routers") {
        return;
    }
    attempt(context, |context| {
        for router in founding(context, stock, &ROUTER) {
            let ports = context.store.find(&PORT, "device_id", router.id());
            for port in ports.iter().filter(|port| !port.list("_routed").is_empty()) {
                neutron::remove_interface(context, &router, &wrap("port_id", port.id()))?;
            }
            collection::delete(context, &ROUTER, router.id())?;
        }
        let mut networks = founding(context, stock, &NETWORK);
        networks.retain(|_| names.has("networks"));
        networks.iter().try_for_each(|network| collection::delete(context, &NETWORK, network.id()))
    });
    // Stacks hold ids, so one that has stayed can give its name up to another of the file's.
    let networks = names.0.list("networks");
    let subnets = networks.iter().flat_map(|network| network.list("subnets")).cloned().collect();
    let routers = names.0.list("routers").to_vec();
    for (kind, entries) in [(&NETWORK, networks.to_vec()), (&SUBNET, subnets), (&ROUTER, routers)] {
        for record in founding(context, stock, kind) {
            let mut identified = entries.iter().filter(|entry| entry.given("id").is_some());
            let is_listed = entries.iter().any(|entry| entry.id() == record.id());
            if !is_listed && identified.any(|entry| entry["name"] == record["name"]) {
                let name = format!("{} (replaced)", record.text("name"));
                context.amend(kind, record.id(), wrap("name", name));
            }
        }
    }
}

pub(super) fn add_network(context: &mut Context, entry: &Value) -> Outcome<()> {
    let (is_external, is_shared) = (entry.flag("external"), entry.flag("shared"));
    let owner = if is_external || is_shared { Account::Admin } else { Account::Member };
    let mut network = entry.select(|key| matches!(key, "id" | "name"));
    network.merge(json!({"router:external": is_external, "shared": is_shared}));
    let network = make(context, &NETWORK, owner, &network)?;
    let usual = [wrap("name", format!("{}-subnet", entry.text("name")))];
    let subnets = if entry.get("subnets").is_some() { entry.list("subnets") } else { &usual };
    for (index, given) in subnets.iter().enumerate() {
        let cidr = match given.get("cidr") {
            Some(cidr) => plain(cidr).into_owned(),
            None if is_external => format!("198.{}.{}.0/22", 18 + index / 64, index % 64 * 4),
            None => format!("10.{index}.0.0/20"),
        };
        let mut subnet = given.clone();
        subnet.set("ip_version", if cidr.contains(':') { 6 } else { 4 });
        subnet.merge(json!({"network_id": network.id(), "cidr": cidr}));
        make(context, &SUBNET, owner, &subnet)?;
    }
    Ok(())
}

pub(super) fn add_router(context: &mut Context, entry: &Value) -> Outcome<()> {
    let mut router = entry.select(|key| matches!(key, "id" | "name"));
    if let Some(gateway) = entry.get("gateway") {
        let network = find(context, &NETWORK, gateway)?;
        router.set("external_gateway_info", wrap("network_id", network.id()));
    }
    let router = make(context, &ROUTER, Account::Member, &router)?;
    entry.list("subnets").iter().try_for_each(|subnet| {
        let subnet = find(context, &SUBNET, subnet)?;
        join(context, &router, &subnet)
    })
}

/// Gives floating IPs a way to the subnets whose routers the names cannot tell: those of shared
/// networks or, if no routers are listed, all.
pub(super) fn connect(context: &mut Context, names: &Names) {
    let networks = context.store.scan(&NETWORK, ..).cloned();
    let (external, internal): (Vec<_>, Vec<_>) =
        networks.partition(|it| it.flag("router:external"));
    let Some(first) = names.0.list("networks").iter().find(|it| it.flag("external")) else {
        return;
    };
    let is_first = |it: &&Record| it.id() == first.id() || it["name"] == first["name"];
    let Some(gateway) = external.iter().find(is_first) else { return };
    let needs_one = |network: &&Record| {
        network.flag(NAMED) && (network.flag("shared") || !names.has("routers"))
    };
    for network in internal.iter().filter(needs_one) {
        for subnet in context.store.find(&SUBNET, "network_id", network.id()) {
            // One that is joined already, or has no gateway address, is left as it is.
            attempt(context, |context| {
                let mut router = wrap("description", subnet.id());
                router.set("external_gateway_info", wrap("network_id", gateway.id()));
                let is_own = network.text(OWNER) == Account::Member.project_id();
                let owner = if is_own { Account::Member } else { Account::Admin };
                let router = make(context, &ROUTER, owner, &router)?;
                join(context, &router, &subnet)
            });
        }
    }
}

fn join(context: &mut Context, router: &Value, subnet: &Value) -> Outcome<()> {
    let interface = wrap("subnet_id", subnet.id());
    context.elevated(|context| neutron::add_interface(context, router, &interface)).map(drop)
}

fn find(context: &Context, kind: &RecordKind, name_or_id: &Value) -> Outcome<Record> {
    let text = plain(name_or_id);
    let found = context.store.get(kind, &text).or_else(|| context.store.first(kind, "name", &text));
    found.ok_or_else(|| Refusal::bad(format!("no {} has the name or id `{text}`", kind.singular)))
}
