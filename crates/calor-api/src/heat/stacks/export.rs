//! A stack as data, to be taken out of the service and into one.

use axum::response::Response;
use calor_engine::{Goal, Phase, ResourceRecord, Role};
use calor_model::Value;
use calor_source::Source;

use super::source::{environment_of, files_of, template_in};
use crate::error::{ApiError, Result};
use crate::heat::call::Call;
use crate::heat::wire::{known, ok, or_empty};
use crate::service::{Contents, Order, Stack};

pub(crate) async fn export(call: Call) -> Result<Response> {
    ok(exported(&call, &call.stack().await?).await?.revealed())
}

/// The resources stay in the cloud, and the stack is deleted.
pub(crate) async fn abandon(call: Call) -> Result<Response> {
    let stack = call.stack().await?;
    let top = stack.changeable()?;
    // What a running operation makes next would be in nobody's data.
    if top.status.phase == Phase::InProgress {
        return Err(ApiError::busy(format!("stack `{}` is {}", stack.name, top.status)));
    }
    let data = exported(&call, &stack).await?;
    call.service.start(&call.caller, Order::on(top, Goal::Abandon.into())).await?;
    ok(data.revealed())
}

/// Its secrets are marked.
pub(crate) async fn exported(call: &Call, stack: &Stack) -> Result<Value> {
    let source = call.service.source(&stack.top).await?;
    let mut contents = Contents::recorded(&call.service, &stack.top).await?;
    contents.expect(call.service.outline(&stack.top, None).await?.resources);
    let data = stack_data(&source, &contents, stack).with("environment", environment_of(&source));
    Ok(data.with("files", files_of(&source)).with("tags", Value::list(stack.metadata.tags.clone())))
}

/// A nested stack's files and environment are those of the top one, and are not repeated.
fn stack_data(source: &Source, contents: &Contents, stack: &Stack) -> Value {
    let resources = contents.records(stack).map(|record| {
        let data = match record.role {
            Role::Module => stack_data(source, contents, &stack.nested(record)),
            _ => resource_data(record),
        };
        (record.name.clone(), data)
    });
    let status = stack.status();
    Value::map([
        ("name", Value::from(stack.name.as_str())),
        ("id", stack.id.to_string().into()),
        ("action", status.action.name().into()),
        ("status", status.phase.name().into()),
        ("template", template_in(source, contents, stack)),
        ("resources", Value::map(resources)),
        ("project_id", stack.top.project_id.as_str().into()),
        ("stack_user_project_id", stack.top.project_id.as_str().into()),
    ])
}

fn resource_data(record: &ResourceRecord) -> Value {
    // What Heat's own adoption reads, and cannot work out again.
    let generated = match &*record.implementation {
        "OS::Heat::RandomString" => Some("value"),
        "OS::Nova::KeyPair" => Some("private_key"),
        _ => None,
    };
    let generated = generated.and_then(|name| Some((name, record.attributes.get(name)?.clone())));
    Value::map([
        ("name", Value::from(record.name.clone())),
        ("resource_id", record.id_value()),
        ("type", record.type_name.clone().into()),
        ("action", record.status.action.name().into()),
        ("status", record.status.phase.name().into()),
        ("metadata", or_empty(&record.metadata)),
        ("resource_data", Value::map(generated)),
        ("attributes", or_empty(&known(&record.attributes))),
    ])
}
