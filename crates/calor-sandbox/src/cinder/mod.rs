//! Cinder, the block storage service.

pub(crate) mod attachment;
mod backup;
mod qos;
mod snapshot;
mod volume;
mod volume_type;

use serde_json::{Value, json};

pub(crate) use self::attachment::ATTACHMENT;
pub(crate) use self::backup::{BACKUP, RESTORED_FROM};
pub(crate) use self::snapshot::SNAPSHOT;
pub(crate) use self::volume::{VOLUME, create_at_once};
pub(crate) use self::volume_type::{DEFAULT_TYPE, VOLUME_TYPE};
use crate::Fault;
use crate::cloud::{Context, OWNER};
use crate::collection::{self, Filter, RecordKind, Removal, quota};
use crate::json::{Json, wrap};
use crate::nova;
use crate::service::{Microversions, Service, refuse_with_fault_name};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

const QUOTAS: &[&str] =
    &["volumes", "snapshots", "gigabytes", "backups", "backup_gigabytes", PER_VOLUME];
const PER_VOLUME: &str = "per_volume_gigabytes";

pub(crate) static CINDER: Service = Service {
    name: "cinderv3",
    types: &["volumev3"],
    prefix: "volume",
    version: "v3",
    endpoint: "/v3/%(project_id)s",
    version_id: "v3.0",
    microversions: Some(Microversions {
        name: "volume",
        legacy_header: None,
        major: 3,
        minors: 0..=71,
    }),
    kinds: &[&VOLUME, &SNAPSHOT, &BACKUP, &VOLUME_TYPE, &ATTACHMENT, &qos::QOS_SPECS],
    open: |context, _, segments| {
        let status = match segments {
            [] => 300,
            ["v3"] => 200,
            _ => return None,
        };
        Some(Ok(Reply::json(status, &json!({"versions": [CINDER.describe(context)]}))))
    },
    route,
    refuse: refuse_with_fault_name,
    stamp: |context, record| {
        record.merge(json!({"created_at": context.zoneless_time(), "updated_at": null}))
    },
    touch: |context, record| record.set("updated_at", context.zoneless_time()),
    admin_lists_all: false,
    over_quota: 413,
    lost_marker: 404,
    ..Service::PLAIN
};

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    match (request.method.as_str(), segments) {
        ("POST", ["volumes"]) => {
            // Its clients send many attributes, most of them null. Before 3.53 it ignores those
            // that it does not know.
            let given = request.envelope("volume")?;
            require(!given.flag("multiattach"), || {
                Refusal::bad("The multiattach parameter is gone; use a volume type that allows it.")
            })?;
            let is_read = |key: &str| VOLUME.has_field(key) || context.minor >= 53;
            let given = given.select(|key| is_read(key) && !given[key].is_null());
            let volume = collection::create(context, &VOLUME, &given)?;
            Ok(collection::reply(context, &VOLUME, 202, &volume))
        }
        ("POST", ["volumes", id, "action"]) => volume::act(context, id, request),
        ("POST", ["backups", id, "restore"]) => backup::restore(context, id, request),
        ("DELETE", ["volumes", id]) if request.switch("cascade") => {
            context.store.remove_all(&SNAPSHOT, "volume_id", id);
            collection::route(context, request, segments)
        }
        ("GET", ["types", "default"]) => Ok(collection::reply(
            context,
            &VOLUME_TYPE,
            200,
            &*volume_type::find(context, DEFAULT_TYPE)?,
        )),
        (_, ["types", id, part, rest @ ..]) => volume_type::route(context, request, id, part, rest),
        (_, ["qos-specs", rest @ ..]) => qos::route(context, request, rest),
        ("GET", ["os-availability-zone"]) => Ok(nova::availability_zones(context, "volume_zones")),
        ("GET", ["extensions"]) => Ok(Reply::ok(&json!({"extensions": []}))),
        ("GET", ["messages"]) if context.minor >= 3 => {
            Ok(messages(context, request, &VOLUME, "resource_uuid"))
        }
        ("GET", ["limits"]) => Ok(limits(context)),
        ("GET", ["os-quota-sets", _, "defaults"]) => {
            quota::defaults(context, &VOLUME, "quota_set", QUOTAS)
        }
        ("GET", ["os-quota-sets", project]) if request.switch("usage") => usage(context, project),
        (_, ["os-quota-sets", project]) => {
            quota::route(context, request, &VOLUME, "quota_set", QUOTAS, project)
        }
        _ => collection::route(context, request, segments),
    }
}

/// Why a build has failed, for the record that the parameter `subject` names.
pub(crate) fn messages(
    context: &Context,
    request: &Request,
    kind: &RecordKind,
    subject: &str,
) -> Reply {
    let record = request.parameter(subject).and_then(|id| context.read(kind, id).ok());
    let failed = record.filter(|record| record["status"] == "error");
    let words = "No back end has room: the sandbox injected this failure.";
    Reply::list(
        "messages",
        failed.iter().map(|it| json!({subject: it.id(), "user_message": words})),
    )
}

/// The status in which the build that this request starts will end.
pub(crate) fn built_status(context: &Context) -> &'static str {
    if context.fault == Some(Fault::VolumeError) { "error" } else { "available" }
}

fn limits(context: &Context) -> Reply {
    let project = &context.caller.project;
    let limit = |name| quota::limit(context, &VOLUME, project, name);
    let absolute = json!({
        "maxTotalVolumes": limit("volumes"),
        "maxTotalSnapshots": limit("snapshots"),
        "maxTotalVolumeGigabytes": limit("gigabytes"),
        "totalVolumesUsed": context.store.matches(&VOLUME, OWNER, project).len(),
        "totalSnapshotsUsed": context.store.matches(&SNAPSHOT, OWNER, project).len(),
        "totalGigabytesUsed": gigabytes(context, project),
    });
    Reply::ok(&wrap("limits", json!({"rate": [], "absolute": absolute})))
}

fn usage(context: &Context, project: &str) -> Outcome {
    let mut uses = quota::counts(context, &VOLUME, project);
    uses.extend([("gigabytes".into(), gigabytes(context, project)), (PER_VOLUME.into(), 0)]);
    for kind in context.store.scan(&VOLUME_TYPE, ..) {
        uses.extend(use_of_type(context, project, kind.text("name")));
    }
    Ok(Reply::ok(&wrap("quota_set", quota::details(context, &VOLUME, project, "in_use", uses)?)))
}

/// The count and the size of a project's volumes of one type, each with its quota's name.
fn use_of_type(context: &Context, project: &str, name: &str) -> [(String, i64); 2] {
    let mut volumes = context.store.find(&VOLUME, OWNER, project);
    volumes.retain(|volume| volume["volume_type"] == name);
    let size = volumes.iter().map(|volume| volume.number("size")).sum();
    [(format!("volumes_{name}"), volumes.len() as i64), (format!("gigabytes_{name}"), size)]
}

/// For a volume that is to have `size`, of which `added` is new.
fn claim_for_type(context: &Context, volume: &Value, size: i64, added: i64) -> Outcome<()> {
    let (project, name) = (volume.text(OWNER), volume.text("volume_type"));
    quota::claim(context, &VOLUME, project, PER_VOLUME, size, |_| 0)?;
    for (index, (quota, wanted)) in
        [("volumes", i64::from(size == added)), ("gigabytes", added)].into_iter().enumerate()
    {
        let used = |context: &Context| use_of_type(context, project, name)[index].1;
        if wanted > 0 {
            quota::claim(context, &VOLUME, project, &format!("{quota}_{name}"), wanted, used)?;
        }
    }
    Ok(())
}

fn gigabytes(context: &Context, project: &str) -> i64 {
    quota::total(context, &VOLUME, project, "size")
        + quota::total(context, &SNAPSHOT, project, "size")
}

fn claim_space(context: &Context, record: &Value, size: i64) -> Outcome<()> {
    let project = record.text(OWNER);
    quota::claim(context, &VOLUME, project, "gigabytes", size, |context| {
        gigabytes(context, project)
    })
}

fn require_status(kind: &RecordKind, record: &Value, allowed: &[&str]) -> Outcome<()> {
    let (title, id, status) = (kind.title, record.id(), record.text("status"));
    require(allowed.contains(&status), || {
        Refusal::bad(format!(
            "{title} {id} has status {status}, and must be {} for this.",
            allowed.join(" or ")
        ))
    })
}

/// Puts a record in a passing `status`. When that is over it gets the fields of `then`, or goes if that is null.
fn begin(context: &Context, record: &mut Value, status: &str, then: Value) {
    record.merge(json!({"status": status, "_then": then}));
    context.schedule(record, context.options.volume_time);
}

fn finish(context: &mut Context, kind: &'static RecordKind, mut record: Value) {
    match record.unset("_then") {
        Value::Null => context.store.remove(kind, record.id()),
        then => context.amend(kind, record.id(), then),
    }
}

fn begin_delete(
    context: &mut Context,
    kind: &'static RecordKind,
    record: &Value,
) -> Outcome<Removal> {
    require_status(kind, record, &["available", "error"])?;
    let mut record = record.clone();
    begin(context, &mut record, "deleting", Value::Null);
    context.save(kind, record);
    Ok(Removal::Later)
}

/// There is no filter by id. `metadata` is a map in JSON's or Python's notation.
pub(crate) fn filter(context: &Context, key: &str, values: &[&str]) -> Outcome<Filter> {
    match (key, values) {
        ("name" | "status" | "bootable" | "availability_zone" | "volume_id", _) => {
            Ok(Filter::Field)
        }
        ("metadata", [.., text]) => {
            let wanted = serde_json::from_str(text)
                .or_else(|_| serde_json::from_str(&text.replace('\'', "\"")));
            let wanted: Value =
                wanted.map_err(|_| Refusal::bad("The metadata filter is not a map."))?;
            Ok(Filter::test(move |_, record| {
                wanted.entries().all(|(key, value)| record["metadata"][key] == *value)
            }))
        }
        _ if context.service.prefix == "volume"
            && context.minor >= 31
            && !context.caller.is_admin =>
        {
            Err(Refusal::bad(format!("'{key}' is not among the filters that are allowed.")))
        }
        _ => Ok(Filter::Dropped),
    }
}
