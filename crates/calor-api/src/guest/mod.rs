//! What guests call. The token in a URL is all the authority there is, and is good for one resource.
//!
//! | Route | |
//! |---|---|
//! | `GET`, `HEAD /guest/metadata/TOKEN` | a server's metadata, with long polling |
//! | `POST`, `PUT /guest/signal/TOKEN` | a deployment's result, or a signal to a wait handle |
//! | `PUT /guest/progress/TOKEN` | how far a deployment has come, with its latest output |
//! | `GET /v1/`, `POST /v1/signal/ARN`, `PUT /v1/waitcondition/ARN` | the same two, as CloudFormation's tools call them |
//! | `GET /guest/calor-agent` | the agent's executable |
//! | `GET /guest/ca` | the certificate of the [`Authority`], if there is one |
//!
//! Nothing is kept here that matters, so any process that shares the store can answer.

mod authority;
mod cfn;
mod metadata;
mod signal;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use calor_engine::StoreError;
use calor_engine::guest::{EndpointKey, SignalStore};
use calor_resources::protocol::{METADATA_PATH, PROGRESS_PATH, SIGNAL_PATH};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::OnceCell;
use tokio::time::Instant;

pub use self::authority::{Authority, AuthorityError};
use crate::server::connections;

/// `agent` is the executable to serve; see [`agent_beside_calor`].
pub fn router(signal_store: Arc<dyn SignalStore>, agent: Option<PathBuf>) -> Router {
    let agent = agent.map(|path| (path, OnceCell::new()));
    Router::new()
        .route(&format!("{METADATA_PATH}{{token}}"), get(metadata::read))
        .route(&format!("{SIGNAL_PATH}{{token}}"), post(signal::take).put(signal::take))
        .route(&format!("{PROGRESS_PATH}{{token}}"), put(signal::take_progress))
        .route("/v1/", get(cfn::describe))
        .route("/v1/signal/{*arn}", post(cfn::signal))
        .route("/v1/waitcondition/{*arn}", put(cfn::signal))
        .route("/guest/calor-agent", get(serve_agent))
        .with_state(Arc::new(Guests { signal_store, agent, callers: Mutex::default() }))
}

/// Answers on `listener` until `stop` ends. With an authority it speaks TLS to those who ask for it.
pub fn serve<L: axum::serve::Listener, F: Future<Output = ()>>(
    listener: L,
    router: Router,
    authority: Option<&Authority>,
    stop: F,
) -> Result<impl Future<Output = ()> + use<L, F>, AuthorityError> {
    let (security, routes) = Authority::offer(authority)?;
    Ok(connections::answer(listener, security, router.merge(routes), stop))
}

/// Where a release puts `calor-agent`: in the folder of the running executable.
pub fn agent_beside_calor() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.with_file_name("calor-agent"))
}

struct Guests {
    signal_store: Arc<dyn SignalStore>,
    /// Read once, and shared by all who download it.
    agent: Option<(PathBuf, OnceCell<axum::body::Bytes>)>,
    /// What this process last recorded of each server's calls, and when.
    callers: Mutex<HashMap<EndpointKey, (u64, Instant)>>,
}

struct Refusal(StatusCode, String);

impl Refusal {
    /// The one answer for a token that never was, is spent, or is good for something else.
    fn unknown() -> Self {
        Self(StatusCode::NOT_FOUND, "there is nothing at this URL".to_owned())
    }
}

/// Guests repeat a request that gets 503.
impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        tracing::error!(error = &error as &dyn std::error::Error, "could not answer a guest");
        Self(StatusCode::SERVICE_UNAVAILABLE, "the state cannot be reached; try again".to_owned())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

async fn serve_agent(State(guests): State<Arc<Guests>>) -> Result<Response, Refusal> {
    let missing =
        || Refusal(StatusCode::NOT_FOUND, "there is no `calor-agent` beside `calor`".to_owned());
    let (path, bytes) = guests.agent.as_ref().ok_or_else(missing)?;
    let read = bytes.get_or_try_init(async || tokio::fs::read(path).await.map(Into::into)).await;
    let bytes = read.map_err(|_| missing())?.clone();
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], bytes).into_response())
}
