//! A server's disks, in both of Nova's spellings.

use calor_core::{Claim, Release};
use calor_model::{Value, python};
use serde_json::{Value as Json, json};

use super::has_never_run;
use crate::cinder::set_delete_on_termination;
use crate::cloud::{Checks, Items, Outcome, StepError, Text, claims};
use crate::rest::{Body, Remote};

const LEGACY: &str = "block_device_mapping";
const CURRENT: &str = "block_device_mapping_v2";
/// What a volume can be made from: the key, and Nova's word for it.
const SOURCES: [(&str, &str); 3] =
    [("volume_id", "volume"), ("snapshot_id", "snapshot"), ("image", "image")];
const COPIED: &[&str] = &[
    "boot_index",
    "delete_on_termination",
    "device_name",
    "device_type",
    "disk_bus",
    "volume_size",
    "volume_type",
];

pub(super) fn validate(checks: &mut Checks<'_>) {
    let properties = checks.value;
    checks.at_most_one(&[LEGACY, CURRENT]);
    let mut may_boot = checks.is_given("image")
        || !properties[LEGACY].is_known()
        || !properties[CURRENT].is_known();
    let mut sure_to_boot = usize::from(checks.is_set("image"));
    checks.each(LEGACY, |device| {
        device.exactly_one(&["volume_id", "snapshot_id"]);
        may_boot |= device.value["device_name"].str() == "vda";
    });
    checks.each(CURRENT, |device| {
        let ephemeral =
            if device.is_given("ephemeral_size") { "ephemeral_size" } else { "ephemeral_format" };
        device.exactly_one(&["volume_id", "snapshot_id", "image", "swap_size", ephemeral]);
        if !device.is_given("boot_index") || device.value["boot_index"].as_i64() == Some(0) {
            may_boot |= SOURCES.iter().any(|(key, _)| device.is_given(key));
            sure_to_boot += usize::from(SOURCES.iter().any(|(key, _)| device.is_set(key)));
        }
    });
    if !may_boot {
        checks.error("image", "the server has neither an `image` nor a volume to boot from");
    } else if sure_to_boot > 1 {
        let message = "the server has several things to boot from; give the others a `boot_index`";
        checks.error(CURRENT, message);
    }
}

/// Only deleting a server frees its volumes. Those that are wanted still are spared.
pub(super) fn claims(properties: &Value) -> impl Iterator<Item = Claim> {
    devices(properties).filter_map(|device| claims::volume(&device["volume_id"], &Release::Delete))
}

/// Whether a disk of the server's own goes with it. A volume that it was given has its own fate.
/// A snapshot copies a local root disk or else all the volumes, and never an ephemeral disk.
pub(super) fn lose_data(properties: &Value, is_snapshotted: bool) -> bool {
    let has_local_root = properties["image"].text().is_some();
    let is_ephemeral = |it: &Value| {
        python::truthy(&it["ephemeral_size"]) || python::truthy(&it["ephemeral_format"])
    };
    let loses_volume = devices(properties).any(is_made_to_go);
    devices(properties).any(is_ephemeral)
        || if is_snapshotted {
            has_local_root && loses_volume
        } else {
            has_local_root || loses_volume
        }
}

/// Nova makes the volume for the server, and deletes it with the server.
fn is_made_to_go(device: &Value) -> bool {
    let has_source = device["snapshot_id"].text().or(device["image"].text()).is_some();
    has_source && python::truthy(&device["delete_on_termination"])
}

/// Decides which volumes Nova deletes along with the server.
pub(super) async fn settle_volumes(remote: &Remote<'_>) -> Outcome {
    let Some(item) = remote.read().await? else { return Ok(()) };
    for volume in item["os-extended-volumes:volumes_attached"].items() {
        if volume["delete_on_termination"] == true {
            spare(remote, volume["id"].str()).await?;
        } else if has_never_run(&item) && !remote.job.record().is_ready() {
            discard(remote, volume["id"].str()).await?;
        }
    }
    Ok(())
}

/// Keeps any volume but those that Nova made for the server and those that the stack is deleting
/// anyway. Only to refuse would leave no way out: a root volume cannot be detached.
async fn spare(remote: &Remote<'_>, id: &str) -> Outcome {
    let job = remote.job;
    if job.permit_cascade(id).is_some() {
        return Ok(());
    }
    let whose = match job.holder_of(id).await? {
        Some(whose) => whose,
        None if devices(remote.properties()).any(is_made_to_go) && !is_given(remote, id) => {
            return Ok(());
        }
        None => "no stack's".to_owned(),
    };
    if !set_delete_on_termination(remote.session, remote.id(), id, false).await? {
        let message = format!("the server would take along volume {id}, which is {whose}");
        return Err(StepError::hinting(message, "detach the volume, or delete the server by hand"));
    }
    job.note(&format!("volume {id} stays, as it is {whose}"));
    Ok(())
}

/// Nova attaches nothing to a server that has never run, so a volume that it was not given is one
/// that Nova made for it. That holds nothing, and each failed build would leave one.
async fn discard(remote: &Remote<'_>, id: &str) -> Outcome {
    let has_source = |it: &Value| it["image"].text().or(it["snapshot_id"].text()).is_some();
    let is_novas = devices(remote.properties()).any(has_source)
        && !is_given(remote, id)
        && remote.job.holder_of(id).await?.is_none();
    if is_novas && !set_delete_on_termination(remote.session, remote.id(), id, true).await? {
        remote.job.note(&format!("volume {id}, which Nova made for the server, stays"));
    }
    Ok(())
}

fn is_given(remote: &Remote<'_>, id: &str) -> bool {
    devices(remote.properties()).any(|device| device["volume_id"].str().eq_ignore_ascii_case(id))
}

pub(super) fn have_volume_types(properties: &Value) -> bool {
    properties[CURRENT].items().iter().any(|device| device["volume_type"].text().is_some())
}

pub(super) fn request(properties: &Value, body: &mut Body) {
    body.fields.entry("imageRef").or_insert(json!(""));
    let legacy: Vec<Json> = properties[LEGACY].items().iter().map(legacy_device).collect();
    if !legacy.is_empty() {
        body.set(LEGACY, legacy);
    }
    if !properties[CURRENT].items().is_empty() {
        // Once there is a list, Nova wants the image in it too.
        let root = properties["image"].text().map(|image| {
            json!({"uuid": image, "source_type": "image", "destination_type": "local",
                   "boot_index": 0, "delete_on_termination": true})
        });
        let devices = properties[CURRENT].items().iter().map(device);
        body.set(CURRENT, Json::from_iter(root.into_iter().chain(devices)));
    }
}

fn devices(properties: &Value) -> impl Iterator<Item = &Value> + Clone {
    properties[LEGACY].items().iter().chain(properties[CURRENT].items())
}

/// Each device, with the list that it is in and its place there.
pub(crate) fn placed(properties: &Value) -> impl Iterator<Item = (&'static str, usize, &Value)> {
    [LEGACY, CURRENT].into_iter().flat_map(|list| {
        properties[list].items().iter().enumerate().map(move |(index, it)| (list, index, it))
    })
}

fn legacy_device(given: &Value) -> Json {
    let set = given.entries().iter().filter(|(_, value)| python::truthy(value));
    set.map(|(key, value)| (&**key, value.to_json())).collect()
}

fn device(given: &Value) -> Json {
    let source = SOURCES.iter().find_map(|(key, kind)| Some((given[*key].text()?, kind)));
    let mut device = match source {
        Some((id, kind)) => json!({"uuid": id, "source_type": kind, "destination_type": "volume",
                                   "boot_index": 0, "delete_on_termination": false}),
        None => json!({"source_type": "blank", "destination_type": "local",
                       "boot_index": -1, "delete_on_termination": true}),
    };
    let is_swap = python::truthy(&given["swap_size"]);
    let blank = if is_swap {
        [("guest_format", "swap".into()), ("volume_size", given["swap_size"].clone())]
    } else {
        [
            ("guest_format", given["ephemeral_format"].clone()),
            ("volume_size", given["ephemeral_size"].clone()),
        ]
    };
    for (field, value) in
        blank.into_iter().chain(COPIED.iter().map(|key| (*key, given[*key].clone())))
    {
        if !value.is_null() && value.as_str() != Some("") {
            device[field] = value.to_json();
        }
    }
    device
}
