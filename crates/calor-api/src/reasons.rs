//! Why a stack has failed, in Heat's format. Callers match on it, and read a resource's path in it.

use calor_engine::{Action, Blame, ResourceRecord};
use calor_model::DiagnosticKind;

use crate::service::shown_name;

/// `Resource ACTION failed: ERROR: PATH: MESSAGE`.
struct Reason {
    action: Action,
    error: Option<&'static str>,
    path: String,
    message: String,
}

/// A [`calor_engine::Wording`].
pub(crate) fn of_failure(blame: &Blame) -> Vec<String> {
    let (error, message) = match &blame.kind {
        DiagnosticKind::InError { status, cause } => {
            ("ResourceInError", format!("Went to status {status} due to \"{cause}\""))
        }
        DiagnosticKind::Refused(status) => (refusal(*status), blame.message.clone()),
        DiagnosticKind::OverBudget => ("RequestLimitExceeded", blame.message.clone()),
        _ => ("Error", blame.message.clone()),
    };
    let path = step(blame.modules.last().map(AsRef::as_ref), &blame.name);
    let mut reason = Reason { action: blame.action, error: Some(error), path, message };
    let mut reasons = vec![reason.to_string()];
    for (depth, module) in blame.modules.iter().enumerate().rev() {
        let path = step(blame.modules[..depth].last().map(AsRef::as_ref), &module.name);
        // Only a stack that was doing the same as the one inside it joins their paths.
        reason = match module.status.action {
            action if action == reason.action => {
                Reason { path: path + "." + &reason.path, ..reason }
            }
            action => Reason { action, error: None, path, message: reason.to_string() },
        };
        reasons.push(reason.to_string());
    }
    reasons.reverse();
    reasons
}

fn step(module: Option<&ResourceRecord>, name: &str) -> String {
    match shown_name(module, name) {
        Some(shown) => format!("resources.{shown}"),
        None if name.bytes().all(|byte| byte.is_ascii_digit()) => format!("resources[{name}]"),
        None => format!("resources.{name}"),
    }
}

/// What OpenStack's clients call it.
fn refusal(status: u16) -> &'static str {
    match status {
        400 => "BadRequest",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        409 => "Conflict",
        413 => "OverLimit",
        429 => "RateLimit",
        503 => "ServiceUnavailable",
        _ => "ClientException",
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Resource {} failed: ", self.action.name())?;
        self.error.iter().try_for_each(|error| write!(formatter, "{error}: "))?;
        write!(formatter, "{}: {}", self.path, self.message)
    }
}
