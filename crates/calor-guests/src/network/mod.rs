//! Networks that carry packets. None of it is in the machine's own network namespace.
//!
//! ```text
//!  guest ─┐              ┌─ router ─┐          ┌─ outside ┈┈ pasta, if asked for
//!  guest ─┼─ bridge ─────┘          └─ bridge ─┘
//!         └─ services ┈┈ calor
//! ```
//!
//! The bridges share one namespace, the switch, which enforces security groups. Each router has its
//! own, so subnets may overlap.

mod firewall;
mod namespace;
mod node;
mod outbound;
mod relay;
mod routing;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::net::{IpAddr, Ipv4Addr};
use std::{fmt, io};

use self::firewall::{Plug, Tracking};
pub(crate) use self::namespace::{Namespace, tune, within};
use self::node::Node;
use self::outbound::WayOut;
use self::relay::Relay;
use crate::{Outbound, World};

/// Where guests reach calor and the cloud's APIs. It is on the link of every network.
pub const SERVICES: Ipv4Addr = Ipv4Addr::new(198, 19, 255, 254);
/// Answers DNS for the guests that have a way out.
pub const RESOLVER: Ipv4Addr = Ipv4Addr::new(198, 19, 255, 253);

const SETTINGS: &[(&str, &str)] = &[
    // The switch itself speaks to no guest.
    ("ipv6/conf/default/disable_ipv6", "1"),
    ("ipv4/conf/all/arp_ignore", "8"),
    ("ipv4/ip_forward", "0"),
];

pub(crate) struct Networks {
    switch: Namespace,
    tracking: Tracking,
    rules: String,
    /// By network.
    segments: BTreeMap<String, Segment>,
    routers: BTreeMap<String, Node>,
    way_out: Option<WayOut>,
    outside: Node,
    /// Each port's link in the switch.
    links: BTreeMap<String, String>,
    /// Counts up, since a link can outlast its namespace by a moment.
    last_number: u32,
}

/// Its number is also the group of its links, by which the rules tell networks apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bridge(u16);

struct Segment {
    bridge: Bridge,
    services: Node,
    _relay: Relay,
}

impl Networks {
    pub(crate) fn new() -> io::Result<Self> {
        let switch = Namespace::new("switch")?;
        switch.tune(SETTINGS)?;
        let is_native = switch.set_rules(&firewall::tracking(Tracking::Bridge, &[])).is_ok();
        let (tracking, calls) =
            if is_native { (Tracking::Bridge, "0") } else { (Tracking::Inet, "1") };
        switch.tune(&[
            ("bridge/bridge-nf-call-iptables", calls),
            ("bridge/bridge-nf-call-ip6tables", calls),
        ])?;
        if !is_native && !within(&switch.open()?, || std::fs::exists("/proc/sys/net/bridge"))? {
            return Err(io::Error::other(
                "security groups need the kernel module `nf_conntrack_bridge` or `br_netfilter`",
            ));
        }
        Ok(Self {
            switch,
            tracking,
            rules: String::new(),
            segments: BTreeMap::new(),
            routers: BTreeMap::new(),
            way_out: None,
            outside: Node::forwarding(0)?,
            links: BTreeMap::new(),
            last_number: 0,
        })
    }

    pub(crate) fn switch(&self) -> &Namespace {
        &self.switch
    }

    /// A port's link, and the bridge that it belongs on.
    pub(crate) fn place(&self, port: &crate::Port) -> Option<(&str, Bridge)> {
        Some((self.links.get(&port.id)?, self.segments.get(&port.network)?.bridge))
    }

    /// All but the guests' own links, which find their rules in place.
    pub(crate) fn converge(&mut self, world: &World) -> io::Result<()> {
        let mut is_changed = self.name_links(world);
        for network in &world.networks {
            if !self.segments.contains_key(&network.id) {
                let segment = self.new_segment()?;
                self.segments.insert(network.id.clone(), segment);
            }
        }
        let bridges: BTreeMap<_, _> = (world.networks.iter())
            .filter_map(|it| Some((it.id.clone(), self.segments.get(&it.id)?.bridge)))
            .collect();
        self.routers.retain(|id, _| world.routers.iter().any(|router| router.id == *id));
        for router in &world.routers {
            let mut node = match self.routers.remove(&router.id) {
                Some(node) => node,
                None => Node::forwarding(self.next_number())?,
            };
            // One that fails halfway is made anew.
            is_changed |= node.converge(&self.switch, routing::router(router, &bridges))?;
            self.routers.insert(router.id.clone(), node);
        }
        self.converge_edge(world, &bridges)?;
        let gone = self.segments.extract_if(.., |id, _| !bridges.contains_key(id));
        self.switch
            .ip(&gone.map(|(_, it)| format!("link del dev {}", it.bridge)).collect::<Vec<_>>())?;
        if is_changed {
            // An address may have moved to another MAC.
            let nodes = self.segments.values().map(|it| &it.services).chain(self.routers.values());
            for node in nodes.chain([&self.outside]) {
                node.namespace.ip(&["neigh flush all".into()])?;
            }
        }
        Ok(())
    }

    /// The namespace to dial an address from. `servers` picks one of several that hold it.
    pub(crate) fn origin(
        &self,
        world: &World,
        address: IpAddr,
        servers: &[String],
    ) -> io::Result<File> {
        let mut external = world.networks.iter().flat_map(|network| &network.gateways);
        if external.any(|gateway| gateway.contains(&address)) {
            return self.outside.namespace.open();
        }
        let holders = |is_wanted: &dyn Fn(&str) -> bool| -> BTreeSet<_> {
            let ports =
                world.servers.iter().filter(|it| is_wanted(&it.id)).flat_map(|it| &it.ports);
            ports
                .filter(|port| port.addresses.contains(&address))
                .map(|port| &port.network)
                .collect()
        };
        let named = holders(&|id| servers.iter().any(|server| server.contains(id)));
        let networks = if named.is_empty() { holders(&|_| true) } else { named };
        match Vec::from_iter(networks.iter().filter_map(|id| self.segments.get(*id)))[..] {
            [segment] => segment.services.namespace.open(),
            [] => {
                Err(io::Error::other(format!("no guest of the sandbox has the address {address}")))
            }
            _ => Err(io::Error::other(format!(
                "guests on several networks have the address {address}"
            ))),
        }
    }

    /// The ports' rules, the outside and the way out. That opens last, behind both sets of rules.
    fn converge_edge(
        &mut self,
        world: &World,
        bridges: &BTreeMap<String, Bridge>,
    ) -> io::Result<()> {
        let wants_way_out = world.servers.iter().any(|server| server.outbound != Outbound::None);
        self.way_out.take_if(|way_out| !wants_way_out || !way_out.is_open());
        let inside: Vec<_> = world.networks.iter().flat_map(|it| &it.subnets).copied().collect();
        let rules = self.rules(world, wants_way_out.then_some(&inside));
        if rules != self.rules {
            self.switch.set_rules(&rules)?;
            self.rules = rules;
        }
        let own = match wants_way_out {
            true => Some(outbound::own_addresses()?),
            false => None,
        };
        let networks = world.networks.iter().filter_map(|it| Some((it, *bridges.get(&it.id)?)));
        let layout = routing::outside(networks, &inside, own.as_deref());
        if let Err(error) = self.outside.converge(&self.switch, layout) {
            self.way_out = None;
            self.outside = Node::forwarding(self.next_number())?;
            return Err(error);
        }
        if wants_way_out && self.way_out.is_none() {
            self.way_out = Some(WayOut::open(&self.outside.namespace)?);
        }
        Ok(())
    }

    fn rules(&self, world: &World, inside: Option<&[ipnet::IpNet]>) -> String {
        let bridges: Vec<_> = self.segments.values().map(|segment| segment.bridge).collect();
        let mut plugs = Vec::new();
        for server in &world.servers {
            for port in &server.ports {
                let link = self.place(port).map(|(link, _)| link);
                plugs.extend(link.map(|link| Plug { link, port, outbound: server.outbound }));
            }
        }
        firewall::tracking(self.tracking, &bridges) + &firewall::ports(&plugs, inside)
    }

    /// Says whether there is a new port.
    fn name_links(&mut self, world: &World) -> bool {
        let ports: BTreeSet<_> =
            world.servers.iter().flat_map(|it| &it.ports).map(|it| &it.id).collect();
        self.links.retain(|id, _| ports.contains(id));
        let known = self.links.len();
        for id in ports {
            if !self.links.contains_key(id) {
                let link = format!("p{}", self.next_number());
                self.links.insert(id.clone(), link);
            }
        }
        self.links.len() > known
    }

    fn new_segment(&mut self) -> io::Result<Segment> {
        let number = self.next_number();
        let is_free = |bridge: &Bridge| self.segments.values().all(|it| it.bridge != *bridge);
        let bridge = (1..u16::MAX).map(Bridge).find(is_free);
        let bridge = bridge.ok_or_else(|| io::Error::other("there are too many networks"))?;
        let mut services = Node::new(number)?;
        let group = bridge.0;
        self.switch.ip(&[format!(
            "link add name {bridge} up group {group} type bridge mcast_snooping 0"
        )])?;
        let joined = services.converge(&self.switch, routing::services(bridge));
        let relay = joined.and_then(|_| Relay::start(&services.namespace));
        let relay =
            relay.inspect_err(|_| drop(self.switch.ip(&[format!("link del dev {bridge}")])))?;
        Ok(Segment { bridge, services, _relay: relay })
    }

    fn next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }
}

impl Bridge {
    /// The words of `ip link` that put a link on it.
    pub(crate) fn membership(self) -> String {
        format!("master {self} group {}", self.0)
    }
}

impl fmt::Display for Bridge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "b{}", self.0)
    }
}
