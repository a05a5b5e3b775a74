//! Takes a volume from a server, with one request.
//!
//! Nova forgets an attachment a moment after Cinder does. A request in between is accepted and never
//! carried out, which leaves a shared volume `detaching` for good. So none is sent without a look at
//! both, and none after one was accepted.

use std::time::Duration;

use calor_model::Value;
use calor_openstack::collections::{SERVERS, VOLUMES};
use calor_openstack::{ErrorKind, Microversion, Service, Session, report_delay};
use serde_json::{Value as Json, json};
use tokio::time::Instant;

use super::IN_TRANSIT;
use super::attachment::{Attachment, is_attached, path, watch};
use crate::cloud::{Items, Link, Outcome, RetryBudget, StepError, Text, Work};
use crate::nova::SERVER_READING;

const EDITING_ATTACHMENTS: Microversion = Microversion(2, 85);
/// How long a server may be busy with something else, or a volume with an earlier detach.
const BUSY: Duration = Duration::from_secs(120);
/// How long Nova and Cinder may disagree.
const LAG: Duration = Duration::from_secs(30);

pub(super) async fn detach(work: &Work<'_>, link: &Value) -> Outcome {
    work.job.waiting_for("the volume to be detached");
    let request = work.session.delete(Service::Compute, path(link)).once();
    let (mut retry_budget, mut was_invalid) = (RetryBudget::new(BUSY), false);
    while is_due(work, link).await? {
        keep_volume(work.session, link).await?;
        let refusal = match request.optional().await {
            Ok(None) => break,
            Ok(Some(_)) => return until_detached(work, link).await,
            Err(error) => error,
        };
        let may_pass = match refusal.kind() {
            ErrorKind::Conflict => true,
            // The volume may have turned busy since the look at it. The next look waits that out.
            ErrorKind::BadRequest => !std::mem::replace(&mut was_invalid, true),
            _ => false,
        };
        if !(may_pass && retry_budget.wait_out(&refusal).await) {
            return Err(refusal.into());
        }
    }
    report_delay(None);
    Ok(())
}

/// Says whether the volume is to go when its server does. False if Nova is too old for that.
pub(crate) async fn set_delete_on_termination(
    session: &Session,
    server: &str,
    volume: &str,
    flag: bool,
) -> Outcome<bool> {
    if !session.supports(Service::Compute, EDITING_ATTACHMENTS).await? {
        return Ok(false);
    }
    let request =
        session.put(Service::Compute, ["servers", server, "os-volume_attachments", volume]);
    let body = json!({"volumeAttachment": {"volumeId": volume, "delete_on_termination": flag}});
    request.body(body).optional().await?;
    Ok(true)
}

/// The link's server, if it is shelved and on no host.
pub(super) async fn offloaded_server(session: &Session, link: &Value) -> Outcome<Option<Json>> {
    let server = session.show(&SERVERS.at(SERVER_READING), link["instance_uuid"].str()).await?;
    Ok(server.filter(|server| server["status"] == "SHELVED_OFFLOADED"))
}

/// Waits out what is under way, which may be a detach from before a crash. False if that leaves no
/// attachment.
async fn is_due(work: &Work<'_>, link: &Value) -> Outcome<bool> {
    let (session, started) = (work.session, Instant::now());
    let mut watch = watch(work, link);
    let mut reading = session.show(&VOLUMES, link["volume_id"].str()).await?;
    let mut unattached_since = None;
    loop {
        let volume = reading.unwrap_or_default();
        let status = volume["status"].str();
        let is_shown = is_attached(&volume, link);
        if !is_shown && Attachment.read(session, link).await?.is_none() {
            return Ok(false);
        }
        let is_busy = match status {
            // It may be stuck so, and then Nova's refusal says it.
            "detaching" => started.elapsed() < BUSY,
            _ if IN_TRANSIT.contains(&status) => true,
            // Cinder shows no attachment of a shelved server.
            _ if is_shown || offloaded_server(session, link).await?.is_some() => false,
            _ => unattached_since.get_or_insert_with(Instant::now).elapsed() < LAG,
        };
        if !is_busy {
            return Ok(true);
        }
        work.job.waiting_for(format!("the volume, which is {status}"));
        reading = watch.next().await?;
    }
}

/// On detaching it from a shelved server, Nova deletes a volume that was to go with that server.
async fn keep_volume(session: &Session, link: &Value) -> Outcome {
    let (server, volume) = (link["instance_uuid"].str(), link["volume_id"].str());
    let Some(item) = offloaded_server(session, link).await? else { return Ok(()) };
    let is_doomed = |it: &Json| it["id"] == volume && it["delete_on_termination"] == true;
    if item["os-extended-volumes:volumes_attached"].items().iter().any(is_doomed)
        && !set_delete_on_termination(session, server, volume, false).await?
    {
        let message = format!("Nova would delete volume {volume}, as server {server} is shelved");
        return Err(StepError::hinting(message, "unshelve the server, and try again"));
    }
    Ok(())
}

/// Nova reports no failure of a detach: the volume only goes back to being in use.
async fn until_detached(work: &Work<'_>, link: &Value) -> Outcome {
    report_delay(None);
    work.job.waiting_for("the volume to be detached");
    let (mut watch, mut last_busy) = (watch(work, link), Instant::now());
    loop {
        let volume = watch.next().await?.unwrap_or_default();
        if !is_attached(&volume, link) && Attachment.read(work.session, link).await?.is_none() {
            return Ok(());
        }
        if volume["status"] == "detaching" {
            last_busy = Instant::now();
        } else if last_busy.elapsed() > LAG {
            return Err(StepError::hinting(
                format!("server {} does not let go of the volume", link["instance_uuid"].str()),
                "the guest may be using it; `openstack server event list` shows Nova's reason",
            ));
        }
    }
}
