//! A namespace with a leg on some networks: a router, the outside, or a network's way to calor.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use ipnet::IpNet;

use super::{Bridge, Namespace};
use crate::Mac;

/// A node has no use for a wait: its addresses are unique, and its refusals spare guests theirs.
const SETTINGS: &[(&str, &str)] = &[
    ("ipv6/conf/default/accept_dad", "0"),
    ("ipv4/icmp_ratelimit", "0"),
    ("ipv4/conf/all/rp_filter", "0"),
    ("ipv4/conf/default/rp_filter", "0"),
    ("ipv4/conf/all/send_redirects", "0"),
    ("ipv4/conf/default/send_redirects", "0"),
];

pub(super) struct Node {
    pub(super) namespace: Namespace,
    /// Tells its links from others' in the switch.
    number: u32,
    layout: Layout,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Layout {
    /// By the name that each has in the node.
    pub(super) legs: BTreeMap<String, Leg>,
    /// What follows `ip route add`.
    pub(super) routes: BTreeSet<String>,
    pub(super) rules: String,
}

#[derive(Clone, PartialEq)]
pub(super) struct Leg {
    pub(super) bridge: Bridge,
    pub(super) mac: Option<Mac>,
    pub(super) addresses: BTreeSet<IpNet>,
}

impl Node {
    pub(super) fn new(number: u32) -> io::Result<Self> {
        let namespace = Namespace::new(&format!("node-{number}"))?;
        namespace.tune(SETTINGS)?;
        Ok(Self { namespace, number, layout: Layout::default() })
    }

    pub(super) fn forwarding(number: u32) -> io::Result<Self> {
        let node = Self::new(number)?;
        let settings = [
            ("ipv4/ip_forward", "1"),
            ("ipv6/conf/all/forwarding", "1"),
            // Taking away a subnet's first address would take the floating ones with it.
            ("ipv4/conf/all/promote_secondaries", "1"),
        ];
        node.namespace.tune(&settings).map(|()| node)
    }

    /// Changes only what differs, so that connections go on. Says whether anything did.
    pub(super) fn converge(&mut self, switch: &Namespace, wanted: Layout) -> io::Result<bool> {
        if wanted == self.layout {
            return Ok(false);
        }
        let had = &self.layout;
        let kept = |name: &String| {
            let pair = had.legs.get(name).zip(wanted.legs.get(name));
            pair.filter(|(old, new)| (old.bridge, old.mac) == (new.bridge, new.mac))
        };
        let (mut leaving, mut joining, mut inside) = (Vec::new(), Vec::new(), Vec::new());
        leaving.extend(had.routes.difference(&wanted.routes).map(|it| format!("route del {it}")));
        for name in had.legs.keys() {
            match kept(name) {
                Some((old, new)) => leaving.extend(
                    old.addresses
                        .difference(&new.addresses)
                        .map(|it| format!("addr del {it} dev {name}")),
                ),
                None => leaving.push(format!("link del dev {name}")),
            }
        }
        for (name, leg) in &wanted.legs {
            if kept(name).is_none() {
                let (link, bridge) = (format!("n{}{name}", self.number), leg.bridge.membership());
                let mac = leg.mac.map(|mac| format!("address {mac}")).unwrap_or_default();
                let path = self.namespace.path().display();
                joining.push(format!(
                    "link add name {link} {bridge} up type veth peer name {name} {mac} netns {path}"
                ));
                inside.push(format!("link set dev {name} up"));
            }
            inside.extend(leg.addresses.iter().map(|it| format!("addr replace {it} dev {name}")));
        }
        inside.extend(wanted.routes.iter().map(|it| format!("route replace {it}")));
        if wanted.rules != had.rules {
            self.namespace.set_rules(&wanted.rules)?;
        }
        self.namespace.ip(&leaving)?;
        switch.ip(&joining)?;
        self.namespace.ip(&inside)?;
        self.layout = wanted;
        Ok(true)
    }
}
