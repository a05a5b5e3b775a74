//! A cloud's reply.

use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;

use crate::{Error, ErrorKind};

pub struct Response {
    /// The method and URL that it answers, for errors.
    call: String,
    inner: http::Response<Bytes>,
}

impl Response {
    pub fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    pub fn headers(&self) -> &http::HeaderMap {
        self.inner.headers()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.headers().get(name)?.as_bytes()).ok()
    }

    pub fn request_id(&self) -> Option<&str> {
        let names = ["x-openstack-request-id", "x-compute-request-id", "x-trans-id"];
        names.iter().find_map(|name| self.header(name))
    }

    pub fn bytes(&self) -> &Bytes {
        self.inner.body()
    }

    /// The body, or null if there is none.
    pub fn json(&self) -> Result<Value, Error> {
        if self.bytes().is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_slice(self.bytes()).map_err(|_| self.unreadable("is not JSON"))
    }

    /// What the body holds under this key.
    pub fn field(&self, key: &str) -> Result<Value, Error> {
        let value = self.json()?.get_mut(key).map(Value::take);
        value.ok_or_else(|| self.unreadable(&format!("has no `{key}`")))
    }

    pub(crate) fn new(call: String, inner: http::Response<Bytes>) -> Self {
        Self { call, inner }
    }

    /// Whether the body is markup. Its type would not tell: Nova calls an empty body HTML.
    pub(crate) fn is_page(&self) -> bool {
        self.bytes().trim_ascii_start().starts_with(b"<")
    }

    pub(crate) fn reason(&self) -> &str {
        self.inner.status().canonical_reason().unwrap_or("no reason was given")
    }

    pub(crate) fn error(&self, kind: ErrorKind, message: String) -> Error {
        Error::new(kind, message).during(&self.call).answered(self.status(), self.request_id())
    }

    /// The cloud claims success, but we cannot tell what it did.
    pub(crate) fn unreadable(&self, fault: &str) -> Error {
        self.error(ErrorKind::OutcomeUnknown, format!("the reply {fault}"))
    }

    /// The time by the cloud's clock, which may not agree with ours.
    pub(crate) fn date(&self) -> Timestamp {
        self.header("date").and_then(http_date).unwrap_or_else(Timestamp::now)
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let text = self.header("retry-after")?.trim();
        match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => http_date(text)?.duration_since(self.date()).try_into().ok(),
        }
    }
}

/// Headers and body may hold a token.
impl std::fmt::Debug for Response {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "HTTP {} to {}", self.status(), self.call)
    }
}

fn http_date(text: &str) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(text).ok()
}
