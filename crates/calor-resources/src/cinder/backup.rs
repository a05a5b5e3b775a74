//! Backs a volume up, for a snapshot or before it is deleted, and fills one from a backup.

use calor_openstack::http::Method;
use serde_json::{Value as Json, json};

use super::BACKUPS;
use crate::cloud::{Outcome, StepError, Text, having};
use crate::rest::Remote;

/// A repeated step finds the backup by its name.
pub(super) async fn take(remote: &Remote<'_>, name: &str) -> Outcome {
    let session = remote.session;
    let listed = having(session, &BACKUPS, &[("volume_id", remote.id())]).await?;
    let earlier = listed.into_iter().find(|backup| {
        backup["name"] == *name && matches!(backup["status"].str(), "creating" | "available")
    });
    let backup = match earlier {
        Some(backup) => backup,
        None if remote.read().await?.is_none() => return Ok(()),
        None => {
            session
                .create(&BACKUPS, json!({"volume_id": remote.id(), "name": name, "force": true}))
                .await?
        }
    };
    let id = backup["id"].str();
    remote.job.waiting_for(format!("backup {id} to be written"));
    let watch = session.watch(&BACKUPS, id, calor_openstack::Peers::None);
    let is_over = |backup: &Json| backup["status"] != "creating";
    let backup = watch.until(|backup| Some(backup.unwrap_or_default()).filter(is_over)).await?;
    if backup["status"] != "available" {
        let reason = backup["fail_reason"].text().unwrap_or("no reason was given");
        return Err(StepError::new(format!("backup {id} failed, so the volume is kept: {reason}")));
    }
    remote.job.note(&format!("the volume's contents are in backup {id}"));
    Ok(())
}

/// Restoring brings the old volume's metadata with it, marker and all.
pub(super) async fn restore(remote: &Remote<'_>, backup: &str) -> Outcome<Json> {
    let request = remote.session.request_in(Method::POST, &BACKUPS, &[backup, "restore"]);

    let mut item = remote.act(request.body(json!({"restore": {"volume_id": remote.id()}}))).await?;
    remote.rewrite("metadata", &mut item).await?;

    Ok(item)
}

/// An attempt that failed may have left a backup of the same name.
pub(super) fn usable(mut backups: Vec<Json>, name: &str) -> Outcome<Json> {
    backups.sort_by_key(|backup| backup["status"] == "available");
    match backups.pop() {
        Some(backup) if backup["status"] == "available" => Ok(backup),
        Some(backup) => Err(StepError::new(format!(
            "the backup `{name}` cannot be restored: its status is `{}`",
            backup["status"].str()
        ))),
        None => Err(StepError::new(format!("the backup `{name}` is gone"))),
    }
}

/// A Cinder without the backup API has none.
pub(super) async fn named(remote: &Remote<'_>, name: &str) -> Outcome<Vec<Json>> {
    let request = remote.session.request_in(Method::GET, &BACKUPS, &["detail"]).probing();
    match request.query("name", name).list(BACKUPS.plural).await {
        Err(error) if error.status() == Some(404) && !error.is_from_proxy() => Ok(Vec::new()),
        listed => Ok(listed?.into_iter().filter(|backup| backup["name"] == name).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_available_backup_is_restored() {
        let (good, failed) = (json!({"status": "available"}), json!({"status": "error"}));
        for listed in [[&good, &failed], [&failed, &good]] {
            assert_eq!(usable(listed.map(Json::clone).into(), "b").ok().as_ref(), Some(&good));
        }
        assert!(usable(vec![failed], "b").is_err());
    }
}
