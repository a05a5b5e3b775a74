//! Creating a server.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::lifecycle::{self, VM_STATE};
use super::server::{HOSTNAME, PERSONALITY, PUBLIC_KEY, USER_DATA, check_metadata};
use super::{
    FLAVOR, HOST, KEY_PAIR, SERVER, SERVER_GROUP, choose_zone, interface, key_pair, links, volumes,
};
use crate::cinder::{ATTACHMENT, VOLUME};
use crate::cloud::{Context, OWNER};
use crate::collection::{self, check_tags, quota};
use crate::glance::IMAGE;
use crate::json::{Json, plain, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};
use crate::{Fault, guests};

/// Counted after base64.
const LONGEST_USER_DATA: usize = 65_535;

/// The attributes that only steer the create, and are no part of the server.
const INSTRUCTIONS: &[&str] = &[
    "hostname",
    "flavorRef",
    "imageRef",
    "availability_zone",
    "adminPass",
    "user_data",
    "personality",
    "networks",
    "security_groups",
    "block_device_mapping",
    "block_device_mapping_v2",
    "min_count",
    "max_count",
];

pub(super) fn boot(context: &mut Context, request: &Request) -> Outcome {
    let (body, given) = (request.json()?, request.envelope("server")?);
    let server = collection::create(context, &SERVER, &given)?;
    if let Some(group) = ["os:scheduler_hints", "OS-SCH-HNT:scheduler_hints"]
        .iter()
        .find_map(|key| body[key].given("group"))
    {
        context.read(&SERVER_GROUP, group).map_err(Refusal::into_bad)?;
        let members =
            |context: &Context| context.store.matches(&SERVER, "_group", group).len() as i64;
        quota::claim(context, &SERVER, server.text(OWNER), "server_group_members", 1, members)?;
        context.amend(&SERVER, server.id(), wrap("_group", group));
    }
    let password = given.given("adminPass").map_or_else(|| context.secret(12), Into::into);
    let groups =
        given.get("security_groups").cloned().unwrap_or_else(|| json!([{"name": "default"}]));
    let mut reply = server.select(|key| key == "id" || key == "OS-DCF:diskConfig");
    reply.merge(json!({"links": links(context, &SERVER, server.id()), "security_groups": groups, "adminPass": password}));
    Ok(Reply::json(202, &wrap("server", reply))
        .header("location", &context.link(&SERVER, server.id())))
}

pub(super) fn complete(context: &mut Context, server: &mut Value, given: &Value) -> Outcome<()> {
    *server = server.select(|key| !INSTRUCTIONS.contains(&key));
    let name = server.text("name");
    require(!name.is_empty() && name.trim() == name, || {
        Refusal::bad("The name is empty, or has space at an end.")
    })?;
    let hostname = given.given("hostname").map_or_else(|| hostname(name), Into::into);
    check_metadata(server)?;
    check_key(context, server)?;
    server.set("tags", check_tags(&SERVER, &server["tags"])?);
    server.set(USER_DATA, user_data(&given["user_data"])?);
    let flavor = flavor_fields(context, server, &given["flavorRef"])?;
    server.merge(flavor);
    let boots_from_volume = volumes::attach_at_boot(context, server.id(), given)?;
    if !boots_from_volume {
        server.set("_image", image(context, given.text("imageRef"))?);
    }
    interface::attach_at_boot(context, server.id(), given)?;
    server.merge(json!({
        "tenant_id": server[OWNER],
        "user_id": context.caller.user,
        "hostId": HOST,
        "created": context.time(),
        "progress": 0,
        "locked": false,
        "locked_reason": null,
        "config_drive": if server.flag("config_drive") { "True" } else { "" },
        "OS-EXT-AZ:availability_zone": choose_zone(context, "zones", given)?,
        "OS-EXT-SRV-ATTR:host": HOST,
        "OS-EXT-SRV-ATTR:instance_name": format!("instance-{:08x}", context.store.next_serial()),
        HOSTNAME: hostname,
        "OS-SRV-USG:launched_at": null,
        "OS-SRV-USG:terminated_at": null,
        VM_STATE: "building",
    }));
    guests::mark(context, server);
    equip_guest(context, server, given)?;
    let mut then = json!({VM_STATE: "active"});
    if context.fault == Some(Fault::ServerError) {
        let fault = json!({"code": 500, "created": context.time(), "message": "No valid host: the sandbox injected this failure."});
        then = json!({VM_STATE: "error", "fault": fault});
    }
    lifecycle::begin(context, server, "spawning", then);
    Ok(())
}

/// Notes what a server that boots makes its root disk and config drive from, at a build or a rebuild.
pub(super) fn equip_guest(context: &Context, server: &mut Value, given: &Value) -> Outcome<()> {
    if !guests::boots(server) {
        return Ok(());
    }
    require(!context.site.url.ends_with(crate::SECOND_REGION), || {
        Refusal::bad("The sandbox boots servers only in its first region.")
    })?;
    let attachments = context.store.find(&ATTACHMENT, "server_id", server.id());
    let root = attachments.iter().find(|it| it.flag("is_root"));
    let root =
        root.and_then(|it| context.store.get(&VOLUME, it.text("volume_id"))).unwrap_or_default();
    let image = server.given("_image").unwrap_or(root["volume_image_metadata"].text("image_id"));
    server.set(guests::DISK, guests::require_disk(context, image)?);
    server.set("config_drive", "True");
    server.set(PERSONALITY, given["personality"].clone());
    if let Some(name) = given.given("key_name") {
        let pair = context.read(&KEY_PAIR, &key_pair::id(&context.caller.user, name))?;
        server.set(PUBLIC_KEY, pair["public_key"].clone());
    }
    Ok(())
}

/// The fields that give a server a flavor, if the project's quotas have room for the difference.
pub(super) fn flavor_fields(
    context: &Context,
    server: &Value,
    reference: &Value,
) -> Outcome<Value> {
    let flavor = context
        .read(&FLAVOR, plain(reference).rsplit('/').next().unwrap_or_default())
        .map_err(Refusal::into_bad)?;
    let project = server.text(OWNER);
    for (name, held, field) in [("cores", "_cores", "vcpus"), ("ram", "_ram", "ram")] {
        let used = |context: &Context| quota::total(context, &SERVER, project, held);
        quota::claim(
            context,
            &SERVER,
            project,
            name,
            flavor.number(field) - server.number(held),
            used,
        )?;
    }
    Ok(json!({"_flavor": flavor, "_cores": flavor["vcpus"], "_ram": flavor["ram"]}))
}

/// The id of the image that a request names.
pub(super) fn image(context: &Context, reference: &str) -> Outcome<String> {
    require(!reference.is_empty(), || {
        Refusal::bad("A server needs an imageRef or a boot volume.")
    })?;
    Ok(context.read(&IMAGE, reference).map_err(Refusal::into_bad)?.id().into())
}

pub(super) fn check_key(context: &Context, server: &Value) -> Outcome<()> {
    let is_missing = |name: &&str| {
        context.store.position(&KEY_PAIR, &key_pair::id(&context.caller.user, name)).is_none()
    };
    server
        .given("key_name")
        .filter(is_missing)
        .map_or(Ok(()), |name| Err(KEY_PAIR.missing(name).into_bad()))
}

pub(super) fn user_data(given: &Value) -> Outcome<Value> {
    let fits = |text: &str| {
        text.len() <= LONGEST_USER_DATA && STANDARD.decode(text.replace('\n', "")).is_ok()
    };
    let refusal = || {
        Refusal::bad(format!("'user_data' must be base64 of up to {LONGEST_USER_DATA} characters."))
    };
    require(given.is_null() || given.as_str().is_some_and(fits), refusal).map(|()| given.clone())
}

fn hostname(name: &str) -> String {
    let dashed = name.to_ascii_lowercase().replace([' ', '_', '.'], "-");
    let label: String = dashed
        .chars()
        .filter(|letter| letter.is_ascii_alphanumeric() || *letter == '-')
        .take(63)
        .collect();
    label.trim_matches('-').into()
}
