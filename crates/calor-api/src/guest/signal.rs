//! A guest's signal. It is acknowledged once it would survive a crash.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use calor_engine::mail::{Delivery, MailKind, MailQuery, SIGNAL_BYTES, Sender, Signal, Token};
use serde_json::json;

use super::{Guests, Refusal};

const LONGEST_UPLOAD: Duration = Duration::from_secs(120);

pub(super) async fn take(
    State(guests): State<Arc<Guests>>,
    Path(token): Path<String>,
    body: Body,
) -> Result<Json<serde_json::Value>, Refusal> {
    let (post, key) = (&*guests.post_office, Token::presented(&token).key());
    let kind = post.find_one(MailQuery::Key(&key)).await?.map(|mail| mail.kind);
    let kind = kind.filter(|kind| *kind != MailKind::Reader).ok_or_else(Refusal::unknown)?;
    let signal = Signal::parse(Sender::Guest, &read(body).await?)
        .map_err(|problem| Refusal(StatusCode::BAD_REQUEST, problem))?;
    match post.deliver(&key, signal).await? {
        Delivery::Stored => Ok(Json(json!({"signal": "recorded"}))),
        // A guest that lost our answer sends its result again, and should hear that all is well.
        Delivery::Full if kind == MailKind::Task => Ok(Json(json!({"signal": "repeated"}))),
        Delivery::Full => {
            Err(Refusal(StatusCode::CONFLICT, "the handle can hold no more signals".to_owned()))
        }
        Delivery::Unknown => Err(Refusal::unknown()),
    }
}

async fn read(body: Body) -> Result<axum::body::Bytes, Refusal> {
    let too_slow =
        |_| Refusal(StatusCode::REQUEST_TIMEOUT, "the signal came too slowly".to_owned());
    let read = tokio::time::timeout(LONGEST_UPLOAD, to_bytes(body, SIGNAL_BYTES)).await;
    read.map_err(too_slow)?.map_err(|_| {
        let problem = format!("a signal must come whole, and be at most {SIGNAL_BYTES} bytes long");
        Refusal(StatusCode::PAYLOAD_TOO_LARGE, problem)
    })
}
