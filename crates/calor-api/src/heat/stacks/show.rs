//! One stack: its status, parameters and outputs.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use calor_engine::{Action, OutputRecord, Phase, Status};
use calor_hot::describe::part;
use calor_model::{MASK, StackIdentity, Value, python};
use serde_json::{Value as Json, json};

use super::source::{given_parameters, own_template};
use crate::error::{ApiError, Result};
use crate::heat::call::Call;
use crate::heat::wire::{link, ok, time};
use crate::service::Stack;

/// From a path with a stack's name or id alone to the one with both.
pub(crate) async fn redirect(call: Call) -> Result<Response> {
    let stack = call.service.find_stack(&call.caller, call.path("stack")).await?;
    let rest = call.uri.path().split('/').nth(5).map(|rest| format!("/{rest}")).unwrap_or_default();
    let query = call.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    let url = call.stack_url(&stack) + &rest + &query;
    let body = json!({"code": "302 Found", "title": "Found", "message": url});
    Ok((StatusCode::FOUND, [(header::LOCATION, url)], axum::Json(body)).into_response())
}

pub(crate) async fn show(call: Call) -> Result<Response> {
    let stack = call.stack().await?;
    let mut described = details(&call, &stack);
    if stack.module.is_some() {
        let template = own_template(&call, &stack).await?;
        if let Some(description) = part(&template, "description").as_str() {
            described["description"] = description.into();
            described["template_description"] = description.into();
        }
    }
    if call.flag("resolve_outputs")? != Some(false) && !stack.top.is_deleted() {
        let outputs = outputs_of(&call, &stack).await?;
        described["outputs"] = outputs.iter().map(|output| with_value(&call, output)).collect();
    }
    ok(json!({"stack": described}))
}

pub(crate) async fn outputs(call: Call) -> Result<Response> {
    let outputs = outputs_of(&call, &call.stack().await?).await?;
    ok(json!({"outputs": outputs.iter().map(without_value).collect::<Vec<_>>()}))
}

pub(crate) async fn output(call: Call) -> Result<Response> {
    let (outputs, name) = (outputs_of(&call, &call.stack().await?).await?, call.path("output"));
    let output = outputs.iter().find(|output| &*output.name == name);
    let output = output.ok_or_else(|| ApiError::missing("NotFound", "output", name))?;
    ok(json!({"output": with_value(&call, output)}))
}

pub(super) fn summary(call: &Call, stack: &Stack) -> Json {
    let (top, (status, reason)) = (&stack.top, stack.state());
    json!({
        "id": stack.id,
        "links": [link("self", call.stack_url(stack))],
        "stack_name": stack.name,
        "stack_status": status,
        "stack_status_reason": nested_reason(status, reason),
        "creation_time": time(stack.created_at()),
        "updated_time": stack.updated_at().map(time),
        "deletion_time": top.updated_at.filter(|_| top.is_deleted()).map(time),
        "stack_owner": stack.metadata.owner,
        "parent": stack.parent,
        "stack_user_project_id": top.project_id,
        "tags": if stack.module.is_none() { &stack.metadata.tags[..] } else { &[] },
    })
}

/// All but the outputs.
pub(super) fn details(call: &Call, stack: &Stack) -> Json {
    let (top, metadata) = (&stack.top, &stack.metadata);
    let description = top.description.as_deref().filter(|_| stack.module.is_none());
    let description = description.unwrap_or("No description");
    let identity = StackIdentity {
        name: stack.name.as_str().into(),
        id: stack.id.to_string().into(),
        project_id: top.project_id.as_str().into(),
        region: top.key.region.as_str().into(),
    };
    let mut described = summary(call, stack);
    described["parameters"] = parameters(&given_parameters(stack), identity, metadata.is_cfn);
    described["description"] = description.into();
    described["template_description"] = description.into();
    described["notification_topics"] = json!([]);
    described["capabilities"] = json!([]);
    described["disable_rollback"] = (!metadata.rollback).into();
    described["timeout_mins"] = metadata.timeout_minutes.into();
    described
}

/// Heat shows each as text, beside the ones that every template has.
pub(super) fn parameters(values: &Value, identity: StackIdentity, is_cfn: bool) -> Json {
    let pseudo = match is_cfn {
        true => [
            ("AWS::StackId", identity.arn()),
            ("AWS::StackName", identity.name),
            ("AWS::Region", identity.region),
        ],
        false => [
            ("OS::stack_id", identity.id),
            ("OS::project_id", identity.project_id),
            ("OS::stack_name", identity.name),
        ],
    };
    let text = |value: &Value| {
        let texts: Option<Vec<&str>> =
            value.as_list().and_then(|items| items.iter().map(Value::as_str).collect());
        match texts {
            _ if value.holds_secret() => MASK.to_owned(),
            Some(texts) => texts.join(","),
            None if value.as_map().is_some() || value.as_list().is_some() => python::dumps(value),
            None => python::str(value).into_owned(),
        }
    };
    let own = values.entries().iter().map(|(name, value)| (&**name, value));
    pseudo
        .iter()
        .map(|(name, value)| (*name, value))
        .chain(own)
        .map(|(name, value)| (name, text(value)))
        .collect()
}

/// A module's record gives no reason where a stack's would.
pub(crate) fn nested_reason(status: Status, reason: &str) -> String {
    match status.phase {
        _ if !reason.is_empty() => reason.to_owned(),
        Phase::InProgress => format!("Stack {} started", status.action.name()),
        Phase::Complete => format!("Stack {} completed successfully", status.action.name()),
        Phase::Failed => format!("Stack {} failed", status.action.name()),
    }
}

pub(super) fn without_value(output: &OutputRecord) -> Json {
    let description = output.description.as_deref().unwrap_or("No description given");
    json!({"output_key": output.name, "description": description})
}

fn with_value(call: &Call, output: &OutputRecord) -> Json {
    let mut described = without_value(output);
    described["output_value"] = call.caller.shown(&output.value).to_json();
    if let Some(error) = crate::heat_errors::of_output(output) {
        described["output_error"] = error.into();
    }
    described
}

/// Those recorded, or else what can be worked out from the resources that there are.
async fn outputs_of(call: &Call, stack: &Stack) -> Result<Vec<OutputRecord>> {
    let top = &stack.top;
    let is_reached = top.good_revision == Some(top.revision)
        || top.status.action == Action::Delete
        || (top.is_partial && top.status.is_complete());
    if stack.module.is_none() && is_reached {
        return Ok(top.outputs.clone());
    }
    // Clients poll a stack that is in progress, which must not cost the cloud anything.
    let session = Some(&call.caller.session).filter(|_| stack.status().phase != Phase::InProgress);
    match call.service.outline(top, session).await {
        // The stack is still shown, with no outputs.
        Err(error) if error.is_damage() => Ok(Vec::new()),
        outline => Ok(outline?.outputs(stack.address()).await),
    }
}
