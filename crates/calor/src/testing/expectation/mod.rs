//! A step's `expect`.

mod changes;
mod likeness;
mod stack;

use calor_engine::{ResourceRecord, StackRecord};
use calor_model::{Diagnostic, Span, Value};
use calor_source::Node;

use super::bench::Ran;
use crate::query::{self, Query};
use crate::render::some_of;
use crate::strict::Strict;

const OF_PLANS: [&str; 4] = ["refused", "changes", "loses_data", "that"];
const OF_STACKS: [&str; 2] = ["outputs", "resources"];
const OF_COMMANDS: [&str; 2] = ["status", "output"];

/// The default expects only that the step succeeds.
#[derive(Default)]
pub(super) struct Expectation {
    written: Node,
    queries: Vec<(Query, Span)>,
}

impl Expectation {
    /// `verb` is what the step runs.
    pub(super) fn read(strict: &mut Strict, node: &Node, verb: &str) -> Self {
        let keys = match verb {
            "shell" => OF_COMMANDS.to_vec(),
            "plan" => OF_PLANS.to_vec(),
            _ => [&OF_PLANS[..], &OF_STACKS].concat(),
        };
        if node.entries().is_empty() {
            strict.entries(node, "`expect`");
        } else {
            strict.record(node, &format!("what `{verb}` is expected to do"), &keys);
        }
        let is_refused = strict.text_at(node, "refused").is_some();
        strict.text_at(node, "output");
        let mut queries = Vec::new();
        for entry in node.entries() {
            let (key, value) = (&*entry.key, &entry.value);
            let mut refuse = |message: String| strict.error(&entry.key_span, message, None);
            match key {
                "changes" | "loses_data" | "that" if is_refused => {
                    refuse(format!("a step that is refused has no plan to check `{key}` on"));
                }
                "loses_data" if value.value().as_bool().is_none() => {
                    refuse("`loses_data` is true or false".to_owned());
                }
                "status" if value.value().as_i64().is_none_or(|it| !(0..256).contains(&it)) => {
                    refuse("`status` is a number from 0 to 255".to_owned());
                }
                "that" if value.one_or_more().is_empty() => {
                    refuse("`that` is an empty list, so it checks nothing".to_owned());
                }
                "that" => queries.extend(value.one_or_more().iter().filter_map(|item| {
                    Some((Query::read(strict, item, "`that`")?, item.span().clone()))
                })),
                "changes" => changes::check(strict, value),
                "outputs" => drop(strict.entries(value, "`outputs`")),
                "resources" => stack::check(strict, value),
                _ => {}
            }
        }
        Self { written: node.clone(), queries }
    }

    /// What is not as expected after a `plan`, an `up` or a `down`.
    pub(super) fn judge(
        &self,
        step: &Span,
        ran: &Ran,
        stack: Option<&(StackRecord, Vec<ResourceRecord>)>,
    ) -> Vec<Diagnostic> {
        if let Some(surprise) = self.judge_refusal(step, ran) {
            return vec![surprise];
        }
        let report = Value::from(serde_json::from_str::<serde_json::Value>(&ran.stdout).ok());
        let changes = report["changes"].items().iter();
        let changes: Vec<_> = changes.filter(|it| it["nested"].as_bool() != Some(true)).collect();
        let held = stack::Held::of(stack);
        let mut found = Vec::new();
        for entry in self.written.entries() {
            match &*entry.key {
                "changes" => found.extend(changes::judge(entry, &changes)),
                "loses_data" => found.extend(judge_losses(&entry.value, &changes)),
                "outputs" => found.extend(held.judge_outputs(&entry.value)),
                "resources" => found.extend(held.judge_resources(&entry.value)),
                _ => {}
            }
        }
        let changes = Value::list(changes.into_iter().map(changes::for_queries));
        let size = changes.items().len() + held.resources.entries().len();
        let data = query::data("", &held.for_queries().with("changes", changes));
        for (query, span) in &self.queries {
            found.extend(match query.holds(&data, size) {
                Ok(true) => None,
                Ok(false) => Some(Diagnostic::error(span, "this is false")),
                Err(doubt) => {
                    Some(Diagnostic::error(span, format!("this cannot be told: {}", doubt.reason)))
                }
            });
        }
        found
    }

    /// What is not as expected after a command in a server.
    pub(super) fn judge_command(&self, step: &Span, ran: &Ran) -> Vec<Diagnostic> {
        let [status, output] = OF_COMMANDS.map(|key| self.written.get(key));
        let wanted = status.and_then(|it| it.value().as_i64()).unwrap_or(0);
        let mut found = Vec::new();
        if ran.status.map(i64::from) != Some(wanted) {
            let got = ran.status.map_or("a signal".to_owned(), |it| format!("status {it}"));
            let message = format!("the command ended with {got}, not with status {wanted}");
            found.push(Diagnostic::error(status.map_or(step, Node::span), message));
        }
        let missing = output.filter(|it| !ran.stdout.contains(it.as_str().unwrap_or_default()));
        found.extend(
            missing.map(|it| Diagnostic::error(it.span(), "the command did not print this")),
        );
        found
    }

    fn judge_refusal(&self, step: &Span, ran: &Ran) -> Option<Diagnostic> {
        let refused = self.written.get("refused");
        let is_told = |it: &Node| ran.errors().contains(it.as_str().unwrap_or_default().trim());
        let message = match (refused, ran.status) {
            (None, Some(0)) => return None,
            (None, _) => "the step failed, or was refused",
            (Some(words), Some(1)) if is_told(words) => return None,
            (Some(_), Some(0)) => "the step was not refused",
            (Some(_), _) => "the step failed, but no error has these words",
        };
        Some(Diagnostic::error(refused.map_or(step, Node::span), message))
    }
}

fn judge_losses(wanted: &Node, changes: &[&Value]) -> Option<Diagnostic> {
    let lost = changes.iter().filter(|change| change["loses_data"].as_bool() == Some(true));
    let lost: Vec<_> = lost.filter_map(|change| change["address"].as_str()).collect();
    let message = match (wanted.value().as_bool()?, &lost[..]) {
        (true, []) => "no data is lost".to_owned(),
        (false, [_, ..]) => format!("data is lost with {}", some_of(&lost)),
        _ => return None,
    };
    Some(Diagnostic::error(wanted.span(), message))
}
