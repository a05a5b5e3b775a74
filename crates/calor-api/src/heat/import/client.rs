//! Reads from Heat's API.

use calor_engine::{Failure, ForeignStatus};
use calor_model::{Value, python};
use calor_openstack::{Error, Request, Response, Service, Session};
use jiff::Timestamp;
use uuid::Uuid;

const PAGE: usize = 200;

#[derive(Clone)]
pub(super) struct Heat(pub Session);

/// One of Heat's stacks.
#[derive(Clone, Debug)]
pub struct Listed {
    pub name: String,
    pub id: Uuid,
    pub project_id: String,
}

impl Heat {
    /// Oldest first, as a stack can only lean on those before it.
    pub(super) async fn list(&self, name_or_id: Option<&str>) -> Result<Vec<Listed>, Failure> {
        let own_project = self.0.project_id().await.map_err(failure)?;
        let mut request = self.0.get(Service::Orchestration, ["stacks"]).query("show_hidden", true);
        if let Some(text) = name_or_id {
            request =
                request.query(if Uuid::try_parse(text).is_ok() { "id" } else { "name" }, text);
        }
        let request = request
            .query("sort_keys", "creation_time")
            .query("sort_dir", "asc")
            .query("limit", PAGE);
        let mut stacks = Vec::<Listed>::new();
        loop {
            let marker = stacks.last().map(|last| last.id);
            let page = marker.iter().fold(request.clone(), |page, id| page.query("marker", id));
            let page = read(&page).await?;
            for stack in page["stacks"].items() {
                let id = stack["id"].as_str().and_then(|id| id.parse().ok());
                let (name, id) = stack["stack_name"].as_str().zip(id).ok_or_else(unreadable)?;
                let project_id = stack["project"].as_str().unwrap_or(&own_project).to_owned();
                stacks.push(Listed { name: name.to_owned(), id, project_id });
            }
            if stacks.last().map(|last| last.id) == marker {
                return Ok(stacks);
            }
        }
    }

    pub(super) async fn show(&self, stack: &Listed) -> Result<Value, Failure> {
        let shown = read(&self.get(stack, &[]).query("resolve_outputs", false)).await?;
        Ok(shown["stack"].clone())
    }

    pub(super) fn get(&self, stack: &Listed, rest: &[&str]) -> Request {
        let id = stack.id.to_string();
        self.0.get(Service::Orchestration, [&["stacks", &stack.name, &id], rest].concat())
    }
}

pub(super) async fn read(request: &Request) -> Result<Value, Failure> {
    body(&request.send().await.map_err(failure)?)
}

pub(super) fn body(response: &Response) -> Result<Value, Failure> {
    let text = str::from_utf8(response.bytes()).ok();
    text.and_then(|text| python::loads(text).ok()).ok_or_else(unreadable)
}

/// Of a "stack" or a "resource", as Heat shows it.
pub(super) fn parse_status(shown: &Value, noun: &str) -> Result<ForeignStatus, Failure> {
    let text = |key: &str| shown[key].as_str().unwrap_or_default();
    // Older releases leave out the zone.
    let time = |key| format!("{}Z", text(key).trim_end_matches('Z')).parse::<Timestamp>().ok();
    let created_at = time("creation_time").ok_or_else(unreadable)?;
    Ok(ForeignStatus {
        status: text(&format!("{noun}_status")).parse().map_err(Failure::new)?,
        reason: text(&format!("{noun}_status_reason")).to_owned(),
        created_at,
        // A resource that was never updated repeats the time of its creation.
        updated_at: time("updated_time").filter(|time| noun == "stack" || *time != created_at),
    })
}

pub(super) fn failure(error: Error) -> Failure {
    Failure::new(error.to_string())
}

pub(super) fn unreadable() -> Failure {
    Failure::new("a reply from the orchestration endpoint is not as Heat gives it")
}
