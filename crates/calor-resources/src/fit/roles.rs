//! What the services' default policies keep from an ordinary user.
//!
//! No service tells its policy, so only a user who has none but the stock roles is refused, and only
//! what operators do not open to such users.

use calor_model::{Problem, Value, python};

use super::scene::{Path, Scene, Step, path, sent};
use super::{FLOATING_IP, PORT, ROUTER};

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

pub(super) async fn check(scene: &Scene<'_>) {
    let reserved = scene.certain().filter_map(|step| Some((step, reserved_part(step)?)));
    let reserved: Vec<_> = reserved.collect();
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

/// What is reserved, where it is written, and whether that holds on nearly every cloud.
fn reserved_part(step: &Step<'_>) -> Option<(String, Path, bool)> {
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
