//! Why a request is refused, in the shape of Heat's error bodies.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use calor_engine::{EngineError, FailureKind, Obstacle, StoreError};
use calor_model::Diagnostic;
use serde_json::json;

pub(crate) type Result<T, E = ApiError> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct ApiError {
    pub status: StatusCode,
    /// Heat's name for this kind of error. Clients branch on it.
    pub kind: &'static str,
    pub message: String,
}

impl ApiError {
    const DAMAGED: &str = "StateDamaged";

    pub fn new(status: StatusCode, kind: &'static str, message: impl Into<String>) -> Self {
        Self { status, kind, message: message.into() }
    }

    pub fn bad(message: impl Into<String>) -> Self {
        Self::refused("HTTPBadRequest", message)
    }

    pub(crate) fn refused(kind: &'static str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, kind, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Forbidden", message)
    }

    /// `what` is a noun, such as "stack".
    pub(crate) fn missing(kind: &'static str, what: &str, name: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, kind, format!("{what} not found: {name}"))
    }

    pub fn no_stack(name: &str) -> Self {
        Self::missing("EntityNotFound", "stack", name)
    }

    pub fn busy(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "ActionInProgress", message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "ServiceUnavailable", message)
    }

    /// The cause is logged and not shown, as it may describe the server.
    pub fn internal(cause: &dyn std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request failed");
        let message = "calor failed; its log has the cause under this request's id";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "InternalError", message)
    }

    /// A row of the state cannot be read, which no retry mends.
    pub(crate) fn is_damage(&self) -> bool {
        self.kind == Self::DAMAGED
    }

    /// The errors among `diagnostics`, if there are any.
    pub fn of_mistakes(diagnostics: &[Diagnostic]) -> Option<Self> {
        let errors = || diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        let (kind, words) = crate::heat_errors::of_mistake(errors().next()?);
        let lines = crate::mistakes::in_lines(errors());
        Some(Self::refused(kind, words.map_or(String::new(), |words| words + " ") + &lines))
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        if let StoreError::Busy { name, .. } = &error {
            return Self::busy(format!("stack `{name}` is busy with another operation"));
        }
        if let StoreError::Damaged { .. } = &error {
            let message = format!("{error}: the service's operator has to drop or mend it");
            return Self::new(StatusCode::CONFLICT, Self::DAMAGED, message);
        }
        tracing::error!(error = &error as &dyn std::error::Error, "the store failed");
        Self::unavailable("the state cannot be reached; try again")
    }
}

impl From<EngineError> for ApiError {
    fn from(error: EngineError) -> Self {
        let message = error.to_string();
        match error {
            EngineError::Store(error) => error.into(),
            EngineError::LeaseLost { cause, .. } => (*cause).into(),
            EngineError::NotAdmitted { obstacle: Obstacle::Unfinished, .. } => Self::busy(message),
            EngineError::NotAdmitted { .. } => Self::refused("NotSupported", message),
            EngineError::DuplicateStack { .. } => {
                let advice = "adopt or delete them, or choose another name";
                Self::new(StatusCode::CONFLICT, "StackExists", format!("{message}: {advice}"))
            }
            EngineError::PendingMove { .. } | EngineError::PendingImport(_) => {
                Self::refused("StackValidationFailed", format!("{message}: send a template"))
            }
            EngineError::Invalid(diagnostics) => {
                Self::of_mistakes(&diagnostics).unwrap_or_else(|| Self::bad(message))
            }
            EngineError::Cloud(failure) if failure.kind == FailureKind::Uncertain => {
                Self::unavailable(message)
            }
            EngineError::NoStack(name) => Self::no_stack(&name),
            EngineError::Stale(_) | EngineError::Unreviewed(_) | EngineError::Superseded => {
                Self::busy(message)
            }
            EngineError::Source(_) => Self::internal(&message),
            _ => Self::refused("StackValidationFailed", message),
        }
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        // Its text may quote a secret.
        Self::internal(&format_args!("a record does not fit its format: {:?}", error.classify()))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let is_passing = [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE];
        let retry = is_passing.contains(&self.status).then_some([(header::RETRY_AFTER, "5")]);
        // Heat's client shows `error.message`, and other clients `explanation`.
        let body = json!({
            "code": self.status.as_u16(),
            "title": self.status.canonical_reason(),
            "explanation": self.message,
            "error": {"type": self.kind, "traceback": null, "message": self.message},
        });
        (self.status, retry, Json(body)).into_response()
    }
}
