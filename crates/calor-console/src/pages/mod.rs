//! The pages, a file each. Their HTML is in `templates`, which escape all that they are given.

pub(crate) mod action;
mod changes;
pub(crate) mod details;
mod drawing;
pub(crate) mod drift;
pub(crate) mod events;
pub(crate) mod graph;
pub(crate) mod guest_log;
pub(crate) mod history;
pub(crate) mod launch;
mod panel;
pub(crate) mod resources;
mod review;
mod stack_view;
pub(crate) mod stacks;
pub(crate) mod timeline;
mod words;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};

pub(crate) use self::words::quoted;
use crate::access::Console;
use crate::{ApiError, User, assets};

/// The rows in one page of a list.
const ROWS: usize = 200;

/// What every page has around it.
pub(crate) struct Frame {
    pub root: String,
    pub user: Option<User>,
    pub has_sessions: bool,
}

#[derive(Template)]
#[template(path = "problem.html")]
struct Problem<'a> {
    frame: &'a Frame,
    title: &'a str,
    message: &'a str,
    is_fault: bool,
}

impl Frame {
    pub(crate) fn new(console: &Console, user: Option<User>) -> Self {
        Self { root: console.root.clone(), user, has_sessions: console.has_sessions() }
    }

    /// For someone who is not signed in.
    pub(crate) fn outside(console: &Console) -> Self {
        Self::new(console, None)
    }

    pub(crate) fn may_change(&self) -> bool {
        self.user.as_ref().is_some_and(|user| user.may_change)
    }

    pub(crate) fn problem(&self, error: &ApiError) -> Response {
        let title = match error.status {
            StatusCode::GONE => "Deleted",
            status => status.canonical_reason().unwrap_or_default(),
        };
        let page = Problem {
            frame: self,
            title,
            is_fault: error.status != StatusCode::GONE,
            message: &error.message,
        };
        (error.status, render(&page)).into_response()
    }

    pub(crate) fn asset(&self, name: &str) -> String {
        format!("{}/assets/{}/{name}", self.root, *assets::EDITION)
    }

    fn stack_url(&self, id: &calor_engine::StackId) -> String {
        format!("{}/stacks/{id}", self.root)
    }
}

pub(crate) fn no_page() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "HTTPNotFound", "there is no such page")
}

/// For a browser that has the page already.
fn unchanged() -> Response {
    StatusCode::NO_CONTENT.into_response()
}

pub(crate) fn render(page: &impl Template) -> Response {
    match page.render() {
        Ok(html) => Html(html).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
