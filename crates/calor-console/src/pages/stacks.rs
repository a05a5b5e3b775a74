//! The list of stacks, latest change first.

use std::collections::HashMap;

use askama::Template;
use axum::response::Response;
use calor_engine::StackRecord;

use super::drawing::{Drawing, Item};
use super::words::{ago, moment};
use super::{Frame, ROWS, render};
use crate::Result;
use crate::context::PageContext;
use crate::query::{Pager, Query};
use crate::stack::level::can_be_drawn;
use crate::stack::state::{Badge, State, Tally};

#[derive(Template)]
#[template(path = "stacks.html")]
struct Page<'a> {
    frame: &'a Frame,
    query: &'a Query,
    tally: Tally,
    project: Option<Drawing>,
    rows: Vec<Row>,
    pager: Pager,
}

struct Row {
    name: String,
    url: String,
    badge: Badge,
    /// Its description or, if it failed, the reason.
    remark: String,
    place: String,
    changed: String,
    moment: String,
}

pub(crate) async fn list(context: PageContext) -> Result<Response> {
    let PageContext { backend, frame, query, .. } = &context;
    let changed = |stack: &StackRecord| stack.updated_at.unwrap_or(stack.created_at);
    let mut stacks = backend.stacks().await?;
    stacks.sort_by_key(|stack| std::cmp::Reverse(changed(stack)));
    let mut rows = Vec::new();
    for stack in &stacks {
        let badge = Badge::of_stack(stack, backend.is_interrupted(stack).await?);
        let remark = match badge.state {
            State::Failed => stack.reason.as_str(),
            _ => stack.description.as_deref().unwrap_or_default(),
        };
        rows.push(Row {
            name: stack.key.name.clone(),
            url: frame.stack_url(&stack.id),
            remark: super::words::clip(remark, 200),
            place: backend.place(stack),
            changed: ago(changed(stack)),
            moment: moment(changed(stack)),
            badge,
        });
    }
    let project = project(&stacks, &rows);
    let tally = rows.iter().map(|row| Tally::of(row.badge.state)).sum();
    let matches = query.search();
    rows.retain(|row| {
        row.badge.state.passes(query.get("state")) && matches(&[&row.name, &row.place, &row.remark])
    });
    let (rows, pager) = query.page(rows, ROWS);
    Ok(render(&Page { frame, query, tally, project, rows, pager }))
}

/// The stacks that came from a project file, with an arrow from each to those that read its
/// outputs. None if there is no arrow, or too much to draw.
fn project(stacks: &[StackRecord], rows: &[Row]) -> Option<Drawing> {
    let listed = stacks.iter().zip(rows);
    let mut listed: Vec<_> =
        listed.filter_map(|(it, row)| Some((&it.key, it.directives.as_ref()?, row))).collect();
    // The boxes keep their places while the stacks change.
    listed.sort_by_key(|(key, ..)| *key);
    let places: HashMap<_, _> = listed.iter().map(|(key, ..)| *key).zip(0..).collect();
    let mut arrows = Vec::new();
    for (to, (_, directives, _)) in listed.iter().enumerate() {
        arrows.extend(directives.reads.iter().filter_map(|key| Some((*places.get(key)?, to))));
    }
    let items = listed.iter().map(|(_, directives, row)| Item {
        name: row.name.clone(),
        kind: directives.target.clone().unwrap_or_else(|| row.place.clone()),
        title: format!("{}\n{}\n{}", row.name, row.place, row.badge.text),
        url: row.url.clone(),
        state: row.badge.state,
        tally: None,
        is_selected: false,
    });
    (!arrows.is_empty() && can_be_drawn(listed.len(), &arrows))
        .then(|| Drawing::new(items.collect(), &arrows))
}
