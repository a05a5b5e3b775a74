//! A volume's attachment to one server, which Nova makes and ends.
//!
//! ```text
//! reserved -> attaching -> attached -> detaching -> leaving -> gone
//!                           |    ^
//!                           v    |
//!                           parked
//! ```

use serde_json::{Value, json};

use super::{CINDER, SNAPSHOT, VOLUME, require_status};
use crate::cloud::{Context, Record};
use crate::collection::RecordKind;
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

/// Its server is shelved. Cinder shows no attachment, and a volume that is `reserved`.
pub(crate) const PARKED: &str = "parked";
/// Cinder has forgotten it, and Nova has not yet.
const LEAVING: &str = "leaving";

pub(crate) static ATTACHMENT: RecordKind = RecordKind {
    indexes: &["server_id", "volume_id"],
    advance,
    ..RecordKind::internal(&CINDER, "VolumeAttachment")
};

pub(crate) fn find(context: &Context, server: &str, volume: &str) -> Option<Record> {
    context
        .store
        .find(&ATTACHMENT, "volume_id", volume)
        .into_iter()
        .find(|held| held["server_id"] == server)
}

/// Starts to attach a volume as the server's first free device. `traits` are kept with the attachment.
pub(crate) fn attach(
    context: &mut Context,
    server: &str,
    volume: &Value,
    traits: Value,
) -> Outcome<Record> {
    let (id, is_shared) = (volume.id(), volume.flag("multiattach"));
    require(find(context, server, id).is_none(), || {
        Refusal::bad(format!("Volume {id} is already attached to this server."))
    })?;
    require_status(
        &VOLUME,
        volume,
        if is_shared { &["available", "in-use"] } else { &["available"] },
    )?;
    require(context.minor >= 60 || !is_shared, || {
        Refusal::bad("A multi-attach volume needs microversion 2.60.")
    })?;
    let siblings = context.store.find(&ATTACHMENT, "server_id", server);
    let mut devices = (usize::from(!traits.flag("is_root"))..).map(device_name);
    let device = devices.find(|name| !siblings.iter().any(|held| held["device"] == *name));
    let mut attachment =
        json!({"id": context.uuid(), "server_id": server, "volume_id": id, "device": device});
    attachment.merge(traits);
    Ok(enter(context, attachment, "reserved"))
}

pub(crate) fn detach(context: &mut Context, attachment: &Value) -> Outcome<()> {
    let volume = context.read(&VOLUME, attachment.text("volume_id"))?;
    require_status(&VOLUME, &volume, &["in-use"])?;
    if attachment["status"] == LEAVING {
        // Nova marks the volume, and then finds nothing to detach and leaves it so.
        context.amend(&VOLUME, volume.id(), json!({"status": "detaching"}));
        return Ok(());
    }
    require_status(&ATTACHMENT, attachment, &["attached"])?;
    enter(context, attachment.clone(), "detaching");
    Ok(())
}

/// Ends a deleted server's attachments at once, and deletes the volumes that were to go with it.
pub(crate) fn detach_all(context: &mut Context, server: &str) {
    for attachment in context.store.find(&ATTACHMENT, "server_id", server) {
        end(context, &attachment);
    }
}

/// The same for one attachment. It is also how Nova detaches from a shelved server.
pub(crate) fn end(context: &mut Context, attachment: &Value) {
    let volume = attachment.text("volume_id");
    context.store.remove(&ATTACHMENT, attachment.id());
    if attachment["status"] == LEAVING {
        return;
    }
    let is_needed = [&ATTACHMENT, &SNAPSHOT]
        .iter()
        .any(|kind| context.store.first(kind, "volume_id", volume).is_some());
    if attachment.flag("delete_on_termination") && !is_needed {
        context.store.remove(&VOLUME, volume);
    }
    settle(context, volume);
}

/// Moves those of a server's attachments that have one status to another.
pub(crate) fn shift_all(context: &mut Context, server: &str, from: &str, to: &str) {
    for attachment in context.store.find(&ATTACHMENT, "server_id", server) {
        if attachment["status"] == from {
            enter(context, Value::clone(&attachment), to);
        }
    }
}

/// An entry in a volume's `attachments`, which lists only those that are complete.
pub(super) fn as_in_volume(attachment: &Value) -> Option<Value> {
    matches!(attachment.text("status"), "attached" | "detaching").then(|| {
        let mut entry = attachment.select(|key| matches!(key, "volume_id" | "server_id" | "device" | "attached_at"));
        entry.merge(json!({"id": attachment["volume_id"], "attachment_id": attachment.id(), "host_name": null}));
        entry
    })
}

fn advance(context: &mut Context, mut attachment: Value) {
    match attachment.text("status") {
        "reserved" => drop(enter(context, attachment, "attaching")),
        "attaching" => {
            attachment.set("attached_at", context.zoneless_time());
            enter(context, attachment, "attached");
        }
        "detaching" => drop(enter(context, attachment, LEAVING)),
        _ => context.store.remove(&ATTACHMENT, attachment.id()),
    }
}

fn enter(context: &mut Context, mut attachment: Value, status: &str) -> Record {
    attachment.set("status", status);
    if !matches!(status, "attached" | PARKED) {
        context.schedule(&mut attachment, context.options.volume_time / 2);
    }
    let attachment = context.store.put(&ATTACHMENT, attachment);
    settle(context, attachment.text("volume_id"));
    attachment
}

/// Gives a volume the status that its attachments add up to.
fn settle(context: &mut Context, volume: &str) {
    let attachments = context.store.find(&ATTACHMENT, "volume_id", volume);
    let has = |status: &str| attachments.iter().any(|held| held["status"] == status);
    let status = match ["reserved", "attaching", "detaching"].into_iter().find(|it| has(it)) {
        Some(passing) => passing,
        None if has("attached") => "in-use",
        None if has(PARKED) => "reserved",
        None => "available",
    };
    let mut fields = json!({"status": status});
    if let Some(held) =
        context.store.get(&VOLUME, volume).filter(|held| held["status"] == "extending")
    {
        // The extension goes on, and ends in the new status.
        fields = json!({"_then": {"status": status, "size": held["_then"]["size"]}});
    }
    context.amend(&VOLUME, volume, fields);
}

/// `/dev/vda` to `/dev/vdz`, then `/dev/vdaa`.
fn device_name(index: usize) -> String {
    let digits = std::iter::successors(Some(index), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<_> = digits.filter_map(|rest| ('a'..='z').nth(rest % 26)).collect();
    format!("/dev/vd{}", letters.iter().rev().collect::<String>())
}
