//! Builds one request.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use crate::session::Connection;
use crate::wire::{Call, Purpose};
use crate::{Error, ErrorKind, Microversion, Response, Service};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A request that has not been sent. It goes at the newest microversion that the service and calor
/// both have.
///
/// Any request is sent again if it surely had no effect: it never left, or got 429, or got 401
/// with a stale token. A `GET`, `HEAD`, `PUT` or `DELETE` is also sent again after a 5xx, a reset,
/// a time-out or a proxy's page. A `POST` or `PATCH` is not: it fails with
/// [`ErrorKind::OutcomeUnknown`].
#[derive(Clone)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    connection: Arc<Connection>,
    pub(crate) call: Call,
    path: Vec<String>,
    pub(crate) query: Vec<(String, String)>,
    /// The newest microversion that it is written for, if a later one would not do.
    pub(crate) newest: Option<Microversion>,
    /// The first thing that was wrong with it, reported when it is sent.
    flaw: Option<Error>,
}

impl Request {
    pub(crate) fn new(
        connection: Arc<Connection>,
        method: Method,
        service: Service,
        path: Vec<String>,
    ) -> Self {
        let mut call = connection.call(service, method);
        // Swift's paths start with a container's name.
        if service != Service::ObjectStore {
            call.collection = path.first().cloned().unwrap_or_default();
        }
        Self { connection, call, path, query: Vec::new(), newest: None, flaw: None }
    }

    /// Adds a query parameter. A name may be repeated.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        self.query.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn header(mut self, name: &str, value: impl AsRef<str>) -> Self {
        match (HeaderName::try_from(name), HeaderValue::from_str(value.as_ref())) {
            (Ok(name), Ok(value)) => {
                self.call.headers.insert(name, value);
            }
            _ => {
                let problem = format!("the header {name:?} holds a character that HTTP forbids");
                self.flaw.get_or_insert(Error::new(ErrorKind::BadRequest, problem));
            }
        }
        self
    }

    /// Goes no further than this microversion, where a later one drops or changes what is needed.
    /// An older cloud gets its own newest: ask [`Session::supports`](crate::Session::supports).
    pub fn microversion(mut self, newest: impl Into<Option<Microversion>>) -> Self {
        self.newest = newest.into();
        self
    }

    /// Sends JSON. Set a `content-type` header as well if the service wants a special one.
    pub fn body(mut self, body: impl std::borrow::Borrow<Value>) -> Self {
        self.call.put_json(body.borrow());
        self
    }

    pub fn raw_body(mut self, content_type: &str, body: impl Into<Bytes>) -> Self {
        self.call.body = body.into();
        self.header("content-type", content_type)
    }

    /// Marks a `PUT` that must not be repeated blindly, such as adding a router interface.
    pub fn once(mut self) -> Self {
        self.call.repeatable = false;
        self
    }

    /// Marks a `POST` or `PATCH` that does no more when sent twice, such as setting metadata.
    pub fn repeatable(mut self) -> Self {
        self.call.repeatable = true;
        self
    }

    /// Marks a path that not every release or cloud has. If the service says that it lacks it, that
    /// is [`ErrorKind::Unsupported`] at once, and no outage.
    pub fn probing(mut self) -> Self {
        self.call.purpose = Purpose::Probe;
        self
    }

    /// Gives each attempt this long in place of the cloud's time-out.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.call.timeout = timeout;
        self
    }

    pub async fn send(&self) -> Result<Response, Error> {
        if let Some(flaw) = &self.flaw {
            return Err(flaw.clone());
        }
        let version = self.connection.negotiate(self.call.service, self.newest).await?;
        let outcome = self.send_at(version).await;
        // While a cloud is being upgraded, one of its API servers may be older than the next.
        match outcome.as_ref().err().and_then(Error::newest_offered) {
            Some(older) if Some(older) < version => self.send_at(Some(older)).await,
            _ => outcome,
        }
    }

    /// Sends it and returns the body, which is null if there is none.
    pub async fn json(&self) -> Result<Value, Error> {
        self.send().await?.json()
    }

    /// Sends it and returns what the body holds under this key.
    pub async fn field(&self, key: &str) -> Result<Value, Error> {
        self.send().await?.field(key)
    }

    /// Sends it, and returns nothing in place of [`ErrorKind::NotFound`].
    pub async fn optional(&self) -> Result<Option<Response>, Error> {
        match self.send().await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub(crate) async fn send_at(&self, version: Option<Microversion>) -> Result<Response, Error> {
        let mut call = self.call.clone();
        let headers = version.map(|version| call.service.microversion_headers(version));
        for (name, value) in headers.into_iter().flatten() {
            call.headers.extend(value.parse().ok().map(|it| (HeaderName::from_static(name), it)));
        }
        self.connection.send(&call, |endpoint| self.url(&endpoint.root)).await
    }

    fn url(&self, root: &Url) -> Result<Url, Error> {
        let mut path = root.path().trim_end_matches('/').to_owned();
        for segment in &self.path {
            if !is_segment(self.call.service, segment) {
                let problem = format!("{segment:?} cannot be a name or an id in a URL");
                return Err(Error::new(ErrorKind::BadRequest, problem));
            }
            path.push('/');
            path.extend(utf8_percent_encode(segment, RESERVED));
        }
        let mut url = root.clone();
        url.set_path(&path);
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        Ok(url)
    }
}

/// No encoding protects these: URL parsers resolve dots, and WSGI decodes a slash before routing.
/// In Swift a slash is an ordinary part of an object's name.
pub(crate) fn is_segment(service: Service, text: &str) -> bool {
    !matches!(text, "" | "." | "..") && (service == Service::ObjectStore || !text.contains('/'))
}
