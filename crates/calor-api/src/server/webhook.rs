//! A scaling policy's webhook. Its token is all the authority there is, and its body is not read.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use calor_engine::guest::Token;
use calor_engine::{RecordId, StackRecord};
use calor_resources::scaling::Verdict;
use serde_json::json;

use crate::Service;
use crate::error::{ApiError, Result};

pub(super) async fn call(
    State(service): State<Arc<Service>>,
    Path(token): Path<String>,
) -> Result<Json<serde_json::Value>> {
    let unknown =
        || ApiError::new(StatusCode::NOT_FOUND, "HTTPNotFound", "there is nothing at this URL");
    let (stack, policy) =
        service.policy_with(&Token::presented(&token).key()).await?.ok_or_else(unknown)?;
    resize(service, stack, policy).await
}

/// Takes the URL that Heat had signed for an imported policy. Any other such URL is a guest's.
pub(super) async fn call_signed(
    State(service): State<Arc<Service>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let is_signal =
        request.method() == Method::POST && request.uri().path().starts_with("/v1/signal/");
    let query = request.uri().query().filter(|_| is_signal).unwrap_or_default();
    let key =
        url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "AWSAccessKeyId");
    if let Some(key) = key.map(|(_, token)| Token::presented(&token).key())
        && let Some((stack, policy)) = service.policy_with(&key).await?
    {
        return Ok(resize(service, stack, policy).await?.into_response());
    }
    Ok(next.run(request).await)
}

async fn resize(
    service: Arc<Service>,
    stack: StackRecord,
    policy: RecordId,
) -> Result<Json<serde_json::Value>> {
    // A caller that hangs up must not stop it halfway.
    let scaled = tokio::spawn(async move { service.scale(&stack, policy, None).await }).await;
    let verdict = scaled.map_err(|error| ApiError::internal(&error))?.map_err(|error| {
        match error.status {
            // A plan's errors quote the template, which the token gives no right to read.
            StatusCode::BAD_REQUEST => {
                tracing::warn!(error = error.message, "a webhook was refused");
                ApiError::bad("the group cannot be resized; the stack's events tell why")
            }
            _ => error,
        }
    })?;
    Ok(Json(match verdict {
        Verdict::Resize(resize) => {
            json!({"resizing": true, "reason": resize.reason})
        }
        Verdict::Ignored(reason) => json!({"resizing": false, "reason": reason}),
    }))
}
