//! Every resource of a stack, at any depth, as a table to search.

use askama::Template;
use axum::response::Response;

use super::stack_view::{Head, StackView};
use super::{Frame, ROWS, render};
use crate::Result;
use crate::context::PageContext;
use crate::query::{Pager, Query};
use crate::stack::tree::Node;

#[derive(Template)]
#[template(path = "resources.html")]
struct Page<'a> {
    frame: &'a Frame,
    query: &'a Query,
    head: Head,
    rows: Vec<&'a Node>,
    pager: Pager,
}

pub(crate) async fn list(context: PageContext) -> Result<Response> {
    StackView::answer(context, |stack_view| {
        let PageContext { frame, query, .. } = &stack_view.context;
        let (matches, state) = (query.search(), query.get("state"));
        let rows = stack_view.tree().nodes.iter().filter(|node| {
            !node.is_module
                && node.badge.state.passes(state)
                && matches(&[node.address(), &node.entry.type_name, node.entry.shown_id()])
        });
        let (rows, pager) = query.page(rows.collect(), ROWS);
        Ok(render(&Page { frame, query, head: stack_view.head("Resources"), rows, pager }))
    })
    .await
}
