//! Failures, classified once so that callers match on a kind and never on a status or a phrase.

mod absence;
mod words;

use std::fmt;

use crate::{Microversion, Response, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The service itself says that the resource is not there.
    NotFound,
    Conflict,
    /// Over quota, whichever status the service uses for that.
    Quota,
    /// Still told to slow down after all retries.
    Rate,
    /// Any other refusal, or a request that could not be formed.
    BadRequest,
    Forbidden,
    /// The credentials were refused, or a fresh token was.
    Unauthorized,
    /// The request surely had no effect: it did not reach the service, or no such path is served.
    Unreachable,
    /// A time-out, a reset, a 5xx, an unreadable reply, or a success or a 404 that is not the
    /// service's: a change may or may not have been made.
    OutcomeUnknown,
    /// More than one resource has the name that was looked up.
    Ambiguous,
    /// The cloud lacks the service, the microversion or a path that was probed.
    Unsupported,
}

/// A failed call. Its text has the cloud's words, the request, the status and the request id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    /// What was being done, if the message would not make that plain.
    context: Option<String>,
    message: String,
    error_type: Option<String>,
    call: Option<String>,
    status: Option<u16>,
    request_id: Option<String>,
    sender: Sender,
}

/// Who sent the reply, as far as that matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sender {
    /// The service, or nobody.
    Service,
    /// The service's router, which has nothing at this path.
    Router,
    /// Anything else, such as a gateway or a login page.
    Proxy,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            context: None,
            message: message.into(),
            error_type: None,
            call: None,
            status: None,
            request_id: None,
            sender: Sender::Service,
        }))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cloud's own words, if it answered.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The service's name for the error, such as Neutron's `IpAddressAlreadyAllocated`.
    pub fn error_type(&self) -> Option<&str> {
        self.0.error_type.as_deref()
    }

    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }

    /// Whether the service read the request and declined it for what it asked.
    pub fn is_refusal(&self) -> bool {
        use ErrorKind::{BadRequest, Conflict, Forbidden, NotFound, Quota};
        matches!(self.kind(), NotFound | Conflict | Quota | BadRequest | Forbidden)
    }

    /// Whether something else answered in the service's place. It tells nothing of the cloud.
    pub fn is_from_proxy(&self) -> bool {
        self.0.sender == Sender::Proxy
    }

    /// Whether waiting is useless, though errors of its kind often pass: a 500 that only wraps
    /// another service's refusal, or a conflict with a server that somebody has shelved.
    pub fn will_recur(&self) -> bool {
        let signs: &[&str] = match self.status() {
            Some(409) => &["vm_state shelved"],
            // Clients end a refusal's text with its status, and Nova names the exception's class.
            Some(500) => &["(HTTP 400)", "(HTTP 403)", "Forbidden'>"],
            _ => &[],
        };
        signs.iter().any(|sign| self.message().contains(sign))
    }

    /// The last microversion that a 406 names, which is the service's newest.
    pub(crate) fn newest_offered(&self) -> Option<Microversion> {
        let last = self.message().split_whitespace().next_back()?.trim_end_matches('.');
        Microversion::parse(last).filter(|_| self.status() == Some(406))
    }

    pub(crate) fn is_unknown_path(&self) -> bool {
        self.0.sender == Sender::Router
    }

    /// Classifies a reply that is not the service's success.
    pub(crate) fn from_reply(service: Service, reply: &Response) -> Self {
        let status = reply.status();
        let (message, error_type) = words::extract(reply.bytes());
        let text = format!("{} {message}", error_type.as_deref().unwrap_or_default());
        let message = match reply.header("location") {
            Some(location) if (300..400).contains(&status) => format!("redirected to `{location}`"),
            _ if message.is_empty() => reply.reason().to_owned(),
            _ => message,
        };
        let mut error = reply.error(classify(status, &text.to_lowercase()), message);
        error.0.error_type = error_type;
        let has_id = reply.request_id().is_some();
        if error.kind() == ErrorKind::NotFound && !absence::says_gone(service, reply) {
            return if has_id { error.unknown_to(service) } else { error.in_place_of(service) };
        }
        if !has_id && reply.is_page() && error.kind() != ErrorKind::NotFound {
            error.0.sender = Sender::Proxy;
        }
        error
    }

    /// A proxy may put its page over any answer, so the request may have had its effect.
    pub(crate) fn in_place_of(mut self, service: Service) -> Self {
        self.0.sender = Sender::Proxy;
        self.with_kind(ErrorKind::OutcomeUnknown)
            .with_context(format!("something else answered for the `{service}` service"))
    }

    fn unknown_to(mut self, service: Service) -> Self {
        self.0.sender = Sender::Router;
        self.with_kind(ErrorKind::Unreachable)
            .with_context(format!("the `{service}` endpoint does not serve this path"))
    }

    pub(crate) fn during(mut self, call: &str) -> Self {
        self.0.call = Some(call.to_owned());
        self
    }

    pub(crate) fn answered(mut self, status: u16, request_id: Option<&str>) -> Self {
        self.0.status = Some(status);
        self.0.request_id = request_id.map(str::to_owned);
        self
    }

    pub(crate) fn with_context(mut self, context: String) -> Self {
        self.0.context = Some(match self.0.context.take() {
            Some(inner) => format!("{context}: {inner}"),
            None => context,
        });
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Masks a secret that the cloud has echoed.
    pub(crate) fn hiding(mut self, secret: &str) -> Self {
        if !secret.is_empty() {
            self.0.message = self.0.message.replace(secret, "***");
        }
        self
    }
}

fn classify(status: u16, text: &str) -> ErrorKind {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    // Whole phrases, because a message may quote a resource that has `quota` in its name.
    let over_quota = says(&[
        "overquota",
        "over_quota",
        "quota exceeded",
        "quota has been met",
        "maximum number of",
        "exceeds allowed",
        "exceeds quota",
        "limitexceeded",
        "limit exceeded for",
    ]);
    match status {
        429 | 498 => ErrorKind::Rate,
        413 if says(&["rate limit", "rate-limit", "ratelimit", "request(s) can be made"]) => {
            ErrorKind::Rate
        }
        413 if says(&["quota", "overlimit"]) => ErrorKind::Quota,
        403 | 409 | 413 if over_quota => ErrorKind::Quota,
        401 => ErrorKind::Unauthorized,
        403 => ErrorKind::Forbidden,
        404 | 410 => ErrorKind::NotFound,
        406 if says(&["version"]) => ErrorKind::Unsupported,
        409 | 412 => ErrorKind::Conflict,
        // Blazar gives this refusal no status of its own, and has undone the lease by then.
        500 if says(&["not enough hosts available"]) => ErrorKind::BadRequest,
        // Magnum cannot show a cluster just before its node groups are stored, or just after they go.
        400 if says(&["attribute master_count. value: '0'"]) => ErrorKind::OutcomeUnknown,
        501 => ErrorKind::BadRequest,
        408 | 500.. => ErrorKind::OutcomeUnknown,
        _ => ErrorKind::BadRequest,
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = &self.0;
        if let Some(context) = &details.context {
            write!(f, "{context}: ")?;
        }
        f.write_str(&details.message)?;
        let status = details.status.map(|status| format!("HTTP {status}"));
        let facts = [&details.call, &status, &details.request_id];
        let facts: Vec<_> = facts.into_iter().filter_map(Option::as_deref).collect();
        if facts.is_empty() { Ok(()) } else { write!(f, " ({})", facts.join(", ")) }
    }
}

impl std::error::Error for Error {}
