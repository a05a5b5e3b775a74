//! Security groups and their rules.

use serde_json::{Value, json};

use super::address::prefix;
use super::{DESCRIPTION, NAME, NEUTRON, PORT};
use crate::Fault;
use crate::cloud::{Context, OWNER, Record};
use crate::collection::{self, Field, OnDelete, RecordKind, Removal};
use crate::json::{Json, plain};
use crate::wire::{Outcome, Refusal, require};

pub(crate) static SECURITY_GROUP: RecordKind = RecordKind {
    path: "security-groups",
    fields: &[
        NAME,
        DESCRIPTION,
        Field::flag("stateful", true).updatable(),
        Field::flag("shared", false).computed(),
    ],
    indexes: &["name", "description", "tags", "_default_of"],
    quota: Some("security_group"),
    create: create_group,
    update: |_, group, before| {
        let moves_default = is_default(group) != is_default(before);
        require(!moves_default, || {
            Refusal::conflict("SecurityGroupCannotUpdateDefault", "The name 'default' is fixed.")
        })
    },
    delete: delete_group,
    view: |context, view, group| {
        let rules = context.store.find(&RULE, "security_group_id", group.id());
        view.set(
            "security_group_rules",
            rules.iter().map(|rule| RULE.show(context, rule)).collect::<Value>(),
        );
    },
    ..RecordKind::of(&NEUTRON, "SecurityGroup", "security_group", "security_groups")
};

pub(crate) static RULE: RecordKind = RecordKind {
    path: "security-group-rules",
    fields: &[
        Field::text("description").or(""),
        Field::reference("security_group_id", &SECURITY_GROUP, OnDelete::Cascade).required(),
        Field::choice("direction", &["ingress", "egress"]).required(),
        Field::text("ethertype").or("IPv4"),
        Field::any("protocol"),
        Field::number("port_range_min", 0, 65_535),
        Field::number("port_range_max", 0, 65_535),
        Field::text("remote_ip_prefix"),
        Field::reference("remote_group_id", &SECURITY_GROUP, OnDelete::Cascade),
        Field::text("remote_address_group_id"),
    ],
    indexes: &["description", "_signature"],
    quota: Some("security_group_rule"),
    create: create_rule,
    update: |_, _, _| Err(Refusal::bad("A rule cannot be changed.")),
    ..RecordKind::of(&NEUTRON, "SecurityGroupRule", "security_group_rule", "security_group_rules")
};

const PROTOCOLS: &[(&str, u8)] = &[
    ("icmp", 1),
    ("igmp", 2),
    ("ipip", 4),
    ("tcp", 6),
    ("egp", 8),
    ("udp", 17),
    ("dccp", 33),
    ("ipv6-encap", 41),
    ("ipv6-route", 43),
    ("ipv6-frag", 44),
    ("rsvp", 46),
    ("gre", 47),
    ("esp", 50),
    ("ah", 51),
    ("ipv6-icmp", 58),
    ("icmpv6", 58),
    ("ipv6-nonxt", 59),
    ("ipv6-opts", 60),
    ("ospf", 89),
    ("vrrp", 112),
    ("pgm", 113),
    ("sctp", 132),
    ("udplite", 136),
];

/// The project's `default` group, made on first need.
pub(crate) fn default_group(context: &mut Context, project: &str) -> Outcome<Record> {
    if let Some(group) = context.store.first(&SECURITY_GROUP, "_default_of", project) {
        return Ok(group);
    }
    let body = json!({"name": "default", "description": "Default security group"});
    context.acting_for(project, |context| collection::create(context, &SECURITY_GROUP, &body))
}

fn is_default(group: &Value) -> bool {
    group.text("name").eq_ignore_ascii_case("default")
}

fn create_group(context: &mut Context, group: &mut Value, _: &Value) -> Outcome<()> {
    let mut rules = vec![json!({"direction": "egress"})];
    if is_default(group) {
        let is_first =
            context.store.matches(&SECURITY_GROUP, "_default_of", group.text(OWNER)).is_empty();
        require(is_first, || {
            Refusal::conflict(
                "SecurityGroupDefaultAlreadyExists",
                "The project has a default group.",
            )
        })?;
        group.set("_default_of", group[OWNER].clone());
        rules.push(json!({"direction": "ingress", "remote_group_id": group.id()}));
    }
    if let Some(addresses) = &context.options.ssh_from {
        rules.push(json!({
            "direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22,
            "remote_address_group_id": addresses,
        }));
    }
    // The rules refer to the group, so it stands in the store while they are made.
    context.store.put(&SECURITY_GROUP, group.clone());
    for mut rule in rules {
        for ethertype in ["IPv4", "IPv6"] {
            rule.merge(json!({"security_group_id": group.id(), "ethertype": ethertype}));
            context.acting_for(group.text(OWNER), |context| {
                collection::create(context, &RULE, &rule)
            })?;
        }
    }
    context.store.remove(&SECURITY_GROUP, group.id());
    Ok(())
}

fn delete_group(context: &mut Context, group: &Value) -> Outcome<Removal> {
    if let Some(port) = context.store.first(&PORT, "security_groups", group.id()) {
        return Err(SECURITY_GROUP.in_use(group.id(), &PORT, &port));
    }
    let refusal = || {
        Refusal::conflict(
            "SecurityGroupCannotRemoveDefault",
            "Only an administrator deletes a default group.",
        )
    };
    require(!is_default(group) || context.caller.is_admin, refusal)?;
    super::rbac::forget(context, group)
}

fn create_rule(context: &mut Context, rule: &mut Value, _: &Value) -> Outcome<()> {
    let ethertype = ["IPv4", "IPv6"]
        .into_iter()
        .find(|known| known.eq_ignore_ascii_case(rule.text("ethertype")));
    let ethertype = ethertype.ok_or_else(|| Refusal::bad("The ethertype must be IPv4 or IPv6."))?;
    rule.set("ethertype", ethertype);
    if rule["protocol"] == "any" {
        rule.set("protocol", Value::Null);
    }
    let protocol = check_protocol(rule)?;
    check_ports(rule, protocol)?;
    let remote =
        rule.given("remote_ip_prefix").map(|_| prefix(&rule["remote_ip_prefix"])).transpose()?;
    let remotes = ["remote_ip_prefix", "remote_group_id", "remote_address_group_id"];
    require(remotes.iter().filter_map(|field| rule.given(field)).count() <= 1, || {
        malformed("SecurityGroupMultipleRemoteEntites", "A rule has one remote at most.")
    })?;
    if let Some(remote) = remote {
        let mixed = || {
            malformed(
                "SecurityGroupRuleParameterConflict",
                "The remote prefix is not of the rule's ethertype.",
            )
        };
        require(remote.addr().is_ipv4() == (ethertype == "IPv4"), mixed)?;
        rule.set("remote_ip_prefix", remote.to_string());
    }
    rule.set("normalized_cidr", remote.map(|remote| remote.trunc().to_string()));
    let remote = remote.filter(|remote| remote.prefix_len() > 0);
    let identity = [
        "security_group_id",
        "direction",
        "ethertype",
        "port_range_min",
        "port_range_max",
        "remote_group_id",
        "remote_address_group_id",
    ];
    let signature =
        format!("{} {protocol:?} {remote:?}", identity.map(|field| plain(&rule[field])).join(" "));
    if let Some(duplicate) = context.store.first(&RULE, "_signature", &signature) {
        return Err(Refusal::conflict(
            "SecurityGroupRuleExists",
            format!("The group already has this rule, as {}.", duplicate.id()),
        ));
    }
    let is_contended = context.fault == Some(Fault::FalseConflict);
    require(!is_contended, || {
        Refusal::conflict("SecurityGroupRuleExists", "The group already has this rule.")
    })?;
    rule.set("_signature", signature);
    context.amend(&SECURITY_GROUP, rule.text("security_group_id"), Value::Null);
    Ok(())
}

pub(crate) fn protocol_number(name: &str) -> Option<u8> {
    let named = PROTOCOLS.iter().find(|(known, _)| *known == name);
    named.map(|(_, number)| *number).or_else(|| name.parse().ok())
}

/// Writes the protocol as Neutron stores it, and returns its number.
fn check_protocol(rule: &mut Value) -> Outcome<Option<u8>> {
    if rule["protocol"].is_null() {
        return Ok(None);
    }
    let is_ipv6 = rule["ethertype"] == "IPv6";
    let name = match plain(&rule["protocol"]).to_ascii_lowercase().as_str() {
        "icmp" | "icmpv6" if is_ipv6 => "ipv6-icmp".to_owned(),
        "1" if is_ipv6 => "58".to_owned(),
        other => other.to_owned(),
    };
    let number = protocol_number(&name).ok_or_else(|| {
        malformed("SecurityGroupRuleInvalidProtocol", &format!("'{name}' is no protocol."))
    })?;
    let needs_ipv6 = matches!(number, 43 | 44 | 58..=60);
    require(is_ipv6 || !needs_ipv6, || {
        malformed("SecurityGroupEthertypeConflictWithProtocol", "The protocol needs IPv6.")
    })?;
    rule.set("protocol", name);
    Ok(Some(number))
}

fn check_ports(rule: &mut Value, protocol: Option<u8>) -> Outcome<()> {
    match (protocol, rule["port_range_min"].as_u64(), rule["port_range_max"].as_u64()) {
        (_, None, None) => {}
        (None, ..) => {
            return Err(malformed(
                "SecurityGroupProtocolRequiredWithPorts",
                "Ports need a protocol.",
            ));
        }
        (Some(6 | 17 | 33 | 132 | 136), Some(1), Some(65_535)) => {
            rule.merge(json!({"port_range_min": null, "port_range_max": null}))
        }
        (Some(6 | 17 | 33 | 132 | 136), Some(low), Some(high)) if 0 < low && low <= high => {}
        (Some(6 | 17 | 33 | 132 | 136), ..) => {
            return Err(malformed(
                "SecurityGroupInvalidPortRange",
                "A port range needs both ends, in order, from 1 up.",
            ));
        }
        (Some(1 | 58), Some(0..=255), None | Some(0..=255)) => {}
        (Some(1 | 58), ..) => {
            return Err(malformed(
                "SecurityGroupInvalidIcmpValue",
                "ICMP takes a type, then a code, up to 255.",
            ));
        }
        _ => {
            return Err(malformed(
                "SecurityGroupInvalidProtocolForPort",
                "The protocol has no ports.",
            ));
        }
    }
    Ok(())
}

fn malformed(class: &str, message: &str) -> Refusal {
    Refusal::bad(message).class(class)
}
