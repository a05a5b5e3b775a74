//! The cloud compared with the record. That reads every resource, so it waits to be asked.

use askama::Template;
use axum::response::Response;
use calor_engine::Change;

use super::changes::Changes;
use super::sheet::{Head, Sheet};
use super::{Frame, render};
use crate::Result;
use crate::query::Query;
use crate::visit::Visit;

#[derive(Template)]
#[template(path = "drift.html")]
struct Page<'a> {
    frame: &'a Frame,
    head: Head,
    full: bool,
    /// How many have drifted, and how.
    found: Option<(usize, Changes<'a>)>,
}

pub(crate) async fn offer(visit: Visit) -> Result<Response> {
    show(visit, None).await
}

pub(crate) async fn check(visit: Visit) -> Result<Response> {
    let changes = visit.desk.drift(&visit.stack().await?).await?;
    show(visit, Some(changes)).await
}

async fn show(visit: Visit, changes: Option<Vec<Change>>) -> Result<Response> {
    let full = !Query::parse(&visit.body).get("full").is_empty();
    Sheet::answer(visit, move |sheet| {
        let found = changes.as_ref().map(|changes| (changes.len(), Changes::new(changes, full)));
        Ok(render(&Page { frame: &sheet.visit.frame, head: sheet.head("Drift"), full, found }))
    })
    .await
}
