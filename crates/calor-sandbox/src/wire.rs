//! Requests, replies and refusals, as the services see them.

use axum::body::Bytes;
use axum::http::{self, HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use serde_json::Value;

pub(crate) const STOCK_SENTENCE: &str = "The resource could not be found.";
const NO_ROUTE: &str = "HTTPNotFound";

pub(crate) type Outcome<T = Reply> = Result<T, Refusal>;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: Method,
    /// As it was sent, with its escapes.
    pub(crate) path: String,
    pub(crate) query: Vec<(String, String)>,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    /// The length of the path and query together.
    pub(crate) target_length: usize,
    /// Whose token it bears, if another region's Keystone has said.
    pub(crate) caller: Option<crate::cloud::Caller>,
}

impl From<http::Request<Bytes>> for Request {
    fn from(request: http::Request<Bytes>) -> Self {
        let (parts, body) = request.into_parts();
        let (path, query) = (parts.uri.path(), parts.uri.query().unwrap_or_default());
        Self {
            method: parts.method,
            path: path.to_owned(),
            query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: parts.headers,
            body,
            target_length: path.len() + query.len(),
            caller: None,
        }
    }
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    pub(crate) fn parameters(&self, name: &str) -> impl Iterator<Item = &str> {
        self.query.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters(name).last()
    }

    /// Whether a query parameter is present, and either bare or true.
    pub(crate) fn switch(&self, name: &str) -> bool {
        self.parameter(name).is_some_and(|value| {
            value.is_empty() || crate::json::boolean(&value.into()) == Some(true)
        })
    }

    pub(crate) fn json(&self) -> Outcome<Value> {
        match serde_json::from_slice(&self.body) {
            Ok(body @ Value::Object(_)) => Ok(body),
            Ok(_) => Err(Refusal::bad("The body is not a JSON object.")),
            Err(error) => Err(Refusal::bad(format!("The body is not JSON: {error}."))),
        }
    }

    /// The object under `key` in the body.
    pub(crate) fn envelope(&self, key: &str) -> Outcome<Value> {
        let inner = self.json()?.get_mut(key).map(Value::take);
        inner
            .filter(Value::is_object)
            .ok_or_else(|| Refusal::bad(format!("The body needs an object under '{key}'.")))
    }

    /// The name and arguments of an action: a body with one field.
    pub(crate) fn action(&self) -> Outcome<(String, Value)> {
        let body = self.json()?;
        let only = body
            .as_object()
            .filter(|fields| fields.len() == 1)
            .and_then(|fields| fields.iter().next());
        only.map(|(name, arguments)| (name.clone(), arguments.clone()))
            .ok_or_else(|| Refusal::bad("The body must name exactly one action."))
    }
}

pub(crate) struct Reply(pub(crate) http::Response<Bytes>);

impl Reply {
    pub(crate) fn empty(status: u16) -> Self {
        let mut response = http::Response::new(Bytes::new());
        *response.status_mut() =
            StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Self(response)
    }

    pub(crate) fn bytes(status: u16, content_type: &str, body: impl Into<Bytes>) -> Self {
        let mut reply = Self::empty(status).header("content-type", content_type);
        *reply.0.body_mut() = body.into();
        reply
    }

    pub(crate) fn json(status: u16, body: &Value) -> Self {
        Self::bytes(status, "application/json", serde_json::to_vec(body).unwrap_or_default())
    }

    pub(crate) fn ok(body: &Value) -> Self {
        Self::json(200, body)
    }

    /// A 200 whose body has these items under `key`.
    pub(crate) fn list(key: &str, items: impl Iterator<Item = Value>) -> Self {
        Self::ok(&crate::json::wrap(key, items.collect::<Value>()))
    }

    /// An error page, as proxies and the older services send.
    pub(crate) fn html(status: u16, message: &str) -> Self {
        let (title, message) = (reason(status), message.replace('&', "&amp;").replace('<', "&lt;"));
        let page = format!("<html><body><h1>{status} {title}</h1><p>{message}</p></body></html>\n");
        Self::bytes(status, "text/html; charset=UTF-8", page)
    }

    /// Sets a header, unless HTTP cannot carry it.
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        if let (Ok(name), Ok(value)) =
            (HeaderName::try_from(name), HeaderValue::from_bytes(value.as_bytes()))
        {
            self.0.headers_mut().insert(name, value);
        }
        self
    }
}

/// Why a request fails. Each service gives it its own shape.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(crate) status: u16,
    /// The name of the error, for services that report one.
    pub(crate) class: Option<String>,
    pub(crate) message: String,
}

impl Refusal {
    pub(crate) fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, class: None, message: message.into() }
    }

    pub(crate) fn bad(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }

    pub(crate) fn unauthorized() -> Self {
        Self::new(401, "This request needs valid credentials.")
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(403, message).class("PolicyNotAuthorized")
    }

    /// Its words are those of the services' web framework, by which clients know it.
    pub(crate) fn no_route() -> Self {
        Self::new(404, STOCK_SENTENCE).class(NO_ROUTE)
    }

    pub(crate) fn is_no_route(&self) -> bool {
        self.class.as_deref() == Some(NO_ROUTE)
    }

    pub(crate) fn no_action(action: &str) -> Self {
        Self::bad(format!("There is no action '{action}'."))
    }

    pub(crate) fn conflict(class: &str, message: impl Into<String>) -> Self {
        Self::new(409, message).class(class)
    }

    pub(crate) fn class(self, class: impl Into<String>) -> Self {
        Self { class: Some(class.into()), ..self }
    }

    /// The same refusal as a 400: what a service makes of a 404 for something named in the body.
    pub(crate) fn into_bad(self) -> Self {
        Self { status: 400, ..self }
    }
}

/// Refuses unless `holds`.
pub(crate) fn require(holds: bool, refusal: impl FnOnce() -> Refusal) -> Outcome<()> {
    if holds { Ok(()) } else { Err(refusal()) }
}

pub(crate) fn reason(status: u16) -> &'static str {
    StatusCode::from_u16(status)
        .ok()
        .and_then(|status| status.canonical_reason())
        .unwrap_or("Error")
}
