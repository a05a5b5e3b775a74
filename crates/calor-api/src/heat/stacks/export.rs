//! A stack as data, to be taken out of the service and into one.

use axum::response::Response;
use calor_engine::{Action, Goal, Inherited, Kind, Phase, Request, ResourceRecord, Role, StackKey};
use calor_hot::Purpose;
use calor_model::{Address, Value, python};
use calor_source::Source;

use super::request::source_of;
use super::show::{environment_of, files_of, template_in};
use crate::fault::{Fault, Result};
use crate::heat::call::Call;
use crate::heat::wire::{Fields, ok, or_empty};
use crate::service::{Contents, Order, Stack, Work};

pub(crate) async fn export(call: Call) -> Result<Response> {
    ok(exported(&call, &call.stack().await?).await?.revealed())
}

/// The resources stay in the cloud, and the stack is deleted.
pub(crate) async fn abandon(call: Call) -> Result<Response> {
    let stack = call.stack().await?;
    let top = stack.changeable()?;
    // What a running operation makes next would be in nobody's data.
    if top.status.phase == Phase::InProgress {
        return Err(Fault::busy(format!("stack `{}` is {}", stack.name, top.status)));
    }
    let data = exported(&call, &stack).await?;
    let work = Work::Converge(Request { goal: Goal::Nothing, retain: true, ..Request::default() });
    call.service.start(&call.caller, Order::on(top, work)).await?;
    ok(data.revealed())
}

/// Its secrets are marked.
pub(crate) async fn exported(call: &Call, stack: &Stack) -> Result<Value> {
    let source = call.service.source(&stack.top).await?;
    let mut contents = Contents::recorded(&call.service, &stack.top).await?;
    contents.expect(call.service.outline(&stack.top, None).await?.resources);
    let data = stack_data(&source, &contents, stack).with("environment", environment_of(&source));
    Ok(data.with("files", files_of(&source)).with("tags", Value::list(stack.notes.tags.clone())))
}

/// The source of a create that has `adopt_stack_data`, and what its resources take over.
pub(super) async fn adoption(
    call: &Call,
    key: &StackKey,
    body: &Value,
) -> Result<(Source, Request)> {
    let data = body.field("adopt_stack_data", "a JSON object, or the text of one", |data| {
        data.as_str()
            .map_or(Some(data.clone()), |text| python::loads(text).ok())
            .filter(|data| data.as_map().is_some())
    })?;
    let data = data.unwrap_or_default();
    let merged = |earlier: &Value, later: &Value| {
        Value::map(
            earlier
                .entries()
                .iter()
                .chain(later.entries())
                .map(|(key, value)| (key.clone(), value.clone())),
        )
    };
    let environment =
        merged(&data["environment"], &Value::from(body.object("environment")?.cloned()));
    let parameters = merged(&data["environment"]["parameters"], &body["environment"]["parameters"]);
    let whole = body
        .with("template", data["template"].clone())
        .with("files", merged(&data["files"], &body["files"]))
        .with("environment", environment.with("parameters", parameters));
    let source = source_of(call, &whole, None).await?;

    let (engine, mut contents) = (call.service.engine(None), Contents::default());
    contents.expect(
        engine.outline(key, None, &calor_hot::compile(&source, Purpose::Deploy)).await?.resources,
    );
    let mut request = Request { action: Some(Action::Adopt), ..Request::default() };
    let mut modules: Vec<(Option<Address>, Value)> = vec![(None, data)];
    while let Some((module, data)) = modules.pop() {
        for resource in contents.outlined(module.as_ref()) {
            let (address, data) = (resource.address.clone(), &data["resources"][&resource.name]);
            if resource.is_module {
                modules.push((Some(address), data.clone()));
                continue;
            }
            let Some(Kind::Resource(kind)) = engine.catalog.kind(&resource.implementation) else {
                continue;
            };
            let Some(physical_id) = data.text("resource_id")?.map(str::to_owned) else {
                return Err(Fault::bad(format!(
                    "`adopt_stack_data` has no `resource_id` for `{address}`"
                )));
            };
            if kind.is_local() {
                let value = data["resource_data"].get("value").cloned().map(Value::into_secret);
                let data = value.map(|value| Value::map([("value", value)])).unwrap_or_default();
                request.inherited.insert(address, Inherited { physical_id, data });
            } else {
                request.imports.insert(address, physical_id);
            }
        }
    }
    Ok((source, request))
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
    // Of all that exists only in a record, this alone cannot be worked out again.
    let is_random = &*record.implementation == "OS::Heat::RandomString";
    let value = record.attributes.get("value").filter(|_| is_random).cloned();
    Value::map([
        ("name", Value::from(record.name.clone())),
        ("resource_id", record.physical_id.clone().into()),
        ("type", record.type_name.clone().into()),
        ("action", record.status.action.name().into()),
        ("status", record.status.phase.name().into()),
        ("metadata", or_empty(&record.metadata)),
        ("resource_data", Value::map(value.map(|value| ("value", value)))),
    ])
}
