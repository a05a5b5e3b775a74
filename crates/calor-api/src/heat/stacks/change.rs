//! Create, update and delete.

use axum::Json;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use calor_engine::{Action, Goal, Request, Role, StackRecord};
use calor_model::Value;
use calor_source::Source;
use serde_json::json;

use super::adopt;
use super::request::{new_name, source_of, stored, with_options};
use crate::error::Result;
use crate::heat::call::Call;
use crate::heat::wire::{Fields, accepted, link, no_content};
use crate::service::{Contents, Order, Service, StackMetadata, Work};

pub(crate) async fn create(call: Call) -> Result<Response> {
    let body = call.body()?;
    let key = call.service.key(&call.caller.project_id, new_name(&body)?);
    let metadata =
        StackMetadata { owner: Some(call.caller.user_name.clone()), ..StackMetadata::default() };
    let id = if body["adopt_stack_data"].is_null() {
        let source = source_of(&call, &body, None).await?;
        let metadata = with_options(metadata, &body, &source)?;
        let request = Request { goal: Goal::Source(stored(&source)?), ..Request::default() };
        let order =
            Order { key: key.clone(), stack: None, work: Work::Converge(request), metadata };
        call.service.start(&call.caller, order).await?
    } else {
        let (source, resources) = adopt::read(&call, &body).await?;
        let metadata = with_options(metadata, &body, &source)?;
        call.service.adopt(&call.caller, &key, stored(&source)?, resources, metadata).await?
    };
    let url = call.url_of(&key.project, &key.name, &id.to_string());
    let body = json!({"stack": {"id": id, "links": [link("self", url.clone())]}});
    Ok((StatusCode::CREATED, [(header::LOCATION, url)], Json(body)).into_response())
}

pub(crate) async fn update(call: Call) -> Result<Response> {
    let (stack, body) = (call.stack().await?, call.body()?);
    let stack = stack.changeable()?;
    let (source, request) = read_update(&call, stack, &body).await?;
    // As in Heat, a change that a resource does not allow is accepted, and then fails.
    let request = Request { defer_refusals: true, ..request };
    let mut metadata = StackMetadata::of(stack);
    if call.method == Method::PUT {
        metadata.tags.clear();
    }
    let metadata = with_options(metadata, &body, &source)?;
    call.service
        .start(&call.caller, Order { metadata, ..Order::on(stack, Work::Converge(request)) })
        .await?;
    accepted()
}

pub(crate) async fn delete(call: Call) -> Result<Response> {
    let stack = call.stack().await?;
    let stack = stack.changeable()?;
    if stack.status != Action::Delete.in_progress() {
        // What an abandon that failed has not let go of yet is still its caller's to keep.
        let retain = stack.status.action == Action::Delete && StackMetadata::of(stack).last.retain;
        let work = Work::Converge(Request { goal: Goal::Nothing, retain, ..Request::default() });
        call.service.start(&call.caller, Order::on(stack, work)).await?;
    }
    no_content()
}

pub(super) async fn read_update(
    call: &Call,
    stack: &StackRecord,
    body: &Value,
) -> Result<(Source, Request)> {
    let existing = match call.method == Method::PATCH {
        true => Some(call.service.source(stack).await?),
        false => None,
    };
    let source = source_of(call, body, existing).await?;
    let refresh = body.flag("converge")?.unwrap_or_default();
    let keep_moved = body["template"].is_null() && body["template_url"].is_null();
    let request =
        Request { refresh, keep_moved, ..update_to(&call.service, stack, &source).await? };
    Ok((source, request))
}

pub(super) async fn update_to(
    service: &Service,
    stack: &StackRecord,
    source: &Source,
) -> Result<Request> {
    let contents = Contents::recorded(service, stack).await?;
    let unhealthy = contents.all_records().filter(|record| {
        record.role == Role::Module && record.broken && record.status == Action::Check.failed()
    });
    Ok(Request {
        goal: Goal::Source(stored(source)?),
        replace: unhealthy.map(|module| module.address.clone()).collect(),
        action: Some(Action::Update),
        ..Request::default()
    })
}
