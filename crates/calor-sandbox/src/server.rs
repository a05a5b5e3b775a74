//! The sandbox on a socket.

use std::net::SocketAddr;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::response::Response;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::wire::Reply;
use crate::{Error, Sandbox};

const LARGEST_BODY: usize = 64 << 20;

pub(crate) async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    if !address.ip().is_loopback() {
        return Err(Error::NotLoopback(address));
    }
    let listener = TcpListener::bind(address).await;
    let bound =
        listener.and_then(|listener| listener.local_addr().map(|address| (listener, address)));
    bound.map_err(|source| Error::Listen { address, source })
}

/// Serves until the returned sender is dropped.
pub(crate) fn spawn(listener: TcpListener, sandbox: Sandbox) -> oneshot::Sender<()> {
    let (stop, stopped) = oneshot::channel();
    // A connection that refuses the option is only slower.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let router = axum::Router::new().fallback(answer).with_state(sandbox);
    tokio::spawn(
        axum::serve(listener, router)
            .with_graceful_shutdown(async { stopped.await.unwrap_or(()) })
            .into_future(),
    );
    stop
}

async fn answer(State(sandbox): State<Sandbox>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, LARGEST_BODY).await else {
        return Reply::html(413, "The body is cut short or larger than 64 MiB.").0.map(Body::from);
    };
    match sandbox.call(Request::from_parts(parts, body)).await {
        Ok(response) => response.map(Body::from),
        // A body that fails at once makes hyper close the connection before it has sent anything.
        Err(dropped) => {
            Response::new(Body::from_stream(futures_util::stream::iter([Err::<Bytes, _>(dropped)])))
        }
    }
}
