//! Sends one call, and decides whether and when it may be sent again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, header};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use crate::backlog::Backlog;
use crate::throttle::Throttle;
use crate::verdict::judge;
use crate::{Error, ErrorKind, Response, Service, Transport, TransportError, report_delay};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);
/// About half a minute of waiting, enough for a service to restart.
const RETRIES: u32 = 8;
/// For a cloud that has never answered: its address is more likely wrong than down.
const FEW_RETRIES: u32 = 2;
/// How long one call may spend being told to wait.
const RETRY_BUDGET: Duration = Duration::from_secs(600);
const REDIRECTS: usize = 5;

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) service: Service,
    pub(crate) method: Method,
    /// The start of its path. The rest holds ids and names, any of which may be a secret.
    pub(crate) collection: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    /// Whether sending it twice does no more than sending it once.
    pub(crate) repeatable: bool,
    /// Whether the caller can do without it, and so should not wait out an outage.
    pub(crate) optional: bool,
    pub(crate) purpose: Purpose,
    pub(crate) timeout: Duration,
}

/// Which answers are news to the caller, and not an outage to wait out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Ordinary,
    /// The service may lack the path.
    Probe,
    /// It asks for a version document, which a gateway may not pass on either.
    Discovery,
}

/// What the log says of it.
impl std::fmt::Display for Call {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}/{}", self.method, self.service, self.collection)
    }
}

impl Call {
    pub(crate) fn new(service: Service, method: Method, timeout: Duration) -> Self {
        let headers = HeaderMap::from_iter([(header::ACCEPT, JSON)]);
        let repeatable = method.is_idempotent();
        let (body, purpose) = (Bytes::new(), Purpose::Ordinary);
        Self {
            service,
            method,
            collection: String::new(),
            headers,
            body,
            repeatable,
            optional: false,
            purpose,
            timeout,
        }
    }

    pub(crate) fn put_json(&mut self, body: &Value) {
        self.headers.entry(header::CONTENT_TYPE).or_insert(JSON);
        self.body = body.to_string().into();
    }

    pub(crate) fn put_token(
        &mut self,
        name: &'static str,
        token: &SecretString,
    ) -> Result<(), Error> {
        let mut value = HeaderValue::from_str(token.expose_secret()).map_err(|_| {
            Error::new(ErrorKind::Unauthorized, "the token holds a control character")
        })?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }
}

/// How long an unanswered write gets to land before it is repeated. Landing after the caller's next
/// write, it would undo that one.
const UNKNOWN_OUTCOME_PAUSE: Duration = Duration::from_secs(1);

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub(crate) struct Wire {
    transport: Arc<dyn Transport>,
    /// The cloud's name and origin, for errors.
    cloud: String,
    throttles: Mutex<BTreeMap<Service, Arc<Throttle>>>,
    jitter: Mutex<fastrand::Rng>,
    has_answered: AtomicBool,
    pub(crate) backlog: Backlog,
}

impl Wire {
    pub(crate) fn new(transport: Arc<dyn Transport>, cloud: String, seed: u64) -> Self {
        let jitter = Mutex::new(fastrand::Rng::with_seed(seed));
        Self {
            transport,
            cloud,
            throttles: Mutex::default(),
            jitter,
            has_answered: false.into(),
            backlog: Backlog::default(),
        }
    }

    /// For a server that is none of the cloud's services.
    pub(crate) fn transport(&self) -> &dyn Transport {
        &*self.transport
    }

    /// The transport, and a seed for another wire over it.
    pub(crate) fn fork(&self) -> (Arc<dyn Transport>, u64) {
        (self.transport.clone(), self.jitter.lock().u64(..))
    }

    /// From now on an outage is waited out.
    pub(crate) fn note_answer(&self) {
        self.has_answered.store(true, Ordering::Relaxed);
    }

    /// `prepare` runs just before each attempt, after any wait.
    pub(crate) async fn send(
        &self,
        call: Call,
        url: &Url,
        prepare: impl FnMut(&mut Call) -> Result<(), Error>,
    ) -> Result<Response, Error> {
        let mut was_delayed = false;
        let report = |call: &Call, error: Error| {
            // Keystone's words may repeat a password, or a token that is not the call's own.
            let token = call.headers.get("x-auth-token").and_then(|token| token.to_str().ok());
            if let Some(token) = token.filter(|_| call.collection != "auth") {
                was_delayed = true;
                report_delay(Some(&error.hiding(token)));
            }
        };
        let outcome = self.persist(call, url, prepare, report).await;
        if was_delayed {
            report_delay(None);
        }
        outcome
    }

    /// `report` hears each failure that another attempt follows.
    async fn persist(
        &self,
        mut call: Call,
        url: &Url,
        mut prepare: impl FnMut(&mut Call) -> Result<(), Error>,
        mut report: impl FnMut(&Call, Error),
    ) -> Result<Response, Error> {
        let throttle = Arc::clone(self.throttles.lock().entry(call.service).or_default());
        let (mut failures, mut rejections) = (0, 0);
        let mut first_rejection = None;
        let mut may_have_landed = false;
        loop {
            let slot = throttle.admit().await;
            if !call.method.is_safe() {
                crate::fence::pass().await;
            }
            prepare(&mut call)?;
            let outcome = self.follow(&call, url).await;
            let asked = outcome.as_ref().ok().and_then(Response::retry_after);
            let error = match outcome.and_then(|reply| judge(&call, reply)) {
                Ok(reply) => {
                    self.has_answered.store(true, Ordering::Relaxed);
                    slot.served();
                    return Ok(reply);
                }
                Err(error) => error,
            };
            // A 404, a redirect or a login page is also what a wrong address gives.
            let is_astray =
                error.is_from_proxy() && matches!(error.status(), Some(..400 | 404 | 410));
            if error.status().is_some() && !is_astray {
                self.has_answered.store(true, Ordering::Relaxed);
            }
            let kind = error.kind();
            may_have_landed |= kind == ErrorKind::OutcomeUnknown;
            let wait = asked.unwrap_or_default().min(RETRY_BUDGET * 2);
            let backoff = self.backoff(failures + rejections);
            if kind == ErrorKind::Rate || error.status() == Some(503) {
                let pause = if wait.is_zero() { backoff } else { wait };
                slot.pushed_back(if pause < RETRY_BUDGET { pause } else { Duration::ZERO });
            } else {
                drop(slot);
            }
            let fails_fast = call.optional || !self.has_answered.load(Ordering::Relaxed);
            let retries = if fails_fast { FEW_RETRIES } else { RETRIES };
            let again = match kind {
                ErrorKind::Rate => {
                    // A service that says how long to wait needs no guess of ours on top.
                    rejections += u32::from(wait.is_zero());
                    let waited = first_rejection.get_or_insert_with(Instant::now).elapsed();
                    !call.optional && waited + wait < RETRY_BUDGET
                }
                _ if is_astray && call.purpose == Purpose::Discovery => false,
                // A policy of Neutron's can hide the reply to a change that was made.
                _ if error.is_unknown_path() && !call.repeatable => false,
                ErrorKind::OutcomeUnknown if !call.repeatable => false,
                // One more attempt shows whether the change was made before the service stumbled.
                ErrorKind::OutcomeUnknown if error.will_recur() && failures > 0 => false,
                ErrorKind::OutcomeUnknown | ErrorKind::Unreachable => {
                    failures += 1;
                    failures <= retries && wait < RETRY_BUDGET
                }
                _ => return Err(error),
            };
            if !again {
                return Err(if may_have_landed {
                    error.with_kind(ErrorKind::OutcomeUnknown)
                } else {
                    error
                });
            }
            // The service's words may repeat a secret, and only the caller could tell.
            tracing::debug!(call = %call, ?kind, status = error.status(), "retrying");
            report(&call, error);
            let is_unknown = kind == ErrorKind::OutcomeUnknown && !call.method.is_safe();
            tokio::time::sleep(if is_unknown {
                UNKNOWN_OUTCOME_PAUSE.max(wait + backoff)
            } else {
                wait + backoff
            })
            .await;
        }
    }

    /// Between half and all of a delay that doubles with each failure.
    fn backoff(&self, failures: u32) -> Duration {
        let longest = (FIRST_BACKOFF * (1 << failures.min(10))).min(LONGEST_BACKOFF);
        longest.mul_f64(0.5 + self.jitter.lock().f64() / 2.0)
    }

    /// Follows a read's redirects, but never to another server, which would get the token.
    async fn follow(&self, call: &Call, url: &Url) -> Result<Response, Error> {
        let (asked, mut url) = (url, url.clone());
        let mut reply = self.attempt(call, &url).await?;
        for _ in 0..REDIRECTS {
            let target = (reply.header("location"))
                .filter(|_| {
                    call.method.is_safe() && matches!(reply.status(), 301..=303 | 307 | 308)
                })
                .and_then(|location| url.join(location).ok())
                .filter(|target| target.origin() == url.origin());
            let Some(target) = target else { break };
            url = target;
            reply = self.attempt(call, &url).await?;
        }
        // Another path's 404 says nothing of the resource that was asked for.
        if matches!(reply.status(), 404 | 410) && last_segment(&url) != last_segment(asked) {
            let message = format!("redirected to `{}`, which was not found", url.path());
            return Err(reply.error(ErrorKind::OutcomeUnknown, message).in_place_of(call.service));
        }
        Ok(reply)
    }

    async fn attempt(&self, call: &Call, url: &Url) -> Result<Response, Error> {
        let label = format!("{} {}{}", call.method, url.origin().ascii_serialization(), url.path());
        let mut request = http::Request::new(call.body.clone());
        *request.method_mut() = call.method.clone();
        *request.headers_mut() = call.headers.clone();
        *request.uri_mut() = url.as_str().parse().map_err(|error: http::uri::InvalidUri| {
            Error::new(ErrorKind::BadRequest, format!("cannot form the URL: {error}"))
        })?;
        let _unanswered = (!call.method.is_safe()).then(|| self.backlog.enter());
        let outcome = tokio::time::timeout(call.timeout, self.transport.send(request)).await;
        let outcome = outcome.unwrap_or_else(|_| {
            Err(TransportError::Unknown(format!("timed out after {:?}", call.timeout)))
        });
        let (kind, context, cause) = match outcome {
            Ok(reply) => {
                let reply = Response::new(label, reply);
                let request_id = reply.header("x-openstack-request-id");
                tracing::debug!(call = %call, status = reply.status(), request_id);
                return Ok(reply);
            }
            Err(TransportError::NotSent(cause)) => (ErrorKind::Unreachable, "cannot reach", cause),
            Err(TransportError::Unknown(cause)) => {
                (ErrorKind::OutcomeUnknown, "no reply from", cause)
            }
        };
        Err(Error::new(kind, cause)
            .during(&label)
            .with_context(format!("{context} {}", self.cloud)))
    }
}

fn last_segment(url: &Url) -> Option<&str> {
    url.path().rsplit('/').find(|segment| !segment.is_empty())
}
