//! Accepts connections, with or without TLS. A client that stalls is hung up on.

use std::any::Any;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::ServeError;
use crate::Tls;

const LONGEST_HANDSHAKE: Duration = Duration::from_secs(10);
/// It also ends idle connections, so it is longer than load balancers keep theirs.
const LONGEST_HEAD: Duration = Duration::from_secs(75);
/// How long requests in flight get at the end. Guests' long polls never finish by themselves.
const LAST_REQUESTS: Duration = Duration::from_secs(2);
/// The first byte of a TLS handshake, with which no HTTP request begins.
const HANDSHAKE: u8 = 0x16;

/// On a request that came over TCP: where from.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub IpAddr);

#[derive(Clone)]
pub(crate) enum Security {
    Plain,
    Tls(TlsAcceptor),
    /// Whichever the client begins with.
    Either(TlsAcceptor),
}

pub(super) fn from_files(tls: &Tls) -> Result<Security, ServeError> {
    let load = || -> Result<_, Box<dyn std::error::Error>> {
        let chain = fs_err::read(&tls.certificate)?;
        let chain = CertificateDer::pem_slice_iter(&chain).collect::<Result<_, _>>()?;
        Ok(acceptor(chain, PrivateKeyDer::from_pem_slice(&fs_err::read(&tls.key)?)?)?)
    };
    load().map(Security::Tls).map_err(|error| ServeError::Tls(error.to_string()))
}

pub(crate) fn acceptor(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<TlsAcceptor, rustls::Error> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange but needs no CMake")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = rustls::ServerConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
    Ok(Arc::new(builder.with_single_cert(chain, key)?).into())
}

pub(crate) async fn answer(
    mut listener: impl Listener,
    security: Security,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let (closing, mut connections, mut stop) =
        (CancellationToken::new(), JoinSet::new(), pin!(stop));
    loop {
        let (stream, address) = tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept() => accepted,
        };
        let peer = (&address as &dyn Any).downcast_ref::<SocketAddr>().map(|it| Peer(it.ip()));
        connections.spawn(greet(stream, peer, security.clone(), router.clone(), closing.clone()));
    }
    drop(listener);
    closing.cancel();
    timeout(LAST_REQUESTS, async { while connections.join_next().await.is_some() {} }).await.ok();
}

async fn greet(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: Option<Peer>,
    security: Security,
    router: Router,
    closing: CancellationToken,
) {
    // One byte is all that has to be put back.
    let mut stream = BufReader::with_capacity(1, stream);
    let tls = match security {
        Security::Plain => None,
        Security::Tls(tls) => Some(tls),
        Security::Either(tls) => match timeout(LONGEST_HEAD, stream.fill_buf()).await {
            Ok(Ok(first)) => (first == [HANDSHAKE]).then_some(tls),
            _ => return,
        },
    };
    let Some(tls) = tls else { return serve_connection(stream, peer, router, closing).await };
    if let Ok(Ok(stream)) = timeout(LONGEST_HANDSHAKE, tls.accept(stream)).await {
        serve_connection(stream, peer, router, closing).await;
    }
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: Option<Peer>,
    router: Router,
    closing: CancellationToken,
) {
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        peer.into_iter().for_each(|peer| _ = request.extensions_mut().insert(peer));
        routes.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(LONGEST_HEAD)
        .title_case_headers(true)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    // An error here is the client's leaving, of which nothing more can be said.
    if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
