//! The runtime properties that the plug-in sets, from the attributes of the resource.

use calor_model::{Expr, Name, Value, python};

use super::kinds::OpenStackType;
use super::{is_external, is_version_3};
use crate::functions::{attribute, derive, id_of, literal, map};
use crate::install::Layout;

/// Picks from a list of addresses.
type Pick = fn(&Value) -> Value;

const BY_VERSION: [(&str, Pick); 4] = [
    ("ipv4_addresses", |all| of_version(all, false)),
    ("ipv6_addresses", |all| of_version(all, true)),
    ("ipv4_address", |all| only(&of_version(all, false))),
    ("ipv6_address", |all| only(&of_version(all, true))),
];

impl Layout<'_> {
    pub(super) fn runtime_properties(
        &mut self,
        instance: usize,
        kind: &OpenStackType,
        step: &Name,
    ) -> Vec<(&'static str, Expr)> {
        let node = self.node(instance);
        let read = |path| attribute(step, path);
        let name = match kind.word {
            "network" | "subnet" | "router" | "port" | "server" => Some(read(&["name"])),
            "security_group" | "server_group" | "volume" => Some(read(&["show", "name"])),
            "keypair" => Some(id_of(step)),
            _ => None,
        };
        let (keys, word) = match is_version_3(node) {
            true => (["id", "type", "name"], kind.word_3()),
            false => (["external_id", "external_type", "external_name"], kind.word),
        };
        let mut values: Vec<_> =
            keys.into_iter().zip([id_of(step), literal(word)].into_iter().chain(name)).collect();
        match kind.word {
            "port" => {
                let addresses = derive(read(&["fixed_ips"]), |all| {
                    all.map_children(|it| it["ip_address"].clone())
                });
                values.extend(BY_VERSION.map(|(key, pick)| (key, derive(addresses.clone(), pick))));
                values.extend([
                    ("fixed_ip_address", derive(addresses.clone(), first)),
                    ("fixed_ips", addresses),
                    ("mac_address", read(&["mac_address"])),
                    ("allowed_address_pairs", read(&["allowed_address_pairs"])),
                ]);
            }
            "subnet" => values.push(("cidr", read(&["cidr"]))),
            "floatingip" => values.push(("floating_ip_address", read(&["floating_ip_address"]))),
            "keypair" if is_version_3(node) => {
                values.push(("public_key", read(&["public_key"])));
                values
                    .extend((!is_external(node)).then(|| ("private_key", read(&["private_key"]))));
            }
            "volume" => values.extend([
                ("availability_zone", read(&["availability_zone"])),
                ("bootable", derive(read(&["bootable"]), |it| python::boolean(it).into())),
            ]),
            "server" => values.extend(self.server_properties(instance, step)),
            _ => {}
        }
        values
    }

    /// Floating addresses come and go after the server is made, so they are left out.
    fn server_properties(&mut self, instance: usize, step: &Name) -> Vec<(&'static str, Expr)> {
        if python::truthy(&self.property(instance, "use_password")) {
            let message = "calor does not fetch a server's password, so `password` stays null";
            self.lowering.report.warn(
                &self.node(instance).span,
                message,
                "read it with `nova get-password`",
            );
        }
        let networks = derive(attribute(step, &["show", "addresses"]), |networks| {
            let is_fixed = |it: &&Value| it["OS-EXT-IPS:type"].as_str() != Some("floating");
            networks.map_children(|all| {
                Value::list(all.items().iter().filter(is_fixed).map(|it| it["addr"].clone()))
            })
        });
        let addresses = derive(networks.clone(), |it| {
            Value::list(it.children().flat_map(Value::items).cloned())
        });
        let (management, wants_6) = (
            self.property(instance, "management_network_name"),
            self.property(instance, "use_ipv6_ip"),
        );
        let ip =
            derive(map([("networks", networks.clone()), ("all", addresses.clone())]), move |it| {
                let candidates = management
                    .as_str()
                    .and_then(|name| it["networks"].get(name))
                    .unwrap_or(&it["all"]);
                let preferred = of_version(candidates, python::truthy(&wants_6));
                first(if preferred.items().is_empty() { candidates } else { &preferred })
            });
        let mut values = vec![("ip", ip), ("server", attribute(step, &["show"]))];
        values.extend(BY_VERSION.map(|(key, pick)| (key, derive(addresses.clone(), pick))));
        if is_version_3(self.node(instance)) {
            values.push((
                "networks",
                derive(networks, |it| Value::list(it.entries().keys().cloned())),
            ));
        } else {
            values.push(("networks", networks));
        }
        values
    }
}

fn of_version(addresses: &Value, wants_6: bool) -> Value {
    let is_wanted = |it: &&Value| it.as_str().is_some_and(|text| text.contains(':') == wants_6);
    Value::list(addresses.items().iter().filter(is_wanted).cloned())
}

fn first(addresses: &Value) -> Value {
    addresses.items().first().cloned().unwrap_or_default()
}

fn only(addresses: &Value) -> Value {
    if let [only] = addresses.items() { only.clone() } else { "".into() }
}
