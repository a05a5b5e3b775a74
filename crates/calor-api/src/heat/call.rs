//! One request from a known caller. Nothing reaches a route but through [`Call::admit`].

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequestParts, Path, Request};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use calor_model::{Value, python};

use super::wire::segment;
use crate::error::{ApiError, Result};
use crate::service::{Access, Caller, Stack};
use crate::{Service, read_body};

pub(super) struct Call {
    pub service: Arc<Service>,
    pub caller: Arc<Caller>,
    pub method: Method,
    pub uri: Uri,
    /// The service's URL as the caller knows it, with no final slash.
    pub root: String,
    pub bytes: Bytes,
    path: HashMap<String, String>,
    query: Vec<(String, String)>,
}

impl Call {
    /// The body is read only once the caller is known to be allowed.
    pub(super) async fn admit(
        service: Arc<Service>,
        request: Request,
        least: Access,
        action: &str,
    ) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let token = parts.headers.get("x-auth-token").and_then(|token| token.to_str().ok());
        let caller = service.keystone.authenticate(token).await?;
        tracing::Span::current()
            .record("project", &caller.project_id)
            .record("user", &caller.user_id);

        let path = Path::<HashMap<String, String>>::from_request_parts(&mut parts, &()).await;
        let Path(path) = path.map_err(|_| ApiError::bad("the path is not UTF-8"))?;
        let query = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let query: Vec<(String, String)> = query.into_owned().collect();
        // PostgreSQL cannot so much as look for such text.
        if path.values().chain(query.iter().map(|pair| &pair.1)).any(|text| text.contains('\0')) {
            return Err(ApiError::bad("the URL holds a NUL character"));
        }
        if !path.get("project").is_some_and(|project| caller.reaches(project)) {
            let message = "the token is for another project";
            return Err(ApiError::new(StatusCode::FORBIDDEN, "HTTPForbidden", message));
        }
        caller.require(least)?;
        service.settings.policy.require(&caller, action)?;
        let mut caller = caller;
        if let Some(project) = path.get("project").filter(|_| caller.is_system) {
            Arc::make_mut(&mut caller).project_id.clone_from(project);
        }

        let bytes = read_body(body, service.settings.body_limit(&caller.project_id)).await;
        let bytes = bytes.map_err(|error| match error.status {
            // As Heat does.
            StatusCode::PAYLOAD_TOO_LARGE => ApiError { status: StatusCode::BAD_REQUEST, ..error },
            _ => error,
        })?;
        let root = root_url(&service, &parts.headers);
        Ok(Self { service, caller, method: parts.method, uri: parts.uri, root, bytes, path, query })
    }

    /// A part of the path; empty if the route has none of this name.
    pub(super) fn path(&self, name: &str) -> &str {
        self.path.get(name).map(String::as_str).unwrap_or_default()
    }

    /// The stack that the path gives the name and id of.
    pub(super) async fn stack(&self) -> Result<Stack> {
        let name = self.path("stack");
        let stack = self.service.stack_by_id(&self.caller, self.path("id")).await?;
        let stack =
            stack.filter(|stack| stack.name == name).ok_or_else(|| ApiError::no_stack(name))?;
        tracing::Span::current()
            .record("stack", name)
            .record("stack_id", tracing::field::display(stack.id));
        Ok(stack)
    }

    pub(super) fn stack_url(&self, stack: &Stack) -> String {
        self.url_of(&stack.top.project_id, &stack.name, &stack.id.to_string())
    }

    pub(super) fn url_of(&self, project_id: &str, name: &str, id: &str) -> String {
        format!("{}/v1/{}/stacks/{}/{id}", self.root, segment(project_id), segment(name))
    }

    /// A JSON object. No body at all counts as an empty one.
    pub(super) fn body(&self) -> Result<Value> {
        let text =
            str::from_utf8(&self.bytes).map_err(|_| ApiError::bad("the body is not UTF-8"))?;
        if text.trim().is_empty() {
            return Ok(Value::empty_map());
        }
        let body = python::loads(text).map_err(|error| {
            ApiError::bad(format!(
                "the body is not JSON: {} at byte {}",
                error.reason, error.offset
            ))
        })?;
        match body.as_map() {
            Some(_) => Ok(body),
            None => {
                Err(ApiError::bad(format!("the body must be an object, but it is {}", body.kind())))
            }
        }
    }

    pub(super) fn query(&self) -> &[(String, String)] {
        &self.query
    }

    /// Every value of a query parameter.
    pub(super) fn all(&self, name: &str) -> Vec<&str> {
        self.query.iter().filter(|pair| pair.0 == name).map(|pair| pair.1.as_str()).collect()
    }

    pub(super) fn one(&self, name: &str) -> Option<&str> {
        self.all(name).pop()
    }

    /// Whether `value` is among those of a filter, or the filter is not given.
    pub(super) fn admits(&self, filter: &str, value: &str) -> bool {
        let wanted = self.all(filter);
        wanted.is_empty() || wanted.contains(&value)
    }

    pub(super) fn flag(&self, name: &str) -> Result<Option<bool>> {
        let read = |text: &str| {
            let flag = text.to_lowercase().parse();
            flag.map_err(|_| ApiError::bad(format!("`{name}` must be true or false")))
        };
        self.one(name).map(read).transpose()
    }

    pub(super) fn is_set(&self, name: &str) -> Result<bool> {
        Ok(self.flag(name)? == Some(true))
    }

    pub(super) fn count(&self, name: &str) -> Result<Option<usize>> {
        let read = |text: &str| {
            text.parse()
                .map_err(|_| ApiError::bad(format!("`{name}` must be a whole number, from 0")))
        };
        self.one(name).map(read).transpose()
    }

    /// How many levels of nested stacks are asked for.
    pub(super) fn depth(&self) -> Result<usize> {
        match self.one("nested_depth") {
            Some("MAX") => Ok(usize::MAX),
            _ => Ok(self.count("nested_depth")?.unwrap_or_default()),
        }
    }

    /// With no word on the order, lists are newest first.
    pub(super) fn is_descending(&self) -> Result<bool> {
        match self.one("sort_dir") {
            Some("asc") => Ok(false),
            Some("desc") => Ok(true),
            None => Ok(self.one("sort_keys").is_none()),
            Some(_) => Err(ApiError::refused("Invalid", "`sort_dir` must be `asc` or `desc`")),
        }
    }

    /// What follows `marker` among `items`, is wanted, and fits `limit`.
    pub(super) fn page<T>(
        &self,
        items: Vec<T>,
        id: impl Fn(&T) -> String,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let marked =
            self.one("marker").and_then(|marker| items.iter().position(|item| id(item) == marker));
        let rest = items.into_iter().skip(marked.map_or(0, |at| at + 1));
        Ok(rest.filter(is_wanted).take(self.count("limit")?.unwrap_or(usize::MAX)).collect())
    }
}

pub(super) fn root_url(service: &Service, headers: &HeaderMap) -> String {
    if let Some(url) = &service.settings.public_url {
        return url.to_string();
    }
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let is_secure = service.settings.tls.is_some() || text("x-forwarded-proto") == Some("https");
    let scheme = if is_secure { "https" } else { "http" };
    format!("{scheme}://{}", text(header::HOST.as_str()).unwrap_or("localhost"))
}
