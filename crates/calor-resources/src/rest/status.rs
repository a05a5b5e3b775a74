use std::fmt;

use calor_model::DiagnosticKind;
use serde_json::Value as Json;

use crate::cloud::Text;

/// How an item's status reads. Case does not matter, and a status that is not listed is usable,
/// unless it begins with `error` or ends in `_FAILED`. Start from [`Status::PLAIN`].
#[derive(Clone, Copy)]
pub(crate) struct Status {
    pub(crate) field: &'static str,
    pub(crate) pending: &'static [&'static str],
    /// Past repair. After any other error the resource is kept, as it may still hold data.
    pub(crate) broken: &'static [&'static str],
    /// Being deleted. If there are none, a delete is complete when its request returns.
    pub(crate) going: &'static [&'static str],
    pub(crate) gone: &'static [&'static str],
    /// A field that names the task under way, if there is one.
    pub(crate) task: Option<&'static str>,
    /// A JSON pointer to the cloud's words about an error.
    pub(crate) reason: Option<&'static str>,
}

/// What the cloud says of an item that has failed. As text it completes "the server is".
pub(crate) struct Fault {
    pub(super) status: String,
    pub(super) reason: Option<String>,
    /// Nova gives one beside its reason.
    pub(super) code: Option<i64>,
}

pub(crate) enum State {
    Ready,
    Pending,
    Failed { why: Fault, is_broken: bool },
    Going,
    Gone,
}

impl Status {
    pub(crate) const PLAIN: Self = Self {
        field: "status",
        pending: &[],
        broken: &["error"],
        going: &[],
        gone: &[],
        task: None,
        reason: None,
    };

    pub(super) fn state(&self, item: &Json) -> State {
        let status = item[self.field].str();
        let task = self.task.map(|field| item[field].str()).unwrap_or_default();
        let among = |word: &str, list: &[&str]| list.iter().any(|it| it.eq_ignore_ascii_case(word));
        let is_broken = among(status, self.broken);
        if among(status, self.gone) {
            State::Gone
        } else if among(status, self.going) || among(task, self.going) {
            State::Going
        } else if status.is_empty() || among(status, self.pending) {
            State::Pending
        } else if is_broken
            || status.to_ascii_lowercase().starts_with("error")
            || status.ends_with("_FAILED")
        {
            let reason = self.reason.and_then(|pointer| item.pointer(pointer)?.text());
            let reason = reason.map(|reason| reason.trim().to_owned());
            let code = item["fault"]["code"].as_i64();
            State::Failed { why: Fault { status: status.to_owned(), reason, code }, is_broken }
        } else if task.is_empty() || task == "NONE" {
            State::Ready
        } else {
            State::Pending
        }
    }
}

impl Fault {
    pub(super) fn kind(&self) -> DiagnosticKind {
        let reason = self.reason.as_deref().unwrap_or("Unknown");
        let coded = self.code.map(|code| format!("Message: {reason}, Code: {code}"));
        let cause = coded.as_deref().unwrap_or(reason).into();
        DiagnosticKind::InError { status: self.status.as_str().into(), cause }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "in status {}", self.status)?;
        self.reason.iter().try_for_each(|reason| write!(formatter, ": {reason}"))
    }
}
