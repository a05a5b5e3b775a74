//! Reads a request's body, within limits of time and size.

use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::StatusCode;

use crate::error::{ApiError, Result};

const LONGEST_UPLOAD: Duration = Duration::from_secs(120);

/// The error has status 408 or 413.
pub async fn read_body(body: Body, limit: usize) -> Result<Bytes> {
    match tokio::time::timeout(LONGEST_UPLOAD, to_bytes(body, limit)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(_)) => {
            let message = format!("a body must come whole, and be at most {limit} bytes long");
            Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "RequestLimitExceeded", message))
        }
        Err(_) => {
            let message = "the body came too slowly";
            Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "HTTPRequestTimeout", message))
        }
    }
}
