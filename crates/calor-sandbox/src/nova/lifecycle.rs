//! A server's states, and the one task that it may have running.

use serde_json::{Value, json};

use super::{SERVER, compute};
use crate::cinder::attachment;
use crate::cloud::{Context, DUE};
use crate::json::{Json, wrap};
use crate::neutron::PORT;
use crate::wire::{Outcome, Refusal, require};

pub(super) const VM_STATE: &str = "OS-EXT-STS:vm_state";
pub(super) const SOFT_DELETED: &str = "soft-delete";
pub(super) const OFFLOADED: &str = "shelved_offloaded";
/// Set on a server whose deletion is not to be a soft one.
pub(super) const FORCED: &str = "_forced";
const LAUNCHED_AT: &str = "OS-SRV-USG:launched_at";
pub(super) const TASK_STATE: &str = "OS-EXT-STS:task_state";

/// Refuses `action` unless the server is in one of `states`, has no task, and is not locked against the caller.
pub(super) fn require_idle(
    context: &Context,
    server: &Value,
    action: &str,
    states: &[&str],
) -> Outcome<()> {
    require_unlocked(context, server)?;
    require_state(server, action, states)?;
    server.given(TASK_STATE).map_or(Ok(()), |task| Err(busy(server, action, "task_state", task)))
}

pub(super) fn require_state(server: &Value, action: &str, states: &[&str]) -> Outcome<()> {
    let state = server.text(VM_STATE);
    require(states.contains(&state), || busy(server, action, "vm_state", state))
}

pub(super) fn require_unlocked(context: &Context, server: &Value) -> Outcome<()> {
    require(!server.flag("locked") || context.caller.is_admin, || {
        Refusal::new(409, format!("Server {} is locked.", server.id()))
    })
}

/// Starts a task. When it ends the server gets the fields of `then`.
pub(super) fn begin(context: &Context, server: &mut Value, task: &str, then: Value) {
    server.merge(json!({TASK_STATE: task, "_then": then}));
    match crate::guests::boots(server) {
        true => compute::hand_over(server, task),
        false => schedule(context, server),
    }
    restate(context, server);
}

/// Has the server's task end once it has taken its time.
pub(super) fn schedule(context: &Context, server: &mut Value) {
    let time = context.options.boot_time;
    context.schedule(server, if server[TASK_STATE] == "spawning" { time } else { time / 4 });
}

pub(super) fn finish(context: &mut Context, mut server: Value) {
    let is_deleting = server[TASK_STATE] == "deleting";
    let is_final =
        context.options.reclaim.is_zero() || server.flag(FORCED) || server[LAUNCHED_AT].is_null();
    if server[VM_STATE] == SOFT_DELETED || (is_deleting && is_final) {
        for port in context.store.find(&PORT, "device_id", server.id()) {
            context.amend(&PORT, port.id(), wrap(DUE, context.after(context.options.linger)));
        }
        attachment::detach_all(context, server.id());
        return context.store.remove(&SERVER, server.id());
    }
    if is_deleting {
        server.set(VM_STATE, SOFT_DELETED);
        context.schedule(&mut server, context.options.reclaim);
    }
    let then = server.unset("_then");
    match server.text(TASK_STATE) {
        "spawning" if then[VM_STATE] == "active" => {
            server.set(LAUNCHED_AT, context.zoneless_time())
        }
        "shelving" => attachment::shift_all(context, server.id(), "attached", attachment::PARKED),
        "unshelving" => attachment::shift_all(context, server.id(), attachment::PARKED, "attached"),
        _ => {}
    }
    server.merge(then);
    server.set(TASK_STATE, Value::Null);
    restate(context, &mut server);
    context.save(&SERVER, server);
}

/// Derives the status and power state from the two states that decide them.
fn restate(context: &Context, server: &mut Value) {
    let (status, power) = match (server.text(VM_STATE), server.text(TASK_STATE)) {
        (_, "rebooting") => ("REBOOT", 1),
        (_, "rebooting_hard") => ("HARD_REBOOT", 1),
        (_, "rebuilding") => ("REBUILD", 1),
        (_, "resize_migrating") => ("RESIZE", 1),
        (_, "resize_reverting") => ("REVERT_RESIZE", 1),
        ("building", _) => ("BUILD", 0),
        ("active", _) => ("ACTIVE", 1),
        ("resized", _) => ("VERIFY_RESIZE", 1),
        ("paused", _) => ("PAUSED", 3),
        ("stopped", _) => ("SHUTOFF", 4),
        ("suspended", _) => ("SUSPENDED", 4),
        (OFFLOADED, _) => ("SHELVED_OFFLOADED", 4),
        (SOFT_DELETED, _) => ("SOFT_DELETED", 4),
        _ => ("ERROR", 0),
    };
    server.merge(
        json!({"status": status, "OS-EXT-STS:power_state": power, "updated": context.time()}),
    );
    if status != "ERROR" {
        server.unset("fault");
    }
}

fn busy(server: &Value, action: &str, which: &str, state: &str) -> Refusal {
    Refusal::new(
        409,
        format!("Server {} is in {which} {state}, which rules out '{action}'.", server.id()),
    )
}
