//! What `POST /servers/{id}/action` does.

use serde_json::{Value, json};

use super::lifecycle::{self, VM_STATE, begin, require_idle};
use super::server::{HOSTNAME, USER_DATA, check_metadata};
use super::{SERVER, boot, interface};
use crate::cloud::Context;
use crate::collection::{self, Field, check_changes};
use crate::glance::IMAGE;
use crate::guests;
use crate::json::{Json, integer, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// The actions that only change state: name, states that allow it, task, and the state that it ends in.
const TRANSITIONS: &[(&str, &[&str], &str, &str)] = &[
    ("os-stop", &["active", "error"], "powering-off", "stopped"),
    ("os-start", &["stopped"], "powering-on", "active"),
    ("pause", &["active"], "pausing", "paused"),
    ("unpause", &["paused"], "unpausing", "active"),
    ("suspend", &["active"], "suspending", "suspended"),
    ("resume", &["suspended"], "resuming", "active"),
    ("shelve", &["active", "stopped", "paused", "suspended"], "shelving", "shelved_offloaded"),
    ("unshelve", &["shelved_offloaded"], "unshelving", "active"),
    ("reboot SOFT", &["active"], "rebooting", "active"),
    (
        "reboot HARD",
        &["active", "stopped", "paused", "suspended", "error"],
        "rebooting_hard",
        "active",
    ),
];

static REBUILD_FIELDS: &[Field] = &[
    Field::text("imageRef").updatable(),
    Field::text("name").required().updatable(),
    Field::text("description").since(19).updatable(),
    Field::text("hostname").since(90).updatable(),
    Field::text("adminPass").updatable(),
    Field::metadata("metadata").updatable(),
    Field::text("key_name").since(54).updatable(),
    Field::any("user_data").since(57).updatable(),
    Field::list("personality").before(57).updatable(),
    Field::flag("preserve_ephemeral", false).updatable(),
    Field::choice("OS-DCF:diskConfig", &["AUTO", "MANUAL"]).updatable(),
];

pub(super) fn act(context: &mut Context, id: &str, request: &Request) -> Outcome {
    let (mut server, (mut action, arguments)) = (context.draft(&SERVER, id)?, request.action()?);
    if action == "reboot" {
        action = format!("reboot {}", arguments.text("type").to_ascii_uppercase());
    }
    let mut reply = Reply::empty(202);
    match action.as_str() {
        "os-getConsoleOutput" => return console(context, &server, &arguments),
        "addSecurityGroup" => interface::add_group(context, id, arguments.text("name"))?,
        "removeSecurityGroup" => interface::remove_group(context, id, arguments.text("name"))?,
        "lock" | "unlock" => server.merge(
            json!({"locked": action == "lock", "locked_reason": arguments["locked_reason"]}),
        ),
        "forceDelete" => {
            lifecycle::require_unlocked(context, &server)?;
            server.set(lifecycle::FORCED, true);
            begin(context, &mut server, "deleting", Value::Null);
        }
        "changePassword" => require_idle(context, &server, &action, &["active"])?,
        "createImage" => {
            require_idle(context, &server, &action, &["active", "stopped", "paused", "suspended"])?;
            let image = json!({"name": arguments["name"], "disk_format": "raw", "container_format": "bare", "visibility": "private"});
            let image = collection::create(context, &IMAGE, &image)?;
            context.amend(&IMAGE, image.id(), json!({"status": "active", "instance_uuid": id}));
            if context.minor >= 45 {
                reply = Reply::json(202, &wrap("image_id", image.id()));
            }
        }
        "resize" => resize(context, &mut server, &arguments)?,
        "confirmResize" => {
            require_idle(context, &server, &action, &["resized"])?;
            let then = server.unset("_before_resize").select(|key| key == VM_STATE);
            begin(context, &mut server, "resize_confirming", then);
            reply = Reply::empty(204);
        }
        "revertResize" => {
            require_idle(context, &server, &action, &["resized"])?;
            let then = server.unset("_before_resize");
            begin(context, &mut server, "resize_reverting", then);
        }
        "rebuild" => {
            rebuild(context, &mut server, &arguments)?;
            reply = collection::reply(context, &SERVER, 202, &server);
        }
        _ => {
            let transition = TRANSITIONS.iter().find(|(name, ..)| *name == action);
            let (_, from, task, to) = transition.ok_or_else(|| Refusal::no_action(&action))?;
            require_idle(context, &server, &action, from)?;
            begin(context, &mut server, task, wrap(VM_STATE, *to));
        }
    }
    context.save(&SERVER, server);
    Ok(reply)
}

fn resize(context: &Context, server: &mut Value, arguments: &Value) -> Outcome<()> {
    require_idle(context, server, "resize", &["active", "stopped"])?;
    let mut then = boot::flavor_fields(context, server, &arguments["flavorRef"])?;
    require(then["_flavor"].id() != server["_flavor"].id(), || {
        Refusal::bad("A resize needs another flavor.")
    })?;
    then.set(VM_STATE, "resized");
    server.set("_before_resize", server.select(|key| then.get(key).is_some()));
    begin(context, server, "resize_migrating", then);
    Ok(())
}

fn rebuild(context: &Context, server: &mut Value, arguments: &Value) -> Outcome<()> {
    let given = check_changes(context, REBUILD_FIELDS, arguments)?;
    require_idle(context, server, "rebuild", &["active", "stopped", "error"])?;
    let image = boot::image(context, given.text("imageRef"))?;
    if server.given("_image").is_some() {
        server.set("_image", image);
    }
    server.merge(given.select(|key| {
        matches!(key, "name" | "description" | "metadata" | "key_name" | "OS-DCF:diskConfig")
    }));
    boot::check_key(context, &given)?;
    check_metadata(server)?;
    if let Some(user_data) = given.get("user_data") {
        server.set(USER_DATA, boot::user_data(user_data)?);
    }
    if let Some(hostname) = given.given("hostname") {
        server.set(HOSTNAME, hostname);
    }
    boot::equip_guest(context, server, &given)?;
    let state = if server[VM_STATE] == "stopped" { "stopped" } else { "active" };
    begin(context, server, "rebuilding", wrap(VM_STATE, state));
    Ok(())
}

fn console(context: &Context, server: &Value, arguments: &Value) -> Outcome {
    lifecycle::require_state(
        server,
        "get console output",
        &["active", "stopped", "paused", "suspended", "resized"],
    )?;
    let output = match context.options.folder.as_ref().filter(|_| guests::boots(server)) {
        Some(folder) => (guests::guests_folder(folder).console(server.id()))
            .map_err(|error| Refusal::new(500, error.to_string()))?,
        None => format!(
            "{} is simulated by the sandbox: it boots nothing and runs no user data.\n",
            server.text(HOSTNAME)
        ),
    };
    let lines: Vec<_> = output.split_inclusive('\n').collect();
    let wanted = integer(&arguments["length"]).and_then(|length| usize::try_from(length).ok());
    let first = lines.len().saturating_sub(wanted.unwrap_or(usize::MAX));
    Ok(Reply::ok(&wrap("output", lines[first..].concat())))
}
