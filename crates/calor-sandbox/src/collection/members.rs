//! Lists and maps in a record that have calls of their own.

use serde_json::Value;

use super::{Field, RecordKind, check_new};
use crate::cloud::Context;
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// The projects that may use a private record.
pub(crate) const PROJECTS: &str = "_projects";

pub(crate) fn admits(context: &Context, record: &Value) -> bool {
    record.texts(PROJECTS).any(|project| project == context.caller.project)
}

pub(crate) fn add(
    context: &mut Context,
    kind: &'static RecordKind,
    id: &str,
    field: &str,
    member: &str,
) -> Outcome<()> {
    let record = context.draft(kind, id)?;
    require(!member.is_empty(), || Refusal::bad("The request names nothing to add."))?;
    require(record.texts(field).all(|held| held != member), || {
        Refusal::new(409, format!("{} {id} already has {member}.", kind.title))
    })?;
    context.amend(kind, id, wrap(field, record.texts(field).chain([member]).collect::<Value>()));
    Ok(())
}

pub(crate) fn remove(
    context: &mut Context,
    kind: &'static RecordKind,
    id: &str,
    field: &str,
    member: &str,
) -> Outcome<()> {
    let record = context.draft(kind, id)?;
    let kept: Vec<_> = record.texts(field).filter(|held| *held != member).collect();
    require(kept.len() < record.list(field).len(), || {
        Refusal::new(404, format!("{} {id} does not have {member}.", kind.title))
    })?;
    context.amend(kind, id, wrap(field, kept));
    Ok(())
}

/// Those of a flavor or a volume type.
pub(crate) fn extra_specs(
    context: &mut Context,
    request: &Request,
    kind: &'static RecordKind,
    id: &str,
    rest: &[&str],
) -> Outcome {
    if request.method.is_safe() {
        return Ok(Reply::ok(&wrap("extra_specs", context.read(kind, id)?["extra_specs"].clone())));
    }
    let mut record = context.draft(kind, id)?;
    let reply = match (request.method.as_str(), rest) {
        ("POST", []) => {
            let given =
                check_new(context, &[Field::metadata("extra_specs").required()], &request.json()?)?;
            record["extra_specs"].merge(given["extra_specs"].clone());
            Reply::ok(&given)
        }
        ("DELETE", [key]) if !record["extra_specs"].unset(key).is_null() => Reply::empty(200),
        _ => return Err(Refusal::no_route()),
    };
    context.save(kind, record);
    Ok(reply)
}
