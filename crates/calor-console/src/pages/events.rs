//! A stack's events, latest first.

use askama::Template;
use axum::response::Response;
use calor_engine::Event;

use super::stack_view::{Head, Link, StackView};
use super::words::moment;
use super::{Frame, ROWS, render};
use crate::Result;
use crate::context::PageContext;
use crate::query::{Pager, Query};
use crate::stack::state::{Badge, State};

#[derive(Template)]
#[template(path = "events.html")]
struct Page<'a> {
    frame: &'a Frame,
    query: &'a Query,
    head: Head,
    rows: Vec<Row>,
    pager: Pager,
}

pub(super) struct Row {
    pub clock: String,
    pub moment: String,
    /// None for the stack itself.
    pub resource: Option<Link>,
    pub badge: Badge,
    pub reason: String,
}

impl Row {
    pub(super) fn new(query: &Query, event: &Event) -> Self {
        let address = event.address.as_ref().map(|address| address.as_str());
        Self {
            clock: event.time.strftime("%H:%M:%S%.3f").to_string(),
            moment: moment(event.time),
            resource: address.map(|address| Link::new(address, query.showing(address))),
            badge: Badge::of_event(event),
            reason: event.reason.clone(),
        }
    }
}

pub(crate) async fn list(context: PageContext) -> Result<Response> {
    StackView::answer(context, |stack_view| {
        let PageContext { frame, query, .. } = &stack_view.context;
        let (matches, state) = (query.search(), query.get("state"));
        let events = stack_view.reading.events.iter().rev().filter(|event| {
            let subject = event.address.as_ref().map_or("", |address| address.as_str());
            State::of_event(event).passes(state) && matches(&[subject, &event.reason])
        });
        let (events, pager) = query.page(events.collect(), ROWS);
        let rows = events.into_iter().map(|event| Row::new(query, event)).collect();
        Ok(render(&Page { frame, query, head: stack_view.head("Events"), rows, pager }))
    })
    .await
}
