//! The records of all that guests touch, in the supervisor's terms.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use calor_guests::{
    Attachment, FloatingIp, Forwarding, Interface, Network, Port, Router, Rule, Security, Server,
    Volume, World,
};
use ipnet::IpNet;
use serde_json::Value;

use super::{BOOTS, DISK, OUTBOUND, config_drive};
use crate::cinder::{ATTACHMENT, BACKUP, RESTORED_FROM, SNAPSHOT, VOLUME};
use crate::cloud::{Context, Record};
use crate::json::Json;
use crate::neutron::{
    FLOATING_IP, FORWARDING, NETWORK, PORT, ROUTER, RULE, SECURITY_GROUP, SUBNET, prefix,
    protocol_number,
};
use crate::nova::{self, SERVER};

pub(super) fn describe(context: &Context) -> World {
    let servers = context.store.find(&SERVER, BOOTS, BOOTS);
    let servers: Vec<_> = servers.iter().map(|record| server(context, record)).collect();
    // Only what a guest's packets can reach is built. An external network leads to every other.
    let mut reached: BTreeSet<_> =
        servers.iter().flat_map(|it| &it.ports).map(|it| it.network.clone()).collect();
    let mut waiting: Vec<_> = context
        .store
        .scan(&ROUTER, ..)
        .filter(|it| it.flag("admin_state_up"))
        .map(|it| router(context, it))
        .collect();
    let mut routers = Vec::new();
    while let Some(index) =
        waiting.iter().position(|it| it.interfaces.iter().any(|it| reached.contains(&it.network)))
    {
        let router = waiting.swap_remove(index);
        reached
            .extend(router.interfaces.iter().chain(&router.gateway).map(|it| it.network.clone()));
        routers.push(router);
    }
    let networks = reached.iter().filter_map(|id| context.store.get(&NETWORK, id));
    let networks = networks.map(|record| network(context, &record)).collect();
    let images = super::list_disks(context).into_iter().map(|disk| disk.key).collect();
    World { servers, networks, routers, volumes: volumes(context), images }
}

pub(super) fn anywhere(is_four: bool) -> IpNet {
    let address =
        if is_four { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
    IpNet::new_assert(address, 0)
}

fn server(context: &Context, server: &Value) -> Server {
    let aim = nova::Aim::of(server);
    let ports = nova::ports(context, server.id());
    let outbound = serde_json::from_value(server[OUTBOUND].clone()).unwrap_or_default();
    let mut attachments = context.store.find(&ATTACHMENT, "server_id", server.id());
    attachments.retain(|it| matches!(it.text("status"), "reserved" | "attaching" | "attached"));
    let attachment = |record: &Record| Attachment {
        volume: record.text("volume_id").to_owned(),
        device: record.text("device").trim_start_matches("/dev/").to_owned(),
        size_gib: unsigned(
            &context.store.get(&VOLUME, record.text("volume_id")).unwrap_or_default(),
            "size",
        ),
    };
    let root = attachments.extract_if(.., |it| it.flag("is_root")).next().map(|it| attachment(&it));
    Server {
        id: server.id().to_owned(),
        task: aim.task,
        power: aim.power,
        boot: aim.boot,
        stops_gently: aim.stops_gently,
        disk: aim.disk,
        image: server.given(DISK).map(str::to_owned),
        disk_gib: root.as_ref().map_or(unsigned(aim.flavor, "disk"), |root| root.size_gib),
        root_volume: root.map(|root| root.volume),
        memory_mib: unsigned(aim.flavor, "ram"),
        cpus: unsigned(aim.flavor, "vcpus"),
        config_drive: config_drive::files(context, server, &ports, outbound),
        outbound,
        ports: ports.iter().filter_map(|record| port(context, record)).collect(),
        volumes: attachments.iter().map(attachment).collect(),
    }
}

fn port(context: &Context, port: &Value) -> Option<Port> {
    let mac = port.text("mac_address").parse().ok()?;
    let groups: Vec<_> = port
        .texts("security_groups")
        .filter_map(|id| context.store.get(&SECURITY_GROUP, id))
        .collect();
    let rules = |direction: &str| {
        let all = groups
            .iter()
            .flat_map(|group| context.store.find(&RULE, "security_group_id", group.id()));
        all.filter(|it| it["direction"] == direction).map(|it| rule(context, &it)).collect()
    };
    let pair = |pair: &Value| {
        Some((pair.text("mac_address").parse().unwrap_or(mac), range(&pair["ip_address"])?))
    };
    Some(Port {
        id: port.id().to_owned(),
        network: port.text("network_id").to_owned(),
        mac,
        addresses: port
            .list("fixed_ips")
            .iter()
            .flat_map(|it| it.text("ip_address").parse())
            .collect(),
        is_up: is_up(context, port),
        security: port.flag("port_security_enabled").then(|| Security {
            address_pairs: port.list("allowed_address_pairs").iter().filter_map(pair).collect(),
            is_stateful: groups.iter().all(|group| group.flag("stateful")),
            ingress: rules("ingress"),
            egress: rules("egress"),
        }),
    })
}

fn rule(context: &Context, rule: &Value) -> Rule {
    let is_four = rule["ethertype"] != "IPv6";
    let mut remotes: Vec<_> = match (rule.given("remote_ip_prefix"), rule.given("remote_group_id"))
    {
        (Some(_), _) => range(&rule["remote_ip_prefix"]).into_iter().collect(),
        (None, Some(group)) => {
            let members = context.store.find(&PORT, "security_groups", group);
            let held = members
                .iter()
                .flat_map(|it| it.list("fixed_ips").iter().chain(it.list("allowed_address_pairs")));
            held.filter_map(|it| range(&it["ip_address"])).collect()
        }
        // The sandbox's address groups are empty.
        (None, None) if rule.given("remote_address_group_id").is_some() => Vec::new(),
        (None, None) => vec![anywhere(is_four)],
    };
    remotes.retain(|remote| remote.addr().is_ipv4() == is_four);
    let bound = |key: &str| rule[key].as_u64().and_then(|it| it.try_into().ok());
    Rule {
        remotes,
        protocol: protocol_number(rule.text("protocol")),
        low: bound("port_range_min"),
        high: bound("port_range_max"),
    }
}

fn network(context: &Context, network: &Value) -> Network {
    let (is_external, subnets) =
        (network.flag("router:external"), context.store.find(&SUBNET, "network_id", network.id()));
    let gateways = subnets
        .iter()
        .filter(|_| is_external)
        .filter_map(|it| on_subnet(it, it.text("gateway_ip")));
    Network {
        id: network.id().to_owned(),
        is_external,
        subnets: subnets.iter().flat_map(|it| it.text("cidr").parse()).collect(),
        gateways: gateways.collect(),
    }
}

fn router(context: &Context, record: &Value) -> Router {
    let translates = record["external_gateway_info"].flag("enable_snat");
    let mut router = Router { id: record.id().to_owned(), translates, ..Router::default() };
    let subnet =
        |fixed: &Value| context.store.get(&SUBNET, fixed.text("subnet_id")).unwrap_or_default();
    for port in context.store.find(&PORT, "device_id", record.id()) {
        let Ok(mac) = port.text("mac_address").parse() else { continue };
        let fixed_ips = port.list("fixed_ips").iter();
        let addresses = fixed_ips
            .clone()
            .filter_map(|it| on_subnet(&subnet(it), it.text("ip_address")))
            .collect();
        let interface = Interface { network: port.text("network_id").to_owned(), mac, addresses };
        match port.text("device_owner") {
            _ if !is_up(context, &port) => {}
            "network:router_gateway" => {
                let hops = fixed_ips.flat_map(|it| subnet(it).text("gateway_ip").parse::<IpAddr>());
                router.routes.extend(hops.map(|hop| (anywhere(hop.is_ipv4()), hop)));
                router.gateway = Some(interface);
            }
            _ => router.interfaces.push(interface),
        }
    }
    let route = |it: &Value| range(&it["destination"]).zip(it.text("nexthop").parse().ok());
    router.routes.extend(record.list("routes").iter().filter_map(route));
    let floating_ip = |it: &Record| {
        let [floating, fixed] =
            ["floating_ip_address", "fixed_ip_address"].map(|key| it.text(key).parse().ok());
        Some(FloatingIp { floating: floating?, fixed: fixed? })
    };
    let floating_ips = context.store.find(&FLOATING_IP, "router_id", record.id());
    router.floating_ips = floating_ips.iter().filter_map(floating_ip).collect();
    let forwardings = context.store.scan(&FORWARDING, ..);
    router.forwardings = forwardings.filter_map(|it| forwarding(context, &router, it)).collect();
    router
}

/// None unless it passes through this router.
fn forwarding(context: &Context, router: &Router, record: &Value) -> Option<Forwarding> {
    let floating = context.store.get(&FLOATING_IP, record.text("floatingip_id"))?;
    let port = context.store.get(&PORT, record.text("internal_port_id"))?;
    let fixed: Ipv4Addr = record.text("internal_ip_address").parse().ok()?;
    let is_near = |it: &Interface| {
        port["network_id"] == it.network
            && it.addresses.iter().any(|own| own.contains(&IpAddr::from(fixed)))
    };
    let is_between = floating["floating_network_id"] == router.gateway.as_ref()?.network
        && router.interfaces.iter().any(is_near);
    is_between.then_some(Forwarding {
        protocol: protocol_number(record.text("protocol"))?,
        floating: (
            floating.text("floating_ip_address").parse().ok()?,
            record.number("external_port").try_into().ok()?,
        ),
        fixed: (fixed, record.number("internal_port").try_into().ok()?),
    })
}

/// In the order of their making, but restored volumes last: those alone can be older than their source.
fn volumes(context: &Context) -> Vec<Volume> {
    let mut ordered = BTreeMap::new();
    let sources = [
        (&VOLUME, &[RESTORED_FROM, "snapshot_id", "source_volid"][..]),
        (&SNAPSHOT, &["volume_id"]),
        (&BACKUP, &["volume_id"]),
    ];
    for (kind, keys) in sources {
        for record in context.store.scan(kind, ..) {
            let source = keys.iter().find_map(|key| record.given(key)).map(str::to_owned);
            let place =
                (record.given(RESTORED_FROM).is_some(), context.store.position(kind, record.id()));
            ordered.insert(place, Volume { id: record.id().to_owned(), source });
        }
    }
    ordered.into_values().collect()
}

fn is_up(context: &Context, port: &Value) -> bool {
    let network = context.store.get(&NETWORK, port.text("network_id")).unwrap_or_default();
    port.flag("admin_state_up") && network.flag("admin_state_up")
}

fn on_subnet(subnet: &Value, address: &str) -> Option<IpNet> {
    IpNet::new(address.parse().ok()?, subnet.text("cidr").parse::<IpNet>().ok()?.prefix_len()).ok()
}

fn range(value: &Value) -> Option<IpNet> {
    prefix(value).ok().map(|it| it.trunc())
}

fn unsigned(record: &Value, key: &str) -> u64 {
    record.number(key).try_into().unwrap_or_default()
}
