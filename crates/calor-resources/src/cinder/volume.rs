use async_trait::async_trait;
use calor_core::{Assessment, DeletionPolicy, Diff, Effect, Relations, StackAction};
use calor_model::{Map, Value, python};
use calor_openstack::collections::{SNAPSHOTS, VOLUME_TYPES, VOLUMES};
use calor_openstack::{ErrorKind, Microversion, Service};
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::attachment::{self, Attachment, SETTINGS};
use super::{BACKUPS, IN_TRANSIT, backup};
use crate::cloud::{Checks, Definition, Items, Link, Outcome, StepError, Text, claims, having};
use crate::rest::{Body, Compare, Field, Hooks, Mark, Remote, Rest, Route, Status, describe_all};

const GROWTH_IN_USE: Microversion = Microversion(3, 42);
/// The note of the attachments that an update has undone and owes back.
pub(super) const DETACHED: &str = "detached";
/// In an entry of that note: a resource of the stack stood for the attachment.
const IS_RECORDED: &str = "is_recorded";
const SOURCES: &[&str] = &["image", "snapshot_id", "source_volid"];
const METADATA: &[&str] = &["metadata", "metadata_values"];

pub(super) const VOLUME: Definition = Definition {
    stores_data: true,
    validate,
    relations: |_| Relations {
        awaits: vec![claims::volume_type_settings()],
        ..Relations::default()
    },
    assess,
    affects: &[
        ("backup_id", &["bootable", "metadata", "metadata_values"]),
        ("description", &["display_description"]),
        ("metadata", METADATA),
        ("name", &["display_name"]),
        ("read_only", METADATA),
        ("volume_type", &["encrypted", "multiattach"]),
    ],
    holds_data: true,
    ..Definition::new("OS::Cinder::Volume", &REST)
};

const REST: Rest = Rest {
    fields: &[
        Field::new("availability_zone").compared(Compare::Never),
        Field::apart("backup_id"),
        Field::new("image").to("imageRef"),
        Field::new("metadata").strings().via(Route::Own).compared(Compare::Entries(&[
            "attached_mode",
            "readonly",
            "src_backup_id",
        ])),
        Field::apart("multiattach"),
        Field::apart("read_only"),
        Field::new("scheduler_hints").to("OS-SCH-HNT:scheduler_hints").via(Route::Beside),
        Field::new("size").via(Route::Create),
        Field::new("snapshot_id").compared(Compare::Never),
        Field::new("source_volid").compared(Compare::Never),
        Field::new("volume_type").via(Route::Create).compared(Compare::Never),
    ],
    identifies_stack: true,
    status: Some(Status { pending: IN_TRANSIT, going: &["deleting"], ..Status::PLAIN }),
    hooks: &Volume,
    ..Rest::new(VOLUMES, Mark::Metadata)
};

fn validate(checks: &mut Checks<'_>) {
    if !checks.is_set("backup_id") && checks.value["backup_id"].is_known() {
        checks.at_most_one(SOURCES);
        checks.at_least_one(&["size", "snapshot_id", "source_volid"]);
    }
    if checks.is_set("multiattach") {
        let message = "`multiattach` has no effect: Cinder takes that from the `volume_type`";
        checks.warn("multiattach", message);
    }
    for source in SOURCES {
        if checks.is_set("backup_id") && checks.is_set(source) {
            checks.warn(source, format!("`{source}` has no effect beside `backup_id`"));
        }
    }
}

fn assess(diff: &Diff, property: &str) -> Option<Assessment> {
    let (old, new) = (&diff.old[property], &diff.new[property]);
    let (effect, note) = match property {
        "size" if old.as_i64().zip(new.as_i64()).is_some_and(|(old, new)| new < old) => {
            (Effect::Refuse, "a volume cannot shrink")
        }
        "backup_id" if new.is_unknown() || new.text().is_some() => {
            (Effect::Rebuild, "the backup overwrites the volume, which is detached meanwhile")
        }
        "read_only" => (Effect::InPlace, "the volume is detached meanwhile"),
        _ => return None,
    };
    Some(Assessment::noting(effect, note))
}

struct Volume;

#[async_trait]
impl Hooks for Volume {
    /// A restore brings the backed-up volume's metadata, and adds `src_backup_id` only at its end.
    /// calor restores into a volume only once its id is recorded, and then writes the metadata anew.
    fn is_copy(&self, item: &Json, properties: Option<&Value>) -> bool {
        let has_other_source = |source: &&str| {
            item[source].text().is_some()
                && properties.is_some_and(|it| it[*source].text().is_none())
        };
        item["metadata"].get("src_backup_id").is_some()
            || matches!(item["status"].str(), "restoring-backup" | "error_restoring")
            || item["migration_status"].str().starts_with("target:")
            || ["snapshot_id", "source_volid"].iter().any(has_other_source)
    }

    /// One that a restore has begun to fill was built.
    fn is_failed_build(&self, remote: &Remote<'_>, _: &Json) -> bool {
        remote.job.data("backup_id").is_null()
    }

    /// A volume from a backup is made empty and then filled, so that it has its marker throughout.
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        let properties = remote.properties();
        if let Some(backup) = properties["backup_id"].text().filter(|_| diff.is_none()) {
            let backup = remote.session.find(&BACKUPS, backup).await?;
            body.set("size", backup["size"].as_i64().max(properties["size"].as_i64()));
            body.fields.retain(|name, _| name != "imageRef" && !SOURCES.contains(&name.as_str()));
        }
        Ok(())
    }

    async fn reconcile(
        &self,
        remote: &Remote<'_>,
        diff: Option<&Diff>,
        mut item: Json,
    ) -> Outcome<Json> {
        let properties = remote.properties();
        let has = |property| diff.is_some_and(|diff| diff.has(property));
        if has("volume_type") && has_other_type(remote, &item).await? {
            item = retype(remote).await?;
        }
        let growth = if has("size") { growth(properties, &item)? } else { None };
        let restores =
            properties["backup_id"].text().is_some() && remote.is_unapplied(diff, "backup_id");
        let read_only = properties["read_only"].as_bool().unwrap_or(false);
        let flips = (diff.is_none() || has("read_only")) && read_only != is_read_only(&item);
        let grows_live =
            growth.is_some() && remote.session.supports(Service::Volume, GROWTH_IN_USE).await?;
        if restores || flips || (growth.is_some() && !grows_live) {
            detach(remote, &item).await?;
        }
        if let Some(size) = growth {
            let request = remote.action(json!({"os-extend": {"new_size": size}}));
            item = remote.act(request).await?;
        }
        if restores {
            remote.begin_applying("backup_id").await?;
            item = backup::restore(remote, properties["backup_id"].str()).await?;
            remote.end_applying("backup_id");
        }
        if flips {
            let action = json!({"os-update_readonly_flag": {"readonly": read_only}});
            item = remote.act(remote.action(action).repeatable()).await?;
        }
        if reattach(remote).await? { remote.present().await } else { Ok(item) }
    }

    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        let record = remote.job.record();
        if record.deletion_policy == DeletionPolicy::Snapshot && record.is_ready() {
            backup::take(remote, &remote.generated_name()).await?;
        }
        remote.remove().await
    }

    async fn act(&self, remote: &Remote<'_>, action: StackAction) -> Outcome {
        match action {
            StackAction::Snapshot(id) => backup::take(remote, &remote.copy_name(id)).await,
            StackAction::Check | StackAction::Suspend | StackAction::Resume => Ok(()),
        }
    }

    async fn restore(&self, remote: &Remote<'_>, snapshot: Uuid) -> Outcome {
        let name = remote.copy_name(snapshot);
        let backup = backup::usable(backup::named(remote, &name).await?, &name)?;
        detach(remote, &remote.present().await?).await?;
        backup::restore(remote, backup["id"].str()).await?;
        reattach(remote).await.map(drop)
    }

    async fn discard_snapshot(&self, remote: &Remote<'_>, snapshot: Uuid) -> Outcome {
        for backup in backup::named(remote, &remote.copy_name(snapshot)).await? {
            if backup["status"] != "deleting" {
                remote.session.remove(&BACKUPS, backup["id"].str()).await?;
            }
        }
        Ok(())
    }

    async fn holders(&self, remote: &Remote<'_>) -> Outcome<Vec<String>> {
        let item = remote.present().await?;
        let snapshots = having(remote.session, &SNAPSHOTS, &[("volume_id", remote.id())]).await?;
        let servers = item["attachments"].items().iter();
        let servers = servers.map(|attachment| format!("server {}", attachment["server_id"].str()));
        Ok(servers.chain(describe_all("snapshot", &snapshots)).collect())
    }

    async fn differences(
        &self,
        remote: &Remote<'_>,
        item: &Json,
        differences: &mut Map,
    ) -> Outcome {
        let properties = remote.properties();
        if is_larger_for_backup(properties, item) {
            differences.shift_remove("size");
        }
        if has_other_type(remote, item).await? {
            differences.insert("volume_type".into(), (&item["volume_type"]).into());
        }
        if properties["read_only"].as_bool().is_some_and(|wanted| wanted != is_read_only(item)) {
            differences.insert("read_only".into(), is_read_only(item).into());
        }
        Ok(())
    }

    /// Heat gives nearly all of them as text.
    async fn attribute(&self, _: &Remote<'_>, item: &Json, name: &str) -> Outcome<Option<Value>> {
        let field = |name: &str| Value::from(&item[name]);
        Ok(Some(match name {
            "attachments_list" => field("attachments"),
            "display_description" => field("description"),
            "display_name" => field("name"),
            "metadata" => python::dumps(&field("metadata")).into(),
            "metadata_values" => field("metadata"),
            _ => python::str(&field(name)).into_owned().into(),
        }))
    }
}

fn is_read_only(item: &Json) -> bool {
    item["metadata"]["readonly"].str().eq_ignore_ascii_case("true")
}

fn is_larger_for_backup(properties: &Value, item: &Json) -> bool {
    properties["backup_id"].text().is_some() && item["size"].as_i64() > properties["size"].as_i64()
}

/// The size to grow to, if the volume is smaller.
fn growth(properties: &Value, item: &Json) -> Outcome<Option<i64>> {
    match properties["size"].as_i64().zip(item["size"].as_i64()) {
        Some((wanted, held)) if wanted > held => Ok(Some(wanted)),
        Some((wanted, held)) if wanted < held && !is_larger_for_backup(properties, item) => {
            let message = format!("the volume has {held} GiB, and cannot shrink to {wanted}");
            Err(StepError::hinting(message, &format!("set `size` to {held}")))
        }
        _ => Ok(None),
    }
}

/// The property is a name or an id, and Cinder shows the name.
async fn has_other_type(remote: &Remote<'_>, item: &Json) -> Outcome<bool> {
    match remote.properties()["volume_type"].text() {
        Some(wanted) if item["volume_type"] != wanted => {
            let wanted = remote.session.find(&VOLUME_TYPES, wanted).await?;
            Ok(item["volume_type"] != wanted["name"] && item["volume_type"] != wanted["id"])
        }
        _ => Ok(false),
    }
}

async fn retype(remote: &Remote<'_>) -> Outcome<Json> {
    let wanted = remote.properties()["volume_type"].str();
    let action = json!({"os-retype": {"new_type": wanted, "migration_policy": "never"}});
    let item = remote.act(remote.action(action)).await?;
    if has_other_type(remote, &item).await? {
        let message = format!("Cinder did not change the volume's type to `{wanted}`");
        return Err(StepError::hinting(message, "a type on another back end takes a migration"));
    }
    Ok(item)
}

async fn detach(remote: &Remote<'_>, item: &Json) -> Outcome {
    let link = |attachment: &Json| {
        let (server, device) = (attachment["server_id"].str(), attachment["device"].str());
        Value::map([("instance_uuid", server), ("volume_id", remote.id()), ("mountpoint", device)])
    };
    let mut links: Vec<Value> = item["attachments"].items().iter().map(link).collect();
    let mut owed = remote.job.data(DETACHED).items().to_vec();
    for link in &mut links {
        // After a crash, Nova may have let go of what Cinder still shows.
        let earlier = owed.iter().find(|it| it["instance_uuid"] == link["instance_uuid"]);
        let settings = attachment::settings(remote.session, link).await?;
        *link = link.with(SETTINGS, settings.or(earlier.map(|it| it[SETTINGS].clone())));
        *link = link.with(IS_RECORDED, is_recorded(remote, link));
    }
    owed.retain(|earlier| {
        links.iter().all(|link| link["instance_uuid"] != earlier["instance_uuid"])
    });
    if !links.is_empty() {
        remote.job.set_data(DETACHED, [&owed[..], &links].concat());
        remote.job.save().await?;
    }
    for link in &links {
        Attachment.undo(remote, link).await?;
    }
    Ok(())
}

fn is_recorded(remote: &Remote<'_>, link: &Value) -> bool {
    remote.job.peer(&Attachment.id(link)).is_some()
}

/// Returns whether there was anything to attach.
async fn reattach(remote: &Remote<'_>) -> Outcome<bool> {
    let links = remote.job.data(DETACHED);
    // The stack may have deleted its attachment since a crash.
    let is_owed =
        |link: &&Value| link[IS_RECORDED].as_bool() != Some(true) || is_recorded(remote, link);
    for link in links.items().iter().filter(is_owed) {
        match Attachment.ensure(remote, link).await {
            // The server has gone meanwhile.
            Err(error) if error.is(ErrorKind::NotFound) => {}
            outcome => drop(outcome?),
        }
    }
    if !links.is_null() {
        remote.job.set_data(DETACHED, Value::NULL);
    }
    Ok(!links.is_null())
}
