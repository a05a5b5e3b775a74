use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Effect, Relations, Release};
use calor_model::Value;
use calor_openstack::collections::VOLUMES;
use calor_openstack::{ErrorKind, Microversion, Peers, Service, Session, Watch};
use serde_json::{Value as Json, json};

use super::IN_TRANSIT;
use crate::cloud::{
    Definition, Items, Link, Linked, Outcome, RetryBudget, StepError, Text, Work, claims,
    despite_conflicts, marker, unknown_fields,
};

const MULTI_ATTACH: Microversion = Microversion(2, 60);
/// The versions that show an attachment's `delete_on_termination` and its `tag`, the later first.
const WITH_SETTINGS: [Microversion; 2] = [Microversion(2, 79), Microversion(2, 70)];
/// In a link, the fields that another client gave the attachment.
pub(super) const SETTINGS: &str = "settings";
/// A guest that is using the disk can refuse to let go of it.
const DETACHING: Duration = Duration::from_secs(120);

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
        let has_settings = !link[SETTINGS].entries().is_empty();
        let versions = if has_settings { &WITH_SETTINGS[..] } else { &[MULTI_ATTACH] };
        let version = first_offered(session, versions).await?;
        let request = session.post(Service::Compute, path).microversion(version);
        let request = request.body(json!({"volumeAttachment": attachment}));
        let mut retry_budget = RetryBudget::new(Duration::from_secs(15));
        loop {
            match despite_conflicts(|| request.send()).await {
                // Another attachment of this operation may be about to let go of the volume.
                Err(error)
                    if error.kind() == ErrorKind::BadRequest
                        && is_elsewhere(session, volume).await?
                        && retry_budget.wait().await => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
    }

    async fn settle(&self, work: &Work<'_>, link: &Value) -> Outcome<Json> {
        work.job.waiting_for("the volume to be attached");
        let mut watch = watch(work, link);
        loop {
            let volume = at_rest(&mut watch).await?;
            if is_attached(&volume, link) {
                return Ok(Json::Null);
            }
            if volume.is_null() || self.read(work.session, link).await?.is_none() {
                let status = volume["status"].text().unwrap_or("deleted");
                return Err(StepError::new(format!(
                    "the server did not take the volume, which is now {status}"
                )));
            }
        }
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let session = work.session;
        let request = session.delete(Service::Compute, path(link));
        work.job.waiting_for("the volume to be detached");
        let (mut watch, mut retry_budget) = (watch(work, link), RetryBudget::new(DETACHING));
        loop {
            let refusal = match request.optional().await {
                Ok(None) => return Ok(()),
                Ok(Some(_)) => None,
                Err(error)
                    if matches!(error.kind(), ErrorKind::Conflict | ErrorKind::BadRequest) =>
                {
                    Some(error)
                }
                Err(error) => return Err(error.into()),
            };
            let volume = at_rest(&mut watch).await?;
            if !is_attached(&volume, link) && self.read(session, link).await?.is_none() {
                return Ok(());
            }
            if !retry_budget.wait().await {
                let server = link["instance_uuid"].str();
                let held =
                    || StepError::new(format!("server {server} does not let go of the volume"));
                return Err(refusal.map_or_else(held, StepError::from));
            }
        }
    }
}

/// What the attachment has besides its server, volume and device. Nothing if it is gone.
pub(super) async fn settings(session: &Session, link: &Value) -> Outcome<Option<Value>> {
    let version = first_offered(session, &WITH_SETTINGS).await?;
    let request = session.get(Service::Compute, path(link)).microversion(version);
    let Some(reply) = request.optional().await? else { return Ok(None) };
    let is_known = |name: &str| matches!(name, "id" | "serverId" | "volumeId" | "device");
    let settings = unknown_fields(&reply.field("volumeAttachment")?, is_known);
    Ok(Some((&Json::from(settings)).into()))
}

async fn first_offered(
    session: &Session,
    versions: &[Microversion],
) -> Outcome<Option<Microversion>> {
    for &version in versions {
        if session.supports(Service::Compute, version).await? {
            return Ok(Some(version));
        }
    }
    Ok(None)
}

fn path(link: &Value) -> [&str; 4] {
    ["servers", link["instance_uuid"].str(), "os-volume_attachments", link["volume_id"].str()]
}

fn watch(work: &Work<'_>, link: &Value) -> Watch {
    let stack_tag = work.job.marker().stack_tag().to_owned();
    let peers = Peers::Metadata(marker::STACK_KEY.into(), stack_tag);
    work.session.watch(&VOLUMES, link["volume_id"].str(), peers)
}

/// Null if the volume is gone.
async fn at_rest(watch: &mut Watch) -> Outcome<Json> {
    loop {
        let volume = watch.next().await?.unwrap_or_default();
        if !IN_TRANSIT.contains(&volume["status"].str()) {
            return Ok(volume);
        }
    }
}

/// A shared volume stays in use, so its status does not tell.
fn is_attached(volume: &Json, link: &Value) -> bool {
    volume["attachments"].items().iter().any(|it| it["server_id"] == link["instance_uuid"].str())
}

async fn is_elsewhere(session: &Session, volume: &str) -> Outcome<bool> {
    let volume = session.show(&VOLUMES, volume).await?;
    Ok(volume.is_some_and(|volume| matches!(volume["status"].str(), "in-use" | "detaching")))
}
