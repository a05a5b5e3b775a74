//! The constraints that are known by name.

use serde::Deserialize;

use super::Format;
use crate::Name;

/// A constraint that is known by its name.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Name")]
pub enum Custom {
    Format(Format),
    /// The value must name something of this kind. Nothing is checked without a cloud.
    Cloud(Name),
    /// No value satisfies it.
    Unknown(Name),
}

impl Custom {
    pub fn name(&self) -> &str {
        match self {
            Self::Format(format) => format.name(),
            Self::Cloud(name) | Self::Unknown(name) => name,
        }
    }
}

impl From<Name> for Custom {
    fn from(name: Name) -> Self {
        match Format::ALL.iter().find(|format| format.name() == &*name) {
            Some(format) => Self::Format(*format),
            None if CLOUD_KINDS.contains(&&*name) => Self::Cloud(name),
            None => Self::Unknown(name),
        }
    }
}

/// The custom constraints that only a cloud can check.
pub const CLOUD_KINDS: &[&str] = &[
    "barbican.container",
    "barbican.secret",
    "blazar.reservation",
    "cinder.backup",
    "cinder.qos_specs",
    "cinder.snapshot",
    "cinder.volume",
    "cinder.vtype",
    "designate.zone",
    "glance.image",
    "ironic.node",
    "ironic.portgroup",
    "keystone.domain",
    "keystone.group",
    "keystone.project",
    "keystone.region",
    "keystone.role",
    "keystone.service",
    "keystone.user",
    "magnum.cluster_template",
    "manila.share_network",
    "manila.share_snapshot",
    "manila.share_type",
    "mistral.workflow",
    "neutron.address_scope",
    "neutron.flow_classifier",
    "neutron.lbaas.listener",
    "neutron.lbaas.loadbalancer",
    "neutron.lbaas.pool",
    "neutron.lbaas.provider",
    "neutron.network",
    "neutron.port",
    "neutron.port_pair",
    "neutron.port_pair_group",
    "neutron.qos_policy",
    "neutron.router",
    "neutron.security_group",
    "neutron.segment",
    "neutron.subnet",
    "neutron.subnetpool",
    "neutron.taas.tap_flow",
    "neutron.taas.tap_service",
    "nova.flavor",
    "nova.host",
    "nova.keypair",
    "nova.network",
    "nova.server",
    "octavia.availabilityzone",
    "octavia.availabilityzoneprofile",
    "octavia.flavor",
    "octavia.flavorprofile",
    "octavia.l7policy",
    "octavia.listener",
    "octavia.loadbalancer",
    "octavia.pool",
    "trove.flavor",
];
