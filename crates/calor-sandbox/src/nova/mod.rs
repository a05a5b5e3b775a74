//! Nova, the compute service.

mod action;
mod aggregate;
mod boot;
mod compute;
mod flavor;
mod interface;
mod key_pair;
mod lifecycle;
mod server;
mod server_group;
mod volumes;

use serde_json::{Value, json};

pub(crate) use self::compute::{Aim, take_report};
pub(crate) use self::flavor::FLAVOR;
pub(crate) use self::interface::ports;
pub(crate) use self::key_pair::{KEY_PAIR, generate as generate_key};
pub(crate) use self::server::{HOSTNAME, PERSONALITY, PUBLIC_KEY, SERVER, USER_DATA};
use self::server_group::SERVER_GROUP;
use crate::cloud::{Context, OWNER};
use crate::collection::{self, RecordKind, members, quota};
use crate::json::{Json, wrap};
use crate::names;
use crate::service::{Microversions, Service, refuse_with_fault_name};
use crate::wire::{Outcome, Refusal, Reply, Request, STOCK_SENTENCE};

/// The one availability zone.
pub(crate) const ZONE: &str = "nova";
const HOST: &str = "sandbox";
const QUOTAS: &[&str] = &[
    "instances",
    "cores",
    "ram",
    "key_pairs",
    "server_groups",
    "server_group_members",
    "metadata_items",
    "injected_files",
    "injected_file_content_bytes",
    "injected_file_path_bytes",
    "fixed_ips",
    "floating_ips",
    "security_groups",
    "security_group_rules",
];

pub(crate) static NOVA: Service = Service {
    name: "nova",
    types: &["compute"],
    prefix: "compute",
    version: "v2.1",
    endpoint: "/v2.1",
    version_id: "v2.1",
    microversions: Some(Microversions {
        name: "compute",
        legacy_header: Some("x-openstack-nova-api-version"),
        major: 2,
        minors: 1..=100,
    }),
    kinds: &[&SERVER, &FLAVOR, &KEY_PAIR, &SERVER_GROUP, &aggregate::AGGREGATE, &names::ADOPTED],
    route,
    refuse: refuse_with_fault_name,
    admin_lists_all: false,
    ..Service::PLAIN
};

/// `section` is `zones` for Nova's, and `volume_zones` for Cinder's.
pub(crate) fn availability_zones(context: &Context, section: &str) -> Reply {
    let describe =
        |name| json!({"zoneName": name, "zoneState": {"available": true}, "hosts": null});
    Reply::list("availabilityZoneInfo", names::zones(context, section).into_iter().map(describe))
}

/// The zone that a request names, or else the first.
pub(crate) fn choose_zone(context: &Context, section: &str, given: &Value) -> Outcome<String> {
    let zones = names::zones(context, section);
    let asked = given["availability_zone"].as_str();
    let chosen = zones.iter().find(|zone| asked.is_none_or(|asked| asked == *zone)).cloned();
    chosen.ok_or_else(|| Refusal::bad(format!("The availability zones are: {}.", zones.join(", "))))
}

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    require_known_parameters(context, request, segments)?;
    match (request.method.as_str(), segments) {
        ("POST", ["servers"]) => boot::boot(context, request),
        ("POST", ["servers", id, "action"]) => action::act(context, id, request),
        (_, ["servers", id, "os-interface", rest @ ..]) => {
            interface::route(context, request, id, rest)
        }
        (_, ["servers", id, "os-volume_attachments", rest @ ..]) => {
            volumes::route(context, request, id, rest)
        }
        ("GET", ["servers", id, "os-security-groups"]) => interface::list_groups(context, id),
        // The path is known, so the stock sentence comes in Nova's own envelope.
        (_, ["servers", _, "tags", ..]) if context.minor < 26 => {
            Err(Refusal::new(404, STOCK_SENTENCE))
        }
        (_, ["flavors", id, "os-extra_specs", rest @ ..]) => {
            members::extra_specs(context, request, &FLAVOR, id, rest)
        }
        ("GET", ["flavors", id, "os-flavor-access"]) => flavor::access(context, id),
        ("POST", ["flavors", id, "action"]) => flavor::act(context, id, request),
        ("POST", ["os-aggregates", id, "action"]) => aggregate::act(context, id, request),
        ("GET", ["os-hypervisors"]) => aggregate::hypervisors(context, request),
        (_, ["os-keypairs", rest @ ..]) => key_pair::route(context, request, rest),
        ("GET", ["os-availability-zone"]) => Ok(availability_zones(context, "zones")),
        ("GET", ["os-availability-zone", "detail"]) => {
            context.require_admin().map(|()| availability_zones(context, "zones"))
        }
        ("GET", ["extensions"]) => Ok(Reply::ok(&json!({"extensions": []}))),
        ("GET", ["limits"]) => Ok(limits(context)),
        ("GET", ["os-quota-sets", _, "defaults"]) => {
            quota::defaults(context, &SERVER, "quota_set", QUOTAS)
        }
        (_, ["os-quota-sets", project]) => {
            let is_kept = |name: &&str| match *name {
                _ if name.starts_with("injected_") => context.minor < 57,
                _ if name.ends_with("_ips") || name.starts_with("security_") => context.minor < 36,
                _ => true,
            };
            let names: Vec<_> = QUOTAS.iter().copied().filter(is_kept).collect();
            quota::route(context, request, &SERVER, "quota_set", &names, project)
        }
        _ => collection::route(context, request, segments),
    }
}

/// From 2.75 on, a list refuses a parameter that it used to drop.
fn require_known_parameters(
    context: &Context,
    request: &Request,
    segments: &[&str],
) -> Outcome<()> {
    let known: &[&str] = match segments {
        _ if context.minor < 75 => return Ok(()),
        ["flavors"] | ["flavors", "detail"] => {
            &["is_public", "minRam", "minDisk", "marker", "sort_key", "sort_dir"]
        }
        ["os-server-groups"] => &["all_projects", "offset", "marker"],
        ["os-keypairs"] => &["user_id", "marker"],
        _ => return Ok(()),
    };
    match request.query.iter().find(|(key, _)| key != "limit" && !known.contains(&key.as_str())) {
        Some((key, _)) => Err(Refusal::bad(format!("Unknown query parameter '{key}'."))),
        None => Ok(()),
    }
}

fn limits(context: &Context) -> Reply {
    let project = &context.caller.project;
    let limit = |name| quota::limit(context, &SERVER, project, name);
    let mut absolute = json!({
        "maxTotalInstances": limit("instances"),
        "maxTotalCores": limit("cores"),
        "maxTotalRAMSize": limit("ram"),
        "maxTotalKeypairs": limit("key_pairs"),
        "maxServerGroups": limit("server_groups"),
        "maxServerGroupMembers": limit("server_group_members"),
        "maxServerMeta": server::MOST_METADATA,
        "totalInstancesUsed": context.store.matches(&SERVER, OWNER, project).len(),
        "totalCoresUsed": quota::total(context, &SERVER, project, "_cores"),
        "totalRAMUsed": quota::total(context, &SERVER, project, "_ram"),
        "totalServerGroupsUsed": context.store.matches(&SERVER_GROUP, OWNER, project).len(),
    });
    if context.minor < 57 {
        absolute.merge(json!({"maxPersonality": 5, "maxPersonalitySize": 10_240}));
    }
    Reply::ok(&wrap("limits", json!({"rate": [], "absolute": absolute})))
}

fn links(context: &Context, kind: &RecordKind, id: &str) -> Value {
    let href = context.link(kind, id);
    json!([{"rel": "self", "href": href}, {"rel": "bookmark", "href": href.replacen("/v2.1", "", 1)}])
}

/// Removes from `view` the fields that arrive in a later microversion than the request's.
fn hide_newer(context: &Context, view: &mut Value, arrivals: &[(&str, u16)]) {
    if let Some(fields) = view.as_object_mut() {
        fields.retain(|key, _| {
            !arrivals.iter().any(|(field, minor)| field == key && context.minor < *minor)
        });
    }
}
