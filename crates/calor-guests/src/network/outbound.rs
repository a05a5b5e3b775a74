//! The way out, which exists only while a server has asked for one. `pasta` makes it of ordinary
//! sockets, so it needs no right to change the machine's network.

use std::io;
use std::net::IpAddr;
use std::process::{Child, Stdio};
use std::time::Duration;

use ipnet::IpNet;
use serde_json::Value;

use super::firewall::families;
use super::{Namespace, RESOLVER, SERVICES};
use crate::Outbound;
use crate::system::{self, program};

/// Link-local holds most clouds' metadata address. The last three are Alibaba's, Azure's and Oracle's.
const NEVER: &[&str] = &[
    "0.0.0.0/8",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "224.0.0.0/3",
    "100.100.100.200/32",
    "168.63.129.16/32",
    "192.0.0.192/32",
];
const PRIVATE: &[&str] =
    &["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "198.18.0.0/15"];
const LINK: &str = "beyond";

pub(super) struct WayOut {
    pasta: Child,
}

impl WayOut {
    pub(super) fn open(outside: &Namespace) -> io::Result<Self> {
        let mut command = program::command("pasta");
        command.args(["--foreground", "--quiet", "--ipv4-only", "--runas", "0", "--no-map-gw"]);
        // By default it passes every port on, both ways.
        command.args(["-t", "none", "-u", "none", "-T", "none", "-U", "none"]);
        command.args([
            "--config-net",
            "-I",
            LINK,
            "-a",
            "198.19.255.250",
            "-n",
            "29",
            "-g",
            "198.19.255.249",
        ]);
        command.args(["--dns-forward", &RESOLVER.to_string(), "--netns-only", "--netns"]);
        let pasta = command.arg(outside.path()).stdin(Stdio::null()).spawn()?;
        let mut way_out = Self { pasta };
        system::wait_for("`pasta`", Duration::from_secs(10), || match way_out.is_open() {
            true => Ok(outside.ip(&["route get 192.0.2.1".into()]).ok()),
            false => Err(io::Error::other("`pasta` found no way out of this machine")),
        })?;
        Ok(way_out)
    }

    pub(super) fn is_open(&mut self) -> bool {
        matches!(self.pasta.try_wait(), Ok(None))
    }
}

impl Drop for WayOut {
    fn drop(&mut self) {
        self.pasta.kill().ok();
        self.pasta.wait().ok();
    }
}

/// For the outside. An address that the sandbox has handed out may be a real machine's too.
pub(super) fn rules(inside: &[IpNet], of_this_machine: &[IpNet]) -> String {
    let closed = four(&[&prefixes(NEVER), inside, of_this_machine].concat());
    format!(
        r#"table ip way_out {{
    chain forward {{
        type filter hook forward priority 0;
        ip daddr {RESOLVER} udp dport 53 accept
        oifname "{LINK}" ip daddr {RESOLVER} reject
        oifname "{LINK}" ip daddr 198.19.255.248/29 reject
        oifname "{LINK}" ip daddr {closed} reject
    }}
    chain postrouting {{
        type nat hook postrouting priority 100;
        oifname "{LINK}" masquerade
    }}
}}
"#
    )
}

/// For one port in the switch, while there is a way out. Only what is sent to a router is held back.
pub(super) fn limit(outbound: Outbound, inside: &[IpNet]) -> Option<String> {
    let mut open = inside.to_vec();
    open.push(IpAddr::from(SERVICES).into());
    let beyond = match outbound {
        Outbound::None => String::new(),
        Outbound::Public => {
            open.push(IpAddr::from(RESOLVER).into());
            format!("ip daddr {} ", four(&prefixes(PRIVATE)))
        }
        Outbound::All => return None,
    };
    Some(format!(r#"oifname "n*" ip daddr != {} {beyond}drop"#, four(&open)))
}

fn four(prefixes: &[IpNet]) -> String {
    families(prefixes).find(|(family, _)| *family == "ip").map(|(_, set)| set).unwrap_or_default()
}

fn prefixes(texts: &[&str]) -> Vec<IpNet> {
    texts.iter().flat_map(|text| text.parse()).collect()
}

pub(super) fn own_addresses() -> io::Result<Vec<IpNet>> {
    let links = program::run(program::command("ip").args(["-json", "-4", "addr"]))?;
    let links: Vec<Value> = serde_json::from_str(&links)?;
    let addresses = links.iter().filter_map(|link| link["addr_info"].as_array()).flatten();
    Ok(addresses
        .filter_map(|it| it["local"].as_str()?.parse::<IpAddr>().ok())
        .map(IpNet::from)
        .collect())
}
