//! The two requests that the agent makes, and how long it pauses before it repeats one.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use ureq::http::{Request, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};

/// How long the server may hold a poll. Proxies often drop a connection that is idle for a minute.
pub(crate) const WAIT: Duration = Duration::from_secs(50);

const METADATA_BYTES: u64 = 128 << 20;

#[derive(Clone)]
pub(crate) struct Client(ureq::Agent);

pub(crate) struct Document {
    pub(crate) tag: Option<String>,
    pub(crate) body: Vec<u8>,
}

impl Client {
    pub(crate) fn new() -> Self {
        #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
        use_built_in_name_services();
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is small")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("calor-agent/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_recv_response(Some(WAIT + Duration::from_secs(20)))
            .timeout_global(Some(Duration::from_secs(300)));
        Self(config.build().new_agent())
    }

    /// Gives `None` if the document still has the tag `known` when the server stops waiting.
    pub(crate) fn fetch(&self, url: &str, known: Option<&str>) -> Result<Option<Document>> {
        let mut request = self.0.get(url);
        if let Some(tag) = known {
            let wait = format!("wait={}", WAIT.as_secs());
            request = request.header(header::IF_NONE_MATCH, tag).header("prefer", wait);
        }
        let mut response = request.call()?;
        match response.status() {
            StatusCode::NOT_MODIFIED => return Ok(None),
            StatusCode::OK => {}
            status => bail!("the answer was {status}"),
        }
        let tag = response.headers().get(header::ETAG).and_then(|tag| tag.to_str().ok());
        let tag = tag.map(str::to_owned);
        let body = response.body_mut().with_config().limit(METADATA_BYTES).read_to_vec()?;
        Ok(Some(Document { tag, body }))
    }

    /// Fails if a proxy has answered that the signal was taken, or that its URL is gone.
    pub(crate) fn send(&self, verb: &str, url: &str, json: &str) -> Result<StatusCode> {
        let request = Request::builder().method(verb).uri(url);
        let request = request.header(header::CONTENT_TYPE, "application/json").body(json)?;
        let mut response = self.0.run(request)?;
        let status = response.status();
        // Heat and Swift put an id on every answer.
        let has_id = |name: &&str| response.headers().contains_key(*name);
        if ["x-openstack-request-id", "x-trans-id"].iter().any(has_id) {
            return Ok(status);
        }
        let body = response.body_mut().read_to_vec()?;
        let is_foreign = match status.as_u16() {
            200..300 => body.trim_ascii_start().starts_with(b"<"),
            404 | 410 => !is_calors_refusal(&body),
            _ => false,
        };
        if is_foreign {
            bail!("a proxy answered {status}");
        }
        Ok(status)
    }
}

fn is_calors_refusal(body: &[u8]) -> bool {
    let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    body["error"].is_string() && body.as_object().is_some_and(|fields| fields.len() == 1)
}

/// The client's errors would quote a bad URL, so none is given to it.
pub(crate) fn is_url(text: &str) -> bool {
    text.parse::<Uri>()
        .is_ok_and(|url| url.host().is_some() && matches!(url.scheme_str(), Some("http" | "https")))
}

/// Pauses that double up to a limit, with jitter so that a fleet does not call in step.
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub(crate) fn new(longest: Duration) -> Self {
        Self { next: Duration::from_millis(250).min(longest), longest }
    }

    pub(crate) fn pause(&mut self) {
        std::thread::sleep(self.next.mul_f64(1.0 - fastrand::f64() / 2.0));
        self.next = self.next.saturating_mul(2).min(self.longest);
    }
}

/// A static glibc would load the modules that the guest's `nsswitch.conf` names, which were built
/// for another glibc and can crash it. The hosts file and DNS are compiled in.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
#[expect(unsafe_code, reason = "glibc offers this only as a C function")]
fn use_built_in_name_services() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    // SAFETY: both are static C strings, and no other thread has started.
    unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
}
