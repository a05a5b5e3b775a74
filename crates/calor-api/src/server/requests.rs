//! What happens around every request: an id, a line in the log, and a count.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::Instrument;
use url::{Host, Url};
use uuid::Uuid;

use super::connections::Peer;
use crate::error::ApiError;
use crate::{Authentication, Service};

const REQUEST_ID: &str = "x-openstack-request-id";
/// They are asked for every few seconds, and are not logged.
const PROBES: [&str; 4] = ["/healthz", "/healthcheck", "/readyz", "/metrics"];

/// On a response: the route that gave it. Paths are never logged, as a guest's holds its token.
#[derive(Clone)]
pub(crate) struct RouteName(pub String);

pub(super) async fn track(
    State(service): State<Arc<Service>>,
    request: Request,
    next: Next,
) -> Response {
    let (id, started) = (format!("req-{}", Uuid::new_v4()), Instant::now());
    let path = request.uri().path();
    let is_probe = PROBES.contains(&path);
    let unnamed = ["guest", "console"].into_iter().find(|it| path.split('/').nth(1) == Some(it));
    let unnamed = unnamed.unwrap_or("other");
    let empty = || tracing::field::Empty;
    let span = tracing::info_span!(
        "request",
        request_id = id,
        caller_request_id = callers_id(request.headers()),
        client = request.extensions().get().map(|Peer(address)| tracing::field::display(*address)),
        forwarded_for = forwarded_for(request.headers()).map(tracing::field::display),
        project = empty(),
        user = empty(),
        stack = empty(),
        stack_id = empty(),
    );
    let is_open = service.settings.authentication == Authentication::None;
    let mut response = if is_open && !is_local(request.headers()) {
        ApiError::forbidden("a service with no authentication answers no other site")
            .into_response()
    } else {
        next.run(request).instrument(span.clone()).await
    };
    if !is_probe {
        let route = response.extensions().get().map_or(unnamed, |RouteName(name)| name);
        let (status, elapsed) = (response.status().as_u16(), started.elapsed());
        service.metrics.count_request(route, status, elapsed);
        let seconds = elapsed.as_secs_f64();
        span.in_scope(|| tracing::info!(route, status, seconds, "answered"));
    }
    response.headers_mut().extend(
        HeaderValue::try_from(id).ok().map(|id| (header::HeaderName::from_static(REQUEST_ID), id)),
    );
    response
}

/// The id by which another service knows the work that this request is a part of.
fn callers_id(headers: &HeaderMap) -> Option<&str> {
    let id = headers.get(REQUEST_ID)?.to_str().ok()?;
    id.strip_prefix("req-")?.parse::<Uuid>().ok().map(|_| id)
}

/// The client as the nearest proxy names it. With no proxy, anyone can write it.
fn forwarded_for(headers: &HeaderMap) -> Option<IpAddr> {
    let last = headers.get_all("x-forwarded-for").iter().next_back()?.to_str().ok()?;
    last.rsplit(',').next()?.trim().parse().ok()
}

/// A web page can make a browser call loopback, but cannot hide whose page it is.
fn is_local(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let host = text(header::HOST).unwrap_or_default();
    let is_loopback = Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    });
    let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, rest)| rest == host);
    is_loopback && text(header::ORIGIN).is_none_or(is_own)
}
