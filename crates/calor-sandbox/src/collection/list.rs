//! Lists: filters, order, pages and `fields`.
//!
//! A list walks the smallest index that its filters name and stops when its page is full, so a poll for
//! a few records costs the same however many the cloud holds. Only `sort_key` reads every match.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde_json::{Value, json};

use super::kind::Test;
use super::{Filter, RecordKind, Scope};
use crate::Fault;
use crate::cloud::{Context, OWNER, Position, Record};
use crate::json::{Json, boolean, plain, wrap};
use crate::service::Paging;
use crate::wire::{Outcome, Refusal, Reply, Request};

#[derive(Default)]
struct Filters<'a> {
    /// Each field's name, with the values of which one must match.
    fields: BTreeMap<&'a str, Vec<&'a str>>,
    tests: Vec<Test>,
}

const NOT_FILTERS: [&str; 7] =
    ["limit", "marker", "fields", "sort_key", "sort_dir", "all_tenants", "page_reverse"];
const COMMON_FILTERS: [&str; 10] = [
    "id",
    "project_id",
    "tenant_id",
    "revision_number",
    "created_at",
    "updated_at",
    "tags",
    "tags-any",
    "not-tags",
    "not-tags-any",
];

pub(super) fn list(
    context: &Context,
    request: &Request,
    kind: &RecordKind,
    parents: &[(&str, &str)],
    summary: &[&str],
) -> Outcome {
    let filters = filters(context, request, kind, parents)?;
    let asked = match request.parameter("limit").map(str::parse::<usize>) {
        Some(Err(_)) => return Err(Refusal::bad("'limit' must be a whole number.")),
        Some(Ok(limit)) if limit > 0 => limit,
        _ => usize::MAX,
    };
    let limit = asked.min(context.options.page_size.unwrap_or(kind.service.page_size));
    let mut page = select(context, request, kind, &filters, limit)?;
    if request.switch("page_reverse") {
        page.reverse();
    }
    // A full page names a next one even if that is empty, as the services do.
    let next = page.last().filter(|_| page.len() == limit).map(|last| last.id());
    let links = links(
        context,
        request,
        kind,
        next,
        page.first().filter(|_| limit != usize::MAX).map(|first| first.id()),
    );
    if context.fault == Some(Fault::ShortList) && !page.is_empty() {
        page.remove(0);
    }
    let show = |record: &&Record| {
        let view = project(request, kind.show(context, record));
        if summary.is_empty() { view } else { view.select(|key| summary.contains(&key)) }
    };
    let mut body = wrap(kind.plural, page.iter().map(show).collect::<Value>());
    body.merge(links);
    Ok(Reply::ok(&body))
}

/// Keeps the fields that the request names, if it names any.
pub(super) fn project(request: &Request, view: Value) -> Value {
    match request.parameter("fields") {
        Some(_) => view.select(|key| request.parameters("fields").any(|field| field == key)),
        None => view,
    }
}

fn filters<'a>(
    context: &Context,
    request: &'a Request,
    kind: &RecordKind,
    parents: &[(&'a str, &'a str)],
) -> Outcome<Filters<'a>> {
    let mut given = BTreeMap::<&str, Vec<&str>>::new();
    for (key, value) in request.query.iter().filter(|(key, _)| !NOT_FILTERS.contains(&key.as_str()))
    {
        given.entry(key).or_default().push(value);
    }
    let mut filters = Filters::default();
    for (key, values) in given {
        match (kind.filter)(context, key, &values)? {
            Filter::Field
                if kind.service.strict_filters
                    && !kind.has_field(key)
                    && !COMMON_FILTERS.contains(&key) =>
            {
                return Err(Refusal::bad(format!("'{key}' is not an attribute to filter by.")));
            }
            Filter::Field if !key.starts_with('_') => filters.fields.extend([(key, values)]),
            Filter::Test(test) => filters.tests.push(test),
            Filter::Field | Filter::Dropped => {}
        }
    }
    filters.fields.extend(parents.iter().map(|&(field, id)| (field, vec![id])));
    Ok(filters)
}

fn select<'a>(
    context: &'a Context,
    request: &Request,
    kind: &'a RecordKind,
    filters: &Filters,
    limit: usize,
) -> Outcome<Vec<&'a Record>> {
    let all_projects =
        context.caller.is_admin && (kind.service.admin_lists_all || request.switch("all_tenants"));
    let owner = matches!(kind.scope, Scope::Project | Scope::User)
        .then(|| context.owner(kind))
        .filter(|_| !all_projects);
    let wanted = |record: &&Record| {
        owner.map_or_else(|| context.sees(kind, record), |owner| record.text(OWNER) == owner)
            && filters.fields.iter().all(|(key, values)| matches(record, key, values))
            && filters.tests.iter().all(|test| test(context, record))
    };
    let marker = request.parameter("marker");
    let position = |id| {
        context
            .store
            .marker(kind, id)
            .ok_or_else(|| Refusal { status: kind.service.lost_marker, ..kind.missing(id) })
    };
    let (after, sort_key) = (marker.map(position).transpose()?, request.parameter("sort_key"));
    let descending =
        request.parameter("sort_dir").map_or(kind.newest_first, |order| order == "desc")
            != request.switch("page_reverse");
    let range = match after.filter(|_| sort_key.is_none()) {
        Some(after) if descending => (Bound::Unbounded, Bound::Excluded(after)),
        Some(after) => (Bound::Excluded(after), Bound::Unbounded),
        None => (Bound::Unbounded, Bound::Unbounded),
    };
    let narrowed = narrow(context, kind, filters, owner);
    let mut records: Box<dyn DoubleEndedIterator<Item = &Record>> = match &narrowed {
        Some(positions) => Box::new(
            positions.range(range).filter_map(|&position| context.store.at(kind, position)),
        ),
        None => Box::new(context.store.scan(kind, range)),
    };
    if descending {
        records = Box::new(records.rev());
    }
    let Some(key) = sort_key else {
        return Ok(records.filter(wanted).take(limit).collect());
    };
    let mut sorted: Vec<_> = records.filter(wanted).collect();
    sorted.sort_by(|a, b| {
        let order = (a[key].as_i64(), a.text(key)).cmp(&(b[key].as_i64(), b.text(key)));
        if descending { order.reverse() } else { order }
    });
    let start =
        sorted.iter().position(|record| Some(record.id()) == marker).map_or(0, |index| index + 1);
    Ok(sorted.into_iter().skip(start).take(limit).collect())
}

/// The smallest set of positions that the indexes can give and that holds every match.
fn narrow<'a>(
    context: &'a Context,
    kind: &RecordKind,
    filters: &Filters,
    owner: Option<&str>,
) -> Option<Cow<'a, BTreeSet<Position>>> {
    let store = &*context.store;
    let by_filter =
        filters.fields.iter().filter_map(|(&key, values)| match (key, values.as_slice()) {
            ("id", ids) => {
                Some(Cow::Owned(ids.iter().filter_map(|id| store.position(kind, id)).collect()))
            }
            _ if !kind.indexed().any(|field| field == key) => None,
            ("tags", [tags, ..]) => {
                tags.split(',').next().map(|tag| Cow::Borrowed(store.matches(kind, key, tag)))
            }
            (_, [value]) => Some(Cow::Borrowed(store.matches(kind, key, value))),
            _ => Some(Cow::Owned(
                values.iter().flat_map(|value| store.matches(kind, key, value)).copied().collect(),
            )),
        });
    by_filter
        .chain(owner.map(|owner| Cow::Borrowed(store.matches(kind, OWNER, owner))))
        .min_by_key(|set| set.len())
}

fn matches(record: &Value, key: &str, values: &[&str]) -> bool {
    let mut tags = values.iter().flat_map(|value| value.split(','));
    let has = |tag| record.texts("tags").any(|held| held == tag);
    match (key, record.get(key)) {
        ("tags", _) => tags.all(has),
        ("tags-any", _) => tags.any(has),
        ("not-tags", _) => !tags.all(has),
        ("not-tags-any", _) => !tags.any(has),
        (_, None) => true,
        (_, Some(Value::Bool(flag))) => {
            values.iter().any(|value| boolean(&(*value).into()) == Some(*flag))
        }
        (_, Some(Value::Array(items))) => items.iter().any(|item| values.contains(&&*plain(item))),
        (_, Some(field)) => values.contains(&&*plain(field)),
    }
}

/// The fields of a list's body that lead to other pages.
fn links(
    context: &Context,
    request: &Request,
    kind: &RecordKind,
    next: Option<&str>,
    first: Option<&str>,
) -> Value {
    let target = |marker: &str| {
        let kept = request.query.iter().filter(|(key, _)| key != "marker" && key != "page_reverse");
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        format!(
            "{}?{}",
            request.path,
            query.extend_pairs(kept).append_pair("marker", marker).finish()
        )
    };
    let url = |marker| format!("{}{}", context.advertised_url(), target(marker));
    let mut entries: Vec<_> =
        next.iter().map(|next| json!({"rel": "next", "href": url(next)})).collect();
    match kind.service.paging {
        Paging::LinksObject => return json!({"links": {"next": next.map(url), "previous": null}}),
        Paging::NextPath => {
            let path = |next| target(next).replacen(&format!("/{}", kind.service.prefix), "", 1);
            return next.map(|next| wrap("next", path(next))).unwrap_or_default();
        }
        Paging::LinksBothWays => {
            entries.extend(first.map(
                |first| json!({"rel": "previous", "href": url(first) + "&page_reverse=True"}),
            ));
        }
        Paging::BareLinks if next.is_some() => return wrap("links", entries),
        Paging::Links | Paging::BareLinks => {}
    }
    if entries.is_empty() { Value::Null } else { wrap(&format!("{}_links", kind.plural), entries) }
}
