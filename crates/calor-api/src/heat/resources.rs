//! A stack's resources.

use std::borrow::Cow;

use axum::http::StatusCode;
use axum::response::Response;
use calor_engine::guest::{Delivery, Endpoint, EndpointKind, EndpointQuery, Owner, Sender, Signal};
use calor_engine::{Message, Phase, ResourceRecord, Role, mark_health};
use calor_model::{Hook, Name, Value};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::call::Call;
use super::listing::List;
use super::wire::{self, Fields, Link, known, link, ok, or_empty, segment, time};
use crate::error::{ApiError, Result};
use crate::service::{Access, Contents, Entry, Stack};

const FILTERS: [&str; 6] = ["type", "status", "name", "action", "id", "physical_resource_id"];

/// The fields that every description of a resource has.
#[derive(Serialize)]
pub(super) struct CommonFields<'a> {
    updated_time: Option<String>,
    creation_time: Option<String>,
    resource_name: &'a str,
    physical_resource_id: &'a str,
    resource_status_reason: &'a str,
    resource_type: &'a str,
    required_by: &'a [Name],
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_resource: Option<&'a str>,
}

#[derive(Serialize)]
struct Described<'a> {
    #[serde(flatten)]
    common: CommonFields<'a>,
    logical_resource_id: &'a str,
    resource_status: String,
    links: Vec<Link<Cow<'a, str>>>,
    #[serde(flatten)]
    details: Option<Details>,
}

#[derive(Serialize)]
struct Details {
    description: &'static str,
    attributes: Json,
}

pub(super) async fn list(call: Call) -> Result<Response> {
    let is_known =
        |name: &str| FILTERS.contains(&name) || ["nested_depth", "with_detail"].contains(&name);
    if let Some((name, _)) = call.query().iter().find(|(name, _)| !is_known(name)) {
        return Err(ApiError::bad(format!("resources cannot be filtered by `{name}`")));
    }
    let (outer, with_detail) = (call.stack().await?, call.is_set("with_detail")?);
    let contents = Contents::expected(&call.service, &outer.top).await?;
    let mut resources = List::new("resources");
    for stack in contents.stacks(&outer, call.depth()?) {
        let url = call.stack_url(&stack);
        for entry in contents.entries(&stack).iter().filter(|entry| passes_filters(&call, entry)) {
            let details = with_detail.then(|| {
                // Reading each from the cloud would take as long as the stack is large.
                let attributes = entry.record.as_deref().map(recorded_attributes);
                Details::new(&call, &attributes.unwrap_or_else(Value::empty_map))
            });
            resources.push(&Described { details, ..Described::new(&call, &stack, &url, entry) })?;
        }
    }
    resources.ok()
}

pub(super) async fn show(call: Call) -> Result<Response> {
    let (stack, entry) = named(&call).await?;
    let attributes = match &entry.record {
        Some(record) => attributes(&call, &stack, record).await?,
        None => Value::empty_map(),
    };
    let (url, details) = (call.stack_url(&stack), Some(Details::new(&call, &attributes)));
    ok(json!({"resource": Described { details, ..Described::new(&call, &stack, &url, &entry) }}))
}

pub(super) async fn metadata(call: Call) -> Result<Response> {
    let (stack, entry) = named(&call).await?;
    let metadata = match endpoint_of(&call, &stack, &entry).await? {
        Some(reader) if reader.kind == EndpointKind::Reader => {
            calor_resources::protocol::document(&*call.service.store.signal_store(), &reader)
                .await?
        }
        _ => entry.record.as_deref().map(recorded_metadata).unwrap_or_default(),
    };
    ok(json!({"metadata": call.caller.shown(&or_empty(&metadata)).revealed()}))
}

pub(super) async fn signal(call: Call) -> Result<Response> {
    let (stack, entry) = named(&call).await?;
    let signal = Signal::parse(Sender::User, &call.bytes).map_err(ApiError::bad)?;
    if let Some(hook) = signal.body.text("unset_hook")? {
        return clear_hook(&call, &stack, entry, hook).await;
    }
    if let Some(policy) =
        entry.record.as_deref().filter(|it| calor_resources::scaling::is_policy(it))
    {
        call.service.scale(&stack.top, policy.id, Some(&call.caller)).await?;
        return ok(());
    }
    let refusal = || {
        let message = format!("resource `{}` is not waiting for a signal", entry.name);
        ApiError::refused("ResourceActionNotSupported", message)
    };
    let endpoint = endpoint_of(&call, &stack, &entry)
        .await?
        .filter(|endpoint| endpoint.kind != EndpointKind::Reader);
    let endpoint = endpoint.ok_or_else(refusal)?;
    match call.service.store.signal_store().deliver(&endpoint.key, signal).await? {
        Delivery::Unknown => Err(refusal()),
        Delivery::Full if endpoint.kind == EndpointKind::Collector => Err(ApiError::new(
            StatusCode::CONFLICT,
            "Conflict",
            "the handle can hold no more signals",
        )),
        Delivery::Full | Delivery::Stored => ok(()),
    }
}

pub(super) async fn mark(call: Call) -> Result<Response> {
    let ((stack, entry), body) = (named(&call).await?, call.body()?);
    let is_known = |name: &&Name| ["mark_unhealthy", "resource_status_reason"].contains(&&***name);
    if let Some(name) = body.entries().keys().find(|name| !is_known(name)) {
        return Err(ApiError::bad(format!("`{name}` of a resource cannot be changed")));
    }
    let is_unhealthy = body.flag("mark_unhealthy")?;
    let is_unhealthy = is_unhealthy.ok_or_else(|| ApiError::bad("`mark_unhealthy` is required"))?;
    let reason = body.text("resource_status_reason")?.filter(|reason| !reason.is_empty());
    let reason = reason.unwrap_or(if is_unhealthy { "marked unhealthy" } else { "marked healthy" });
    let not_made = || ApiError::bad(format!("resource `{}` has not been created", entry.name));
    let id = entry.record.as_ref().ok_or_else(not_made)?.id;
    let lease = call.service.take_idle(&stack.top).await?;
    mark_health(&*call.service.store, &*lease, &stack.top.key, id, is_unhealthy, reason).await?;
    ok(())
}

impl<'a> CommonFields<'a> {
    /// `parent` is the name of the resource that the entry's stack is.
    pub(super) fn new(parent: Option<&'a str>, entry: &'a Entry) -> Self {
        let record = entry.record.as_deref();
        Self {
            updated_time: record.map(|record| time(record.updated_at.unwrap_or(record.created_at))),
            creation_time: record.map(|record| time(record.created_at)),
            resource_name: &entry.name,
            physical_resource_id: entry.shown_id(),
            resource_status_reason: entry.status.map_or("", |_| wire::reason(&entry.reason)),
            resource_type: &entry.type_name,
            required_by: &entry.required_by,
            parent_resource: parent,
        }
    }
}

impl<'a> Described<'a> {
    fn new(call: &Call, stack: &'a Stack, stack_url: &'a str, entry: &'a Entry) -> Self {
        let own = link("self", format!("{stack_url}/resources/{}", segment(&entry.name)).into());
        let nested = entry.module().map(|module| call.stack_url(&stack.nested(module)));
        let nested = nested.map(|url| link("nested", url.into()));
        let mut common = CommonFields::new(stack.resource_name.as_deref(), entry);
        // Callers sort by it, so what is not begun has the time when it was asked for, as in Heat.
        let asked_at = || time(stack.top.updated_at.unwrap_or(stack.top.created_at));
        common.creation_time.get_or_insert_with(asked_at);
        Self {
            common: CommonFields { physical_resource_id: id_for(call, entry), ..common },
            logical_resource_id: &entry.name,
            resource_status: wire::status(entry.status),
            links: [own, link("stack", stack_url.into())].into_iter().chain(nested).collect(),
            details: None,
        }
    }
}

impl Details {
    fn new(call: &Call, attributes: &Value) -> Self {
        Self { description: "", attributes: call.caller.shown(&known(attributes)).to_json() }
    }
}

pub(super) fn recorded_attributes(record: &ResourceRecord) -> Value {
    let names = record.attributes.entries().keys().filter(|name| &***name != "show");
    Value::map(names.map(|name| (name.clone(), record.latest_attribute(name).cloned())))
        .keyed_like(&record.attributes)
}

/// Heat keeps a scaling group's cooldown there, and callers wait it out before they signal.
fn recorded_metadata(record: &ResourceRecord) -> Value {
    let Some(end) = calor_resources::scaling::cooldown_end(record) else {
        return record.metadata.clone();
    };
    let end = end.strftime("%Y-%m-%dT%H:%M:%S%.6f").to_string();
    let metadata = record.metadata.with("cooldown_end", Value::map([(end, "the group changed")]));
    metadata.with("scaling_in_progress", record.status.phase == Phase::InProgress)
}

/// The path may give a resource's name or its physical id.
pub(super) async fn named(call: &Call) -> Result<(Stack, Entry)> {
    let (stack, name) = (call.stack().await?, call.path("resource"));
    let entries = Contents::expected(&call.service, &stack.top).await?.entries(&stack);
    let by_id = || entries.iter().find(|entry| id_for(call, entry) == name);
    let entry = entries.iter().find(|entry| &*entry.name == name).or_else(by_id).cloned();
    Ok((stack, entry.ok_or_else(|| ApiError::missing("ResourceNotFound", "resource", name))?))
}

/// Those who may read a secret in an attribute may read it in an id, as Heat's clients expect.
fn id_for<'a>(call: &Call, entry: &'a Entry) -> &'a str {
    if call.caller.access == Access::Reader { entry.shown_id() } else { entry.physical_id() }
}

fn passes_filters(call: &Call, entry: &Entry) -> bool {
    let (action, phase) = wire::state(entry.status);
    let id = entry.record.as_ref().map(|record| record.uuid.to_string()).unwrap_or_default();
    let types = call.all("type");
    let values = [phase, &entry.name, action, &id, id_for(call, entry)];
    (types.is_empty() || types.iter().any(|part| entry.type_name.contains(part)))
        && FILTERS[1..].iter().zip(values).all(|(filter, value)| call.admits(filter, value))
}

/// As the cloud has them now, or else as they were recorded.
async fn attributes(call: &Call, stack: &Stack, record: &ResourceRecord) -> Result<Value> {
    let session = Some(&call.caller.session);
    if record.role == Role::Module {
        let outline = call.service.outline(&stack.top, session).await?;
        return Ok(outline.attributes(&record.address).await);
    }
    let engine = call.service.reading_engine(&stack.top.project_id, session);
    let Some(kind) = engine.catalog.kind(&record.implementation).filter(|_| record.is_ready())
    else {
        return Ok(recorded_attributes(record));
    };
    let (schema, asked) = (kind.schema(), call.all("with_attr"));
    let offered = schema.attributes.iter().filter(|(name, attribute)| {
        asked.contains(&&***name) || (&***name != "show" && attribute.support.is_offered())
    });
    let mut names: Vec<Name> = offered.map(|(name, _)| name.clone()).collect();
    names.extend(asked.iter().filter(|_| schema.any_attribute).map(|name| Name::from(*name)));
    Ok(match engine.read_attributes(&stack.top, record, &names).await {
        Ok(read) => read.into(),
        Err(_) => recorded_attributes(record),
    })
}

async fn endpoint_of(call: &Call, stack: &Stack, entry: &Entry) -> Result<Option<Endpoint>> {
    let Some(record) = &entry.record else { return Ok(None) };
    let owner = Owner { stack: stack.top.id, record: record.id };
    Ok(call.service.store.signal_store().find_one(EndpointQuery::Owner(owner)).await?)
}

async fn clear_hook(call: &Call, stack: &Stack, entry: Entry, name: &str) -> Result<Response> {
    let invalid = |message| ApiError::refused("InvalidBreakPointHook", message);
    let hook = name.parse::<Hook>().map_err(invalid)?;
    if stack.top.status.phase != Phase::InProgress {
        return Err(invalid(format!("resource `{}` is not waiting at a hook", entry.name)));
    }
    let message = Message::ClearHook { address: entry.address, hook };
    call.service.store.send(&stack.top.key, message).await?;
    ok(())
}
