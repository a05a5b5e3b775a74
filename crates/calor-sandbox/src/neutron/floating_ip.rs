//! Floating IPs.

use serde_json::{Value, json};

use super::address::address;
use super::{DESCRIPTION, DNS_DOMAIN, DNS_NAME, NETWORK, NEUTRON, PORT, ROUTER, bad, qos};
use crate::cloud::{Context, Record};
use crate::collection::{self, Field, OnDelete, RecordKind, Removal};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

pub(crate) static FLOATING_IP: RecordKind = RecordKind {
    fields: &[
        DESCRIPTION,
        qos::applied(),
        DNS_NAME,
        DNS_DOMAIN,
        Field::reference("floating_network_id", &NETWORK, OnDelete::Block).required(),
        Field::text("subnet_id"),
        Field::text("floating_ip_address").admin(),
        Field::reference("port_id", &PORT, OnDelete::Ignore).updatable(),
        Field::text("fixed_ip_address").updatable(),
        Field::reference("router_id", &ROUTER, OnDelete::Block).computed(),
        Field::text("status").or("DOWN").computed(),
    ],
    indexes: &["description", "tags", "floating_ip_address"],
    quota: Some("floatingip"),
    create,
    update,
    delete: |context, floating| {
        context.store.remove(&PORT, floating.text("_port"));
        Ok(Removal::Now)
    },
    view: |context, view, floating| {
        let details = [
            "name",
            "network_id",
            "mac_address",
            "admin_state_up",
            "status",
            "device_id",
            "device_owner",
        ];
        let port = context.store.get(&PORT, floating.text("port_id"));
        view.set("port_details", port.map(|port| port.select(|key| details.contains(&key))));
    },
    ..RecordKind::of(&NEUTRON, "FloatingIP", "floatingip", "floatingips")
};

/// Frees every floating IP that points at a port.
pub(super) fn disassociate(context: &mut Context, port: &str) {
    for floating in context.store.find(&FLOATING_IP, "port_id", port) {
        context.amend(&FLOATING_IP, floating.id(), unassociated());
    }
}

fn unassociated() -> Value {
    json!({"port_id": null, "fixed_ip_address": null, "router_id": null})
}

fn create(context: &mut Context, floating: &mut Value, _: &Value) -> Outcome<()> {
    let network = context.read(&NETWORK, floating.text("floating_network_id"))?;
    require(network.flag("router:external"), || {
        bad(format!("Network {} is not external.", network.id()))
    })?;
    let wanted = json!({"subnet_id": floating.unset("subnet_id"), "ip_address": floating["floating_ip_address"]});
    let wanted = wanted.select(|key| !wanted[key].is_null());
    let mut port = json!({"network_id": network.id(), "device_id": floating.id(), "device_owner": "network:floatingip"});
    port.set("fixed_ips", (wanted != json!({})).then(|| vec![wanted]));
    let port = context.acting_for("", |context| collection::create(context, &PORT, &port))?;
    let public = ipv4_addresses(&port)
        .next()
        .ok_or_else(|| bad(format!("Network {} has no IPv4 subnet.", network.id())))?;
    floating.merge(json!({"floating_ip_address": public["ip_address"], "_port": port.id()}));
    associate(context, floating)
}

fn update(context: &mut Context, floating: &mut Value, before: &Value) -> Outcome<()> {
    let [port_changed, address_changed] =
        ["port_id", "fixed_ip_address"].map(|key| floating[key] != before[key]);
    if port_changed && !address_changed {
        // The old address is stale, unless the new port has it too.
        let port = context.store.get(&PORT, floating.text("port_id")).unwrap_or_default();
        if !ipv4_addresses(&port).any(|fixed| fixed["ip_address"] == before["fixed_ip_address"]) {
            floating.set("fixed_ip_address", Value::Null);
        }
    }
    if port_changed || address_changed { associate(context, floating) } else { Ok(()) }
}

fn associate(context: &Context, floating: &mut Value) -> Outcome<()> {
    let wanted = floating.given("fixed_ip_address");
    let Some(id) = floating.given("port_id") else {
        require(wanted.is_none(), || bad("A fixed_ip_address needs a port_id."))?;
        floating.merge(unassociated());
        return Ok(());
    };
    let port = context.read(&PORT, id)?;
    let candidates: Vec<_> = ipv4_addresses(&port)
        .filter(|fixed| wanted.is_none_or(|ip| fixed["ip_address"] == ip))
        .collect();
    let fixed = match candidates[..] {
        [fixed] => fixed,
        [] => return Err(bad(format!("Port {id} has no such IPv4 address."))),
        _ => {
            return Err(bad(format!(
                "Port {id} has several IPv4 addresses, so give a fixed_ip_address."
            )));
        }
    };
    let network = floating.text("floating_network_id");
    let router = router_between(context, fixed.text("subnet_id"), network)?;
    let is_taken = context.store.find(&FLOATING_IP, "port_id", id).iter().any(|other| {
        other.id() != floating.id()
            && other["fixed_ip_address"] == fixed["ip_address"]
            && other["floating_network_id"] == network
    });
    let taken = || {
        Refusal::conflict(
            "FloatingIPPortAlreadyAssociated",
            format!("That address of port {id} has a floating IP."),
        )
    };
    require(!is_taken, taken)?;
    floating.merge(json!({"fixed_ip_address": fixed["ip_address"], "router_id": router.id()}));
    Ok(())
}

pub(super) fn router_between(context: &Context, subnet: &str, external: &str) -> Outcome<Record> {
    let interfaces = context.store.find(&PORT, "_routed", subnet);
    let mut routers =
        interfaces.iter().filter_map(|port| context.store.get(&ROUTER, port.text("device_id")));
    routers.find(|router| router["external_gateway_info"]["network_id"] == external).ok_or_else(
        || {
            let message =
                format!("No router joins subnet {subnet} to external network {external}.");
            Refusal::new(404, message).class("ExternalGatewayForFloatingIPNotFound")
        },
    )
}

fn ipv4_addresses(port: &Value) -> impl Iterator<Item = &Value> {
    port.list("fixed_ips")
        .iter()
        .filter(|fixed| address(&fixed["ip_address"]).is_ok_and(|address| address.is_ipv4()))
}
