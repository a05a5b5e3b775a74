//! A booting server's tasks. Each waits for the supervisor's report before its time begins to run.

use calor_guests::{Power, Report, Server};
use serde_json::{Value, json};

use super::SERVER;
use super::lifecycle::{self, TASK_STATE, VM_STATE};
use crate::cloud::{Context, DUE};
use crate::json::{Json, wrap};

/// These count up: with each task, each that takes a new boot, and each that takes a new root disk.
const TASKS: &str = "_tasks";
const BOOTS: &str = "_boot";
const DISKS: &str = "_root";

/// What a server's guest should be, once any task is done.
pub(crate) struct Aim<'a> {
    pub(crate) task: Option<u64>,
    pub(crate) power: Power,
    pub(crate) boot: u64,
    pub(crate) disk: u64,
    pub(crate) stops_gently: bool,
    pub(crate) flavor: &'a Value,
}

impl<'a> Aim<'a> {
    pub(crate) fn of(server: &'a Value) -> Self {
        let (task, then) = (server.text(TASK_STATE), &server["_then"]);
        let count = |key| server[key].as_u64().unwrap_or_default();
        let state = match then.given(VM_STATE).unwrap_or(server.text(VM_STATE)) {
            _ if task == "deleting" => "stopped",
            "resized" => server["_before_resize"].text(VM_STATE),
            state => state,
        };
        Self {
            task: (!task.is_empty() && server[DUE].is_null()).then(|| count(TASKS)),
            power: match state {
                "active" => Power::On,
                "paused" | "suspended" => Power::Paused,
                _ => Power::Off,
            },
            boot: count(BOOTS),
            disk: count(DISKS),
            stops_gently: !matches!(task, "" | "deleting" | "rebooting_hard"),
            flavor: then.get("_flavor").unwrap_or(&server["_flavor"]),
        }
    }
}

pub(super) fn hand_over(server: &mut Value, task: &str) {
    let renews = matches!(task, "spawning" | "rebuilding");
    let boots = renews
        || task.starts_with("rebooting")
        || matches!(task, "powering-on" | "unshelving" | "resize_migrating" | "resize_reverting");
    for (key, _) in [(TASKS, true), (BOOTS, boots), (DISKS, renews)].iter().filter(|it| it.1) {
        server.set(key, server.number(key) + 1);
    }
    server.unset(DUE);
}

/// Takes a report about `seen`, unless the server has moved on since.
pub(crate) fn take_report(context: &mut Context, seen: &Server, report: Report) {
    let Ok(mut server) = context.draft(&SERVER, &seen.id) else { return };
    let Aim { task, boot, power, .. } = Aim::of(&server);
    let is_idle = server.given(TASK_STATE).is_none();
    if (task, boot, power) != (seen.task, seen.boot, seen.power) || (task.is_none() && !is_idle) {
        return;
    }
    let then = match report {
        Report::Done => server["_then"].clone(),
        Report::PoweredOff => wrap(VM_STATE, "stopped"),
        Report::Failed(why) => {
            let fault = json!({"code": 500, "created": context.time(), "message": format!("The guest failed: {why}")});
            json!({VM_STATE: "error", "fault": fault})
        }
    };
    server.set("_then", then);
    if is_idle {
        return lifecycle::finish(context, server);
    }
    lifecycle::schedule(context, &mut server);
    context.store.put(&SERVER, server);
}
