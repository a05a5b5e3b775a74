//! A stack's revisions, and the difference between two of them.

use askama::Template;
use axum::response::Response;

use super::changes::Changes;
use super::stack_view::{Head, StackView};
use super::words::moment;
use super::{Frame, ROWS, render};
use crate::Result;
use crate::actions::Action;
use crate::context::PageContext;
use crate::query::{Pager, Query, link};
use crate::stack::revisions::differences;
use crate::stack::state::Badge;

#[derive(Template)]
#[template(path = "history.html")]
struct Page<'a> {
    frame: &'a Frame,
    query: &'a Query,
    head: Head,
    /// Latest first.
    rows: Vec<Row>,
    pager: Pager,
    comparison: Option<Comparison>,
}

struct Row {
    number: u32,
    moment: String,
    badge: Badge,
    summary: String,
    is_current: bool,
    /// To what it changed, and to the plan that returns to it.
    compare: Option<String>,
    restore: Option<String>,
}

struct Comparison {
    from: u32,
    to: u32,
    changes: Changes<'static>,
    problem: Option<String>,
}

pub(crate) async fn show(context: PageContext) -> Result<Response> {
    if context.is_current().await? {
        return Ok(super::unchanged());
    }
    let (stack, engine, query) = (context.stack().await?, context.backend.engine(), &context.query);
    let revisions = engine.store.revisions(stack.id).await?;
    let before = |later: u32| revisions.iter().map(|it| it.number).rfind(|number| *number < later);
    let to = query.get("to").parse().unwrap_or(stack.revision);
    let mut comparison = None;
    if let Some(from) = query.get("from").parse().ok().or(before(to)) {
        let found = calor_api::blocking(Box::pin(differences(&engine, &stack, [from, to]))).await;
        let problem = found.as_ref().err().map(|error| error.message.clone());
        let mut found = found.unwrap_or_default();
        // A file may hold a secret that nothing marks.
        found.retain(|difference| difference.kind != "file" || context.frame.may_change());
        let changes = Changes::of_revisions(found, !query.get("full").is_empty());
        comparison = Some(Comparison { from, to, changes, problem });
    }
    let url = context.frame.stack_url(&stack.id);
    let may_return = context.frame.may_change() && !stack.is_deleted();
    let (shown, pager) = query.page(revisions.iter().rev().collect(), ROWS);
    let rows = shown.into_iter().map(|revision| {
        let (number, is_current) = (revision.number.to_string(), revision.number == stack.revision);
        Row {
            number: revision.number,
            moment: moment(revision.time),
            badge: match is_current && revision.status == stack.status {
                true => Badge::of_stack(&stack, false),
                false => Badge::of(revision.status),
            },
            summary: revision.summary.clone(),
            compare: before(revision.number).map(|_| link(&[("to", &number)])),
            restore: (may_return && !is_current)
                .then(|| Action::Return.url(&url, &[("revision", &number)])),
            is_current,
        }
    });
    let rows = rows.collect();
    StackView::answer(context, |stack_view| {
        let PageContext { frame, query, .. } = &stack_view.context;
        Ok(render(&Page {
            frame,
            query,
            head: stack_view.head("History"),
            rows,
            pager,
            comparison,
        }))
    })
    .await
}
