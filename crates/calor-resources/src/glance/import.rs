//! Has Glance download an image's data.

use calor_model::Problem;
use calor_openstack::http::Method;
use calor_openstack::{ErrorKind, Request, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::{Items, Outcome, StepError, Text};
use crate::rest::Remote;

const METHOD: &str = "web-download";

pub(super) async fn obstacle(session: &Session) -> Outcome<Option<Problem>> {
    let methods =
        offered(session.get(Service::Image, ["info", "import"]), "import-methods").await?;
    let is_offered = methods["value"].items().iter().any(|it| it == METHOD);
    let message = format!("`location` needs the import method `{METHOD}`, which this cloud lacks");
    Ok((!is_offered).then(|| Problem::error(["location"], message)))
}

/// An image is `queued` before its download, during it and after it has failed. Its tasks tell which.
pub(super) async fn complete(remote: &Remote<'_>, mut item: Json) -> Outcome<Json> {
    if item["status"] != "queued" {
        return Ok(item);
    }
    if tasks(remote).await?.iter().all(has_failed) {
        let method = json!({"name": METHOD, "uri": remote.properties()["location"].str()});
        let request = remote.request(Method::POST, &["import"]).body(json!({"method": method}));
        match request.send().await {
            // An earlier request has got there first.
            Err(error) if error.kind() == ErrorKind::Conflict => {}
            outcome => drop(outcome?),
        }
    }
    let mut watch = remote.watch();
    loop {
        remote.job.waiting_for("Glance to download the image");
        item = match watch.next().await? {
            Some(item) => remote.settled(item).await?,
            None => remote.present().await?,
        };
        if !awaits_data(&item) {
            return Ok(item);
        }
        let tasks = tasks(remote).await?;
        let latest = tasks.iter().max_by_key(|task| task["created_at"].str());
        if let Some(task) = latest.filter(|_| tasks.iter().all(has_failed)) {
            let reason = task["message"].text().unwrap_or("no reason was given");
            return Err(StepError::new(format!("Glance could not download the image: {reason}")));
        }
    }
}

pub(crate) fn awaits_data(image: &Json) -> bool {
    matches!(image["status"].str(), "queued" | "saving" | "uploading" | "importing")
}

/// None before version 2.12 of the API.
async fn tasks(remote: &Remote<'_>) -> Outcome<Vec<Json>> {
    Ok(offered(remote.request(Method::GET, &["tasks"]), "tasks").await?.items().to_vec())
}

/// Null if this Glance lacks the path, or the image is gone.
async fn offered(request: Request, key: &str) -> Outcome<Json> {
    match request.probing().field(key).await {
        Err(error) if error.status() == Some(404) && !error.is_from_proxy() => Ok(Json::Null),
        outcome => Ok(outcome?),
    }
}

fn has_failed(task: &Json) -> bool {
    task["status"] == "failure"
}
