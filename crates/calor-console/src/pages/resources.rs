//! Every resource of a stack, at any depth, as a table to search.

use askama::Template;
use axum::response::Response;

use super::sheet::{Head, Sheet};
use super::{Frame, ROWS, render};
use crate::Result;
use crate::query::{Pager, Query};
use crate::stack::tree::Node;
use crate::visit::Visit;

#[derive(Template)]
#[template(path = "resources.html")]
struct Page<'a> {
    frame: &'a Frame,
    query: &'a Query,
    head: Head,
    rows: Vec<&'a Node>,
    pager: Pager,
}

pub(crate) async fn list(visit: Visit) -> Result<Response> {
    Sheet::answer(visit, |sheet| {
        let Visit { frame, query, .. } = &sheet.visit;
        let matches = query.search();
        let rows = sheet.tree.nodes.iter().filter(|node| {
            !node.is_module
                && node.badge.state.passes(query.get("state"))
                && matches(&[node.address(), &node.entry.type_name, node.entry.physical_id()])
        });
        let (rows, pager) = query.page(rows.collect(), ROWS);
        Ok(render(&Page { frame, query, head: sheet.head("Resources"), rows, pager }))
    })
    .await
}
