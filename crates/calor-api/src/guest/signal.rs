//! A guest's signal. It is acknowledged once it would survive a crash.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use calor_engine::guest::{
    Delivery, EndpointKind, EndpointQuery, SIGNAL_BYTES, Sender, Signal, Token,
};
use serde_json::json;

use super::{Guests, Refusal};
use crate::read_body;

pub(super) async fn take(
    State(guests): State<Arc<Guests>>,
    Path(token): Path<String>,
    body: Body,
) -> Result<Json<serde_json::Value>, Refusal> {
    let (signal_store, key) = (&*guests.signal_store, Token::presented(&token).key());
    let kind = signal_store.find_one(EndpointQuery::Key(&key)).await?.map(|endpoint| endpoint.kind);
    let kind = kind.filter(|kind| *kind != EndpointKind::Reader).ok_or_else(Refusal::unknown)?;
    match signal_store.deliver(&key, read(body).await?).await? {
        Delivery::Stored => Ok(Json(json!({"signal": "recorded"}))),
        // A guest that lost our answer sends its result again, and should hear that all is well.
        Delivery::Full if kind == EndpointKind::Task => Ok(Json(json!({"signal": "repeated"}))),
        Delivery::Full => {
            Err(Refusal(StatusCode::CONFLICT, "the handle can hold no more signals".to_owned()))
        }
        Delivery::Unknown => Err(Refusal::unknown()),
    }
}

/// Only the latest is kept, so a run's output takes little room however long it goes on.
pub(super) async fn take_progress(
    State(guests): State<Arc<Guests>>,
    Path(token): Path<String>,
    body: Body,
) -> Result<Json<serde_json::Value>, Refusal> {
    let (signal_store, key) = (&*guests.signal_store, Token::presented(&token).key());
    let endpoint = signal_store.find_one(EndpointQuery::Key(&key)).await?;
    endpoint.filter(|it| it.kind == EndpointKind::Task).ok_or_else(Refusal::unknown)?;
    signal_store.set_status(&key, read(body).await?).await?;
    Ok(Json(json!({"progress": "recorded"})))
}

async fn read(body: Body) -> Result<Signal, Refusal> {
    let body = read_body(body, SIGNAL_BYTES).await;
    let body = body.map_err(|error| Refusal(error.status, error.message))?;
    Signal::parse(Sender::Guest, &body).map_err(|it| Refusal(StatusCode::BAD_REQUEST, it))
}
