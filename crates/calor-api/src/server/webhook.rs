//! A scaling policy's webhook. Its token is all the authority there is, and its body is not read.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use calor_engine::guest::Token;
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
    // A caller that hangs up must not stop it halfway.
    let scaled = tokio::spawn(async move { service.scale(&stack, policy).await }).await;
    let verdict = scaled.map_err(|error| ApiError::internal(&error))?.map_err(|error| {
        match error.status {
            // A plan's errors quote the template, which the token gives no right to read.
            StatusCode::BAD_REQUEST => {
                tracing::warn!(error = error.message, "a webhook was refused");
                ApiError::bad("the group cannot be resized; a signal through the API tells why")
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
