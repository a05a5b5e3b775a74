//! Create, update and delete.

use axum::Json;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use calor_engine::{Action, Goal, Request, StackRecord};
use calor_model::Value;
use calor_source::Source;
use serde_json::json;

use super::request::{new_name, source_of, stored, with_options};
use super::{adopt, nested};
use crate::error::Result;
use crate::heat::call::Call;
use crate::heat::wire::{Fields, accepted, link, no_content};
use crate::service::{Order, StackMetadata};

pub(crate) async fn create(call: Call) -> Result<Response> {
    let body = call.body()?;
    let key = call.service.key(&call.caller.project_id, new_name(&body)?);
    let metadata =
        StackMetadata { owner: Some(call.caller.user_name.clone()), ..StackMetadata::default() };
    let id = if body["adopt_stack_data"].is_null() {
        let source = source_of(&call, &body, None).await?;
        let metadata = with_options(metadata, &body, &source)?;
        let request = Goal::Source(stored(&source)?).into();
        let order = Order { key: key.clone(), stack: None, request, metadata };
        call.service.start(&call.caller, order).await?
    } else {
        let (source, resources) = adopt::read(&call, &body).await?;
        let metadata = with_options(metadata, &body, &source)?;
        call.service.adopt(&call.caller, &key, stored(&source)?, resources, metadata).await?
    };
    tracing::Span::current()
        .record("stack", &key.name)
        .record("stack_id", tracing::field::display(id));
    let url = call.url_of(&key.project, &key.name, &id.to_string());
    let body = json!({"stack": {"id": id, "links": [link("self", url.clone())]}});
    Ok((StatusCode::CREATED, [(header::LOCATION, url)], Json(body)).into_response())
}

pub(crate) async fn update(call: Call) -> Result<Response> {
    let (stack, body) = (call.stack().await?, call.body()?);
    if let Some(module) = &stack.module {
        let request = nested::read_update(&call, &stack, module, &body).await?;
        call.service.start(&call.caller, Order::on(&stack.top, request)).await?;
        return accepted();
    }
    let stack = stack.changeable()?;
    let (source, request) = read_update(&call, stack, &body).await?;
    // As in Heat, a change that a resource does not allow is accepted, and then fails.
    let request = Request { defer_refusals: true, ..request };
    let mut metadata = StackMetadata::of(stack);
    if call.method == Method::PUT {
        metadata.tags.clear();
    }
    let metadata = with_options(metadata, &body, &source)?;
    call.service.start(&call.caller, Order { metadata, ..Order::on(stack, request) }).await?;
    accepted()
}

pub(crate) async fn delete(call: Call) -> Result<Response> {
    let stack = call.stack().await?;
    let stack = stack.changeable()?;
    if stack.status != Action::Delete.in_progress() {
        call.service.start(&call.caller, Order::on(stack, Goal::Nothing.into())).await?;
    }
    no_content()
}

pub(super) async fn read_update(
    call: &Call,
    stack: &StackRecord,
    body: &Value,
) -> Result<(Source, Request)> {
    let earlier = match call.service.source(stack).await {
        // Sending the whole of it again mends that.
        Err(error) if error.is_damage() && call.method == Method::PUT => None,
        earlier => Some(earlier?),
    };
    let source = source_of(call, body, earlier.as_ref()).await?;
    let refresh = body.flag("converge")?.unwrap_or_default();
    let keeps_template = body["template"].is_null() && body["template_url"].is_null();
    let goal = Goal::Source(stored(&source)?);
    Ok((source, Request { refresh, keeps_template, resets_sizes: true, ..goal.into() }))
}
