//! What should exist, and what the supervisor says about it.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;
use std::{fmt, io};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

/// The supervisor's source of orders. It holds all that must outlast a supervisor, but for disks.
pub trait Cloud {
    /// None if nothing has changed since the last call.
    fn world(&mut self) -> io::Result<Option<World>>;

    /// The same report may come again, until the world shows that it was taken.
    fn report(&mut self, server: &Server, report: Report) -> io::Result<()>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    /// The guest is as the server's task asks.
    Done,
    Failed(String),
    /// The guest has ended, and no one asked for that.
    PoweredOff,
}

/// Ids name folders, so they hold only letters, digits and dashes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct World {
    pub servers: Vec<Server>,
    pub networks: Vec<Network>,
    pub routers: Vec<Router>,
    /// The data of any other volume is deleted. Each comes after its source.
    pub volumes: Vec<Volume>,
    /// The keys of the images that are offered. Any other goes once nothing is layered on it.
    pub images: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub id: String,
    /// The number of the change that waits for [`Report::Done`].
    pub task: Option<u64>,
    pub power: Power,
    /// Another number asks for another boot.
    pub boot: u64,
    /// Whether a running guest gets time to shut down first.
    pub stops_gently: bool,
    /// Another number asks for a new root disk and config drive.
    pub disk: u64,
    /// What a new root disk is made from: a key of [`Images`](crate::Images).
    pub image: Option<String>,
    /// The volume that holds the root disk, if the server does not.
    pub root_volume: Option<String>,
    /// With 0, the root disk is as large as its image.
    pub disk_gib: u64,
    pub memory_mib: u64,
    pub cpus: u64,
    /// The files by their paths.
    pub config_drive: BTreeMap<String, Vec<u8>>,
    pub outbound: Outbound,
    pub ports: Vec<Port>,
    pub volumes: Vec<Attachment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    On,
    Paused,
    Off,
}

/// What a guest may reach beyond the sandbox. No level opens a metadata address or this machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outbound {
    #[default]
    None,
    Public,
    /// Private networks too.
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attachment {
    pub volume: String,
    /// Such as `vdb`.
    pub device: String,
    pub size_gib: u64,
}

/// Snapshots and backups are volumes too.
#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    pub id: String,
    /// Whose data it starts with. Another source replaces its data.
    pub source: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub id: String,
    pub is_external: bool,
    pub subnets: Vec<IpNet>,
    /// The addresses at which an external network's subnets have the outside.
    pub gateways: Vec<IpNet>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub id: String,
    pub network: String,
    pub mac: Mac,
    pub addresses: Vec<IpAddr>,
    pub is_up: bool,
    pub security: Option<Security>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Security {
    /// What it may send as, besides its own addresses.
    pub address_pairs: Vec<(Mac, IpNet)>,
    /// Whether answers pass with no rule.
    pub is_stateful: bool,
    pub ingress: Vec<Rule>,
    pub egress: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub remotes: Vec<IpNet>,
    pub protocol: Option<u8>,
    /// With `high`, a range of ports. For ICMP, the type and the code.
    pub low: Option<u16>,
    pub high: Option<u16>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Router {
    pub id: String,
    pub interfaces: Vec<Interface>,
    pub gateway: Option<Interface>,
    /// Whether what has no floating IP leaves as the gateway's address.
    pub translates: bool,
    /// Destinations and next hops.
    pub routes: Vec<(IpNet, IpAddr)>,
    pub floating_ips: Vec<FloatingIp>,
    pub forwardings: Vec<Forwarding>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    pub network: String,
    pub mac: Mac,
    pub addresses: Vec<IpNet>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FloatingIp {
    pub floating: Ipv4Addr,
    pub fixed: Ipv4Addr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Forwarding {
    pub protocol: u8,
    pub floating: (Ipv4Addr, u16),
    pub fixed: (Ipv4Addr, u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mac([u8; 6]);

impl FromStr for Mac {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let bytes = text.split([':', '-']).map(|byte| u8::from_str_radix(byte, 16).map_err(drop));
        bytes.collect::<Result<Vec<_>, _>>()?.try_into().map(Self).map_err(drop)
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.map(|byte| format!("{byte:02x}")).join(":"))
    }
}
