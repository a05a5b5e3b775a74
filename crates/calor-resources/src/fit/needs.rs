//! What each type takes of a cloud, as far as its properties tell. It sends nothing.

use std::net::IpAddr;

use calor_model::{Value, python};
use calor_openstack::Service::{
    self, Compute, Dns, LoadBalancer, Network, SharedFileSystem, Volume,
};
use indexmap::IndexMap;

use super::scene::{Path, Step, item_path, path, sent};
use super::{BALANCER, FLOATING_IP, INTERFACE, PORT, RECORD_SET, ROUTER, SERVER, SUBNET, VOLUME};
use crate::cloud::Text;
use crate::neutron::inline_rules;
use crate::nova::{block_devices, network_allocation, network_entries};

/// The types that count once against a quota, under the service's name for that.
const COUNTED: &[(&str, Service, &str)] = &[
    (SERVER, Compute, "instances"),
    ("OS::Nova::KeyPair", Compute, "key_pairs"),
    ("OS::Nova::ServerGroup", Compute, "server_groups"),
    ("OS::Nova::FloatingIP", Network, "floatingip"),
    (FLOATING_IP, Network, "floatingip"),
    (PORT, Network, "port"),
    (ROUTER, Network, "router"),
    (SUBNET, Network, "subnet"),
    ("OS::Neutron::IKEPolicy", Network, "ikepolicy"),
    ("OS::Neutron::IPsecPolicy", Network, "ipsecpolicy"),
    ("OS::Neutron::IPsecSiteConnection", Network, "ipsec_site_connection"),
    ("OS::Neutron::Net", Network, "network"),
    ("OS::Neutron::ProviderNet", Network, "network"),
    ("OS::Neutron::RBACPolicy", Network, "rbac_policy"),
    ("OS::Neutron::SecurityGroup", Network, "security_group"),
    ("OS::Neutron::SecurityGroupRule", Network, "security_group_rule"),
    ("OS::Neutron::SubnetPool", Network, "subnetpool"),
    ("OS::Neutron::Trunk", Network, "trunk"),
    ("OS::Neutron::VPNService", Network, "vpnservice"),
    (BALANCER, LoadBalancer, "load_balancer"),
    ("OS::Octavia::HealthMonitor", LoadBalancer, "health_monitor"),
    ("OS::Octavia::L7Policy", LoadBalancer, "l7policy"),
    ("OS::Octavia::L7Rule", LoadBalancer, "l7rule"),
    ("OS::Octavia::Listener", LoadBalancer, "listener"),
    ("OS::Octavia::Pool", LoadBalancer, "pool"),
    ("OS::Octavia::PoolMember", LoadBalancer, "member"),
    (AWS_BALANCER, LoadBalancer, "load_balancer"),
    ("OS::Designate::Zone", Dns, "zones"),
    ("OS::Manila::ShareNetwork", SharedFileSystem, "share_networks"),
];
const AWS_BALANCER: &str = "AWS::ElasticLoadBalancing::LoadBalancer";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Need {
    Quota(Service, &'static str),
    /// A quota that each server group or zone has for itself, with the id of that.
    Within(Service, &'static str, String),
    /// A limit on the size of any one resource.
    Size(Service, &'static str, i64),
    /// The cores and memory of a flavor.
    Flavor(String),
    /// A quota that is also kept for each type of volume or share.
    Typed(Service, &'static str, Kind),
    /// As many gigabytes as a snapshot, volume or backup has.
    Copy(Source, Kind),
    /// The rules that the cloud puts in a new security group, in one direction.
    DefaultRules(&'static str),
    /// A port that Neutron counts, but makes whether the quota has room or not.
    RouterPort,
    /// The port that serves a network's DHCP or metadata, and its address in one subnet.
    ServicePort,
    ServiceAddress(String),
    Address(Spot),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Named(String),
    /// The project's default, unless this image asks for another.
    Default(Option<String>),
    Unknown,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Snapshot(String),
    Volume(String),
    /// With the size that the volume has at least.
    Backup(String, i64),
}

/// Where an address is asked for. At least one of the network and the subnet is named.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Spot {
    pub(super) network: Option<String>,
    pub(super) subnet: Option<String>,
    pub(super) choice: Choice,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Choice {
    Any,
    Fixed(IpAddr),
    Gateway,
    Unknown,
}

/// How much of each, and the property that asks for it.
#[derive(Default)]
pub(super) struct Needs(pub(super) IndexMap<Need, (i64, Path)>);

/// What the step takes beyond what its resource had. What it gives back is negative.
pub(super) fn growth(step: &Step<'_>) -> Needs {
    let mut needs = Needs::of(step, &step.after);
    for (need, (amount, path)) in Needs::of(step, &step.before).0 {
        needs.add(need, -amount, path);
    }
    needs.0.retain(|_, (amount, _)| *amount != 0);
    needs
}

impl Needs {
    /// The addresses that are taken, with how often each is asked for.
    pub(super) fn spots(&self) -> impl Iterator<Item = (&Spot, i64, &Path)> {
        self.0.iter().filter_map(|(need, (amount, path))| match need {
            Need::Address(spot) if *amount > 0 => Some((spot, *amount, path)),
            _ => None,
        })
    }

    fn of(step: &Step<'_>, properties: &Value) -> Self {
        let mut needs = Self::default();
        if properties.is_null() || is_for_another(step.type_name, properties) {
            return needs;
        }
        for (_, service, name) in COUNTED.iter().filter(|(it, ..)| *it == step.type_name) {
            needs.add(Need::Quota(*service, name), 1, Path::new());
        }
        let unset = &Value::NULL;
        match step.type_name {
            SERVER => needs.server(properties),
            PORT => needs.port(properties),
            VOLUME => needs.volume(properties, ["size", "source_volid"], path),
            "OS::Manila::Share" => needs.share(properties),
            "OS::Neutron::SecurityGroup" => needs.security_group(&step.id, properties),
            "OS::Neutron::Net" => needs.add(Need::ServicePort, 1, Path::new()),
            SUBNET if properties["enable_dhcp"].as_bool() == Some(true) => {
                needs.add(Need::ServiceAddress(step.id.clone()), 1, path(&["enable_dhcp"]));
            }
            INTERFACE if properties["subnet"].text().is_some() => {
                needs.add(Need::RouterPort, 1, Path::new());
                needs.address(unset, &properties["subnet"], Choice::Gateway, path(&["subnet"]));
            }
            FLOATING_IP => {
                let (network, at) = (&properties["floating_network"], path(&["floating_network"]));
                let choice = choice(&properties["floating_ip_address"]);
                needs.address(network, &properties["floating_subnet"], choice, at);
            }
            // Octavia makes the port in the balancer's project.
            BALANCER => {
                needs.add(Need::Quota(Network, "port"), 1, Path::new());
                let choice = choice(&properties["vip_address"]);
                let key = if choice == Choice::Any { "vip_subnet" } else { "vip_address" };
                needs.address(unset, &properties["vip_subnet"], choice, path(&[key]));
            }
            AWS_BALANCER => {
                needs.add(Need::Quota(Network, "port"), 1, Path::new());
                for name in ["listener", "pool"] {
                    let listeners = count(&properties["Listeners"]);
                    needs.add(Need::Quota(LoadBalancer, name), listeners, path(&["Listeners"]));
                }
            }
            RECORD_SET => needs.record_set(properties),
            _ => {}
        }
        needs
    }

    fn add(&mut self, need: Need, amount: i64, path: Path) {
        let (sum, _) = self.0.entry(need).or_insert((0, path));
        *sum = sum.saturating_add(amount);
    }

    fn server(&mut self, properties: &Value) {
        if let Some(flavor) = properties["flavor"].text() {
            self.add(Need::Flavor(flavor.to_owned()), 1, path(&["flavor"]));
        }
        if let Some(group) = properties["scheduler_hints"]["group"].text() {
            let need = Need::Within(Compute, "server_group_members", group.to_owned());
            self.add(need, 1, path(&["scheduler_hints", "group"]));
        }
        if !properties["networks"].is_unknown() && network_allocation(properties) == Some("auto") {
            self.add(Need::Quota(Network, "port"), 1, Path::new());
        }
        for (index, entry) in network_entries(properties).iter().enumerate() {
            if entry.is_unknown() || entry["port"].is_unknown() || entry["port"].text().is_some() {
                continue;
            }
            self.add(Need::Quota(Network, "port"), 1, path(&["networks"]));
            let key = ["fixed_ip", "subnet"].into_iter().find(|key| entry[*key].text().is_some());
            let at = item_path("networks", index, key.unwrap_or("network"));
            if entry["port_extra_properties"]["no_fixed_ips"].as_bool() != Some(true) {
                self.address(&entry["network"], &entry["subnet"], choice(&entry["fixed_ip"]), at);
            }
        }
        for (list, index, device) in block_devices(properties) {
            if device["image"].text().or(device["snapshot_id"].text()).is_some() {
                let at = |keys: &[&str]| item_path(list, index, keys.first().unwrap_or(&""));
                self.volume(device, ["volume_size", "volume_id"], at);
            }
        }
    }

    fn port(&mut self, properties: &Value) {
        let (network, (fixed_ips, _)) = (&properties["network"], sent(properties, "fixed_ips"));
        let is_plain = !fixed_ips.is_unknown()
            && !properties["value_specs"].is_unknown()
            && properties["value_specs"].get("fixed_ips").is_none()
            && properties["no_fixed_ips"].is_known()
            && !python::truthy(&properties["no_fixed_ips"]);
        if !is_plain {
            return;
        }
        if fixed_ips.items().is_empty() {
            self.address(network, &Value::NULL, Choice::Any, path(&["network"]));
        }
        for (index, fixed) in fixed_ips.items().iter().enumerate().filter(|it| !it.1.is_unknown()) {
            let choice = choice(&fixed["ip_address"]);
            let key = if choice == Choice::Any { "subnet" } else { "ip_address" };
            self.address(network, &fixed["subnet"], choice, item_path("fixed_ips", index, key));
        }
    }

    fn address(&mut self, network: &Value, subnet: &Value, choice: Choice, at: Path) {
        let [network, subnet] = [network, subnet].map(|id| id.text().map(str::to_owned));
        if network.is_some() || subnet.is_some() {
            self.add(Need::Address(Spot { network, subnet, choice }), 1, at);
        }
    }

    /// A volume, or a server's block device. `keys` are its words for its size and a source volume.
    fn volume(&mut self, given: &Value, keys: [&str; 2], at: impl Fn(&[&str]) -> Path) {
        let (id, size) = (|key: &str| given[key].text().map(str::to_owned), &given[keys[0]]);
        let gigabytes = python::to_int(size).and_then(|it| it.as_i64()).filter(|it| *it > 0);
        let backup = id("backup_id").map(|id| Source::Backup(id, gigabytes.unwrap_or_default()));
        let parent = id("snapshot_id").map(Source::Snapshot).or(id(keys[1]).map(Source::Volume));
        let kind = match id("volume_type") {
            Some(name) => Kind::Named(name),
            // A copy has the type of its parent.
            None if parent.is_some() || !given["volume_type"].is_known() => Kind::Unknown,
            None => Kind::Default(id("image")),
        };
        self.add(Need::Typed(Volume, "volumes", kind.clone()), 1, at(&[]));
        match (backup.or(parent.filter(|_| gigabytes.is_none() && size.is_known())), gigabytes) {
            (Some(source), _) => self.add(Need::Copy(source, kind), 1, at(&[])),
            (None, Some(size)) => {
                self.add(Need::Typed(Volume, "gigabytes", kind), size, at(&keys[..1]));
                self.add(Need::Size(Volume, "per_volume_gigabytes", size), 1, at(&keys[..1]));
            }
            (None, None) => {}
        }
    }

    fn share(&mut self, properties: &Value) {
        let kind = match properties["share_type"].text() {
            Some(name) => Kind::Named(name.to_owned()),
            None => Kind::Unknown,
        };
        let (size, at) = (properties["size"].as_i64().unwrap_or_default(), path(&["size"]));
        self.add(Need::Typed(SharedFileSystem, "shares", kind.clone()), 1, Path::new());
        self.add(Need::Typed(SharedFileSystem, "gigabytes", kind), size, at.clone());
        self.add(Need::Size(SharedFileSystem, "per_share_gigabytes", size), 1, at);
    }

    fn security_group(&mut self, id: &str, properties: &Value) {
        let rules = inline_rules(id, properties);
        let has_egress = rules.values().any(|rule| rule["direction"] == "egress");
        let keeps_egress = properties["default_egress_rules"].as_bool();
        // A listed rule may be the very one that the group comes with.
        let may_be_default = |rule: &&serde_json::Value| {
            keeps_egress == Some(true)
                && rule["direction"] == "egress"
                && rule["protocol"].is_null()
        };
        let own = rules.len() - rules.values().filter(may_be_default).count();
        let own = i64::try_from(own).unwrap_or_default();
        self.add(Need::Quota(Network, "security_group_rule"), own, path(&["rules"]));
        self.add(Need::DefaultRules("ingress"), 1, Path::new());
        if keeps_egress.unwrap_or(!has_egress && properties["rules"].is_known()) {
            self.add(Need::DefaultRules("egress"), 1, Path::new());
        }
    }

    fn record_set(&mut self, properties: &Value) {
        let (records, at) = (count(&properties["records"]), path(&["records"]));
        self.add(Need::Size(Dns, "recordset_records", records), 1, at.clone());
        if let Some(zone) = properties["zone"].text() {
            self.add(Need::Within(Dns, "zone_recordsets", zone.to_owned()), 1, Path::new());
            self.add(Need::Within(Dns, "zone_records", zone.to_owned()), records, at);
        }
    }
}

/// It counts against the quotas of another project or user, or may.
fn is_for_another(type_name: &str, properties: &Value) -> bool {
    let is_given = |value: &Value| value.is_unknown() || value.text().is_some();
    ["tenant_id", "project_id"].iter().any(|key| is_given(sent(properties, key).0))
        || (type_name == "OS::Nova::KeyPair" && is_given(&properties["user"]))
}

fn choice(address: &Value) -> Choice {
    match address.text().map(str::parse) {
        Some(Ok(address)) => Choice::Fixed(address),
        None if address.is_known() => Choice::Any,
        _ => Choice::Unknown,
    }
}

fn count(list: &Value) -> i64 {
    i64::try_from(list.items().len()).unwrap_or_default()
}
