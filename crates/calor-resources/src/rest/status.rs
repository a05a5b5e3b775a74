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

pub(crate) enum State {
    Ready,
    Pending,
    /// The text completes "the server is".
    Failed {
        why: String,
        is_broken: bool,
    },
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
            let reason = reason.map(|reason| format!(": {}", reason.trim())).unwrap_or_default();
            State::Failed { why: format!("in status {status}{reason}"), is_broken }
        } else if task.is_empty() || task == "NONE" {
            State::Ready
        } else {
            State::Pending
        }
    }
}
