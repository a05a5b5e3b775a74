//! The sandbox on a socket.

use std::net::SocketAddr;

use axum::body::Body;
use axum::http::{Request, Response};
use axum::serve::{Listener, ListenerExt};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use crate::wire::Reply;
use crate::{ConnectionDropped, Error, Sandbox};

const LARGEST_BODY: usize = 64 << 20;

pub(crate) async fn bind(address: SocketAddr) -> Result<(impl Listener, SocketAddr), Error> {
    if !address.ip().is_loopback() {
        return Err(Error::NotLoopback(address));
    }
    let listener = TcpListener::bind(address).await;
    let bound =
        listener.and_then(|listener| listener.local_addr().map(|address| (listener, address)));
    let (listener, bound) = bound.map_err(|source| Error::Listen { address, source })?;
    // A connection that refuses the option is only slower.
    Ok((listener.tap_io(|stream| drop(stream.set_nodelay(true))), bound))
}

/// Serves until the returned sender is dropped.
pub(crate) fn spawn(mut listener: impl Listener, sandbox: Sandbox) -> oneshot::Sender<()> {
    let (stop, mut stopped) = oneshot::channel();
    tokio::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let (stream, _) = tokio::select! {
                _ = &mut stopped => break,
                Some(_) = connections.join_next() => continue,
                accepted = Listener::accept(&mut listener) => accepted,
            };
            let sandbox = sandbox.clone();
            let service = service_fn(move |request| answer(sandbox.clone(), request));
            let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
            connections.spawn(connection);
        }
    });
    stop
}

/// On an error hyper closes the connection with nothing sent, whatever the method.
async fn answer(
    sandbox: Sandbox,
    request: Request<Incoming>,
) -> Result<Response<Body>, ConnectionDropped> {
    let (parts, body) = request.into_parts();
    let reply = match axum::body::to_bytes(Body::new(body), LARGEST_BODY).await {
        Ok(body) => sandbox.call(Request::from_parts(parts, body)).await?,
        Err(_) => Reply::html(413, "The body is cut short or larger than 64 MiB.").0,
    };
    Ok(reply.map(Body::from))
}
