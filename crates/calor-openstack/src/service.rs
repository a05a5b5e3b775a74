//! The services that the client can address, and how each is named and versioned.

use std::fmt;
use std::ops::RangeInclusive;

/// A service in the catalog. A request's path is relative to the root given here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Service {
    /// Nova, `/v2.1`.
    Compute,
    /// Neutron, `/v2.0`.
    Network,
    /// Glance, `/v2`.
    Image,
    /// Cinder, `/v3/PROJECT`.
    Volume,
    /// Keystone, `/v3`.
    Identity,
    /// Swift, `/v1/ACCOUNT`.
    ObjectStore,
    /// Octavia, `/v2`.
    LoadBalancer,
    /// Designate, `/v2`.
    Dns,
    /// Barbican, `/v1`.
    KeyManager,
    /// Ironic, `/v1`.
    Baremetal,
    /// Mistral, `/v2`.
    Workflow,
    /// Manila, `/v2/PROJECT`.
    SharedFileSystem,
    /// Aodh, `/v2`.
    Alarming,
    /// Heat, `/v1/PROJECT`.
    Orchestration,
    /// Blazar, `/v1`.
    Reservation,
    /// Magnum, `/v1`.
    ContainerInfra,
    /// Trove, `/v1.0/PROJECT`.
    Database,
}

impl Service {
    pub const ALL: [Self; 17] = [
        Self::Compute,
        Self::Network,
        Self::Image,
        Self::Volume,
        Self::Identity,
        Self::ObjectStore,
        Self::LoadBalancer,
        Self::Dns,
        Self::KeyManager,
        Self::Baremetal,
        Self::Workflow,
        Self::SharedFileSystem,
        Self::Alarming,
        Self::Orchestration,
        Self::Reservation,
        Self::ContainerInfra,
        Self::Database,
    ];

    /// The types under which a catalog may list the service, the official one first.
    pub(crate) fn catalog_types(self) -> &'static [&'static str] {
        match self {
            Self::Compute => &["compute"],
            Self::Network => &["network"],
            Self::Image => &["image"],
            Self::Volume => &["block-storage", "volumev3", "block-store", "volume", "volumev2"],
            Self::Identity => &["identity"],
            Self::ObjectStore => &["object-store"],
            Self::LoadBalancer => &["load-balancer"],
            Self::Dns => &["dns"],
            Self::KeyManager => &["key-manager"],
            Self::Baremetal => &["baremetal", "bare-metal"],
            Self::Workflow => &["workflow", "workflowv2"],
            Self::SharedFileSystem => &["shared-file-system", "sharev2", "share"],
            Self::Alarming => &["alarming", "alarm"],
            Self::Orchestration => &["orchestration"],
            Self::Reservation => &["reservation"],
            Self::ContainerInfra => &["container-infra", "container-infrastructure-management"],
            Self::Database => &["database"],
        }
    }

    /// The path segments that name the major version which we speak, the usual one first.
    pub(crate) fn versions(self) -> &'static [&'static str] {
        match self {
            // Nova's `v2` is the same API with microversions switched off.
            Self::Compute => &["v2.1"],
            Self::Network => &["v2.0"],
            Self::Baremetal => &["v1"],
            Self::Workflow => &["v2"],
            Self::LoadBalancer => &["v2", "v2.0"],
            Self::Volume | Self::Identity => &["v3"],
            Self::Image | Self::Dns | Self::SharedFileSystem | Self::Alarming => &["v2"],
            Self::ObjectStore | Self::KeyManager | Self::Orchestration => &["v1"],
            Self::Reservation | Self::ContainerInfra => &["v1"],
            Self::Database => &["v1.0"],
        }
    }

    /// Whether some supported release needs the project's id after the version.
    pub(crate) fn has_project_in_path(self) -> bool {
        matches!(self, Self::Volume | Self::SharedFileSystem | Self::Orchestration | Self::Database)
    }

    /// The microversions that calor is written for, if it asks the service which it has. Before
    /// raising one, read the service's API history against each request and each field in use.
    pub(crate) fn microversions(self) -> Option<RangeInclusive<Microversion>> {
        match self {
            Self::Compute => Some(Microversion(2, 1)..=Microversion(2, 104)),
            Self::Volume => Some(Microversion(3, 0)..=Microversion(3, 71)),
            // Before 2.28 an access rule has no state of its own.
            Self::SharedFileSystem => Some(Microversion(2, 28)..=Microversion(2, 99)),
            _ => None,
        }
    }

    /// The headers that ask for a microversion. Other services only ever add to their API.
    pub(crate) fn microversion_headers(self, version: Microversion) -> Vec<(&'static str, String)> {
        let standard = |name: &str| ("openstack-api-version", format!("{name} {version}"));
        match self {
            Self::Compute => {
                vec![standard("compute"), ("x-openstack-nova-api-version", version.to_string())]
            }
            Self::Volume => vec![standard("volume")],
            Self::ContainerInfra => vec![standard("container-infra")],
            Self::KeyManager => vec![standard("key-manager")],
            Self::SharedFileSystem => vec![("x-openstack-manila-api-version", version.to_string())],
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.catalog_types()[0])
    }
}

/// An API version as major and minor: `Microversion(2, 52)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Microversion(pub u16, pub u16);

impl Microversion {
    /// Reads `2.52`, `v2.1` or `v3`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }
}

impl fmt::Display for Microversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}
