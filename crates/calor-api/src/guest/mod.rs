//! What guests call. The token in a URL is all the authority there is, and is good for one resource.
//!
//! | Route | |
//! |---|---|
//! | `GET`, `HEAD /guest/metadata/TOKEN` | a server's metadata, with long polling |
//! | `POST`, `PUT /guest/signal/TOKEN` | a deployment's result, or a signal to a wait handle |
//! | `GET /v1/`, `POST /v1/signal/ARN`, `PUT /v1/waitcondition/ARN` | the same two, as CloudFormation's tools call them |
//! | `GET /guest/calor-agent` | the agent's executable |
//!
//! Nothing is kept here that matters, so any process that shares the store can answer.

mod cfn;
mod metadata;
mod signal;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use calor_engine::StoreError;
use calor_engine::guest::{EndpointKey, SignalStore};
use calor_resources::protocol::{METADATA_PATH, SIGNAL_PATH};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::OnceCell;

/// `agent` is the executable to serve; see [`agent_beside_calor`].
pub fn router(signal_store: Arc<dyn SignalStore>, agent: Option<PathBuf>) -> Router {
    let agent = agent.map(|path| (path, OnceCell::new()));
    Router::new()
        .route(&format!("{METADATA_PATH}{{token}}"), get(metadata::read))
        .route(&format!("{SIGNAL_PATH}{{token}}"), post(signal::take).put(signal::take))
        .route("/v1/", get(cfn::describe))
        .route("/v1/signal/{*arn}", post(cfn::signal))
        .route("/v1/waitcondition/{*arn}", axum::routing::put(cfn::signal))
        .route("/guest/calor-agent", get(serve_agent))
        .with_state(Arc::new(Guests { signal_store, agent, callers: Mutex::default() }))
}

/// Where a release puts `calor-agent`: in the folder of the running executable.
pub fn agent_beside_calor() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.with_file_name("calor-agent"))
}

struct Guests {
    signal_store: Arc<dyn SignalStore>,
    /// Read once, and shared by all who download it.
    agent: Option<(PathBuf, OnceCell<axum::body::Bytes>)>,
    /// Servers whose first call is known to be recorded.
    callers: Mutex<HashSet<EndpointKey>>,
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
