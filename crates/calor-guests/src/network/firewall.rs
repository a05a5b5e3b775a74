//! Port security and security groups, as nftables rules for the switch.
//!
//! Connection tracking only marks answers. Every other packet meets the rules as they are now, so
//! taking a rule away also cuts the connections that it let in.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use ipnet::IpNet;

use super::{Bridge, outbound};
use crate::{Outbound, Port, Rule, Security};

const NEIGHBOURS: &str = "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert, nd-router-solicit, \
                          mld-listener-query, mld-listener-report, mld2-listener-report } return";
const ANSWERS: &str = "meta mark 1 return";

/// A guest's port, with its link in the switch.
pub(super) struct Plug<'a> {
    pub(super) link: &'a str,
    pub(super) port: &'a Port,
    pub(super) outbound: Outbound,
}

/// The family in which the kernel tracks bridged connections. That depends on how it was built.
#[derive(Clone, Copy)]
pub(super) enum Tracking {
    Bridge,
    /// Through `br_netfilter`.
    Inet,
}

/// Marks answers. Each bridge is tracked apart, as two may have the same addresses.
pub(super) fn tracking(tracking: Tracking, bridges: &[Bridge]) -> String {
    let family = match tracking {
        Tracking::Bridge => "bridge",
        Tracking::Inet => "inet",
    };
    let zones = bridges.iter().map(|Bridge(number)| format!("{number} : {number}"));
    let zone = set(zones).map(|zones| format!("ct zone set iifgroup map {zones}"));
    let marks = [
        "meta mark set 0",
        "ct direction reply meta mark set 1",
        "ct state related meta mark set 1",
    ];
    let chains = [
        chain("zones", Some(("prerouting", -300)), zone),
        chain("answers", Some(("prerouting", -150)), marks),
    ];
    format!("table {family} tracking {{\n{}}}\n", chains.concat())
}

/// `inside` is all that the sandbox's networks cover. It is given if there is a way out.
pub(super) fn ports(plugs: &[Plug], inside: Option<&[IpNet]>) -> String {
    let mut chains = Vec::new();
    let mut jumps: [Vec<String>; 3] = Default::default();
    for Plug { link, port, outbound } in plugs {
        let mut rules: [Vec<String>; 3] = Default::default();
        if let Some(inside) = inside {
            rules[1].extend(outbound::limit(*outbound, inside));
        }
        match &port.security {
            _ if !port.is_up => rules = [vec!["drop".into()], Vec::new(), vec!["drop".into()]],
            Some(security) => {
                rules[0] = sources(port, security);
                rules[1].extend(allowed(security, &security.egress, "daddr"));
                rules[2] = allowed(security, &security.ingress, "saddr");
            }
            None => {}
        }
        for ((prefix, rules), jumps) in ["sent", "from", "to"].iter().zip(rules).zip(&mut jumps) {
            if !rules.is_empty() {
                chains.push(chain(&format!("{prefix}_{link}"), None, rules));
                jumps.push(format!(r#""{link}" : jump {prefix}_{link}"#));
            }
        }
    }
    let [sent, from, to] = jumps.map(set);
    let jump = |key, map: Option<String>| map.map(|map| format!("{key} vmap {map}"));
    chains.push(chain("prerouting", Some(("prerouting", -400)), jump("iifname", sent)));
    let both = jump("iifname", from).into_iter().chain(jump("oifname", to));
    chains.push(chain("forward", Some(("forward", -100)), both));
    format!("table bridge ports {{\n{}}}\n", chains.concat())
}

pub(super) fn has_ports(protocol: u8) -> bool {
    matches!(protocol, 6 | 17 | 33 | 132 | 136)
}

/// For each family that the prefixes have, its word and their set.
pub(super) fn families(prefixes: &[IpNet]) -> impl Iterator<Item = (&'static str, String)> + use<> {
    // A set's ranges may not overlap.
    let (four, six): (Vec<_>, Vec<_>) =
        IpNet::aggregate(&prefixes.to_vec()).into_iter().partition(|it| it.addr().is_ipv4());
    [("ip", four), ("ip6", six)].into_iter().filter_map(|(word, all)| Some((word, set(all)?)))
}

/// A port sends only as itself, and is no DHCP server or IPv6 router.
fn sources(port: &Port, security: &Security) -> Vec<String> {
    let mut by_mac = BTreeMap::from([(
        port.mac,
        Vec::from_iter(port.addresses.iter().map(|it| IpNet::from(*it))),
    )]);
    security
        .address_pairs
        .iter()
        .for_each(|(mac, prefix)| by_mac.entry(*mac).or_default().push(*prefix));
    let mut rules = vec![
        "udp sport { 67, 547 } drop".to_owned(),
        "icmpv6 type nd-router-advert drop".to_owned(),
    ];
    for (mac, prefixes) in by_mac {
        let mut tests = vec![
            "ip saddr 0.0.0.0 udp dport 67".to_owned(),
            "arp saddr ip 0.0.0.0".to_owned(),
            "ip6 saddr { ::, fe80::/64 }".to_owned(),
        ];
        for (family, set) in families(&prefixes) {
            tests.extend((family == "ip").then(|| format!("arp saddr ip {set}")));
            tests.push(format!("{family} saddr {set}"));
        }
        rules.extend(tests.iter().map(|test| format!("ether saddr {mac} {test} return")));
    }
    rules.push("drop".into());
    rules
}

/// `remote` is the field that holds the other side's address.
fn allowed(security: &Security, rules: &[Rule], remote: &str) -> Vec<String> {
    let mut lines = vec!["ether type arp return".to_owned(), NEIGHBOURS.to_owned()];
    lines.push("udp sport . udp dport { 67 . 68, 68 . 67 } return".into());
    lines.extend(security.is_stateful.then(|| ANSWERS.to_owned()));
    let mut seen = BTreeSet::new();
    for rule in rules {
        for (family, remotes) in families(&rule.remotes) {
            let line = format!("{family} {remote} {remotes} {}return", traffic(rule));
            lines.extend(seen.insert(line.clone()).then_some(line));
        }
    }
    lines.push("drop".into());
    lines
}

fn traffic(rule: &Rule) -> String {
    let Some(protocol) = rule.protocol.filter(|protocol| *protocol != 0) else {
        return String::new();
    };
    let detail = match (rule.low, rule.high) {
        (Some(low), Some(high)) if has_ports(protocol) && low < high => {
            format!("th dport {low}-{high} ")
        }
        (Some(port), _) if has_ports(protocol) => format!("th dport {port} "),
        // ICMP's first two bytes, which are the same in both families.
        (Some(kind), Some(code)) => format!("@th,0,8 {kind} @th,8,8 {code} "),
        (Some(kind), None) => format!("@th,0,8 {kind} "),
        (None, _) => String::new(),
    };
    format!("meta l4proto {protocol} {detail}")
}

fn chain(
    name: &str,
    hook: Option<(&str, i32)>,
    rules: impl IntoIterator<Item = impl Display>,
) -> String {
    let hook = hook.map(|(hook, priority)| format!("type filter hook {hook} priority {priority};"));
    let lines = hook.into_iter().chain(rules.into_iter().map(|rule| rule.to_string()));
    format!(
        "    chain {name} {{\n{}    }}\n",
        lines.map(|it| format!("        {it}\n")).collect::<String>()
    )
}

/// nftables has no empty set.
fn set(members: impl IntoIterator<Item = impl Display>) -> Option<String> {
    let members: Vec<_> = members.into_iter().map(|member| member.to_string()).collect();
    (!members.is_empty()).then(|| format!("{{ {} }}", members.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(remotes: &[&str], protocol: Option<u8>, low: Option<u16>, high: Option<u16>) -> Rule {
        Rule { remotes: remotes.iter().flat_map(|it| it.parse()).collect(), protocol, low, high }
    }

    #[test]
    fn a_port_gets_its_own_addresses_and_what_its_rules_allow() {
        let mac = "fa:16:3e:00:00:01".parse().expect("a MAC");
        let security = Security {
            address_pairs: vec![(mac, "10.0.0.0/29".parse().expect("a prefix"))],
            is_stateful: true,
            ingress: vec![
                rule(&["0.0.0.0/0"], Some(6), Some(80), Some(80)),
                rule(&["10.0.0.7/32", "10.0.0.0/24", "fd00::7/128"], Some(17), Some(1), Some(9)),
                rule(&["0.0.0.0/0"], Some(1), Some(8), None),
                // A remote group with no members admits no one.
                rule(&[], None, None, None),
            ],
            egress: vec![rule(&["0.0.0.0/0"], None, None, None)],
        };
        let addresses = vec!["10.0.0.5".parse().expect("an address")];
        let (id, network) = (String::new(), String::new());
        let secured = Port { id, network, mac, addresses, is_up: true, security: Some(security) };
        let open = Port { security: None, ..secured.clone() };
        let down = Port { is_up: false, ..open.clone() };
        let plugs = [("p1", &secured), ("p2", &open), ("p3", &down)].map(|(link, port)| Plug {
            link,
            port,
            outbound: Outbound::None,
        });
        insta::assert_snapshot!(ports(&plugs, None));
    }
}
