//! Create, show, list, update and delete for any [`RecordKind`].

mod field;
mod kind;
mod labels;
mod list;
pub(crate) mod members;
pub(crate) mod quota;

use serde_json::{Value, json};

use self::field::Shape;
pub(crate) use self::field::{Field, OnDelete, check_changes, check_new};
pub(crate) use self::kind::{Filter, RecordKind, Removal, Scope};
pub(crate) use self::labels::check_tags;
use crate::cloud::{Context, OWNER, Record};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// The references that a nested path binds, as field and id.
type Parents<'a> = Vec<(&'static str, &'a str)>;

/// Answers a request for any kind of the service in `context`.
pub(crate) fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    let candidates =
        context.service.kinds.iter().filter_map(|kind| Some((*kind, locate(kind, segments)?)));
    let (kind, (parents, rest)) =
        candidates.min_by_key(|(_, (_, rest))| rest.len()).ok_or_else(Refusal::no_route)?;
    for field in kind.fields {
        if let (Shape::Reference(parent, _), Some((_, id))) =
            (field.shape, parents.iter().find(|p| p.0 == field.name))
        {
            context.read(parent, id)?;
        }
    }
    let (id, below) = match (request.method.as_str(), rest) {
        ("GET", []) => return list::list(context, request, kind, &parents, kind.summary),
        ("GET", ["detail"]) if !kind.summary.is_empty() => {
            return list::list(context, request, kind, &parents, &[]);
        }
        ("POST", []) => {
            let mut body = body(kind, request)?;
            parents.iter().for_each(|(field, id)| body.set(field, *id));
            let record = create(context, kind, &body)?;
            return Ok(reply(context, kind, kind.statuses.0, &record));
        }
        (_, []) => return Err(Refusal::no_route()),
        (_, [id, below @ ..]) => (*id, below),
    };
    let record = context.read(kind, id)?;
    require(parents.iter().all(|(field, id)| record.text(field) == *id), || kind.missing(id))?;
    match (request.method.as_str(), below) {
        ("GET", []) => {
            Ok(enveloped(kind, 200, list::project(request, kind.show(context, &record))))
        }
        ("DELETE", []) => delete(context, kind, id).map(|()| Reply::empty(kind.statuses.1)),
        (method, []) if method == kind.service.update_method => {
            let record = update(context, kind, id, &body(kind, request)?)?;
            Ok(reply(context, kind, 200, &record))
        }
        (_, ["tags", rest @ ..]) if record["tags"].is_array() => {
            labels::tags(context, request, kind, id, rest)
        }
        (_, ["metadata", rest @ ..]) if kind.has_field("metadata") => {
            labels::metadata(context, request, kind, id, rest)
        }
        _ => Err(Refusal::no_route()),
    }
}

/// Creates a record for the caller, or for the project that an administrator names.
pub(crate) fn create(
    context: &mut Context,
    kind: &'static RecordKind,
    given: &Value,
) -> Outcome<Record> {
    create_as(context, kind, None, given)
}

/// As [`create`], with an id that no request could choose.
pub(crate) fn create_as(
    context: &mut Context,
    kind: &'static RecordKind,
    id: Option<String>,
    given: &Value,
) -> Outcome<Record> {
    if matches!(kind.scope, Scope::Cloud | Scope::Internal) {
        context.require_admin()?;
    }
    let names_project =
        |key: &str| matches!(key, "project_id" | "tenant_id") && !kind.has_field(key);
    let named = ["project_id", "tenant_id"]
        .into_iter()
        .filter(|key| names_project(key))
        .find_map(|key| given.given(key));
    let owner = named.unwrap_or(context.owner(kind)).to_owned();
    if owner != context.owner(kind) {
        context.require_admin()?;
    }
    let mut fields = check_new(context, kind.fields, &given.select(|key| !names_project(key)))?;
    let id = fields.unset("id").as_str().map(Into::into).or(id);
    let id = id.unwrap_or_else(|| context.uuid().to_string());
    let mut record = json!({"id": id, OWNER: owner});
    record.merge(fields);
    if let Some(name) = kind.quota {
        quota::claim(context, kind, &owner, name, 1, |context| {
            context.store.matches(kind, OWNER, &owner).len() as i64
        })?;
    }
    (kind.service.stamp)(context, &mut record);
    (kind.create)(context, &mut record, given)?;
    let is_free = context.store.position(kind, record.id()).is_none();
    require(is_free, || {
        Refusal::new(409, format!("{} {} already exists.", kind.title, record.id()))
    })?;
    Ok(context.store.put(kind, record))
}

pub(crate) fn update(
    context: &mut Context,
    kind: &'static RecordKind,
    id: &str,
    given: &Value,
) -> Outcome<Record> {
    let before = context.draft(kind, id)?;
    let mut record = before.clone();
    record.merge(check_changes(context, kind.fields, given)?);
    (kind.update)(context, &mut record, &before)?;
    Ok(context.save(kind, record))
}

pub(crate) fn delete(context: &mut Context, kind: &'static RecordKind, id: &str) -> Outcome<()> {
    let record = context.draft(kind, id)?;
    if (kind.delete)(context, &record)? == Removal::Later {
        return Ok(());
    }
    for (user_kind, field) in referrers(kind, OnDelete::Block) {
        if let Some(user) = context.store.first(user_kind, field, id) {
            return Err(kind.in_use(id, user_kind, &user));
        }
    }
    for (child_kind, field) in referrers(kind, OnDelete::Cascade) {
        for child in context.store.find(child_kind, field, id) {
            context.elevated(|context| delete(context, child_kind, child.id()))?;
        }
    }
    context.store.remove(kind, id);
    Ok(())
}

/// Refuses a record whose indexed `name` another of its kind has, anywhere in the cloud.
pub(crate) fn require_free_name(
    context: &Context,
    kind: &RecordKind,
    record: &Value,
) -> Outcome<()> {
    let name = record.text("name");
    let namesakes = context.store.find(kind, "name", name);
    require(namesakes.iter().all(|other| other.id() == record.id()), || {
        Refusal::new(409, format!("{} {name} already exists.", kind.title))
    })
}

pub(crate) fn reply(context: &Context, kind: &RecordKind, status: u16, record: &Value) -> Reply {
    enveloped(kind, status, kind.show(context, record))
}

fn enveloped(kind: &RecordKind, status: u16, view: Value) -> Reply {
    Reply::json(status, &if kind.service.envelopes { wrap(kind.singular, view) } else { view })
}

fn body(kind: &RecordKind, request: &Request) -> Outcome<Value> {
    if kind.service.envelopes { request.envelope(kind.singular) } else { request.json() }
}

/// Matches the kind's path against the start of `segments`, and returns what it binds and what is left.
fn locate<'a>(kind: &RecordKind, segments: &'a [&'a str]) -> Option<(Parents<'a>, &'a [&'a str])> {
    let (mut parents, mut rest) = (Vec::new(), segments);
    for part in kind.path.split('/') {
        let (segment, tail) = rest.split_first()?;
        match part.strip_prefix('{').and_then(|part| part.strip_suffix('}')) {
            Some(field) => parents.push((field, *segment)),
            None if part == *segment => {}
            None => return None,
        }
        rest = tail;
    }
    Some((parents, rest))
}

/// The fields, of any kind, that refer to `target` with this rule.
fn referrers(
    target: &'static RecordKind,
    rule: OnDelete,
) -> impl Iterator<Item = (&'static RecordKind, &'static str)> {
    let refers = move |field: &&Field| matches!(field.shape, Shape::Reference(kind, on_delete) if std::ptr::eq(kind, target) && on_delete == rule);
    RecordKind::all().flat_map(move |kind| {
        kind.fields.iter().filter(refers).map(move |field| (kind, field.name))
    })
}
