//! The requests that the agent makes, whom it trusts in them, and how long it pauses before it repeats one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ring::digest::{SHA256, digest};
use ureq::http::{Request, StatusCode, Uri, header};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// How long the server may hold a poll. Proxies often drop a connection that is idle for a minute.
pub(crate) const WAIT: Duration = Duration::from_secs(50);

const METADATA_BYTES: u64 = 128 << 20;
const CERTIFICATE_BYTES: u64 = 64 << 10;
/// Progress is not worth holding a result up for.
const LONGEST_PROGRESS: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Client {
    /// It trusts what the guest does.
    usual: ureq::Agent,
    /// Each trusts one authority of calor's, and goes by its fingerprint.
    pinned: Arc<Mutex<HashMap<String, ureq::Agent>>>,
}

pub(crate) struct Document {
    pub(crate) tag: Option<String>,
    pub(crate) body: Vec<u8>,
}

impl Client {
    pub(crate) fn new() -> Self {
        #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
        use_built_in_name_services();
        Self { usual: agent(Some(RootCerts::PlatformVerifier)), pinned: Arc::default() }
    }

    /// Gives `None` if the document still has the tag `known` when the server stops waiting.
    pub(crate) fn fetch(
        &self,
        url: &str,
        known: Option<&str>,
        wait: Duration,
    ) -> Result<Option<Document>> {
        let (agent, url) = self.agent_for(url)?;
        // The header tells calor that this agent can check its certificate and end a run.
        let mut request = agent.get(url).header("calor-agent", "1");
        if let Some(tag) = known {
            let wait = format!("wait={}", wait.as_secs());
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
        let (agent, url) = self.agent_for(url)?;
        let request = Request::builder().method(verb).uri(url);
        let request = request.header(header::CONTENT_TYPE, "application/json").body(json)?;
        let mut response = agent.run(request)?;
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

    pub(crate) fn send_progress(&self, url: &str, json: &str) -> Result<()> {
        let (agent, url) = self.agent_for(url)?;
        let request = agent.put(url).config().timeout_global(Some(LONGEST_PROGRESS)).build();
        let mut response = request.content_type("application/json").send(json)?;
        response.body_mut().read_to_vec()?;
        ensure!(response.status().is_success(), "the answer was {}", response.status());
        Ok(())
    }

    /// A URL that ends in `#ca=FINGERPRINT` is called trusting that authority alone. Its certificate
    /// is fetched from whoever answers, with no secret in the request, and must have the fingerprint.
    fn agent_for<'a>(&self, url: &'a str) -> Result<(ureq::Agent, &'a str)> {
        let Some((url, fingerprint)) = url.split_once("#ca=") else {
            return Ok((self.usual.clone(), url));
        };
        let pinned = || self.pinned.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(agent) = pinned().get(fingerprint) {
            return Ok((agent.clone(), url));
        }
        let (address, _) = url.rsplit_once("/guest/").context("the URL is not one of calor's")?;
        let mut response = agent(None).get(format!("{address}/guest/ca")).call()?;
        let text = response.body_mut().with_config().limit(CERTIFICATE_BYTES).read_to_vec()?;
        let is_it = |it: &Certificate| hex::encode(digest(&SHA256, it.der())) == fingerprint;
        let certificate = Certificate::from_pem(&text).ok().filter(is_it);
        let certificate =
            certificate.context("whoever answers does not have this stack's certificate")?;
        let agent = agent(Some(RootCerts::new_with_certs(&[certificate])));
        pinned().insert(fingerprint.to_owned(), agent.clone());
        Ok((agent, url))
    }
}

/// With no roots it checks no certificate.
fn agent(roots: Option<RootCerts>) -> ureq::Agent {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is small")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(provider));
    let tls = match roots {
        Some(roots) => tls.root_certs(roots),
        None => tls.disable_verification(true),
    };
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("calor-agent/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_recv_response(Some(WAIT + Duration::from_secs(20)))
        .timeout_global(Some(Duration::from_secs(300)));
    config.build().new_agent()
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
