//! The files of a server's config drive.

use std::collections::BTreeMap;
use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use calor_guests::{Outbound, RESOLVER, SERVICES};
use ipnet::IpNet;
use serde_json::{Value, json};

use crate::cloud::{Context, OWNER, Record};
use crate::json::Json;
use crate::neutron::{NETWORK, SUBNET};
use crate::nova::{HOSTNAME, PERSONALITY, PUBLIC_KEY, USER_DATA};

/// Readers take the newest that they know.
const VERSIONS: [&str; 3] = ["2012-08-10", "2018-08-27", "latest"];

pub(super) fn files(
    context: &Context,
    server: &Value,
    ports: &[Record],
    outbound: Outbound,
) -> BTreeMap<String, Vec<u8>> {
    let (mut files, mut injected) = (BTreeMap::new(), Vec::new());
    for (number, file) in server.list(PERSONALITY).iter().enumerate() {
        let content = format!("/content/{number:04}");
        files.insert(format!("openstack{content}"), decoded(file.text("contents")));
        injected.push(json!({"path": file["path"], "content_path": content}));
    }
    let mut metadata = metadata(server);
    if !injected.is_empty() {
        metadata.set("files", injected);
    }
    let documents = [
        ("meta_data.json", metadata),
        ("network_data.json", network_data(context, ports, outbound)),
        ("vendor_data.json", json!({})),
    ];
    let mut each = Vec::from(documents.map(|(name, value)| (name, value.to_string().into_bytes())));
    each.extend(server.given(USER_DATA).map(|text| ("user_data", decoded(text))));
    for version in VERSIONS {
        files.extend(
            each.iter().map(|(name, bytes)| (format!("openstack/{version}/{name}"), bytes.clone())),
        );
    }
    files
}

fn metadata(server: &Value) -> Value {
    let mut metadata = json!({
        "uuid": server.id(),
        "name": server["name"],
        "hostname": server[HOSTNAME],
        "project_id": server[OWNER],
        "availability_zone": server["OS-EXT-AZ:availability_zone"],
        "launch_index": 0,
        "devices": [],
    });
    if server["metadata"].entries().next().is_some() {
        metadata.set("meta", server["metadata"].clone());
    }
    if let Some((name, key)) = server.given("key_name").zip(server.given(PUBLIC_KEY)) {
        metadata.set("public_keys", json!({name: key}));
        metadata.set("keys", json!([{"name": name, "type": "ssh", "data": key}]));
    }
    metadata
}

/// Every address is static, as there is no DHCP. In each family the first gateway is the default.
fn network_data(context: &Context, ports: &[Record], outbound: Outbound) -> Value {
    let (mut links, mut networks, mut resolvers) = (Vec::new(), Vec::new(), Vec::new());
    let (mut defaults, mut reaches_services) = (Vec::new(), false);
    for port in ports {
        let link = format!("tap{}", port.id().get(..11).unwrap_or_default());
        let network = context.store.get(&NETWORK, port.text("network_id")).unwrap_or_default();
        links.push(json!({
            "id": link,
            "vif_id": port.id(),
            "type": "bridge",
            "mtu": network["mtu"],
            "ethernet_mac_address": port["mac_address"],
        }));
        for fixed in port.list("fixed_ips") {
            let subnet = context.store.get(&SUBNET, fixed.text("subnet_id")).unwrap_or_default();
            let Ok(cidr) = subnet.text("cidr").parse::<IpNet>() else { continue };
            let (address, is_four) = (fixed.text("ip_address"), cidr.addr().is_ipv4());
            let mut routes = Vec::new();
            if let Some(gateway) =
                subnet.given("gateway_ip").filter(|_| !defaults.contains(&is_four))
            {
                defaults.push(is_four);
                routes.push(route(super::world::anywhere(is_four), gateway));
            }
            // To the kernel, a guest's own address as the next hop means that there is none.
            if is_four && !std::mem::replace(&mut reaches_services, true) {
                routes.push(route(IpAddr::from(SERVICES).into(), address));
            }
            let extra = subnet.list("host_routes").iter();
            routes.extend(extra.filter_map(|it| {
                Some(route(it.text("destination").parse().ok()?, it.text("nexthop")))
            }));
            for resolver in subnet.texts("dns_nameservers").map(str::to_owned) {
                resolvers.extend((!resolvers.contains(&resolver)).then_some(resolver));
            }
            networks.push(json!({
                "id": format!("network{}", networks.len()),
                "type": if is_four { "ipv4" } else { "ipv6" },
                "link": link,
                "network_id": network.id(),
                "ip_address": address,
                "netmask": cidr.netmask(),
                "routes": routes,
            }));
        }
    }
    if resolvers.is_empty() && outbound != Outbound::None {
        resolvers.push(RESOLVER.to_string());
    }
    let services: Value =
        resolvers.iter().map(|it| json!({"type": "dns", "address": it})).collect();
    // Some of cloud-init's renderers read only a network's own.
    if let Some(first) = networks.first_mut().filter(|_| !resolvers.is_empty()) {
        first.merge(json!({"services": services, "dns_nameservers": resolvers}));
    }
    json!({"links": links, "networks": networks, "services": services})
}

fn route(to: IpNet, gateway: &str) -> Value {
    json!({"network": to.network(), "netmask": to.netmask(), "gateway": gateway})
}

fn decoded(text: &str) -> Vec<u8> {
    STANDARD.decode(text.replace('\n', "")).unwrap_or_default()
}
