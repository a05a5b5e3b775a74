//! Volumes.

use serde_json::{Value, json};

use super::{ATTACHMENT, CINDER, DEFAULT_TYPE, SNAPSHOT, VOLUME_TYPE, attachment, volume_type};
use super::{begin, begin_delete, built_status, claim_space, filter, finish, require_status};
use crate::cloud::{Context, DUE, OWNER, Record};
use crate::collection::{self, Field, OnDelete, RecordKind, Removal, check_new};
use crate::glance::IMAGE;
use crate::json::Json;
use crate::nova::choose_zone;
use crate::wire::{Outcome, Refusal, Reply, Request, require};

const LARGEST: i64 = i32::MAX as i64;

pub(crate) static VOLUME: RecordKind = RecordKind {
    fields: &[
        Field::text("name").updatable(),
        Field::text("description").updatable(),
        Field::number("size", 1, LARGEST),
        Field::text("availability_zone"),
        Field::text("volume_type"),
        Field::metadata("metadata").updatable(),
        Field::text("imageRef"),
        Field::reference("snapshot_id", &SNAPSHOT, OnDelete::Ignore),
        Field::reference("source_volid", &VOLUME, OnDelete::Ignore),
        Field::flag("multiattach", false),
        Field::unused("backup_id"),
        Field::unused("consistencygroup_id"),
        Field::reference("_type", &VOLUME_TYPE, OnDelete::Block).computed(),
    ],
    indexes: &["name"],
    quota: Some("volumes"),
    summary: &["id", "name", "links"],
    newest_first: true,
    statuses: (202, 202),
    create,
    delete,
    view,
    filter,
    advance: |context, volume| finish(context, &VOLUME, volume),
    ..RecordKind::of(&CINDER, "Volume", "volume", "volumes")
};

/// A volume that is available from the start, for a server's block device.
pub(crate) fn create_at_once(context: &mut Context, given: &Value) -> Outcome<Record> {
    let mut volume = Value::clone(&*collection::create(context, &VOLUME, given)?);
    volume.unset(DUE);
    let then = volume.unset("_then");
    volume.merge(then);
    Ok(context.save(&VOLUME, volume))
}

pub(super) fn act(context: &mut Context, id: &str, request: &Request) -> Outcome {
    let (mut volume, (action, arguments)) = (context.draft(&VOLUME, id)?, request.action()?);
    let argument = |field: Field| {
        check_new(context, &[field.required()], &arguments).map(|mut all| all.unset(field.name))
    };
    let status = match action.as_str() {
        "os-extend" => {
            require_status(
                &VOLUME,
                &volume,
                if context.minor >= 42 { &["available", "in-use"] } else { &["available"] },
            )?;
            let held = volume.number("size");
            let size =
                argument(Field::number("new_size", held + 1, LARGEST))?.as_i64().unwrap_or(held);
            claim_space(context, &volume, size - held)?;
            super::claim_for_type(context, &volume, size, size - held)?;
            let then = json!({"status": volume["status"], "size": size});
            begin(context, &mut volume, "extending", then);
            202
        }
        "os-retype" => {
            require_status(&VOLUME, &volume, &["available", "in-use"])?;
            let kind = volume_type::find(context, arguments.text("new_type"))?;
            require(kind.id() != volume.text("_type"), || {
                Refusal::bad("The volume has that type already.")
            })?;
            let then = json!({"status": volume["status"], "volume_type": kind["name"], "_type": kind.id()});
            begin(context, &mut volume, "retyping", then);
            202
        }
        "os-set_bootable" => {
            volume.set("bootable", argument(Field::flag("bootable", false))?.to_string());
            200
        }
        "os-update_readonly_flag" => {
            require_status(&VOLUME, &volume, &["available"])?;
            volume.set(
                "_readonly",
                if argument(Field::flag("readonly", false))? == true { "True" } else { "False" },
            );
            202
        }
        _ => return Err(Refusal::no_action(&action)),
    };
    context.save(&VOLUME, volume);
    Ok(Reply::empty(status))
}

fn create(context: &mut Context, volume: &mut Value, _: &Value) -> Outcome<()> {
    let zone = choose_zone(context, "volume_zones", volume)?;
    volume.set("availability_zone", zone);
    let sources = ["imageRef", "snapshot_id", "source_volid"]
        .iter()
        .filter_map(|key| volume.given(key))
        .count();
    require(sources <= 1, || Refusal::bad("A volume has at most one source."))?;
    let (least, parent) = if let Some(id) = volume.given("snapshot_id") {
        let snapshot = context.read(&SNAPSHOT, id)?;
        require_status(&SNAPSHOT, &snapshot, &["available"])?;
        (snapshot.number("size"), context.read(&VOLUME, snapshot.text("volume_id"))?)
    } else if let Some(id) = volume.given("source_volid") {
        let source = context.read(&VOLUME, id)?;
        require_status(&VOLUME, &source, &["available", "in-use"])?;
        (source.number("size"), source)
    } else {
        require(!volume["size"].is_null(), || Refusal::bad("The attribute 'size' is required."))?;
        let image = volume
            .given("imageRef")
            .map(|image| image_traits(context, image))
            .transpose()?
            .unwrap_or_default();
        (image["volume_image_metadata"].number("min_disk"), image.into())
    };
    let size = volume["size"].as_i64().unwrap_or(least);
    require(size >= least, || {
        Refusal::bad(format!("The volume's source needs at least {least} GiB."))
    })?;
    claim_space(context, volume, size)?;
    let kind = volume_type::find(
        context,
        volume.given("volume_type").or(parent.given("_type")).unwrap_or(DEFAULT_TYPE),
    )?;
    let is_shared = kind["extra_specs"]["multiattach"] == "<is> True";
    volume.set("volume_type", kind["name"].clone());
    super::claim_for_type(context, volume, size, size)?;
    volume.merge(json!({"size": size, "volume_type": kind["name"], "_type": kind.id(), "multiattach": is_shared}));
    volume.merge(json!({"user_id": context.caller.user, "bootable": "false", "encrypted": kind[volume_type::ENCRYPTION].is_object()}));
    volume.unset("imageRef");
    volume.unset("backup_id");
    let mut then = parent.select(|key| matches!(key, "bootable" | "volume_image_metadata"));
    then.set("status", built_status(context));
    begin(context, volume, "creating", then);
    Ok(())
}

/// The fields that a volume takes from an image, which may be given by name.
fn image_traits(context: &Context, image: &str) -> Outcome<Value> {
    let by_name = context.store.first(&IMAGE, "name", image);
    let image = context
        .read(&IMAGE, by_name.as_deref().map_or(image, Json::id))
        .map_err(Refusal::into_bad)?;
    let metadata = json!({"image_id": image.id(), "image_name": image["name"], "min_disk": image["min_disk"].to_string()});
    Ok(json!({"bootable": "true", "volume_image_metadata": metadata}))
}

fn delete(context: &mut Context, volume: &Value) -> Outcome<Removal> {
    if let Some(snapshot) = context.store.first(&SNAPSHOT, "volume_id", volume.id()) {
        return Err(VOLUME.in_use(volume.id(), &SNAPSHOT, &snapshot).into_bad());
    }
    begin_delete(context, &VOLUME, volume)
}

fn view(context: &Context, view: &mut Value, volume: &Value) {
    let attachments = context.store.find(&ATTACHMENT, "volume_id", volume.id());
    let attachments: Value =
        attachments.iter().filter_map(|held| attachment::as_in_volume(held)).collect();
    let links = json!([{"rel": "self", "href": context.link(&VOLUME, volume.id())}]);
    view.merge(json!({"attachments": attachments, "links": links, "replication_status": null}));
    view.set("os-vol-tenant-attr:tenant_id", volume.text(OWNER));
    if context.minor >= 63 {
        view.set("volume_type_id", volume.text("_type"));
    }
    if let Some(readonly) = volume.given("_readonly") {
        view["metadata"].set("readonly", readonly);
    }
}
