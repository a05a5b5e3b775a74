//! What routers, the outside and each network's way to calor look like.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::node::{Layout, Leg};
use super::{Bridge, SERVICES, firewall, outbound, relay};
use crate::{Interface, Network, Router};

/// With no route, a guest hears a refusal at once and does not wait for a time-out.
const REFUSE_UNROUTED: &str = "table inet refusals {
    chain prerouting {
        type filter hook prerouting priority 0;
        fib daddr type != { local, broadcast, multicast } fib daddr oif missing jump refuse
    }
    chain refuse {
        meta l4proto tcp reject with tcp reset
        reject
    }
}
";

/// Answers at [`SERVICES`] on one network, and takes every address to be on that link.
pub(super) fn services(bridge: Bridge) -> Layout {
    let addresses = [IpAddr::from(SERVICES).into()].into();
    let leg = Leg { bridge, mac: None, addresses };
    let rules = format!(
        "table ip relay {{
    chain prerouting {{
        type nat hook prerouting priority -100;
        ip daddr {SERVICES} meta l4proto tcp redirect to :{}
    }}
}}
",
        relay::PORT
    );
    let routes = ["default dev eth0".to_owned()].into();
    Layout { legs: [("eth0".to_owned(), leg)].into(), routes, rules }
}

/// The gateway of every external network. `inside` is all that the sandbox's networks cover.
pub(super) fn outside<'a>(
    networks: impl Iterator<Item = (&'a Network, Bridge)>,
    inside: &[IpNet],
    of_this_machine: Option<&[IpNet]>,
) -> Layout {
    let leg = |(network, bridge): (&Network, Bridge)| {
        let addresses = network.gateways.iter().copied().collect();
        (bridge.to_string(), Leg { bridge, mac: None, addresses })
    };
    let legs = networks.filter(|(network, _)| network.is_external).map(leg).collect();
    let way_out = of_this_machine.map(|own| outbound::rules(inside, own)).unwrap_or_default();
    Layout { legs, routes: BTreeSet::new(), rules: format!("{REFUSE_UNROUTED}{way_out}") }
}

/// `bridges` gives each network's.
pub(super) fn router(router: &Router, bridges: &BTreeMap<String, Bridge>) -> Layout {
    let mut legs = BTreeMap::<String, Leg>::new();
    let mut join = |name: Option<&str>, interface: &Interface| {
        let Some(&bridge) = bridges.get(&interface.network) else { return };
        // Interfaces on one network share a leg.
        let leg =
            legs.entry(name.map_or_else(|| bridge.to_string(), str::to_owned)).or_insert_with(
                || Leg { bridge, mac: Some(interface.mac), addresses: BTreeSet::new() },
            );
        leg.addresses.extend(&interface.addresses);
    };
    router.interfaces.iter().for_each(|interface| join(None, interface));
    router.gateway.iter().for_each(|gateway| join(Some("out"), gateway));
    let mut rules = REFUSE_UNROUTED.to_owned();
    if let Some(leg) = legs.get_mut("out") {
        let floating = router.floating_ips.iter().map(|it| it.floating);
        let floating = floating.chain(router.forwardings.iter().map(|it| it.floating.0));
        leg.addresses.extend(floating.map(|it| IpNet::from(IpAddr::from(it))));
        rules += &translation(router);
    }
    // Neutron lets a route outlive the interface that it leaves by.
    let is_near = |hop: &IpAddr| {
        let mut own = legs.values().flat_map(|leg| &leg.addresses);
        own.clone().all(|it| it.addr() != *hop) && own.any(|it| it.contains(hop))
    };
    let is_own =
        |to: &IpNet| legs.values().flat_map(|leg| &leg.addresses).any(|it| it.trunc() == *to);
    // Of two routes to one place, the later counts.
    let routes = router.routes.iter().map(|(to, hop)| (to.trunc(), hop));
    let routes: BTreeMap<_, _> = routes.filter(|(to, hop)| is_near(hop) && !is_own(to)).collect();
    let routes = routes.iter().map(|(to, hop)| format!("{to} via {hop}")).collect();
    Layout { legs, routes, rules }
}

fn translation(router: &Router) -> String {
    let (mut inward, mut outward) = (Vec::new(), Vec::new());
    for it in &router.floating_ips {
        inward.push(format!("ip daddr {} dnat to {}", it.floating, it.fixed));
        outward.push(format!("ip saddr {} snat to {}", it.fixed, it.floating));
    }
    for it in &router.forwardings {
        let ((floating, outer), (fixed, inner)) = (it.floating, it.fixed);
        if firewall::has_ports(it.protocol) {
            let matched =
                format!("ip daddr {floating} meta l4proto {} th dport {outer}", it.protocol);
            inward.push(format!("{matched} dnat to {fixed}:{inner}"));
        }
    }
    let addresses = router.gateway.iter().flat_map(|gateway| &gateway.addresses);
    let own = addresses.map(IpNet::addr).find(IpAddr::is_ipv4).filter(|_| router.translates);
    outward.extend(own.map(|own| format!("snat to {own}")));
    format!(
        r#"table ip translation {{
    chain prerouting {{
        type nat hook prerouting priority -100;
        {}
    }}
    chain postrouting {{
        type nat hook postrouting priority 100;
        oifname "out" jump outward
        iifname != "out" ct status dnat jump outward
    }}
    chain outward {{
        {}
    }}
}}
"#,
        inward.join("\n        "),
        outward.join("\n        "),
    )
}
