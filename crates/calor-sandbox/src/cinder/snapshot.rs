//! Snapshots of volumes.

use serde_json::{Value, json};

use super::{CINDER, VOLUME, begin, begin_delete, claim_space, filter, finish, require_status};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::Json;
use crate::wire::Outcome;

pub(crate) static SNAPSHOT: RecordKind = RecordKind {
    fields: &[
        Field::text("name").updatable(),
        Field::text("description").updatable(),
        Field::reference("volume_id", &VOLUME, OnDelete::Ignore).required(),
        Field::metadata("metadata"),
        Field::any("force"),
    ],
    quota: Some("snapshots"),
    summary: &[
        "id",
        "name",
        "description",
        "volume_id",
        "status",
        "size",
        "metadata",
        "created_at",
        "updated_at",
    ],
    newest_first: true,
    statuses: (202, 202),
    create,
    delete: |context, snapshot| begin_delete(context, &SNAPSHOT, snapshot),
    filter,
    advance: |context, snapshot| finish(context, &SNAPSHOT, snapshot),
    ..RecordKind::of(&CINDER, "Snapshot", "snapshot", "snapshots")
};

fn create(context: &mut Context, snapshot: &mut Value, given: &Value) -> Outcome<()> {
    let volume = context.read(&VOLUME, snapshot.text("volume_id"))?;
    let may_be_attached = given.flag("force") || context.minor >= 66;
    require_status(
        &VOLUME,
        &volume,
        if may_be_attached { &["available", "in-use"] } else { &["available"] },
    )?;
    claim_space(context, snapshot, volume.number("size"))?;
    snapshot.unset("force");
    snapshot.set("size", volume.number("size"));
    begin(context, snapshot, "creating", json!({"status": "available"}));
    Ok(())
}
