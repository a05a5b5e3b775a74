//! Keeps other sites from driving the console, framing it or reading it.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Host, Url};

use super::Console;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, browsers would hide the origin of the console's own forms.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) async fn guard(
    State(console): State<Arc<Console>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match refusal(console.public.as_ref(), &request) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn refusal(public: Option<&Url>, request: &Request) -> Option<&'static str> {
    let header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
    let host = header("host").unwrap_or_default();
    // Another site can point its own name at this address, but cannot be called by the address.
    let is_known = Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => {
            name == "localhost" || public.and_then(Url::host_str) == Some(name)
        }
        address => address.is_some(),
    });
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, authority)| authority == host)
            || public.is_some_and(|url| url.origin().ascii_serialization() == origin)
    };
    let is_reading = request.method().is_safe();
    let is_link = is_reading && header("sec-fetch-dest") == Some("document");
    let is_foreign = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"));
    if !is_known {
        Some("The console answers at its address, or at the name in `public_url`.\n")
    } else if !header("origin").map_or(is_reading, is_own) || (is_foreign && !is_link) {
        Some("The console takes no requests from other sites.\n")
    } else {
        None
    }
}
