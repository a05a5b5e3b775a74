//! The cloud compared with the record. That reads every resource, so it waits to be asked.

use askama::Template;
use axum::response::Response;
use calor_engine::Change;

use super::changes::Changes;
use super::stack_view::{Head, StackView};
use super::{Frame, render};
use crate::Result;
use crate::actions::Action;
use crate::context::PageContext;
use crate::query::Query;

#[derive(Template)]
#[template(path = "drift.html")]
struct Page<'a> {
    frame: &'a Frame,
    head: Head,
    full: bool,
    repair: String,
    /// How many have drifted, and how.
    found: Option<(usize, Changes<'a>)>,
}

pub(crate) async fn offer(context: PageContext) -> Result<Response> {
    show(context, None).await
}

pub(crate) async fn check(context: PageContext) -> Result<Response> {
    let changes = context.backend.drift(&context.stack().await?).await?;
    show(context, Some(changes)).await
}

async fn show(context: PageContext, changes: Option<Vec<Change>>) -> Result<Response> {
    let full = !Query::parse(&context.body).get("full").is_empty();
    StackView::answer(context, move |stack_view| {
        let found = changes.as_ref().map(|changes| (changes.len(), Changes::new(changes, full)));
        let head = stack_view.head("Drift");
        Ok(render(&Page {
            repair: Action::Repair.url(&head.url, &[]),
            frame: &stack_view.context.frame,
            head,
            full,
            found,
        }))
    })
    .await
}
