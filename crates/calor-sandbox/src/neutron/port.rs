//! Ports.

use serde_json::{Value, json};

use super::address::prefix;
use super::fixed_ips::{assign, one_of_each_family, requested};
use super::{
    ADMIN_STATE, DESCRIPTION, NAME, NETWORK, NEUTRON, ROUTER, SECURITY_GROUP, SUBNET, qos,
};
use super::{
    DNS_DOMAIN, DNS_NAME, FLOATING_IP, default_group, dns, floating_ip, port_forwarding, rbac,
};
use crate::cloud::{Context, DUE, OWNER, Record};
use crate::collection::{Field, Filter, OnDelete, RecordKind, Removal, check_tags};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

pub(super) const ROUTER_INTERFACE: &str = "network:router_interface";

pub(crate) static PORT: RecordKind = RecordKind {
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        qos::applied(),
        DNS_NAME,
        DNS_DOMAIN,
        Field::reference("network_id", &NETWORK, OnDelete::Block).required(),
        Field::text("status").or("DOWN").computed(),
        Field::text("qos_network_policy_id").computed(),
        Field::text("mac_address").updatable(),
        Field::list("fixed_ips").updatable(),
        Field::text("ip_allocation").or("immediate").computed(),
        Field::text("device_id").or("").updatable(),
        Field::text("device_owner").or("").updatable(),
        Field::flag("port_security_enabled", true).updatable(),
        Field::list("security_groups").updatable(),
        Field::list("allowed_address_pairs").updatable(),
        Field::list("extra_dhcp_opts").updatable(),
        Field::choice("binding:vnic_type", VNIC_TYPES).or("normal").updatable(),
        Field::text("binding:host_id").or("").admin().updatable(),
        Field::any("binding:profile").admin().updatable(),
        Field::choice("numa_affinity_policy", &["required", "preferred", "legacy", "socket"])
            .updatable(),
        Field::list("tags"),
    ],
    indexes: &[
        "name",
        "description",
        "tags",
        "device_id",
        "mac_address",
        "security_groups",
        "_addresses",
        "_subnets",
        "_routed",
    ],
    quota: Some("port"),
    create,
    update,
    delete,
    view: |context, view, port| {
        view.set("dns_assignment", dns_assignment(port));
        if !context.caller.is_admin {
            view.unset("binding:host_id");
            view.unset("binding:profile");
        }
    },
    filter,
    advance: |context, port| release(context, &port),
    ..RecordKind::of(&NEUTRON, "Port", "port", "ports")
};

const VNIC_TYPES: &[&str] = &[
    "normal",
    "direct",
    "macvtap",
    "baremetal",
    "direct-physical",
    "virtio-forwarder",
    "smart-nic",
    "vdpa",
    "remote-managed",
];

pub(super) fn is_interface(port: &Value) -> bool {
    port["device_owner"] == ROUTER_INTERFACE
}

fn dns_assignment(port: &Value) -> Value {
    let assign = |fixed: &Value| {
        let by_address = format!("host-{}", fixed.text("ip_address").replace(['.', ':'], "-"));
        let host = port.given("dns_name").unwrap_or(&by_address);
        json!({"ip_address": fixed["ip_address"], "hostname": host, "fqdn": format!("{}.{}", host.trim_end_matches(dns::DOMAIN).trim_end_matches('.'), dns::DOMAIN)})
    };
    port.list("fixed_ips").iter().map(assign).collect()
}

/// Takes a port from its server, at the time that Nova set. One that Nova made goes; one that it was given stays.
fn release(context: &mut Context, port: &Value) {
    if port.flag("_made_by_nova") {
        remove(context, port.id());
    } else {
        let unbound = json!({"device_id": "", "device_owner": "", "binding:host_id": "", "status": "DOWN", DUE: null});
        context.amend(&PORT, port.id(), unbound);
    }
}

/// Deletes a port with no questions asked.
pub(super) fn remove(context: &mut Context, id: &str) {
    floating_ip::disassociate(context, id);
    port_forwarding::drop_all(context, id);
    context.store.remove(&PORT, id);
}

fn create(context: &mut Context, port: &mut Value, given: &Value) -> Outcome<()> {
    dns::check(port)?;
    let network = context.read(&NETWORK, port.text("network_id"))?;
    let names_address =
        port.list("fixed_ips").iter().any(|fixed| fixed.get("ip_address").is_some());
    let is_privileged = names_address
        || !port["mac_address"].is_null()
        || !port.list("allowed_address_pairs").is_empty();
    let may_create =
        context.owns(&NETWORK, &network) || (rbac::is_shared(context, &network) && !is_privileged);
    require(may_create, || {
        Refusal::forbidden("Policy keeps this kind of port for the network's owner.")
    })?;
    let is_trusted = port.text("device_owner").starts_with("network:");
    if given.get("port_security_enabled").is_none() {
        port.set("port_security_enabled", network.flag("port_security_enabled") && !is_trusted);
    }
    if given.get("security_groups").is_none() && port.flag("port_security_enabled") && !is_trusted {
        port.set("security_groups", [default_group(context, port.text(OWNER))?.id()].as_slice());
    }
    port.set(
        "tags",
        if context.options.port_tags { check_tags(&PORT, &port["tags"])? } else { json!([]) },
    );
    while port["mac_address"].is_null() {
        let [a, b, c, _] = context.random().u32(..).to_le_bytes();
        let mac = format!("fa:16:3e:{a:02x}:{b:02x}:{c:02x}");
        port.set(
            "mac_address",
            context.store.matches(&PORT, "mac_address", &mac).is_empty().then_some(mac),
        );
    }
    check_mac(context, port)?;
    check_security(context, port, &Value::Null)?;
    let subnets = context.store.find(&SUBNET, "network_id", network.id());
    if given["fixed_ips"] == json!([]) {
        port.set("ip_allocation", "none");
    }
    let fixed_ips = match given["fixed_ips"] {
        Value::Null => one_of_each_family(context, &subnets)?,
        _ => requested(context, port, &subnets, &[])?,
    };
    assign(port, &subnets, fixed_ips)
}

fn update(context: &mut Context, port: &mut Value, before: &Value) -> Outcome<()> {
    dns::check(port)?;
    if port["mac_address"] != before["mac_address"] {
        context.require_admin()?;
        check_mac(context, port)?;
    }
    check_security(context, port, before)?;
    if port["fixed_ips"] == before["fixed_ips"] {
        return Ok(());
    }
    // An entry that names only the subnet does not count, though it would keep the address.
    let floating = context.store.first(&FLOATING_IP, "port_id", port.id());
    let is_named = |floating: Record| {
        port.list("fixed_ips").iter().any(|it| it["ip_address"] == floating["fixed_ip_address"])
    };
    require(floating.is_none_or(is_named), || {
        Refusal::bad(format!(
            "Port {} must keep the address that a floating ip leads to.",
            port.id()
        ))
    })?;
    let subnets = context.store.find(&SUBNET, "network_id", port.text("network_id"));
    let fixed_ips = requested(context, port, &subnets, before.list("fixed_ips"))?;
    assign(port, &subnets, fixed_ips)
}

fn delete(context: &mut Context, port: &Value) -> Outcome<Removal> {
    let (owner, device) = (port.text("device_owner"), port.text("device_id"));
    let is_served =
        [&ROUTER, &FLOATING_IP].iter().any(|kind| context.store.position(kind, device).is_some());
    require(!(owner.starts_with("network:") && is_served), || {
        Refusal::conflict(
            "ServicePortInUse",
            format!("Port {} belongs to {owner} {device}, and goes with it.", port.id()),
        )
    })?;
    floating_ip::disassociate(context, port.id());
    Ok(Removal::Now)
}

/// Reads `fixed_ips=ip_address=...` and `fixed_ips=subnet_id=...`.
fn filter(_: &Context, key: &str, values: &[&str]) -> Outcome<Filter> {
    if key != "fixed_ips" {
        return Ok(Filter::Field);
    }
    let wanted: Vec<_> = values
        .iter()
        .filter_map(|value| value.split_once('='))
        .map(|(k, v)| (k.to_owned(), v.to_owned()))
        .collect();
    Ok(Filter::test(move |_, port| {
        let fits = |fixed: &Value, key: &String| {
            wanted.iter().any(|(k, value)| k == key && fixed[key] == *value)
        };
        port.list("fixed_ips").iter().any(|fixed| wanted.iter().all(|(key, _)| fits(fixed, key)))
    }))
}

fn canonical_mac(text: &str) -> Outcome<String> {
    let mac = text.to_ascii_lowercase().replace('-', ":");
    let is_octet =
        |octet: &str| octet.len() == 2 && octet.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_reserved = matches!(&*mac, "00:00:00:00:00:00" | "ff:ff:ff:ff:ff:ff");
    require(mac.len() == 17 && mac.split(':').all(is_octet) && !is_reserved, || {
        Refusal::bad(format!("'{mac}' is not a MAC address."))
    })?;
    Ok(mac)
}

fn check_mac(context: &Context, port: &mut Value) -> Outcome<()> {
    let mac = canonical_mac(port.text("mac_address"))?;
    let clashes =
        |other: &Record| other["network_id"] == port["network_id"] && other.id() != port.id();
    let is_taken = context.store.find(&PORT, "mac_address", &mac).iter().any(clashes);
    require(!is_taken, || {
        Refusal::conflict("MacAddressInUse", format!("Another port of the network has {mac}."))
    })?;
    port.set("mac_address", mac);
    Ok(())
}

fn check_security(context: &Context, port: &mut Value, before: &Value) -> Outcome<()> {
    let mut groups = Vec::new();
    for group in port.list("security_groups") {
        let id = group.as_str().filter(|id| uuid::Uuid::try_parse(id).is_ok());
        let id =
            id.ok_or_else(|| Refusal::bad(format!("The security group {group} is not a UUID.")))?;
        if !before.list("security_groups").contains(group) {
            context.read(&SECURITY_GROUP, id)?;
        }
        groups.extend((!groups.contains(group)).then(|| group.clone()));
    }
    let mut pairs = Vec::new();
    for pair in port.list("allowed_address_pairs") {
        prefix(&pair["ip_address"])?;
        let mac = canonical_mac(pair["mac_address"].as_str().unwrap_or(port.text("mac_address")))?;
        let pair = json!({"mac_address": mac, "ip_address": pair["ip_address"]});
        let twice = || {
            Refusal::bad(format!("The pair {pair} is given twice."))
                .class("DuplicateAddressPairInRequest")
        };
        require(!pairs.contains(&pair), twice)?;
        pairs.push(pair);
    }
    require(pairs.len() <= 10, || {
        Refusal::bad("A port has at most 10 address pairs.").class("AllowedAddressPairExhausted")
    })?;
    if !port.flag("port_security_enabled") {
        let (status, class) = match before.list("security_groups") == groups {
            true => (409, "PortSecurityPortHasSecurityGroup"),
            false => (400, "PortSecurityAndIPRequiredForSecurityGroups"),
        };
        require(groups.is_empty(), || {
            Refusal::new(status, "Security groups need port security.").class(class)
        })?;
        let unguarded = || {
            Refusal::conflict(
                "AddressPairAndPortSecurityRequired",
                "Address pairs need port security.",
            )
        };
        require(pairs.is_empty(), unguarded)?;
    }
    port.merge(json!({"security_groups": groups, "allowed_address_pairs": pairs}));
    Ok(())
}
