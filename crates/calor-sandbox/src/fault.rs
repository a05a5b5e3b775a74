//! Deciding which requests go wrong, and how.

use std::str::FromStr;
use std::time::Duration;

use axum::http::Method;
use tokio::time::Instant;

use crate::Options;
use crate::wire::Request;

/// A way in which a request goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// 429 with `Retry-After`. Nothing changes.
    TooManyRequests,
    /// The service's own 500. Nothing changes.
    InternalError,
    /// A proxy's 503, in HTML. Nothing changes.
    Unavailable,
    /// A proxy's 504, in HTML, after the request took effect.
    GatewayTimeout,
    /// The connection drops. Nothing changes.
    Dropped,
    /// The connection drops after the request took effect.
    LostReply,
    /// The connection drops, and the change takes effect [`Options::late_by`] later.
    Late,
    /// The request's token has just expired, and stays so.
    ExpiredToken,
    /// A list leaves out its first entry.
    ShortList,
    /// The server, load balancer, cluster or database instance that this request builds fails.
    ServerError,
    /// The create is refused as over quota.
    Quota,
    /// New security group rules get 409 as if they existed, though they do not.
    FalseConflict,
    /// A proxy's 404, in HTML, as when it has lost its route to the service. Nothing changes.
    ProxyNotFound,
    /// The volume or share that this request creates ends in `error`.
    VolumeError,
}

/// Each fault with its name in [`Options`]' one-line form, in the order of the enum.
const NAMES: [(Fault, &str); 14] = [
    (Fault::TooManyRequests, "429"),
    (Fault::InternalError, "500"),
    (Fault::Unavailable, "503"),
    (Fault::GatewayTimeout, "504"),
    (Fault::Dropped, "drop"),
    (Fault::LostReply, "lost"),
    (Fault::Late, "late"),
    (Fault::ExpiredToken, "token"),
    (Fault::ShortList, "short_list"),
    (Fault::ServerError, "server_error"),
    (Fault::Quota, "quota"),
    (Fault::FalseConflict, "false_conflict"),
    (Fault::ProxyNotFound, "404"),
    (Fault::VolumeError, "volume_error"),
];

impl Fault {
    fn can_strike(self, request: &Request) -> bool {
        match self {
            Self::Late => !request.method.is_safe(),
            Self::ExpiredToken => request.header("x-auth-token").is_some(),
            Self::ShortList => request.method == Method::GET,
            Self::ServerError => {
                let builds = ["/servers", "/clusters", "/actions/resize", "/instances"];
                request.method == Method::POST
                    && (builds.iter().any(|end| request.path.ends_with(end))
                        || request.path.contains("/lbaas/"))
            }
            Self::VolumeError => {
                request.method == Method::POST
                    && (request.path.ends_with("/volumes") || request.path.ends_with("/shares"))
            }
            Self::Quota => request.method == Method::POST,
            Self::FalseConflict => {
                request.method == Method::POST && request.path.ends_with("/security-group-rules")
            }
            _ => true,
        }
    }
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = NAMES.iter().find(|(_, name)| *name == text).map(|(fault, _)| *fault);
        found.ok_or_else(|| format!("the faults are {}", NAMES.map(|(_, name)| name).join(", ")))
    }
}

/// For each fault, the share of the requests that it strikes among those that it can. None by default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Faults([f64; NAMES.len()]);

impl Faults {
    /// Each fault of the network, the proxy, tokens and lists at `rate`. The services' own refusals and failures
    /// ([`Fault::ServerError`], [`Fault::VolumeError`], [`Fault::Quota`],
    /// [`Fault::FalseConflict`]) are left out.
    pub fn transient(rate: f64) -> Self {
        Self(NAMES.map(|(fault, _)| {
            if matches!(
                fault,
                Fault::ServerError | Fault::VolumeError | Fault::Quota | Fault::FalseConflict
            ) {
                0.0
            } else {
                rate
            }
        }))
    }

    #[must_use]
    pub fn with(mut self, fault: Fault, rate: f64) -> Self {
        self.0[fault as usize] = rate;
        self
    }
}

/// A fault that waits for particular requests.
pub(crate) struct Aimed {
    pub(crate) fault: Fault,
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) times: usize,
}

/// Picks each request's fault: an aimed one first, then the rate limit, then chance.
pub(crate) struct Injector {
    pub(crate) faults: Faults,
    pub(crate) aimed: Vec<Aimed>,
    random: fastrand::Rng,
    bucket: Option<Bucket>,
}

impl Injector {
    pub(crate) fn new(options: &Options, seed: u64) -> Self {
        let bucket = options.rate_limit.map(f64::from).map(|rate| Bucket {
            rate,
            tokens: rate,
            at: Instant::now(),
        });
        Self {
            faults: options.faults,
            aimed: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
            bucket,
        }
    }

    pub(crate) fn choose(&mut self, request: &Request) -> Option<Fault> {
        self.aimed.retain(|aimed| aimed.times > 0);
        let hits = |aimed: &&mut Aimed| {
            (aimed.method == "*" || aimed.method == request.method.as_str())
                && request.path.contains(&aimed.path)
                && aimed.fault.can_strike(request)
        };
        if let Some(aimed) = self.aimed.iter_mut().find(hits) {
            aimed.times -= 1;
            return Some(aimed.fault);
        }
        if self.bucket.as_mut().is_some_and(|bucket| !bucket.take()) {
            return Some(Fault::TooManyRequests);
        }
        let mut rates = NAMES.iter().map(|(fault, _)| *fault).zip(self.faults.0);
        rates
            .find(|&(fault, rate)| {
                rate > 0.0 && fault.can_strike(request) && self.random.f64() < rate
            })
            .map(|hit| hit.0)
    }
}

/// A token bucket that holds one second's worth of requests.
struct Bucket {
    rate: f64,
    tokens: f64,
    at: Instant,
}

impl Bucket {
    fn take(&mut self) -> bool {
        let idle: Duration = self.at.elapsed();
        self.at += idle;
        self.tokens = (self.tokens + idle.as_secs_f64() * self.rate).min(self.rate);
        let granted = self.tokens >= 1.0;
        self.tokens -= f64::from(granted);
        granted
    }
}
