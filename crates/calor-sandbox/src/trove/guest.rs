//! The databases and users inside an instance. Its agent makes and drops them after the reply.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{INSTANCE, TROVE, require_status};
use crate::cloud::Context;
use crate::collection::RecordKind;
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// Each is a map by name, which for a user is `NAME@HOST`.
const DATABASES: &str = "_databases";
const USERS: &str = "_users";

/// A message to an agent: the entries to set in one of the maps, where null removes one.
pub(super) static CAST: RecordKind = RecordKind {
    advance: |context, cast| {
        context.store.remove(&CAST, cast.id());
        if let Some(instance) = context.store.get(&INSTANCE, cast.text("instance")) {
            let mut map = instance[cast.text("map")].clone();
            map.merge(cast["entries"].clone());
            let map = map.select(|key| !map[key].is_null());
            context.amend(&INSTANCE, instance.id(), wrap(cast.text("map"), map));
        }
    },
    ..RecordKind::internal(&TROVE, "GuestMessage")
};

pub(super) fn fill(instance: &mut Value, databases: &Value, users: &Value) -> Outcome<()> {
    let (databases, users) = (entries(DATABASES, databases), entries(USERS, users));
    let mut granted = users.entries().flat_map(|(_, user)| user.list("databases"));
    require(granted.all(|database| databases.get(database.text("name")).is_some()), || {
        Refusal::bad("A user has a database that is not in the list.")
    })?;
    instance.merge(json!({DATABASES: databases, USERS: users}));
    Ok(())
}

pub(super) fn route(context: &mut Context, request: &Request, id: &str, rest: &[&str]) -> Outcome {
    let mut instance = context.draft(&INSTANCE, id)?;
    require_status(&instance, |status| status == "ACTIVE")?;
    let (plural, map) = match rest {
        ["databases", ..] => ("databases", DATABASES),
        ["users", ..] => ("users", USERS),
        _ => return Err(Refusal::no_route()),
    };
    // Trove takes escapes off a user's name once more.
    let key = rest.get(1).map(|name| match percent_decode_str(name).decode_utf8_lossy() {
        name if map == USERS && !name.contains('@') => format!("{name}@%"),
        name => name.into_owned(),
    });
    let missing = |key: &str| Refusal::new(404, format!("{key} cannot be found on the instance."));
    let key = key.as_deref().unwrap_or_default();
    require(key.is_empty() || instance[map].get(key).is_some(), || missing(key))?;
    let shown = |entry: &Value| entry.select(|key| matches!(key, "name" | "host" | "databases"));
    match (request.method.as_str(), rest) {
        ("GET", [_]) => {
            return Ok(Reply::list(plural, instance[map].entries().map(|(_, it)| shown(it))));
        }
        ("GET", ["users", _]) => return Ok(Reply::ok(&wrap("user", shown(&instance[map][key])))),
        ("POST", [_]) => {
            let new = entries(map, &request.json()?[plural]);
            if let Some((key, _)) = new.entries().find(|(key, _)| instance[map].get(key).is_some())
            {
                return Err(Refusal::bad(format!("{key} already exists.")));
            }
            cast(context, id, map, &new);
        }
        ("DELETE", [_, _]) => cast(context, id, map, &wrap(key, Value::Null)),
        ("PUT", ["users"]) => {
            for (key, user) in entries(map, &request.json()?[plural]).entries() {
                let held = instance[map].get_mut(key).ok_or_else(|| missing(key))?;
                held.set("password", user["password"].clone());
            }
        }
        ("PUT", ["users", _, "databases"]) => {
            let (held, body) = (instance[map][key].list("databases"), request.json()?);
            let new = body.list("databases").iter().filter(|it| !held.contains(it));
            instance[map][key]["databases"] = held.iter().chain(new).cloned().collect();
        }
        ("DELETE", ["users", _, "databases", name]) => {
            let held = instance[map][key].list("databases");
            require(held.iter().any(|it| it["name"] == *name), || missing(name))?;
            instance[map][key]["databases"] =
                held.iter().filter(|it| it["name"] != *name).cloned().collect();
        }
        _ => return Err(Refusal::no_route()),
    }
    context.store.put(&INSTANCE, instance);
    Ok(Reply::empty(202))
}

fn entries(map: &str, given: &Value) -> Value {
    let entry = |item: &Value| {
        let (mut item, mut key) = (item.select(|_| true), item.text("name").to_owned());
        if map == USERS {
            let host = item.given("host").unwrap_or("%").to_owned();
            key = format!("{key}@{host}");
            item.set("host", host);
        }
        (key, item)
    };
    given.as_array().into_iter().flatten().map(entry).collect()
}

fn cast(context: &mut Context, instance: &str, map: &str, entries: &Value) {
    let id = context.uuid().to_string();
    let mut cast = json!({"id": id, "instance": instance, "map": map, "entries": entries});
    context.schedule(&mut cast, context.options.volume_time);
    context.store.put(&CAST, cast);
}
