//! Puts the service on a socket, and takes it off again.

pub(crate) mod connections;
mod requests;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use calor_engine::StackQuery;
use calor_resources::protocol::WEBHOOK_PATH;
use tokio::net::TcpListener;

pub(crate) use requests::RouteName;

use crate::error::{ApiError, Result};
use crate::{Authentication, Service, guest, heat};

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("a service with no authentication listens on loopback only")]
    Exposed,
    #[error("could not use the TLS certificate and key: {0}")]
    Tls(String),
    #[error(transparent)]
    Authority(#[from] guest::AuthorityError),
    #[error("could not listen")]
    Listen(#[source] std::io::Error),
}

/// Answers requests until `stop` ends. It then drains: operations get time to finish, and those
/// that do not are left for another replica or the next start.
pub async fn serve(
    service: Arc<Service>,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> Result<(), ServeError> {
    serve_with(service, Router::new(), None, listener, stop).await
}

/// As [`serve`], with the routes of `pages` beside the API's. A service that has no certificate in
/// its settings speaks TLS by `authority` to those who ask for it.
pub async fn serve_with(
    service: Arc<Service>,
    pages: Router,
    authority: Option<&guest::Authority>,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> Result<(), ServeError> {
    let address = listener.local_addr().map_err(ServeError::Listen)?;
    if service.settings.authentication == Authentication::None && !address.ip().is_loopback() {
        return Err(ServeError::Exposed);
    }
    let (security, routes) = match &service.settings.tls {
        Some(tls) => (connections::from_files(tls)?, Router::new()),
        None => guest::Authority::offer(authority)?,
    };
    tracing::info!(%address, tls = service.settings.tls.is_some(), "listening");
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    // Guests and readers are answered throughout the drain.
    let drained = service.clone().run(stop);
    connections::answer(listener, security, router(&service, pages.merge(routes)), drained).await;
    Ok(())
}

/// All that the service answers, with the routes of `pages`.
pub fn router(service: &Arc<Service>, pages: Router) -> Router {
    let guests = guest::router(service.store.signal_store(), guest::agent_beside_calor());
    let guests =
        guests.route_layer(middleware::from_fn_with_state(service.clone(), webhook::call_signed));
    heat::router()
        .route(&format!("{WEBHOOK_PATH}{{token}}"), post(webhook::call).put(webhook::call))
        .route("/healthz", get(async || "alive\n"))
        .route("/readyz", get(readiness))
        .route("/healthcheck", get(async |service| readiness(service).await.map(|_| "OK")))
        .route("/metrics", get(metrics))
        .with_state(service.clone())
        .merge(guests)
        .merge(pages)
        .layer(middleware::from_fn_with_state(service.clone(), requests::track))
}

async fn readiness(State(service): State<Arc<Service>>) -> Result<&'static str> {
    service.refuse_if_draining()?;
    // The store itself waits out a restart of its database.
    let read = service.store.select(StackQuery::Id(uuid::Uuid::nil()));
    let read = tokio::time::timeout(Duration::from_secs(2), read).await;
    read.map_err(|_| ApiError::unavailable("the state does not answer"))??;
    Ok("ready\n")
}

async fn metrics(State(service): State<Arc<Service>>) -> Result<Response> {
    let text = service.metrics.text().map_err(|error| ApiError::internal(&error))?;
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, format)], text).into_response())
}
