//! QoS specifications. A request has their keys beside the name, and a reply has them under `specs`.

use serde_json::{Value, json};

use super::{CINDER, VOLUME_TYPE};
use crate::cloud::Context;
use crate::collection::{self, Field, RecordKind, Removal, Scope, require_free_name};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(super) static QOS_SPECS: RecordKind = RecordKind {
    path: "qos-specs",
    scope: Scope::Internal,
    fields: &[
        Field::text("name").required(),
        Field::choice("consumer", &["front-end", "back-end", "both"]).or("back-end").updatable(),
        Field::metadata("specs").updatable(),
    ],
    indexes: &["name"],
    statuses: (200, 202),
    create: |context, specs, _| require_free_name(context, &QOS_SPECS, specs),
    delete: |context, specs| {
        let is_unused = context.store.matches(&VOLUME_TYPE, "qos_specs_id", specs.id()).is_empty();
        require(is_unused, || Refusal::bad("Volume types use the specification."))?;
        Ok(Removal::Now)
    },
    ..RecordKind::of(&CINDER, "QoSSpecs", "qos_specs", "qos_specs")
};

pub(super) fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    context.require_admin()?;
    match (request.method.as_str(), segments) {
        ("POST", []) => {
            let given = nested(&request.envelope("qos_specs")?, json!({}));
            let specs = collection::create(context, &QOS_SPECS, &given)?;
            Ok(collection::reply(context, &QOS_SPECS, 200, &specs))
        }
        ("PUT", [id]) => {
            let held = context.read(&QOS_SPECS, id)?["specs"].clone();
            let changes = nested(&request.envelope("qos_specs")?, held);
            collection::update(context, &QOS_SPECS, id, &changes)?;
            Ok(Reply::ok(&request.json()?))
        }
        ("PUT", [id, "delete_keys"]) => {
            let mut specs = context.read(&QOS_SPECS, id)?["specs"].clone();
            for key in request.json()?.texts("keys") {
                require(!specs.unset(key).is_null(), || {
                    Refusal::bad(format!("There is no key {key}."))
                })?;
            }
            context.amend(&QOS_SPECS, id, wrap("specs", specs));
            Ok(Reply::empty(202))
        }
        ("GET", [id, action]) => act(context, request, id, action),
        _ => collection::route(context, request, &[&["qos-specs"], segments].concat()),
    }
}

fn nested(given: &Value, mut specs: Value) -> Value {
    let is_own = |key: &str| matches!(key, "name" | "consumer");
    specs.merge(given.select(|key| !is_own(key)));
    let mut body = given.select(is_own);
    body.set("specs", specs);
    body
}

fn act(context: &mut Context, request: &Request, id: &str, action: &str) -> Outcome {
    context.read(&QOS_SPECS, id)?;
    let users = context.store.find(&VOLUME_TYPE, "qos_specs_id", id);
    let named = || context.read(&VOLUME_TYPE, request.parameter("vol_type_id").unwrap_or_default());
    let (types, specs) = match action {
        "associations" => {
            let entry = |it: &Value| json!({"association_type": "volume_type", "id": it.id(), "name": it["name"]});
            return Ok(Reply::list("qos_associations", users.iter().map(|it| entry(it))));
        }
        "associate" => {
            let named = named()?;
            let is_free = named.given("qos_specs_id").is_none_or(|held| held == id);
            require(is_free, || Refusal::bad("The type has another specification."))?;
            (vec![named], Some(id))
        }
        "disassociate" => (Vec::from_iter(Some(named()?).filter(|it| users.contains(it))), None),
        "disassociate_all" => (users, None),
        _ => return Err(Refusal::no_route()),
    };
    for held in types {
        context.amend(&VOLUME_TYPE, held.id(), wrap("qos_specs_id", specs));
    }
    Ok(Reply::empty(202))
}
