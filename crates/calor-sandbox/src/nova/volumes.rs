//! A server's volumes: block devices at boot, and attachments later.

use serde_json::{Value, json};

use super::{SERVER, hide_newer, lifecycle};
use crate::cinder::{self, ATTACHMENT, VOLUME, attachment};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, check_new};
use crate::json::{Json, integer, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// The last only from 2.20 on.
const ATTACHABLE: &[&str] =
    &["active", "paused", "stopped", "resized", lifecycle::SOFT_DELETED, lifecycle::OFFLOADED];

static ATTACH_FIELDS: &[Field] = &[
    Field::reference("volumeId", &VOLUME, OnDelete::Ignore).required(),
    // As with libvirt, the name that is asked for has no say in the name that is given.
    Field::text("device"),
    Field::text("tag").since(49),
    Field::flag("delete_on_termination", false).since(79),
];

pub(super) fn route(context: &mut Context, request: &Request, id: &str, rest: &[&str]) -> Outcome {
    let server = context.read(&SERVER, id)?;
    let held = |context: &Context, volume| {
        attachment::find(context, id, volume)
            .ok_or_else(|| Refusal::new(404, format!("Server {id} has no volume {volume}.")))
    };
    let attachable = &ATTACHABLE[..ATTACHABLE.len() - usize::from(context.minor < 20)];
    match (request.method.as_str(), rest) {
        ("GET", []) => {
            let attachments = context.store.find(&ATTACHMENT, "server_id", id);
            Ok(Reply::list(
                "volumeAttachments",
                attachments.iter().map(|held| describe(context, held)),
            ))
        }
        ("GET", [volume]) => {
            Ok(Reply::ok(&wrap("volumeAttachment", describe(context, &*held(context, volume)?))))
        }
        ("POST", []) => {
            let given = check_new(context, ATTACH_FIELDS, &request.envelope("volumeAttachment")?)?;
            lifecycle::require_idle(context, &server, "attach_volume", attachable)?;
            let volume = context.read(&VOLUME, given.text("volumeId"))?;
            let attachment = attachment::attach(context, id, &volume, traits(&given))?;
            if context.minor >= 101 {
                return Ok(Reply::empty(202));
            }
            Ok(Reply::ok(&wrap("volumeAttachment", describe(context, &attachment))))
        }
        ("PUT", [volume]) => {
            let given = check_new(context, ATTACH_FIELDS, &request.envelope("volumeAttachment")?)?;
            require(context.minor >= 85 && given["volumeId"] == *volume, || {
                Refusal::forbidden("Only Cinder swaps a server's volumes.")
            })?;
            let change = wrap("delete_on_termination", given.flag("delete_on_termination"));
            let attachment = held(context, volume)?;
            context.amend(&ATTACHMENT, attachment.id(), change);
            Ok(Reply::empty(202))
        }
        ("DELETE", [volume]) => {
            let attachment = held(context, volume)?;
            require(!attachment.flag("is_root"), || {
                Refusal::bad("A root volume cannot be detached.")
            })?;
            lifecycle::require_idle(context, &server, "detach_volume", attachable)?;
            if server[lifecycle::VM_STATE] == lifecycle::OFFLOADED {
                attachment::end(context, &attachment);
                return Ok(Reply::empty(202));
            }
            attachment::detach(context, &attachment).map(|()| Reply::empty(202))
        }
        _ => Err(Refusal::no_route()),
    }
}

/// Makes and attaches a new server's volumes. Returns whether it boots from one.
pub(super) fn attach_at_boot(context: &mut Context, server: &str, given: &Value) -> Outcome<bool> {
    let (legacy, modern) =
        (given.list("block_device_mapping"), given.list("block_device_mapping_v2"));
    require(legacy.is_empty() || modern.is_empty(), || {
        Refusal::bad("Give block devices in one format only.")
    })?;
    let mappings: Vec<_> = legacy.iter().map(modernise).chain(modern.iter().cloned()).collect();
    let is_root = |mapping: &Value| integer(&mapping["boot_index"]) == Some(0);
    let roots = mappings.iter().filter(|mapping| is_root(mapping)).count();
    require(roots <= 1, || Refusal::bad("Only one block device can have boot index 0."))?;
    let mut boots_from_volume = false;
    for mapping in &mappings {
        let (source, uuid) = (mapping.text("source_type"), mapping.text("uuid"));
        let mut new = match (source, mapping.text("destination_type")) {
            ("image" | "blank", "local" | "") => continue,
            ("volume", "volume" | "") => Value::Null,
            ("image", "volume") => wrap("imageRef", uuid),
            ("snapshot", "volume" | "") => wrap("snapshot_id", uuid),
            ("blank", "volume") => json!({}),
            _ => {
                return Err(Refusal::bad(
                    "A block device's source_type and destination_type do not go together.",
                ));
            }
        };
        let volume = if new.is_null() {
            context.read(&VOLUME, uuid)
        } else {
            mapping
                .given("volume_type")
                .map_or(Ok(()), |_| context.require_minor(67, "volume_type"))?;
            new.merge(json!({"name": "", "size": mapping["volume_size"], "volume_type": mapping["volume_type"]}));
            cinder::create_at_once(context, &new)
        };
        let volume = volume.map_err(|refusal| Refusal {
            status: if refusal.status == 413 { 403 } else { 400 },
            ..refusal
        })?;
        let can_boot = volume.flag("bootable") || !is_root(mapping) || source != "volume";
        require(can_boot, || Refusal::bad(format!("Volume {uuid} is not bootable.")))?;
        let mut traits = traits(mapping);
        traits.set("is_root", is_root(mapping));
        attachment::attach(context, server, &volume, traits)?;
        boots_from_volume |= is_root(mapping);
    }
    Ok(boots_from_volume)
}

/// A `block_device_mapping` entry in the newer format.
fn modernise(legacy: &Value) -> Value {
    let (source, uuid) = match (legacy.given("snapshot_id"), legacy.given("volume_id")) {
        (Some(snapshot), _) => ("snapshot", Some(snapshot)),
        (None, Some(volume)) => ("volume", Some(volume)),
        (None, None) => ("blank", None),
    };
    let is_root = legacy.text("device_name").trim_start_matches("/dev/") == "vda";
    let mut mapping = legacy.clone();
    mapping.merge(
        json!({"source_type": source, "uuid": uuid, "boot_index": if is_root { 0 } else { -1 }}),
    );
    mapping
}

fn traits(given: &Value) -> Value {
    json!({"tag": given["tag"], "delete_on_termination": given.flag("delete_on_termination")})
}

fn describe(context: &Context, attachment: &Value) -> Value {
    let (volume, server) = (attachment.text("volume_id"), attachment.text("server_id"));
    let mut view = json!({"volumeId": volume, "serverId": server, "device": attachment["device"]});
    view.merge(traits(attachment));
    view.merge(if context.minor >= 89 {
        json!({"attachment_id": attachment.id(), "bdm_uuid": attachment.id()})
    } else {
        wrap("id", volume)
    });
    hide_newer(context, &mut view, &[("tag", 70), ("delete_on_termination", 79)]);
    view
}
