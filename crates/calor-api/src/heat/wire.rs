//! How values are spelled in Heat's requests and replies.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use calor_engine::Status;
use calor_model::{Map, Value, python};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::json;

use crate::error::{ApiError, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Serialize)]
pub(super) struct Link<T> {
    href: T,
    rel: &'static str,
}

pub(super) fn ok(body: impl Serialize) -> Result<Response> {
    Ok(Json(body).into_response())
}

pub(super) fn accepted() -> Result<Response> {
    let body = json!({"code": "202 Accepted", "title": "Accepted", "message": "it has started"});
    Ok((StatusCode::ACCEPTED, Json(body)).into_response())
}

pub(super) fn no_content() -> Result<Response> {
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) fn segment(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, RESERVED)
}

pub(super) fn link<T>(relation: &'static str, href: T) -> Link<T> {
    Link { href, rel: relation }
}

pub(super) fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// An action and a phase. A resource that is not begun has Heat's first status.
pub(super) fn state(status: Option<Status>) -> (&'static str, &'static str) {
    status.map_or(("INIT", "COMPLETE"), |status| (status.action.name(), status.phase.name()))
}

pub(super) fn status(status: Option<Status>) -> String {
    let (action, phase) = state(status);
    format!("{action}_{phase}")
}

/// A resource's reason for its status.
pub(super) fn reason(reason: &str) -> &str {
    if reason.is_empty() { "state changed" } else { reason }
}

/// Null stands for each part that is not known yet.
pub(super) fn known(value: &Value) -> Value {
    match value {
        _ if value.is_known() => value.clone(),
        _ if value.is_unknown() => Value::NULL,
        _ => value.map_children(known),
    }
}

pub(super) fn or_empty(map: &Value) -> Value {
    if map.is_null() { Value::empty_map() } else { map.clone() }
}

/// The fields of a request's body. Null is the same as absent.
pub(super) trait Fields {
    /// `read` gives nothing for a value that is not the `wanted` kind.
    fn field<'a, T>(
        &'a self,
        name: &str,
        wanted: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>>;

    fn text(&self, name: &str) -> Result<Option<&str>> {
        self.field(name, "a string", |value| value.as_str().filter(|text| !text.contains('\0')))
    }

    fn required_text(&self, name: &str) -> Result<&str> {
        self.text(name)?.ok_or_else(|| ApiError::bad(format!("`{name}` is required")))
    }

    fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.field(name, "true or false", python::boolean)
    }

    fn object(&self, name: &str) -> Result<Option<&Map>> {
        self.field(name, "an object", Value::as_map)
    }

    fn texts(&self, name: &str) -> Result<Option<Vec<String>>> {
        self.field(name, "a list of strings", |value| {
            value.as_list()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
        })
    }
}

impl Fields for Value {
    fn field<'a, T>(
        &'a self,
        name: &str,
        wanted: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let wrong = || ApiError::bad(format!("`{name}` must be {wanted}"));
        let given = self.get(name).filter(|value| !value.is_null());
        given.map(|value| read(value).ok_or_else(wrong)).transpose()
    }
}
