//! A guest's signal. It is acknowledged once it would survive a crash.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use calor_engine::mail::{Delivery, MailKind, MailQuery, SIGNAL_BYTES, Sender, Signal, Token};
use serde_json::json;

use super::{Guests, Refusal};
use crate::read_body;

pub(super) async fn take(
    State(guests): State<Arc<Guests>>,
    Path(token): Path<String>,
    body: Body,
) -> Result<Json<serde_json::Value>, Refusal> {
    let (post, key) = (&*guests.post_office, Token::presented(&token).key());
    let kind = post.find_one(MailQuery::Key(&key)).await?.map(|mail| mail.kind);
    let kind = kind.filter(|kind| *kind != MailKind::Reader).ok_or_else(Refusal::unknown)?;
    let body = read_body(body, SIGNAL_BYTES).await;
    let body = body.map_err(|fault| Refusal(fault.status, fault.message))?;
    let signal = Signal::parse(Sender::Guest, &body)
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
