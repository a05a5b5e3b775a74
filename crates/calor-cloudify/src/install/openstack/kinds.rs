//! The kinds of resource that the plug-in makes, and the resource type that each becomes.

use super::request::Request;
use super::{compute, network};
use crate::functions::Outcome;

pub(super) struct OpenStackType {
    /// Version 2's word for it, which also names its free map.
    pub word: &'static str,
    /// How its node types' names end.
    node_type: &'static str,
    /// The Python module of each version, less what they all begin with.
    modules: [&'static str; 2],
    pub type_name: &'static str,
    /// What to look up when it exists already.
    pub lookup: &'static str,
    /// The kinds of related node that shape it.
    pub reads: &'static [&'static str],
    /// Gives the type's properties. Without it, the kind can only be looked up.
    pub translate: Option<fn(Request) -> Outcome>,
}

pub(super) const KINDS: &[OpenStackType] = &[
    OpenStackType {
        word: "network",
        node_type: "Network",
        modules: ["neutron_plugin.network", "network.network"],
        type_name: "OS::Neutron::Net",
        lookup: "neutron.network",
        reads: &[],
        translate: Some(network::network),
    },
    OpenStackType {
        word: "subnet",
        node_type: "Subnet",
        modules: ["neutron_plugin.subnet", "network.subnet"],
        type_name: "OS::Neutron::Subnet",
        lookup: "neutron.subnet",
        reads: &["network"],
        translate: Some(network::subnet),
    },
    OpenStackType {
        word: "router",
        node_type: "Router",
        modules: ["neutron_plugin.router", "network.router"],
        type_name: "OS::Neutron::Router",
        lookup: "neutron.router",
        reads: &["network"],
        translate: Some(network::router),
    },
    OpenStackType {
        word: "port",
        node_type: "Port",
        modules: ["neutron_plugin.port", "network.port"],
        type_name: "OS::Neutron::Port",
        lookup: "neutron.port",
        reads: &["network", "subnet", "security_group"],
        translate: Some(network::port),
    },
    OpenStackType {
        word: "floatingip",
        node_type: "FloatingIP",
        modules: ["neutron_plugin.floatingip", "network.floating_ip"],
        type_name: "OS::Neutron::FloatingIP",
        lookup: "neutron.floatingip",
        reads: &["network", "subnet", "port"],
        translate: Some(network::floating_ip),
    },
    OpenStackType {
        word: "security_group",
        node_type: "SecurityGroup",
        modules: ["neutron_plugin.security_group", "network.security_group"],
        type_name: "OS::Neutron::SecurityGroup",
        lookup: "neutron.security_group",
        reads: &["security_group"],
        translate: Some(network::security_group),
    },
    OpenStackType {
        word: "security_group_rule",
        node_type: "SecurityGroupRule",
        modules: ["", "network.security_group_rule"],
        type_name: "OS::Neutron::SecurityGroupRule",
        lookup: "neutron.security_group_rule",
        reads: &[],
        translate: Some(network::security_group_rule),
    },
    OpenStackType {
        word: "keypair",
        node_type: "KeyPair",
        modules: ["nova_plugin.keypair", "compute.keypair"],
        type_name: "OS::Nova::KeyPair",
        lookup: "nova.keypair",
        reads: &[],
        translate: Some(compute::key_pair),
    },
    OpenStackType {
        word: "server_group",
        node_type: "ServerGroup",
        modules: ["nova_plugin.server_group", "compute.server_group"],
        type_name: "OS::Nova::ServerGroup",
        lookup: "nova.server_group",
        reads: &[],
        translate: Some(compute::server_group),
    },
    OpenStackType {
        word: "server",
        node_type: "Server",
        modules: ["nova_plugin.server", "compute.server"],
        type_name: "OS::Nova::Server",
        lookup: "nova.server",
        reads: &["network", "port", "security_group", "keypair", "server_group", "volume", "image"],
        translate: Some(compute::server),
    },
    OpenStackType {
        word: "volume",
        node_type: "Volume",
        modules: ["cinder_plugin.volume", "volume.volume"],
        type_name: "OS::Cinder::Volume",
        lookup: "cinder.volume",
        reads: &["image"],
        translate: Some(compute::volume),
    },
    OpenStackType {
        word: "image",
        node_type: "Image",
        modules: ["glance_plugin.image", "compute.image"],
        type_name: "OS::Heat::None",
        lookup: "glance.image",
        reads: &[],
        translate: None,
    },
    OpenStackType {
        word: "flavor",
        node_type: "Flavor",
        modules: ["nova_plugin.flavor", "compute.flavor"],
        type_name: "OS::Heat::None",
        lookup: "nova.flavor",
        reads: &[],
        translate: None,
    },
];

/// A module's or a function's name, less what all of its version's begin with.
pub(super) fn shortened(name: &str) -> &str {
    name.trim_start_matches("openstack.").trim_start_matches("openstack_plugin.resources.")
}

impl OpenStackType {
    pub(super) fn is_in(&self, module: &str) -> bool {
        module.starts_with("openstack.") && self.modules.contains(&shortened(module))
    }

    pub(super) fn has_type(&self, name: &str) -> bool {
        let families = ["cloudify.openstack.nodes.", "cloudify.nodes.openstack."];
        families.iter().any(|family| name.strip_prefix(family) == Some(self.node_type))
    }

    /// Version 3's word for it.
    pub(super) fn word_3(&self) -> &'static str {
        match self.word {
            "keypair" => "key_pair",
            "floatingip" => "ip",
            word => word,
        }
    }
}
