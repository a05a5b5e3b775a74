//! Creating or updating a stack: files, then a form, then the plan, and only then the start.
//!
//! `launch.js` sends all that the user has given at each step, and shows the part that answers.

use std::fmt::Write;

use askama::Template;
use axum::Json;
use axum::response::{IntoResponse, Response};
use calor_engine::{Change, Look, Plan};
use calor_model::Diagnostic;
use serde_json::json;

use super::changes::Changes;
use super::{Frame, render};
use crate::access::digest;
use crate::context::PageContext;
use crate::launch::Draft;
use crate::launch::fields::{Control, Form};
use crate::{ApiError, Result};

#[derive(Template)]
#[template(path = "launch.html")]
struct Page<'a> {
    frame: &'a Frame,
    /// The name and the page of the stack to update.
    stack: Option<(String, String)>,
    limit: usize,
}

#[derive(Template)]
#[template(path = "launch_form.html")]
struct FormPart<'a> {
    draft: &'a Draft,
    form: Form,
    mistakes: Option<String>,
}

#[derive(Template)]
#[template(path = "launch_plan.html")]
struct PlanPart<'a> {
    plan: &'a Plan,
    changes: Changes<'a>,
    drift: Changes<'a>,
    gone_with_data: String,
    warnings: Vec<String>,
    destroys: bool,
    fingerprint: String,
}

pub(crate) async fn begin(context: PageContext) -> Result<Response> {
    context.require_member()?;
    let stack = context.stack_if_named().await?;
    let stack = stack.map(|stack| (stack.key.name, context.frame.stack_url(&stack.id)));
    Ok(render(&Page { frame: &context.frame, stack, limit: context.backend.upload_limit() }))
}

pub(crate) async fn form(context: PageContext) -> Result<Response> {
    let draft = Draft::read(&context).await?;
    let (form, program) = draft.form();
    let engine = context.backend.engine();
    let diagnostics =
        calor_engine::validate_within(&program, engine.catalog, engine.settings.budget);
    let mistakes = ApiError::of_mistakes(&diagnostics).map(|error| error.message);
    Ok(render(&FormPart { draft: &draft, form, mistakes }))
}

pub(crate) async fn plan(context: PageContext) -> Result<Response> {
    let (deploy_request, request) = Draft::read(&context).await?.into_order()?;
    let plan = context.backend.plan(&deploy_request).await?;
    Ok(render(&PlanPart {
        changes: Changes::of_plan(&plan, request.full),
        drift: Changes::of_drift(&plan.drift, request.full),
        gone_with_data: calor_report::gone_with_data(&plan.drift).join(", "),
        warnings: plan.warnings.iter().map(Diagnostic::to_string).collect(),
        destroys: plan.changes.iter().any(Change::destroys),
        fingerprint: fingerprint(&plan),
        plan: &plan,
    }))
}

pub(crate) async fn start(context: PageContext) -> Result<Response> {
    let (mut deploy_request, request) = Draft::read(&context).await?.into_order()?;
    let plan = context.backend.plan(&deploy_request).await?;
    // The start plans once more, and the cloud can change until then.
    deploy_request.look = Look::as_reviewed(plan.seen_drift());
    if fingerprint(&plan) != request.plan {
        return Err(ApiError::busy(
            "the plan is no longer the one that was shown: look at it again",
        ));
    }
    let id = context.backend.start(deploy_request).await?;
    Ok(Json(json!({"location": context.frame.stack_url(&id)})).into_response())
}

/// It holds no secret, as a digest would let one be guessed.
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

impl FormPart<'_> {
    fn is_chosen(&self, environment: &str) -> bool {
        self.draft.request.environments.iter().any(|chosen| chosen == environment)
    }
}
