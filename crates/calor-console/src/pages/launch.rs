//! Creating or updating a stack: files, then a form, then the plan, and only then the start.
//!
//! `launch.js` sends all that the user has given at each step, and shows the part that answers.

use askama::Template;
use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::review::{self, Review};
use super::{Frame, render};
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
    let mistakes = draft.require_files().err().or_else(|| ApiError::of_mistakes(&diagnostics));
    let mistakes = mistakes.map(|error| error.message);
    Ok(render(&FormPart { draft: &draft, form, mistakes }))
}

pub(crate) async fn plan(context: PageContext) -> Result<Response> {
    let (order, request) = Draft::read(&context).await?.into_order()?;
    let plan = context.backend.plan(&order).await?;
    Ok(render(&Review::of(&*context.backend, &plan, request.full).await?))
}

pub(crate) async fn start(context: PageContext) -> Result<Response> {
    let (order, request) = Draft::read(&context).await?.into_order()?;
    let (backend, plan) = (&*context.backend, context.backend.plan(&order).await?);
    Review::of(backend, &plan, false).await?.admit(&request.plan, &request.confirm)?;
    let id = review::start(backend, order, &plan).await?;
    Ok(Json(json!({"location": context.frame.stack_url(&id)})).into_response())
}
