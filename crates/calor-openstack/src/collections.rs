//! The collections in common use. Describe any other with [`Collection::new`].

use crate::Service::{Compute, Dns, Identity, Image, LoadBalancer, Network, Volume};
use crate::{Bulk, Collection, Search};

/// One call keeps one Neutron worker busy for all its items, so several of modest size end sooner.
const IN_BULK: Option<Bulk> = Some(Bulk { chunk: 20, parent: None });

pub const NETWORKS: Collection =
    Collection { bulk: IN_BULK, ..Collection::new(Network, "networks", "network", "networks") };
pub const SUBNETS: Collection =
    Collection { bulk: IN_BULK, ..Collection::new(Network, "subnets", "subnet", "subnets") };
pub const PORTS: Collection =
    Collection { bulk: IN_BULK, ..Collection::new(Network, "ports", "port", "ports") };
pub const ROUTERS: Collection = Collection::new(Network, "routers", "router", "routers");
pub const FLOATING_IPS: Collection = Collection {
    search: Search::Id,
    ..Collection::new(Network, "floatingips", "floatingip", "floatingips")
};
pub const SECURITY_GROUPS: Collection = Collection {
    search: Search::OwnName,
    ..Collection::new(Network, "security-groups", "security_group", "security_groups")
};
pub const SECURITY_GROUP_RULES: Collection = Collection {
    search: Search::Id,
    bulk: Some(Bulk { chunk: 100, parent: Some("security_group_id") }),
    ..Collection::new(
        Network,
        "security-group-rules",
        "security_group_rule",
        "security_group_rules",
    )
};
pub const SUBNET_POOLS: Collection =
    Collection::new(Network, "subnetpools", "subnetpool", "subnetpools");
pub const QOS_POLICIES: Collection = Collection::new(Network, "qos/policies", "policy", "policies");

pub const SERVERS: Collection = Collection {
    detail: true,
    search: Search::NamePattern,
    ..Collection::new(Compute, "servers", "server", "servers")
};
pub const FLAVORS: Collection = Collection {
    detail: true,
    search: Search::All,
    ..Collection::new(Compute, "flavors", "flavor", "flavors")
};
/// Each item of its list is wrapped in `keypair` once more.
pub const KEY_PAIRS: Collection = Collection {
    search: Search::Id,
    ..Collection::new(Compute, "os-keypairs", "keypair", "keypairs")
};
pub const SERVER_GROUPS: Collection = Collection {
    search: Search::All,
    ..Collection::new(Compute, "os-server-groups", "server_group", "server_groups")
};

pub const IMAGES: Collection =
    Collection { enveloped: false, ..Collection::new(Image, "images", "image", "images") };

pub const VOLUMES: Collection =
    Collection { detail: true, ..Collection::new(Volume, "volumes", "volume", "volumes") };
pub const SNAPSHOTS: Collection =
    Collection { detail: true, ..Collection::new(Volume, "snapshots", "snapshot", "snapshots") };
pub const VOLUME_TYPES: Collection = Collection {
    search: Search::All,
    ..Collection::new(Volume, "types", "volume_type", "volume_types")
};

pub const PROJECTS: Collection = Collection::new(Identity, "projects", "project", "projects");
pub const USERS: Collection = Collection::new(Identity, "users", "user", "users");

pub const LOAD_BALANCERS: Collection =
    Collection::new(LoadBalancer, "lbaas/loadbalancers", "loadbalancer", "loadbalancers");
pub const ZONES: Collection =
    Collection { enveloped: false, ..Collection::new(Dns, "zones", "zone", "zones") };
