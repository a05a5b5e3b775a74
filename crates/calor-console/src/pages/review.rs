//! What a step would do, and the form that accepts it. Nothing starts but through [`Review::admit`].

use std::fmt::Write;

use askama::Template;
use calor_engine::{Change, EngineError, Look, Plan, StackId, StackRecord};
use calor_model::Diagnostic;
use serde_json::json;

use super::changes::Changes;
use super::stack_view::Link;
use crate::access::digest;
use crate::actions::refusal;
use crate::{ApiError, Backend, Order, Result};

/// The most addresses that one line names.
const MOST_NAMED: usize = 20;

#[derive(Default, Template)]
#[template(path = "review.html")]
pub(super) struct Review<'a> {
    pub heading: String,
    /// Why it cannot be accepted.
    pub refusal: Option<String>,
    /// The data that it loses.
    pub losses: Vec<String>,
    pub warnings: Vec<String>,
    pub drift: Changes<'a>,
    /// None if the step is no plan.
    pub changes: Option<Changes<'a>>,
    pub inputs: Vec<Input>,
    pub button: String,
    pub alternative: Option<Link>,
    pub destroys: bool,
    /// The stack's name, if that has to be typed.
    pub name_to_type: Option<String>,
    /// It stands for what is shown, and holds no secret, as a digest would let one be guessed.
    pub fingerprint: String,
}

/// A field of an action's form.
#[derive(Clone)]
pub(super) struct Input {
    pub name: &'static str,
    pub label: &'static str,
    /// The type of an `input`, or `lines`.
    pub kind: &'static str,
    pub value: String,
}

impl<'a> Review<'a> {
    pub(super) async fn of(backend: &dyn Backend, plan: &'a Plan, full: bool) -> Result<Self> {
        let (name, is_deletion) = (&plan.key.name, plan.action == calor_engine::Action::Delete);
        let losses = calor_report::losses(&plan.changes);
        let losses =
            losses.map(|(heading, addresses)| format!("{heading} {}", some_of(&addresses)));
        let verb = match plan.stack {
            None => "Launch",
            Some(_) if is_deletion => "Delete",
            Some(_) => "Apply to",
        };
        let mut review = Self {
            heading: format!("Plan: {}", plan.summary()),
            refusal: plan.check().err().map(|error| match error {
                EngineError::Refused(failure) => refusal(failure).message,
                error => ApiError::from(error).message,
            }),
            losses: losses.collect(),
            drift: Changes::of_drift(&plan.drift, full),
            changes: Some(Changes::of_plan(plan, full)),
            button: format!("{verb} {name}"),
            destroys: is_deletion || plan.changes.iter().any(Change::destroys),
            fingerprint: fingerprint(plan),
            ..Self::default()
        };
        review.name_to_type = (is_deletion || !review.losses.is_empty()).then(|| name.clone());
        if let Some(stack) = &plan.stack {
            review.mind_running(backend, stack).await?;
        }
        let gone = calor_report::gone_with_data(&plan.drift).join(", ");
        let cautions = [
            review
                .destroys
                .then(|| "This plan deletes, replaces or rebuilds resources.".to_owned()),
            plan.is_offline.then(|| {
                "Offline: calor did not look at the cloud, so this plan goes by its records.".into()
            }),
            (!gone.is_empty()).then(|| format!("Gone from the cloud, with its data: {gone}")),
        ];
        review.warnings.extend(cautions.into_iter().flatten());
        review.warnings.extend(plan.warnings.iter().map(Diagnostic::to_string));
        Ok(review)
    }

    /// `shown` is the fingerprint that the browser was given, and `name` what the user has typed.
    pub(super) fn admit(&self, shown: &str, name: &str) -> Result<()> {
        if self.fingerprint != shown {
            let message = "the plan is no longer the one that was shown: look at it again";
            return Err(ApiError::busy(message));
        }
        match (&self.refusal, &self.name_to_type) {
            (Some(refusal), _) => Err(ApiError::bad(refusal)),
            (_, Some(wanted)) if wanted != name => {
                Err(ApiError::bad(format!("type the stack's name, `{wanted}`, to go ahead")))
            }
            _ => Ok(()),
        }
    }

    async fn mind_running(&mut self, backend: &dyn Backend, stack: &StackRecord) -> Result<()> {
        let holder = backend.engine().store.holder(&stack.key).await?;
        let (Some(holder), Some(_)) = (holder, stack.unfinished()) else { return Ok(()) };
        let action = stack.status.action.name().to_lowercase();
        let running = format!("The stack's {action} is still running, in {holder}.");
        if backend.takes_over() {
            self.warnings.push(running + " This stops it where it is, and takes over.");
        } else {
            self.refusal.get_or_insert(running + " Wait for it, or cancel it first.");
        }
        Ok(())
    }

    /// A regular expression for `name` alone.
    fn pattern(&self, name: &str) -> String {
        name.chars().flat_map(char::escape_unicode).collect()
    }
}

/// Starts an order whose plan has been admitted.
pub(super) async fn start(backend: &dyn Backend, mut order: Order, plan: &Plan) -> Result<StackId> {
    // The start plans once more, and the cloud can change until then.
    if plan.has_looked {
        order.request.look = Look::as_reviewed(plan.seen_drift());
    }
    backend.start(order).await
}

pub(super) fn some_of(addresses: &[&str]) -> String {
    let named: Vec<_> = addresses.iter().take(MOST_NAMED).map(|it| format!("`{it}`")).collect();
    match addresses.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

fn fingerprint(plan: &Plan) -> String {
    let mut changes: Vec<_> = plan.changes.iter().collect();
    changes.sort_by_key(|change| (&change.address, change.action));
    let serial = plan.stack.as_ref().map_or(0, |stack| stack.unchanged_since());
    let mut text = format!("{} {serial} {}", plan.key.name, json!(plan.seen_drift()));
    for change in changes {
        write!(text, "\n{} {} {}", change.address, change.verb().name(), change.loses_data).ok();
        for part in change.properties.iter().chain(&change.sections) {
            write!(text, " {}", part.name).ok();
        }
    }
    for output in &plan.outputs {
        write!(text, "\n{} {}", output.action.name(), output.name).ok();
    }
    digest(&text)
}
