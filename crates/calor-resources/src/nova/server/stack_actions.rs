//! Suspends and resumes a server, and keeps its disk in an image for a snapshot.

use calor_core::StackAction;
use calor_openstack::collections::IMAGES;
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::actions;
use crate::cloud::{Outcome, StepError, Text};
use crate::glance;
use crate::rest::Remote;

/// The note of the image that a restore has put in place of the template's.
pub(super) const RESTORED: &str = "restored_image";

pub(super) async fn act(remote: &Remote<'_>, action: StackAction) -> Outcome {
    let item = remote.at_rest(remote.present().await?).await?;
    let is_suspended = item["status"] == "SUSPENDED";
    match action {
        StackAction::Suspend if !is_suspended => change(remote, "suspend", "SUSPENDED").await,
        StackAction::Resume if is_suspended => change(remote, "resume", "ACTIVE").await,
        StackAction::Snapshot(id) if has_disk(&item) => {
            actions::snapshot(remote, &remote.copy_name(id)).await
        }
        _ => Ok(()),
    }
}

pub(super) async fn discard(remote: &Remote<'_>, snapshot: Uuid) -> Outcome {
    for image in copies(remote, snapshot).await? {
        remote.session.remove(&IMAGES, image["id"].str()).await?;
    }
    Ok(())
}

async fn change(remote: &Remote<'_>, action: &str, status: &str) -> Outcome {
    let item = remote.act(remote.action(json!({action: null}))).await?;
    match item["status"].str() {
        now if now == status => Ok(()),
        now => Err(StepError::new(format!("Nova did not {action} the server, which is {now}"))),
    }
}

pub(super) async fn restore(remote: &Remote<'_>, snapshot: Uuid) -> Outcome {
    if !has_disk(&remote.at_rest(remote.present().await?).await?) {
        return Ok(());
    }
    let missing = || StepError::new(format!("the image `{}` is gone", remote.copy_name(snapshot)));
    let image = copies(remote, snapshot).await?.pop().ok_or_else(missing)?;
    remote.job.set_data(RESTORED, image["id"].str());
    remote.job.save().await?;
    let request = remote.action(json!({"rebuild": {"imageRef": image["id"]}}));
    remote.act(request.microversion(actions::LAST_SPARING_VOLUMES)).await.map(drop)
}

/// A server that boots from a volume has no disk of its own to copy.
fn has_disk(item: &Json) -> bool {
    item["image"]["id"].text().is_some()
}

async fn copies(remote: &Remote<'_>, snapshot: Uuid) -> Outcome<Vec<Json>> {
    glance::images_named(remote.session, &remote.copy_name(snapshot)).await
}
