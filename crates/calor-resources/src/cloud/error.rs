use calor_core::{Failure, FailureKind};
use calor_model::{DiagnosticKind, Problem, Step};
use calor_openstack::{Error, ErrorKind};

pub(crate) type Outcome<T = ()> = Result<T, StepError>;

/// A failure that keeps the client's class of error until it reaches the engine.
#[derive(Debug)]
pub(crate) enum StepError {
    Cloud(Error),
    Other(Failure),
}

impl StepError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Failure::new(message).into()
    }

    pub(crate) fn hinting(message: impl Into<String>, hint: &str) -> Self {
        Failure::new(message).with_hint(hint.to_owned()).into()
    }

    pub(crate) fn is(&self, kind: ErrorKind) -> bool {
        matches!(self, StepError::Cloud(error) if error.kind() == kind)
    }

    /// As the reason to refuse a whole resource in a plan.
    pub(crate) fn into_problem(self) -> Problem {
        let Failure { message, hint, .. } = self.into();
        Problem::error(None::<Step>, message).with_hint(hint)
    }

    pub(super) fn into_unread(self) -> Failure {
        let is_denied = self.is(ErrorKind::Forbidden) && self.is_lasting();
        let failure = Failure::from(self);
        if is_denied { Failure { kind: FailureKind::Denied, ..failure } } else { failure }
    }

    /// The cloud does not offer this, or not to us.
    pub(crate) fn is_lasting(&self) -> bool {
        matches!(self, StepError::Cloud(error) if error.is_refusal() && !error.is_from_proxy())
            || self.is(ErrorKind::Unsupported)
    }
}

impl From<Error> for StepError {
    fn from(error: Error) -> Self {
        StepError::Cloud(error)
    }
}

impl From<Failure> for StepError {
    fn from(failure: Failure) -> Self {
        StepError::Other(failure)
    }
}

impl From<StepError> for Failure {
    fn from(error: StepError) -> Self {
        let error = match error {
            StepError::Cloud(error) => error,
            StepError::Other(failure) => return failure,
        };
        let kind = match error.kind() {
            ErrorKind::OutcomeUnknown if error.will_recur() => FailureKind::Recurring,
            ErrorKind::OutcomeUnknown => FailureKind::Uncertain,
            ErrorKind::NotFound => FailureKind::NotFound,
            _ => FailureKind::Final,
        };
        let hint = (error.kind() == ErrorKind::Quota)
            .then(|| "free some of the project's resources, or ask for a higher quota".to_owned());
        let diagnostic_kind = error.status().map(DiagnosticKind::Refused).unwrap_or_default();
        Failure { diagnostic_kind, ..Failure::of_kind(kind, error.to_string()) }.with_hint(hint)
    }
}
