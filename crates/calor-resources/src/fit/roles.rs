//! What the services' default policies keep from an ordinary user.
//!
//! No service tells its policy, so only a user who has none but the stock roles is refused, and only
//! what operators do not open to such users.

use calor_model::{Problem, Value, python};
use calor_openstack::collections::NETWORKS;
use futures_util::future::join_all;

use super::scene::{Path, Scene, Step, is_future, item_path, path, sent};
use super::survey::Answer;
use super::{FLOATING_IP, PORT, ROUTER, SERVER};
use crate::cloud::Text;
use crate::nova::network_entries;

const ORDINARY: &[&str] = &[
    "_member_",
    "creator",
    "heat_stack_owner",
    "load-balancer_member",
    "member",
    "reader",
    "swiftoperator",
];

/// By the start of their names.
const RESERVED_TYPES: &[&str] = &[
    "OS::Cinder::EncryptedVolumeType",
    "OS::Cinder::QoS",
    "OS::Cinder::Quota",
    "OS::Cinder::VolumeType",
    "OS::Keystone::",
    "OS::Manila::ShareType",
    "OS::Neutron::Metering",
    "OS::Neutron::ProviderNet",
    "OS::Neutron::QoS",
    "OS::Neutron::Quota",
    "OS::Neutron::Segment",
    "OS::Nova::Flavor",
    "OS::Nova::HostAggregate",
    "OS::Nova::Quota",
    "OS::Octavia::AvailabilityZone",
    "OS::Octavia::Flavor",
    "OS::Octavia::Quota",
];

const NETWORK: &[&str] = &[
    "provider:network_type",
    "provider:physical_network",
    "provider:segmentation_id",
    "router:external",
    "shared",
];
const RESERVED_FIELDS: &[(&str, &[&str])] = &[
    ("OS::Neutron::Net", NETWORK),
    ("OS::Neutron::AddressScope", &["shared"]),
    ("OS::Neutron::SubnetPool", &["is_default", "shared"]),
];

/// Reserved by default, but many clouds let members set them.
const OFTEN_OPENED: &[(&str, &[&str])] = &[
    (FLOATING_IP, &["floating_ip_address"]),
    (PORT, &["binding:host_id", "binding:profile"]),
    (ROUTER, &["distributed", "ha", "l3_agent_ids"]),
    ("OS::Manila::Share", &["is_public"]),
];

/// What is reserved, where it is written, and whether that holds on nearly every cloud.
type Reserved = (String, Path, bool);

pub(super) async fn check(scene: &Scene<'_>) {
    let parts = scene.certain().map(|step| async move {
        match reserved_part(step) {
            Some(part) => Some((step, part)),
            None => Some((step, scene.heard("the networks", foreign_port(scene, step).await)??)),
        }
    });
    let reserved: Vec<_> = join_all(parts).await.into_iter().flatten().collect();
    if reserved.is_empty() {
        return;
    }
    let identity = scene.survey.session.identity().await.map_err(|it| it.message().to_owned());
    let Some(mut roles) = scene.heard("the roles", identity).map(|it| it.roles) else { return };
    roles.sort();
    if roles.is_empty() || roles.iter().any(|role| role.eq_ignore_ascii_case("admin")) {
        return;
    }
    let is_ordinary = roles.iter().all(|role| ORDINARY.contains(&&*role.to_lowercase()));
    for (step, (what, path, is_closed)) in reserved {
        let roles = roles.join("`, `");
        let message =
            format!("{what} needs an administrator by default, and this user has only `{roles}`");
        let problem = if is_ordinary && is_closed { Problem::error } else { Problem::warning };
        scene.object(step, problem(path, message));
    }
}

fn reserved_part(step: &Step<'_>) -> Option<Reserved> {
    if RESERVED_TYPES.iter().any(|start| step.type_name.starts_with(start)) {
        return Some((format!("`{}`", step.type_name), Path::new(), true));
    }
    let is_set = |value: &Value| value.is_known() && python::truthy(value);
    let is_off = |value: &Value| value.as_str().is_some_and(|it| it.eq_ignore_ascii_case("false"));
    for (table, is_closed) in [(RESERVED_FIELDS, true), (OFTEN_OPENED, false)] {
        for field in table.iter().filter(|(it, _)| *it == step.type_name).flat_map(|it| it.1) {
            let (value, path) = sent(&step.after, field);
            if is_set(value) && !is_off(value) && sent(&step.before, field).0 != value {
                return Some((format!("`{field}`"), path, is_closed));
            }
        }
    }
    const GATEWAY: &str = "external_gateway_info";
    let (old, new) = (&step.before[GATEWAY], &step.after[GATEWAY]);
    let is_given = |key: &&str| old != new && (new[*key].as_bool().is_some() || is_set(&new[*key]));
    let key = ["enable_snat", "external_fixed_ips"].into_iter().find(is_given)?;
    Some((format!("`{key}`"), path(&[GATEWAY, key]), false))
}

/// Another project's network takes a port only if it is shared, and then only a plain one.
async fn foreign_port(scene: &Scene<'_>, step: &Step<'_>) -> Answer<Option<Reserved>> {
    let entries: Vec<(&Value, Path)> = match step.type_name {
        _ if !step.is_new() || scene.of_type("OS::Neutron::RBACPolicy").count() > 0 => Vec::new(),
        PORT => vec![(&step.after, path(&["network"]))],
        SERVER => (network_entries(&step.after).iter().enumerate())
            .filter(|(_, entry)| entry["port"].is_null())
            .map(|(index, entry)| (entry, item_path("networks", index, "network")))
            .collect(),
        _ => Vec::new(),
    };
    for (entry, at) in entries {
        let Some(id) = entry["network"].text().filter(|id| !is_future(id)) else { continue };
        let network = scene.survey.show(&NETWORKS, id).await?;
        let project = scene.survey.project_id().await?;
        if network["project_id"].text().is_none_or(|owner| owner == project) {
            continue;
        }
        if network["shared"] == false && scene.step_of(id).is_none() {
            return Ok(Some(("a port on a network that is not shared".to_owned(), at, true)));
        }
        let names_address =
            entry["fixed_ips"].items().iter().any(|it| it["ip_address"].text().is_some());
        let is_set = |key: &&str| entry[*key].is_known() && python::truthy(&entry[*key]);
        let key = ["allowed_address_pairs", "mac_address"].into_iter().find(is_set);
        if let Some(key) = key.or(names_address.then_some("fixed_ips")) {
            let what = format!("on another project's network, `{key}`");
            return Ok(Some((what, path(&[key]), false)));
        }
    }
    Ok(None)
}
