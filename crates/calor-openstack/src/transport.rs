//! The wire: one attempt at one request, with no policy of its own.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::{Client, ClientBuilder};
use url::{Host, Origin, Url};

use crate::ramp::{KEPT_IDLE, Ramp};
use crate::{Tls, tls};

const LARGEST_REPLY: usize = 256 << 20;

/// Carries requests to a cloud. It must neither repeat a request nor follow a redirect.
#[async_trait]
pub trait Transport: Send + Sync {
    /// The request's URI is absolute.
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError>;
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum TransportError {
    /// The cloud surely did not get the request.
    #[error("{0}")]
    NotSent(String),
    /// The cloud may have acted on it.
    #[error("{0}")]
    Unknown(String),
}

/// HTTP and HTTPS with kept connections. It obeys the proxy variables, except for loopback URLs.
pub struct HttpTransport {
    tls: Tls,
    /// By whether the URL is secure, then whether it is loopback. Each is built on first use,
    /// because loading the system's roots costs more than most commands do.
    clients: [[OnceLock<Result<Client, String>>; 2]; 2],
    ramps: Mutex<HashMap<Origin, Arc<Ramp>>>,
}

impl HttpTransport {
    pub fn new(tls: Tls) -> Self {
        Self { tls, clients: Default::default(), ramps: Mutex::default() }
    }

    fn client(&self, url: &Url) -> Result<&Client, String> {
        let (secure, loopback) = (url.scheme() == "https", is_loopback(url));
        let client = self.clients[usize::from(secure)][usize::from(loopback)].get_or_init(|| {
            let builder = client_builder()
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                .connect_timeout(Duration::from_secs(10))
                .pool_idle_timeout(KEPT_IDLE);
            let builder = if loopback { builder.no_proxy() } else { builder };
            let builder = match secure {
                true => tls::configure(&self.tls, builder)?,
                false => builder.tls_certs_only([]),
            };
            builder.build().map_err(root_cause)
        });
        client.as_ref().map_err(Clone::clone)
    }
}

#[async_trait]
impl Transport for HttpTransport {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let request = reqwest::Request::try_from(request).map_err(classify)?;
        let client = self.client(request.url()).map_err(TransportError::NotSent)?;
        let ramp = Arc::clone(self.ramps.lock().entry(request.url().origin()).or_default());
        let _in_use = ramp.admit().await;
        let mut reply = client.execute(request).await.map_err(classify)?;
        let body = read_within(&mut reply, LARGEST_REPLY).await.map_err(classify)?;
        let body = body.ok_or_else(|| {
            TransportError::Unknown(format!("the reply is larger than {} MiB", LARGEST_REPLY >> 20))
        })?;
        Ok(http::Response::from(reply).map(|_| body.into()))
    }
}

pub(crate) fn client_builder() -> ClientBuilder {
    // This fails only if the program has already chosen a provider.
    let _ = tls::provider().install_default();
    Client::builder().user_agent(concat!("calor/", env!("CARGO_PKG_VERSION")))
}

/// None if the body is longer than `limit`.
pub(crate) async fn read_within(
    reply: &mut reqwest::Response,
    limit: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => {
            address.to_canonical().is_loopback() || address.is_unspecified()
        }
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        None => false,
    }
}

fn classify(error: reqwest::Error) -> TransportError {
    if error.is_connect() || error.is_builder() {
        TransportError::NotSent(tls::explain(root_cause(error)))
    } else {
        TransportError::Unknown(root_cause(error))
    }
}

/// The outer layers only say that a request failed.
pub(crate) fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
