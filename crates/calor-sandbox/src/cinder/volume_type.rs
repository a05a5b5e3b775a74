//! Volume types, with their extra specs, access lists and encryption.

use serde_json::{Value, json};

use super::{CINDER, VOLUME};
use crate::cloud::{Context, Record};
use crate::collection::{
    Field, Filter, RecordKind, Removal, Scope, check_changes, check_new, members, require_free_name,
};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(crate) const DEFAULT_TYPE: &str = "__DEFAULT__";
pub(super) const ENCRYPTION: &str = "_encryption";
const IS_PUBLIC: &str = "os-volume-type-access:is_public";

pub(crate) static VOLUME_TYPE: RecordKind = RecordKind {
    path: "types",
    scope: Scope::Shared(|context, held| held.flag(IS_PUBLIC) || members::admits(context, held)),
    fields: &[
        Field::text("name").required().updatable(),
        Field::text("description").updatable(),
        Field::flag(IS_PUBLIC, true),
        Field::any("is_public").computed().updatable(),
        Field::metadata("extra_specs"),
        Field::text("qos_specs_id").computed(),
    ],
    indexes: &["name", "qos_specs_id"],
    statuses: (200, 202),
    create: |context, new, _| {
        context.require_admin()?;
        require_free_name(context, &VOLUME_TYPE, new)
    },
    update: |context, changed, _| {
        if !changed["is_public"].is_null() {
            changed.set(IS_PUBLIC, changed.flag("is_public"));
        }
        require_free_name(context, &VOLUME_TYPE, changed)
    },
    delete: |context, held| check_unused(context, held).map(|()| Removal::Now),
    view: |_, view, held| view.set("is_public", held.flag(IS_PUBLIC)),
    filter: |_, key, _| Ok(if key == "name" { Filter::Field } else { Filter::Dropped }),
    ..RecordKind::of(&CINDER, "VolumeType", "volume_type", "volume_types")
};

static ENCRYPTION_FIELDS: &[Field] = &[
    Field::text("provider").required().updatable(),
    Field::choice("control_location", &["front-end", "back-end"]).required().updatable(),
    Field::text("cipher").updatable(),
    Field::number("key_size", 0, i64::MAX).updatable(),
];

pub(super) fn find(context: &Context, name_or_id: &str) -> Outcome<Record> {
    let by_name = context.store.first(&VOLUME_TYPE, "name", name_or_id);
    context.read(&VOLUME_TYPE, by_name.as_deref().map_or(name_or_id, Json::id))
}

/// Answers for what lies below one type.
pub(super) fn route(
    context: &mut Context,
    request: &Request,
    id: &str,
    part: &str,
    rest: &[&str],
) -> Outcome {
    if part == "extra_specs" {
        if !request.method.is_safe() {
            check_unused(context, &*context.read(&VOLUME_TYPE, id)?)?;
        }
        return members::extra_specs(context, request, &VOLUME_TYPE, id, rest);
    }
    context.require_admin()?;
    let held = context.read(&VOLUME_TYPE, id)?;
    match (request.method.as_str(), part) {
        (_, "encryption") => encryption(context, request, &held),
        ("GET", "os-volume-type-access") => {
            require(!held.flag(IS_PUBLIC), || {
                Refusal::new(404, "A public type has no access list.")
            })?;
            let entry = |project| json!({"volume_type_id": id, "project_id": project});
            Ok(Reply::list("volume_type_access", held.texts(members::PROJECTS).map(entry)))
        }
        ("POST", "action") => {
            require(!held.flag(IS_PUBLIC), || Refusal::bad("A public type has no access list."))?;
            let (action, arguments) = request.action()?;
            let change = match action.as_str() {
                "addProjectAccess" => members::add,
                "removeProjectAccess" => members::remove,
                _ => return Err(Refusal::no_action(&action)),
            };
            change(context, &VOLUME_TYPE, id, members::PROJECTS, arguments.text("project"))?;
            Ok(Reply::empty(202))
        }
        _ => Err(Refusal::no_route()),
    }
}

fn encryption(context: &mut Context, request: &Request, held: &Value) -> Outcome {
    let mut settings = held[ENCRYPTION].clone();
    if request.method.is_safe() {
        return Ok(Reply::ok(&settings.select(|_| true)));
    }
    check_unused(context, held)?;
    match (request.method.as_str(), settings.is_object()) {
        ("POST", false) => {
            settings = check_new(context, ENCRYPTION_FIELDS, &request.envelope("encryption")?)?;
            settings.set("volume_type_id", held.id());
        }
        ("POST", true) => return Err(Refusal::bad("The type is already encrypted.")),
        ("PUT", true) => settings.merge(check_changes(
            context,
            ENCRYPTION_FIELDS,
            &request.envelope("encryption")?,
        )?),
        ("DELETE", true) => settings = Value::Null,
        _ => return Err(Refusal::new(404, "The type is not encrypted.")),
    }
    context.amend(&VOLUME_TYPE, held.id(), wrap(ENCRYPTION, settings.clone()));
    Ok(if settings.is_null() {
        Reply::empty(202)
    } else {
        Reply::ok(&wrap("encryption", settings))
    })
}

fn check_unused(context: &Context, held: &Value) -> Outcome<()> {
    let user = context.store.first(&VOLUME, "_type", held.id());
    user.map_or(Ok(()), |volume| Err(VOLUME_TYPE.in_use(held.id(), &VOLUME, &volume).into_bad()))
}
