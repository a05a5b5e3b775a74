//! Accepts connections, with or without TLS. A client that stalls is hung up on.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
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
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(200);

pub(super) fn acceptor(tls: &Tls) -> Result<TlsAcceptor, ServeError> {
    let load = || -> Result<_, Box<dyn std::error::Error>> {
        let chain = fs_err::read(&tls.certificate)?;
        let chain = CertificateDer::pem_slice_iter(&chain).collect::<Result<_, _>>()?;
        let key = PrivateKeyDer::from_pem_slice(&fs_err::read(&tls.key)?)?;
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange but needs no CMake")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = rustls::ServerConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
        Ok(builder.with_single_cert(chain, key)?)
    };
    load().map(|config| Arc::new(config).into()).map_err(|error| ServeError::Tls(error.to_string()))
}

pub(super) async fn answer(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let (closing, mut connections, mut stop) =
        (CancellationToken::new(), JoinSet::new(), pin!(stop));
    loop {
        let accepted = tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept() => accepted,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::error!(%error, "could not accept a connection");
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                continue;
            }
        };
        stream.set_nodelay(true).ok();
        let (tls, router, closing) = (tls.clone(), router.clone(), closing.clone());
        connections.spawn(async move {
            let Some(tls) = tls else { return serve_connection(stream, router, closing).await };
            if let Ok(Ok(stream)) = timeout(LONGEST_HANDSHAKE, tls.accept(stream)).await {
                serve_connection(stream, router, closing).await;
            }
        });
    }
    drop(listener);
    closing.cancel();
    timeout(LAST_REQUESTS, async { while connections.join_next().await.is_some() {} }).await.ok();
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    closing: CancellationToken,
) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(LONGEST_HEAD)
        .title_case_headers(true)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = pin!(connection);
    // An error here is the client's leaving, of which nothing more can be said.
    if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
