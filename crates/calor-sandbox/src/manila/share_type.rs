//! Share types.

use serde_json::Value;

use super::MANILA;
use crate::cloud::Context;
use crate::collection::{Field, Filter, RecordKind, Scope, require_free_name};
use crate::json::{Json, plain, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

const SPECS: &str = "extra_specs";
const REQUIRED: &str = "driver_handles_share_servers";

pub(super) static SHARE_TYPE: RecordKind = RecordKind {
    path: "types",
    scope: Scope::Cloud,
    fields: &[
        Field::text("name").required(),
        Field::flag("share_type_access:is_public", true),
        Field::any(SPECS).required(),
    ],
    indexes: &["name"],
    statuses: (200, 202),
    create: |context, share_type, given| {
        require_free_name(context, &SHARE_TYPE, share_type)?;
        set_specs(share_type, &given[SPECS])
    },
    filter: |_, _, _| Ok(Filter::Dropped),
    ..RecordKind::of(&MANILA, "ShareType", "share_type", "share_types")
};

pub(super) fn specs(context: &mut Context, request: &Request, id: &str, key: &[&str]) -> Outcome {
    context.require_admin()?;
    let mut share_type = context.draft(&SHARE_TYPE, id)?;
    let mut specs = share_type[SPECS].clone();
    match (request.method.as_str(), key) {
        ("GET", []) => return Ok(Reply::ok(&wrap(SPECS, specs))),
        ("POST", []) => specs.merge(request.envelope(SPECS)?),
        ("DELETE", [key]) => require(!specs.unset(key).is_null(), || SHARE_TYPE.missing(key))?,
        _ => return Err(Refusal::no_route()),
    }
    set_specs(&mut share_type, &specs)?;
    let share_type = context.save(&SHARE_TYPE, share_type);
    Ok(if key.is_empty() {
        Reply::ok(&wrap(SPECS, share_type[SPECS].clone()))
    } else {
        Reply::empty(202)
    })
}

/// Each is kept as text, with Python's spelling of a boolean.
fn set_specs(share_type: &mut Value, specs: &Value) -> Outcome<()> {
    require(specs.get(REQUIRED).is_some(), || Refusal::bad(format!("'{REQUIRED}' is required.")))?;
    let spell = |value: &Value| match value.as_bool() {
        Some(flag) => if flag { "True" } else { "False" }.to_owned(),
        None => plain(value).into_owned(),
    };
    share_type
        .set(SPECS, specs.entries().map(|(key, value)| (key, spell(value))).collect::<Value>());
    Ok(())
}
