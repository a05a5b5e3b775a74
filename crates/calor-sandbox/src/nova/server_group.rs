//! Server groups. The sandbox has as many hosts as any policy needs.

use serde_json::{Value, json};

use super::{NOVA, SERVER, hide_newer};
use crate::cloud::{Context, OWNER};
use crate::collection::{Field, Filter, RecordKind};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

pub(super) static SERVER_GROUP: RecordKind = RecordKind {
    path: "os-server-groups",
    fields: &[
        Field::text("name").required(),
        Field::list("policies").before(64),
        Field::text("policy").since(64),
        Field::any("rules").since(64),
    ],
    quota: Some("server_groups"),
    statuses: (200, 204),
    create,
    view,
    filter: |_, _, _| Ok(Filter::Dropped),
    ..RecordKind::of(&NOVA, "ServerGroup", "server_group", "server_groups")
};

fn create(context: &mut Context, group: &mut Value, _: &Value) -> Outcome<()> {
    let policy = match group.list("policies") {
        [only] => only.clone(),
        _ => group["policy"].clone(),
    };
    let name = policy.as_str().unwrap_or_default();
    let hard = name.strip_prefix("soft-").filter(|_| context.minor >= 15).unwrap_or(name);
    require(matches!(hard, "affinity" | "anti-affinity"), || {
        Refusal::bad(format!("{policy} is not a policy."))
    })?;
    let rules = group["rules"].select(|_| true);
    require(name == "anti-affinity" || rules == json!({}), || {
        Refusal::bad("Only anti-affinity takes rules.")
    })?;
    group.merge(json!({"policies": [policy], "policy": policy, "rules": rules, "metadata": {}}));
    group.merge(json!({"project_id": group[OWNER], "user_id": context.caller.user}));
    Ok(())
}

fn view(context: &Context, view: &mut Value, group: &Value) {
    let members = context.store.find(&SERVER, "_group", group.id());
    view.set("members", members.iter().map(|server| server.id()).collect::<Value>());
    hide_newer(
        context,
        view,
        &[("project_id", 13), ("user_id", 13), ("policy", 64), ("rules", 64)],
    );
    if context.minor >= 64 {
        view.unset("policies");
        view.unset("metadata");
    }
}
