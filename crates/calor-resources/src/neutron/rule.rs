//! When two security group rules are the same rule.

use std::time::Duration;

use ipnet::IpNet;
use serde_json::{Map, Value as Json};

use crate::cloud::{Text, unknown_fields};

/// Neutron has been seen to call a rule a duplicate when it is not, if the group is busy.
pub(super) const FALSE_CONFLICTS: Duration = Duration::from_secs(3);

/// What a rule is made of.
const FIELDS: &[&str] = &[
    "direction",
    "ethertype",
    "protocol",
    "port_range_min",
    "port_range_max",
    "remote_ip_prefix",
    "remote_group_id",
    "remote_address_group_id",
    "description",
];
/// What Neutron adds to a rule, and has no bearing on the traffic that it admits.
const BOOKKEEPING: &[&str] = &[
    "id",
    "security_group_id",
    "project_id",
    "tenant_id",
    "created_at",
    "updated_at",
    "revision_number",
    "standard_attr_id",
    "tags",
    "normalized_cidr",
    "belongs_to_default_sg",
];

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
    ("icmpv6", 58),
    ("ipv6-icmp", 58),
    ("ipv6-nonxt", 59),
    ("ipv6-opts", 60),
    ("ospf", 89),
    ("vrrp", 112),
    ("pgm", 113),
    ("sctp", 132),
    ("udplite", 136),
];

/// Equal for rules that Neutron takes for duplicates, however they are spelled. `rule` has
/// Neutron's fields.
pub(super) fn identity(rule: &Json) -> String {
    let ethertype = rule["ethertype"].str();
    let protocol = match protocol_number(&rule["protocol"]) {
        Some(1) if ethertype == "IPv6" => "58".to_owned(),
        Some(number) => number.to_string(),
        None => rule["protocol"].text().unwrap_or("any").to_lowercase(),
    };
    let port = |key: &str| rule[key].as_i64().or_else(|| rule[key].text()?.parse().ok());
    let ports = match (port("port_range_min"), port("port_range_max")) {
        (None, None) | (Some(1), Some(65535)) => String::new(),
        (low, high) => {
            let spell = |port: Option<i64>| port.map(|port| port.to_string()).unwrap_or_default();
            format!(" ports {}-{}", spell(low), spell(high))
        }
    };
    let prefix = rule["remote_ip_prefix"].text().map(|text| {
        let address = text.parse::<std::net::IpAddr>().map(IpNet::from);
        text.parse::<IpNet>().or(address).map_or(text.to_owned(), |net| net.trunc().to_string())
    });
    let group = rule["remote_group_id"].text().or(rule["remote_address_group_id"].text());
    let prefix = prefix.as_deref().filter(|prefix| !prefix.ends_with("/0"));
    let remote = group.or(prefix).unwrap_or("anywhere");
    format!("{} {ethertype} protocol {protocol}{ports} with {remote}", rule["direction"].str())
}

/// As [`identity`], but equal only if the fields that calor does not know are too.
pub(super) fn exact_identity(rule: &Json) -> String {
    let mut unknown = unknown(rule);
    unknown.sort_keys();
    format!("{} {}", identity(rule), Json::from(unknown))
}

/// All that it takes to make the same rule again.
pub(super) fn essentials(rule: &Json) -> Json {
    let set = FIELDS.iter().filter(|field| !rule[field].is_null() && rule[field] != "");
    set.map(|field| ((*field).to_owned(), rule[field].clone())).chain(unknown(rule)).collect()
}

pub(super) fn unknown(rule: &Json) -> Map<String, Json> {
    unknown_fields(rule, |name| FIELDS.contains(&name) || BOOKKEEPING.contains(&name))
}

/// Its ports are a type and a code, not a range.
pub(super) fn is_icmp(protocol: &Json) -> bool {
    matches!(protocol_number(protocol), Some(1 | 58))
}

fn protocol_number(protocol: &Json) -> Option<u8> {
    let named = PROTOCOLS.iter().find(|(name, _)| name.eq_ignore_ascii_case(protocol.str()));
    named.map(|(_, number)| *number).or_else(|| protocol.str().parse().ok())
}
