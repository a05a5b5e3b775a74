//! Backups of volumes. They outlive their volume.

use serde_json::{Value, json};

use super::{CINDER, VOLUME, begin, begin_delete, filter, finish, require_status};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// Set in a volume, to the backup that its data last came from.
pub(crate) const RESTORED_FROM: &str = "_restored_from";

pub(crate) static BACKUP: RecordKind = RecordKind {
    fields: &[
        Field::text("name"),
        Field::text("description"),
        Field::reference("volume_id", &VOLUME, OnDelete::Ignore).required(),
        Field::any("force"),
    ],
    summary: &["id", "name"],
    newest_first: true,
    statuses: (202, 202),
    create,
    delete: |context, backup| begin_delete(context, &BACKUP, backup),
    filter,
    advance: |context, backup| finish(context, &BACKUP, backup),
    ..RecordKind::of(&CINDER, "Backup", "backup", "backups")
};

/// Restores onto a volume that exists, whose metadata gives way to the backup's.
pub(super) fn restore(context: &mut Context, id: &str, request: &Request) -> Outcome {
    let (backup, given) = (context.read(&BACKUP, id)?, request.envelope("restore")?);
    let mut volume = context.draft(&VOLUME, given.text("volume_id"))?;
    require_status(&BACKUP, &backup, &["available"])?;
    require_status(&VOLUME, &volume, &["available"])?;
    require(volume.number("size") >= backup.number("size"), || {
        Refusal::bad("The volume is smaller than the backup.")
    })?;
    let mut then = backup["_contents"].clone();
    if backup["volume_id"] != volume.id() || then["metadata"].given("src_backup_id").is_some() {
        then["metadata"].set("src_backup_id", id);
    }
    then.set("status", "available");
    volume.set(RESTORED_FROM, id);
    begin(context, &mut volume, "restoring-backup", then);
    let reply = json!({"backup_id": id, "volume_id": volume.id(), "volume_name": volume["name"]});
    context.save(&VOLUME, volume);
    Ok(Reply::json(202, &wrap("restore", reply)))
}

fn create(context: &mut Context, backup: &mut Value, given: &Value) -> Outcome<()> {
    let mut volume = context.draft(&VOLUME, backup.text("volume_id"))?;
    let allowed: &[&str] =
        if given.flag("force") { &["available", "in-use"] } else { &["available"] };
    require_status(&VOLUME, &volume, allowed)?;
    backup.unset("force");
    backup.set("size", volume.number("size"));
    backup.set(
        "_contents",
        volume.select(|key| matches!(key, "metadata" | "bootable" | "volume_image_metadata")),
    );
    begin(context, backup, "creating", json!({"status": "available"}));
    let then = volume.select(|key| key == "status");
    begin(context, &mut volume, "backing-up", then);
    context.save(&VOLUME, volume);
    Ok(())
}
