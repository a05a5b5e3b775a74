//! Networks.

use serde_json::{Value, json};

use super::{
    ADMIN_STATE, DESCRIPTION, DNS_DOMAIN, NAME, NEUTRON, PORT, SHARED, SUBNET, default_group, dns,
    invalid, qos, rbac, segment,
};
use crate::cloud::{Context, OWNER};
use crate::collection::{Field, RecordKind, Removal, Scope};
use crate::json::Json;
use crate::wire::{Outcome, require};

pub(crate) static NETWORK: RecordKind = RecordKind {
    scope: Scope::Shared(|context, network| {
        network.flag("router:external") || rbac::is_shared(context, network)
    }),
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        qos::applied(),
        Field::text("status").or("ACTIVE").computed(),
        DNS_DOMAIN,
        SHARED,
        Field::flag("router:external", false).admin().updatable(),
        Field::flag("port_security_enabled", true).updatable(),
        Field::number("mtu", 68, 1500).or_number(1450).updatable(),
        Field::list("availability_zone_hints"),
        Field::list("availability_zones").computed(),
        Field::choice("provider:network_type", &["flat", "vlan", "vxlan"]).admin(),
        Field::text("provider:physical_network").admin(),
        Field::number("provider:segmentation_id", 1, 16_777_215).admin().updatable(),
        Field::text("ipv4_address_scope").computed(),
        Field::text("ipv6_address_scope").computed(),
    ],
    indexes: &["name", "description", "tags"],
    quota: Some("network"),
    create,
    update: |context, network, _| dns::check(network).and(segment::follow(context, network)),
    delete,
    view,
    ..RecordKind::of(&NEUTRON, "Network", "network", "networks")
};

fn create(context: &mut Context, network: &mut Value, given: &Value) -> Outcome<()> {
    dns::check(network)?;
    default_group(context, network.text(OWNER))?;
    if matches!(network.text("provider:network_type"), "flat" | "vlan") {
        network.set("mtu", given.get("mtu").map_or(1500, |_| network.number("mtu")));
        return segment::follow(context, network);
    }
    require(network.number("mtu") <= 1450, || {
        invalid("The MTU of a VXLAN network is at most 1450.")
    })?;
    let segment =
        network["provider:segmentation_id"].as_u64().unwrap_or_else(|| context.store.next_serial());
    network.merge(json!({"provider:network_type": "vxlan", "provider:segmentation_id": segment}));
    Ok(())
}

fn delete(context: &mut Context, network: &Value) -> Outcome<Removal> {
    for port in context.store.find(&PORT, "network_id", network.id()) {
        require(port["device_owner"] == "network:dhcp", || {
            NETWORK.in_use(network.id(), &PORT, &port)
        })?;
        context.store.remove(&PORT, port.id());
    }
    rbac::forget(context, network)
}

fn view(context: &Context, view: &mut Value, network: &Value) {
    let subnets = context.store.find(&SUBNET, "network_id", network.id());
    view.set("subnets", subnets.iter().map(|subnet| subnet.id()).collect::<Value>());
    view.merge(json!({"shared": rbac::is_shared(context, network), "l2_adjacency": true}));
    if network.flag("router:external") {
        view.set("is_default", false);
    }
    if !context.caller.is_admin {
        *view = view.select(|key| !key.starts_with("provider:"));
    }
}
