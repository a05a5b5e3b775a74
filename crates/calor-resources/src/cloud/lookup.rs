//! Finds what a custom constraint's value names.

use calor_core::{Failure, FailureKind};
use calor_openstack::Service::{Compute, Identity, Network, SharedFileSystem};
use calor_openstack::collections as known;
use calor_openstack::{Collection, ErrorKind, Search, Session};
use serde_json::Value as Json;

use super::{Outcome, StepError, Text, having};
use crate::keystone::{self, DOMAINS};
use crate::{barbican, manila, octavia};

pub(super) async fn look_up(
    session: &Session,
    collection: Collection,
    kind: &str,
    name: &str,
) -> Outcome<String> {
    match kind {
        "nova.host" => {
            let filter = [("hypervisor_hostname_pattern", name)];
            let hosts = session.list(&collection, &filter).await?;
            hosts.first().map(|_| name.to_owned()).ok_or_else(|| not_found(&collection, name))
        }
        "neutron.floatingip" if name.parse::<std::net::IpAddr>().is_ok() => {
            let items = having(session, &collection, &[("floating_ip_address", name)]).await?;
            first_id(&items, &collection, name)
        }
        // Even an administrator must ask to see the private ones.
        "cinder.vtype" | "nova.flavor" => match session.find_id(&collection, name).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let items = session.list(&collection, &[("is_public", "None")]).await?;
                let item = items.iter().find(|item| item["name"] == name).ok_or(error)?;
                Ok(item["id"].str().to_owned())
            }
            found => Ok(found?),
        },
        // These go by their URL, which ends in their id.
        "barbican.secret" | "barbican.container" => {
            let by_id = Collection { search: Search::Id, ..collection };
            session.find(&by_id, name.rsplit('/').next().unwrap_or(name)).await?;
            Ok(name.to_owned())
        }
        _ => match name.strip_suffix('}').and_then(|rest| rest.split_once('{')) {
            Some((name, domain)) if collection.service == Identity => {
                in_domain(session, &collection, name, domain).await
            }
            _ => Ok(session.find_id(&collection, name).await?),
        },
    }
}

/// Keystone's names are unique only within a domain, which Heat writes as `name{domain}`.
async fn in_domain(
    session: &Session,
    collection: &Collection,
    name: &str,
    domain: &str,
) -> Outcome<String> {
    let domain = session.find_id(&DOMAINS, domain).await?;
    let items = having(session, collection, &[("name", name), ("domain_id", &domain)]).await?;
    first_id(&items, collection, name)
}

fn first_id(items: &[Json], collection: &Collection, name: &str) -> Outcome<String> {
    items.first().map(|item| item["id"].str().to_owned()).ok_or_else(|| not_found(collection, name))
}

fn not_found(collection: &Collection, name: &str) -> StepError {
    let message = format!("no {} is named `{name}`", collection.singular);
    Failure::of_kind(FailureKind::NotFound, message).into()
}

pub(crate) fn collection_of(kind: &str) -> Option<Collection> {
    let new = Collection::new;
    Some(match kind.replace("neutron.lbaas.", "octavia.").as_str() {
        "barbican.container" => barbican::CONTAINERS,
        "barbican.secret" => barbican::SECRETS,
        "cinder.backup" => crate::cinder::BACKUPS,
        "cinder.qos_specs" => crate::cinder::QOS_SPECS,
        "cinder.snapshot" => known::SNAPSHOTS,
        "cinder.volume" => known::VOLUMES,
        "cinder.vtype" => known::VOLUME_TYPES,
        "designate.zone" => known::ZONES,
        "glance.image" => known::IMAGES,
        "keystone.domain" => DOMAINS,
        "keystone.group" => keystone::GROUPS,
        "keystone.project" => known::PROJECTS,
        "keystone.region" => keystone::REGIONS,
        "keystone.role" => keystone::ROLES,
        "keystone.service" => keystone::SERVICES,
        "keystone.user" => known::USERS,
        "magnum.cluster_template" => crate::magnum::TEMPLATES,
        "manila.security_service" => manila::SECURITY_SERVICES,
        "manila.share_network" => manila::SHARE_NETWORKS,
        "manila.share_snapshot" => new(SharedFileSystem, "snapshots", "snapshot", "snapshots"),
        "manila.share_type" => manila::SHARE_TYPES,
        "neutron.address_scope" => crate::neutron::ADDRESS_SCOPES,
        "neutron.flow_classifier" => {
            new(Network, "sfc/flow_classifiers", "flow_classifier", "flow_classifiers")
        }
        "neutron.floatingip" => known::FLOATING_IPS,
        "neutron.network" | "nova.network" => known::NETWORKS,
        "neutron.port" => known::PORTS,
        "neutron.port_pair" => new(Network, "sfc/port_pairs", "port_pair", "port_pairs"),
        "neutron.port_pair_group" => {
            new(Network, "sfc/port_pair_groups", "port_pair_group", "port_pair_groups")
        }
        "neutron.qos_policy" => known::QOS_POLICIES,
        "neutron.router" => known::ROUTERS,
        "neutron.security_group" => known::SECURITY_GROUPS,
        "neutron.security_group_rule" => known::SECURITY_GROUP_RULES,
        "neutron.segment" => crate::neutron::SEGMENTS,
        "neutron.subnet" => known::SUBNETS,
        "neutron.subnetpool" => known::SUBNET_POOLS,
        "neutron.taas.tap_flow" => new(Network, "taas/tap_flows", "tap_flow", "tap_flows"),
        "neutron.taas.tap_service" => {
            new(Network, "taas/tap_services", "tap_service", "tap_services")
        }
        "nova.flavor" | "trove.flavor" => known::FLAVORS,
        "nova.host" => new(Compute, "os-hypervisors", "hypervisor", "hypervisors")
            .at(calor_openstack::Microversion(2, 53)),
        "nova.keypair" => known::KEY_PAIRS,
        "nova.server" => known::SERVERS,
        "nova.server_group" => known::SERVER_GROUPS,
        "octavia.availabilityzone" => octavia::ZONES,
        "octavia.availabilityzoneprofile" => octavia::ZONE_PROFILES,
        "octavia.flavor" => octavia::FLAVORS,
        "octavia.flavorprofile" => octavia::FLAVOR_PROFILES,
        "octavia.l7policy" => octavia::L7_POLICIES,
        "octavia.listener" => octavia::LISTENERS,
        "octavia.loadbalancer" => known::LOAD_BALANCERS,
        "octavia.pool" => octavia::POOLS,
        _ => return None,
    })
}
