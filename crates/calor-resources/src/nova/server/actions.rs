//! Changes a server that exists, one action at a time.

use calor_core::Diff;
use calor_model::Value;
use calor_openstack::collections::IMAGES;
use calor_openstack::{ErrorKind, Microversion, Peers, Request};
use serde_json::{Value as Json, json};

use super::{LAST_WITH_FILES, interfaces, user_data};
use crate::cloud::{Outcome, StepError, Text, despite_conflicts};
use crate::glance;
use crate::rest::{Remote, State};
use crate::software::MOVES;
use crate::software::protocol::BUILD;

const AWAITING_CONFIRMATION: &str = "VERIFY_RESIZE";
/// The note that a rebuild has been asked for, with no answer yet.
const MAY_BE_WIPED: &str = "may_be_wiped";
/// Later ones rebuild a server that boots from a volume by wiping that volume, which may be another
/// resource.
pub(super) const LAST_SPARING_VOLUMES: Microversion = Microversion(2, 92);

pub(super) async fn update(remote: &Remote<'_>, diff: &Diff, item: Json) -> Outcome<Json> {
    let properties = remote.properties();
    let mut item = confirm_resize(remote, item).await?;
    let name = properties["name"].text().map_or_else(|| remote.generated_name(), str::to_owned);
    if diff.has("name") && item["name"] != *name {
        remote.put(json!({"name": name})).await?;
        item["name"] = name.into();
    }
    if diff.has("networks") {
        item = interfaces::update(remote, diff, &item).await?;
    }
    let differs = |item: &Json, property| {
        diff.has(property) && item[property]["id"].str() != properties[property].str()
    };
    if differs(&item, "flavor") {
        let resize = remote.action(json!({"resize": {"flavorRef": properties["flavor"].str()}}));
        item = confirm_resize(remote, remote.act(resize).await?).await?;
        if differs(&item, "flavor") {
            let hint = "`openstack server event list` shows Nova's reason";
            return Err(StepError::hinting("Nova did not resize the server", hint));
        }
    }
    let has_new_user_data = properties["user_data_update_policy"].str() == "REBUILD"
        && remote.is_unapplied(Some(diff), "user_data");
    if differs(&item, "image") || has_new_user_data {
        item = rebuild(remote, has_new_user_data).await?;
    } else if let Some(password) =
        properties["admin_pass"].text().filter(|_| diff.has("admin_pass"))
    {
        let action = remote.action(json!({"changePassword": {"adminPass": password}}));
        item = remote.act(action.repeatable()).await?;
    }
    // A crash came between a rebuild's request and its answer.
    if !remote.job.data(MAY_BE_WIPED).is_null() {
        note_wipe(remote);
    }
    Ok(item)
}

/// A repeated step finds the image by its name.
pub(super) async fn snapshot(remote: &Remote<'_>, name: &str) -> Outcome {
    let Some(item) = remote.read().await? else { return Ok(()) };
    if matches!(remote.state(&item), State::Going) {
        return Ok(());
    }
    let session = remote.session;
    let earlier = glance::images_named(session, name).await?;
    let id = match earlier.first() {
        Some(image) => image["id"].clone(),
        None => {
            let request = remote.action(json!({"createImage": {"name": name}}));
            despite_conflicts(|| request.field("image_id")).await?
        }
    };
    let id = id.str();
    remote.job.waiting_for(format!("image {id} to be saved"));
    let is_over = |image: &Json| !glance::awaits_data(image);
    let watch = session.watch(&IMAGES, id, Peers::None);
    let image = watch.until(|image| Some(image.unwrap_or_default()).filter(is_over)).await?;
    if image["status"] != "active" {
        return Err(StepError::new(format!(
            "image {id} could not be saved, so the server is kept"
        )));
    }
    remote.job.note(&format!("the server's disk is in image {id}"));
    Ok(())
}

pub(super) async fn confirm_resize(remote: &Remote<'_>, item: Json) -> Outcome<Json> {
    if item["status"] != AWAITING_CONFIRMATION {
        return Ok(item);
    }
    match remote.action(json!({"confirmResize": null})).repeatable().send().await {
        // It is being confirmed already, by an earlier request of ours or by Nova's timer.
        Err(error) if matches!(error.kind(), ErrorKind::Conflict | ErrorKind::BadRequest) => {}
        outcome => drop(outcome?),
    }
    remote.job.waiting_for("the resize to be confirmed");
    let is_over = |item: &Json| item["status"] != AWAITING_CONFIRMATION;
    let item = remote.watch().until(|item| Some(item.unwrap_or_default()).filter(is_over)).await?;
    remote.settled(item).await
}

async fn rebuild(remote: &Remote<'_>, has_new_user_data: bool) -> Outcome<Json> {
    let properties = remote.properties();
    let mut rebuild = json!({"imageRef": properties["image"].str()});
    if properties["image_update_policy"].str() == "REBUILD_PRESERVE_EPHEMERAL" {
        rebuild["preserve_ephemeral"] = true.into();
    }
    if let Some(password) = properties["admin_pass"].text() {
        rebuild["adminPass"] = password.into();
    }
    let mut newest = LAST_SPARING_VOLUMES;
    if let Some(files) = user_data::personality(&properties["personality"]) {
        (rebuild["personality"], newest) = (files, LAST_WITH_FILES);
    }
    let request = |rebuild| remote.action(json!({"rebuild": rebuild})).microversion(newest);
    // The guest has been moved, and would go back to the address that it first booted with.
    let is_stale = !remote.job.data(MOVES).is_null();
    let may_renew =
        newest != LAST_WITH_FILES && properties["user_data_update_policy"].str() != "IGNORE";
    if has_new_user_data || (is_stale && may_renew) {
        rebuild["user_data"] = user_data::encoded(remote)?.into();
    } else if is_stale {
        remote
            .job
            .note("warning: it keeps its user data, so its guest calls its first address again");
    }
    if !has_new_user_data {
        return wipe(remote, request(rebuild)).await;
    }
    remote.begin_applying("user_data").await?;
    let item = wipe(remote, request(rebuild)).await?;
    remote.end_applying("user_data");
    Ok(item)
}

/// The new guest must not find the old one's deployments, so they are hidden before the request.
async fn wipe(remote: &Remote<'_>, rebuild: Request) -> Outcome<Json> {
    let job = remote.job;
    let (build, was_in_doubt) = (job.data(BUILD), job.data(MAY_BE_WIPED));
    job.set_data(MAY_BE_WIPED, true);
    remote.guests.set_build(job, (build.as_i64().unwrap_or_default() + 1).into()).await?;
    if let Err(error) = despite_conflicts(|| rebuild.send()).await {
        let error = StepError::from(error);
        if error.is_lasting() {
            job.set_data(MAY_BE_WIPED, was_in_doubt);
            remote.guests.set_build(job, build).await?;
        }
        return Err(error);
    }
    note_wipe(remote);
    remote.settled(Json::Null).await
}

fn note_wipe(remote: &Remote<'_>) {
    remote.job.wipe_installations();
    remote.job.set_data(MAY_BE_WIPED, Value::NULL);
}
