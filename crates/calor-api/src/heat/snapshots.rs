//! A stack's snapshots.

use axum::response::Response;
use calor_engine::{Goal, Phase, Snapshot};
use calor_hot::describe::SecretKeys;
use calor_model::Value;
use calor_openstack::fenced;
use serde_json::{Value as Json, json};

use super::call::Call;
use super::stacks::export::exported;
use super::stacks::source::secret_keys_in;
use super::wire::{Fields, accepted, no_content, ok, time};
use crate::error::{ApiError, Result};
use crate::service::{Order, Stack};

pub(super) async fn list(call: Call) -> Result<Response> {
    let stack = call.stack().await?;
    let snapshots = of(&call, &stack).await?;
    ok(
        json!({"snapshots": snapshots.iter().map(|found| describe(&stack, found)).collect::<Vec<_>>()}),
    )
}

pub(super) async fn take(call: Call) -> Result<Response> {
    let (stack, name) = (call.stack().await?, call.body()?.text("name")?.map(str::to_owned));
    let (top, data) = (stack.changeable()?, exported(&call, &stack).await?);
    // It is only shown, never restored from, so it need not hold secrets.
    let data = masked(&data).with("action", "SNAPSHOT").without("files");
    let snapshot = call.service.take_snapshot(&call.caller, top, name, data).await?;
    ok(summary(&snapshot, Phase::InProgress, None))
}

pub(super) async fn show(call: Call) -> Result<Response> {
    let (stack, snapshot) = named(&call).await?;
    ok(json!({"snapshot": describe(&stack, &snapshot)}))
}

pub(super) async fn delete(call: Call) -> Result<Response> {
    let (stack, snapshot) = named(&call).await?;
    let top = stack.changeable()?;
    let lease = call.service.take_idle(top).await?;
    let engine = call.service.engine_for(&call.caller, Some(top)).await?;
    fenced(lease.fence(), engine.discard_snapshot(&top.key, &snapshot)).await?;
    no_content()
}

pub(super) async fn restore(call: Call) -> Result<Response> {
    let (stack, snapshot) = named(&call).await?;
    let top = stack.changeable()?;
    if snapshot.state(top).0 != Phase::Complete {
        return Err(ApiError::refused("NotSupported", "only a complete snapshot can be restored"));
    }
    call.service.start(&call.caller, Order::on(top, Goal::Restore(snapshot.id).into())).await?;
    accepted()
}

async fn of(call: &Call, stack: &Stack) -> Result<Vec<Snapshot>> {
    match stack.module {
        Some(_) => Ok(Vec::new()),
        None => call.service.snapshots(&stack.top).await,
    }
}

async fn named(call: &Call) -> Result<(Stack, Snapshot)> {
    let (stack, id) = (call.stack().await?, call.path("snapshot"));
    let found = of(call, &stack).await?.into_iter().find(|snapshot| Ok(snapshot.id) == id.parse());
    Ok((stack, found.ok_or_else(|| ApiError::missing("NotFound", "snapshot", id))?))
}

fn describe(stack: &Stack, snapshot: &Snapshot) -> Json {
    let (phase, reason) = snapshot.state(&stack.top);
    summary(snapshot, phase, reason)
}

fn summary(snapshot: &Snapshot, phase: Phase, reason: Option<&str>) -> Json {
    json!({
        "id": snapshot.id,
        "name": snapshot.name,
        "status": phase.name(),
        "status_reason": reason,
        // An earlier release stored the templates as they were written.
        "data": (phase != Phase::InProgress).then(|| json!(masked(&snapshot.data).revealed())),
        "creation_time": time(snapshot.created_at),
    })
}

fn masked(data: &Value) -> Value {
    with_marked_templates(&secret_keys_in(data), data).masked()
}

fn with_marked_templates(keys: &SecretKeys, stack: &Value) -> Value {
    let Some(template) = stack.get("template") else { return stack.clone() };
    let resources = stack["resources"].map_children(|it| with_marked_templates(keys, it));
    stack.with("template", keys.mark(template)).with("resources", resources)
}
