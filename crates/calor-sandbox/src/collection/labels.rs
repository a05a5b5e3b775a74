//! The `tags` and `metadata` sub-resources, which several services share.

use serde_json::Value;

use super::{Field, RecordKind, check_new};
use crate::cloud::Context;
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// The tags in a list, each once.
pub(crate) fn check_tags(kind: &RecordKind, tags: &Value) -> Outcome<Value> {
    let is_nova = kind.service.name == "nova";
    let (longest, banned): (_, &[char]) = if is_nova { (60, &['/', ',']) } else { (255, &[]) };
    let tags = tags.as_array().filter(|tags| tags.len() <= 50);
    let mut distinct = Vec::new();
    for tag in tags.ok_or_else(|| Refusal::bad("'tags' must be a list of up to 50."))? {
        let fits = tag.as_str().is_some_and(|tag| {
            (1..=longest).contains(&tag.chars().count()) && !tag.contains(banned)
        });
        require(fits, || {
            Refusal::bad(format!("The tag {tag} is empty, over {longest} characters or malformed."))
        })?;
        if !distinct.contains(tag) {
            distinct.push(tag.clone());
        }
    }
    Ok(distinct.into())
}

pub(super) fn tags(
    context: &mut Context,
    request: &Request,
    kind: &'static RecordKind,
    id: &str,
    rest: &[&str],
) -> Outcome {
    let record = context.read(kind, id)?;
    let held = |tag: &str| {
        require(record.texts("tags").any(|held| held == tag), || {
            Refusal::new(404, format!("{} {id} has no tag {tag}.", kind.title)).class("TagNotFound")
        })
    };
    let (status, tags) = match (request.method.as_str(), rest) {
        ("GET", []) => return Ok(Reply::ok(&wrap("tags", record["tags"].clone()))),
        ("GET", [tag]) => return held(tag).map(|()| Reply::empty(204)),
        ("PUT", []) => (200, request.json()?.unset("tags")),
        ("PUT", [tag]) => {
            (201, record.texts("tags").filter(|held| held != tag).chain([*tag]).collect())
        }
        ("DELETE", []) => (204, Value::Array(Vec::new())),
        ("DELETE", [tag]) => {
            held(tag).map(|()| (204, record.texts("tags").filter(|held| held != tag).collect()))?
        }
        _ => return Err(Refusal::no_route()),
    };
    let tags = check_tags(kind, &tags)?;
    store(context, kind, id, "tags", tags.clone())?;
    Ok(if status == 200 { Reply::ok(&wrap("tags", tags)) } else { Reply::empty(status) })
}

pub(super) fn metadata(
    context: &mut Context,
    request: &Request,
    kind: &'static RecordKind,
    id: &str,
    rest: &[&str],
) -> Outcome {
    let mut metadata = context.read(kind, id)?["metadata"].clone();
    let given = |key: &'static str| {
        check_new(context, &[Field::metadata(key).required()], &request.json()?)
            .map(|mut body| body.unset(key))
    };
    if let ("GET" | "DELETE", [key]) = (request.method.as_str(), rest) {
        require(metadata.get(key).is_some(), || {
            Refusal::new(404, format!("There is no metadata item {key}."))
        })?;
    }
    match (request.method.as_str(), rest) {
        ("GET", [] | [_]) => {}
        ("PUT", []) => metadata = given("metadata")?,
        ("POST", []) => metadata.merge(given("metadata")?),
        ("PUT", [key]) => {
            let item = given("meta")?;
            require(item.entries().map(|entry| entry.0).eq([key]), || {
                Refusal::bad("The body's key is not the URL's.")
            })?;
            metadata.merge(item);
        }
        ("DELETE", [key]) => drop(metadata.unset(key)),
        _ => return Err(Refusal::no_route()),
    }
    if !request.method.is_safe() {
        store(context, kind, id, "metadata", metadata.clone())?;
    }
    Ok(match (request.method.as_str(), rest) {
        ("DELETE", _) => Reply::empty(if kind.service.prefix == "volume" { 200 } else { 204 }),
        (_, [key]) => Reply::ok(&wrap("meta", metadata.select(|held| held == *key))),
        _ => Reply::ok(&wrap("metadata", metadata)),
    })
}

/// Changes one field through the kind's update hook, which may refuse.
fn store(
    context: &mut Context,
    kind: &'static RecordKind,
    id: &str,
    field: &str,
    value: Value,
) -> Outcome<()> {
    let before = context.draft(kind, id)?;
    let mut record = before.clone();
    record.set(field, value);
    (kind.update)(context, &mut record, &before)?;
    context.save(kind, record);
    Ok(())
}
