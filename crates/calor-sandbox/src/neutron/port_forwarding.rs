//! Single ports of a floating IP that lead to fixed addresses.

use serde_json::Value;

use super::{DESCRIPTION, FLOATING_IP, NEUTRON, PORT, bad, floating_ip};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

pub(crate) static FORWARDING: RecordKind = RecordKind {
    path: "floatingips/{floatingip_id}/port_forwardings",
    fields: &[
        DESCRIPTION,
        Field::reference("floatingip_id", &FLOATING_IP, OnDelete::Cascade).required(),
        Field::reference("internal_port_id", &PORT, OnDelete::Cascade).required().updatable(),
        Field::text("internal_ip_address").required().updatable(),
        Field::number("internal_port", 1, 65_535).required().updatable(),
        Field::number("external_port", 1, 65_535).required().updatable(),
        Field::choice("protocol", &["tcp", "udp", "icmp", "icmp6", "sctp", "dccp"])
            .required()
            .updatable(),
    ],
    create: |context, forwarding, _| check(context, forwarding),
    update: |context, forwarding, _| check(context, forwarding),
    ..RecordKind::of(&NEUTRON, "PortForwarding", "port_forwarding", "port_forwardings")
};

pub(super) fn drop_all(context: &mut Context, port: &str) {
    context.store.remove_all(&FORWARDING, "internal_port_id", port);
}

fn check(context: &Context, forwarding: &Value) -> Outcome<()> {
    let floating = context.read(&FLOATING_IP, forwarding.text("floatingip_id"))?;
    require(floating["port_id"].is_null(), || {
        Refusal::conflict("FipInUseByPort", "The whole floating IP leads to a port.")
    })?;
    let port = context.read(&PORT, forwarding.text("internal_port_id"))?;
    let fixed = port
        .list("fixed_ips")
        .iter()
        .find(|it| it["ip_address"] == forwarding["internal_ip_address"]);
    let fixed = fixed.ok_or_else(|| bad("The port does not have that address."))?;
    floating_ip::router_between(
        context,
        fixed.text("subnet_id"),
        floating.text("floating_network_id"),
    )
    .map_err(Refusal::into_bad)?;
    let ends: [(&str, &[&str]); 2] = [
        ("floatingip_id", &["protocol", "external_port"]),
        ("internal_port_id", &["protocol", "internal_ip_address", "internal_port"]),
    ];
    let is_taken = ends.iter().any(|(holder, keys)| {
        context.store.find(&FORWARDING, holder, forwarding.text(holder)).iter().any(|other| {
            other.id() != forwarding.id() && keys.iter().all(|key| other[key] == forwarding[key])
        })
    });
    require(!is_taken, || bad("Another forwarding has one of these ends."))
}
