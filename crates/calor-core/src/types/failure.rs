use calor_model::{Diagnostic, DiagnosticKind, Span};

/// Why something could not be done to a resource. The engine adds the address and the template
/// line, and masks the resource's secrets.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    /// For a cloud's refusal: what was asked, the cloud's own words and the request id.
    pub message: String,
    pub hint: Option<String>,
    pub diagnostic_kind: DiagnosticKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The request surely had no effect, and repeating it would not help.
    Final,
    /// As `Final`, because the thing named does not exist.
    NotFound,
    /// As `Final`, because the service does not let this user read it. Only `observe` fails so.
    Denied,
    /// As `Final`, because the thing takes no such change. Only `disown` fails so.
    Immutable,
    /// The request may have taken effect, or may yet. After a create the engine searches for the
    /// marker; any other step it calls again.
    Uncertain,
    /// The request was answered and may have taken effect, but repeating it would not help. After a
    /// create the engine searches for the marker, and sends nothing more.
    Recurring,
    /// The cloud's build ended in error, so the resource was never of use and holds nothing. The
    /// engine deletes it and makes it again. Only `finish` fails so.
    BuildFailed,
    /// The operation was stopped. Nothing is wrong with the resource.
    Interrupted,
}

/// The store may be back in a moment, and every step that reads it can be repeated. Damage lasts.
impl From<crate::StoreError> for Failure {
    fn from(error: crate::StoreError) -> Self {
        let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}"));
        let kind = match error {
            crate::StoreError::Damaged { .. } => FailureKind::Final,
            _ => FailureKind::Uncertain,
        };
        Self::of_kind(kind, format!("{error}{}", cause.unwrap_or_default()))
    }
}

impl From<crate::IllegalTransition> for Failure {
    fn from(error: crate::IllegalTransition) -> Self {
        Self::new(error.to_string()).with_hint("this is a bug; please report it".to_owned())
    }
}

impl From<Diagnostic> for Failure {
    fn from(Diagnostic { kind, message, hint, .. }: Diagnostic) -> Self {
        Self { kind: FailureKind::Final, message, hint, diagnostic_kind: kind }
    }
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(FailureKind::Final, message)
    }

    pub fn of_kind(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, diagnostic_kind: DiagnosticKind::Other }
    }

    /// `what` is wanted, and is a part of another stack's resource.
    pub fn held(what: &str, whose: &str) -> Self {
        Self::new(format!("{what} belongs to what is already {whose}"))
            .with_hint("have that stack let go of it first".to_owned())
    }

    /// See [`super::ResourceType::consumes`].
    pub fn consuming(property: &str, id: &str) -> Self {
        let message = format!(
            "{property} {id} is not this stack's, and the cloud would delete it with this resource"
        );
        Self::new(message).with_hint(format!("make the {property} in this stack, or import it"))
    }

    pub fn at(self, span: &Span) -> Diagnostic {
        Diagnostic::error(span, self.message).with_kind(self.diagnostic_kind).with_hint(self.hint)
    }

    pub fn with_hint(self, hint: impl Into<Option<String>>) -> Self {
        Self { hint: hint.into().or(self.hint), ..self }
    }
}
