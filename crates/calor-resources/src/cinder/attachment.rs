use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Effect, Relations, Release};
use calor_model::Value;
use calor_openstack::collections::VOLUMES;
use calor_openstack::{ErrorKind, Microversion, Peers, Service, Session, Watch};
use serde_json::{Value as Json, json};
use tokio::time::Instant;

use super::volume::DETACHED;
use super::{IN_TRANSIT, detach};
use crate::cloud::{
    Definition, Items, Link, Linked, Outcome, RetryBudget, StepError, Text, Work, claims,
    despite_conflicts, marker, unknown_fields,
};

/// Later ones answer before Nova knows of the attachment, and so before it could refuse it.
const LAST_ATTACHING_AT_ONCE: Microversion = Microversion(2, 100);
/// The fields that only say which attachment it is.
const IDENTITY: &[&str] = &["id", "attachment_id", "bdm_uuid", "serverId", "volumeId", "device"];
/// In a link, the fields that another client gave the attachment.
pub(super) const SETTINGS: &str = "settings";
/// A volume's status at the start of an attachment, and for as long as its server is shelved.
const RESERVED: &str = "reserved";
/// How long that start usually takes at most.
const RESERVING: Duration = Duration::from_secs(10);

pub(super) const VOLUME_ATTACHMENT: Definition = Definition {
    relations,
    // Templates know an attachment by its volume's id, so another volume makes it another resource.
    assess: |_, property| (property == "volume_id").then(|| Effect::Replace.into()),
    ..Definition::new("OS::Cinder::VolumeAttachment", &Linked(Attachment))
};

fn relations(properties: &Value) -> Relations {
    let volume = &properties["volume_id"];
    Relations {
        queues: vec![properties["instance_uuid"].clone(), volume.clone()],
        claims: claims::volume(volume, &Release::Delete).into_iter().collect(),
        ..Relations::default()
    }
}

pub(super) struct Attachment;

#[async_trait]
impl Link for Attachment {
    const SERVICE: Service = Service::Volume;
    /// A volume can be attached to several servers, so Nova's id, the volume's, is no key.
    const KEY: &[&str] = &["instance_uuid", "volume_id"];

    fn reference(&self, link: &Value) -> Value {
        link["volume_id"].clone()
    }

    fn taken(&self, link: &Value) -> Option<String> {
        let (volume, server) = (link["volume_id"].str(), link["instance_uuid"].str());
        Some(format!("volume {volume} is already attached to server {server}"))
    }

    /// Nova knows of an attachment as soon as it is asked for; Cinder only once it is made.
    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>> {
        let reply = session.get(Service::Compute, path(link)).optional().await?;
        Ok(reply.map(|reply| reply.field("volumeAttachment")).transpose()?)
    }

    /// One that its volume's unfinished update has undone is not gone: that update puts it back.
    async fn glance(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        let (link, id) = (work.properties(), work.properties()["volume_id"].str());
        let owed = work.job.peer(id).map(|it| it.data[DETACHED].clone()).unwrap_or_default();
        if owed.items().iter().any(|it| it["instance_uuid"] == link["instance_uuid"]) {
            return Ok(Some(Json::Null));
        }
        let volume = work.session.read(&VOLUMES, id, peers(work)).await?.unwrap_or_default();
        Ok((volume["status"] == "in-use" && is_attached(&volume, link)).then_some(Json::Null))
    }

    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let session = work.session;
        let [path @ .., volume] = path(link);
        let mut attachment = json!({"volumeId": volume});
        if let Some(device) = link["mountpoint"].text() {
            attachment["device"] = device.into();
        }
        for (name, value) in link[SETTINGS].entries() {
            attachment[&**name] = value.to_json();
        }
        let request = session.post(Service::Compute, path).microversion(LAST_ATTACHING_AT_ONCE);
        let request = request.body(json!({"volumeAttachment": attachment}));
        let mut retry_budget = RetryBudget::new(Duration::from_secs(15));
        loop {
            match despite_conflicts(|| request.send()).await {
                // Another attachment of this operation may be about to let go of the volume.
                Err(error)
                    if error.kind() == ErrorKind::BadRequest
                        && is_elsewhere(session, volume).await?
                        && retry_budget.wait_out(&error).await => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
    }

    async fn settle(&self, work: &Work<'_>, link: &Value) -> Outcome<Json> {
        work.job.waiting_for("the volume to be attached");
        let (mut watch, started) = (watch(work, link), Instant::now());
        loop {
            let volume = watch.next().await?.unwrap_or_default();
            let status = volume["status"].text().unwrap_or("deleted");
            if IN_TRANSIT.contains(&status) || (status == RESERVED && started.elapsed() < RESERVING)
            {
                continue;
            }
            if is_attached(&volume, link) {
                return Ok(Json::Null);
            }
            if volume.is_null() || self.read(work.session, link).await?.is_none() {
                return Err(StepError::new(format!(
                    "the server did not take the volume, which is now {status}"
                )));
            }
            if detach::offloaded_server(work.session, link).await?.is_some() {
                return Ok(Json::Null);
            }
        }
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        detach::detach(work, link).await
    }
}

/// What the attachment has besides its server, volume and device. Nothing if it is gone.
pub(super) async fn settings(session: &Session, link: &Value) -> Outcome<Option<Value>> {
    let Some(attachment) = Attachment.read(session, link).await? else { return Ok(None) };
    let settings = unknown_fields(&attachment, |name| IDENTITY.contains(&name));
    Ok(Some((&Json::from(settings)).into()))
}

pub(super) fn path(link: &Value) -> [&str; 4] {
    ["servers", link["instance_uuid"].str(), "os-volume_attachments", link["volume_id"].str()]
}

pub(super) fn watch(work: &Work<'_>, link: &Value) -> Watch {
    work.session.watch(&VOLUMES, link["volume_id"].str(), peers(work))
}

fn peers(work: &Work<'_>) -> Peers {
    Peers::Metadata(marker::STACK_KEY.into(), work.job.marker().stack_tag().to_owned())
}

/// A shared volume stays in use, so its status does not tell.
pub(super) fn is_attached(volume: &Json, link: &Value) -> bool {
    volume["attachments"].items().iter().any(|it| it["server_id"] == link["instance_uuid"].str())
}

async fn is_elsewhere(session: &Session, volume: &str) -> Outcome<bool> {
    let volume = session.show(&VOLUMES, volume).await?;
    Ok(volume.is_some_and(|volume| matches!(volume["status"].str(), "in-use" | "detaching")))
}
