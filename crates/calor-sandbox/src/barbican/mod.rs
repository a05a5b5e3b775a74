//! Barbican, the key manager. Its items go by their URLs. Payloads are kept unencrypted.

mod order;
mod secret;

use serde_json::{Value, json};

use self::order::ORDER;
use self::secret::{CONTAINER, SECRET};
use crate::cloud::{Context, OWNER};
use crate::collection::{self, RecordKind};
use crate::json::{Json, wrap};
use crate::service::{Service, pecan_not_found};
use crate::wire::{Outcome, Refusal, Reply, Request, reason};

pub(crate) static BARBICAN: Service = Service {
    name: "barbican",
    types: &["key-manager"],
    prefix: "key-manager",
    version: "v1",
    version_id: "v1",
    kinds: &[&SECRET, &CONTAINER, &ORDER],
    route,
    refuse: |Refusal { status, message, .. }| {
        Reply::json(
            *status,
            &json!({"code": status, "title": reason(*status), "description": message}),
        )
    },
    no_route: || Reply::json(404, &pecan_not_found(None)),
    stamp: |context, record| {
        let now = context.zoneless_time();
        record.merge(json!({"created": now, "updated": now, "creator_id": context.caller.user, "status": "ACTIVE"}));
    },
    envelopes: false,
    page_size: 10,
    ..Service::PLAIN
};

const LONGEST_PAGE: usize = 100;

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    let kind = BARBICAN.kinds.iter().find(|kind| segments.first() == Some(&kind.plural));
    let kind = *kind.ok_or_else(Refusal::no_route)?;
    match (request.method.as_str(), segments) {
        ("GET", [_]) => Ok(list(context, request, kind)),
        ("POST", [_]) => {
            let given = request.json()?;
            let record =
                collection::create(context, kind, &given.select(|key| !given[key].is_null()))?;
            let url = context.link(kind, record.id());
            Ok(Reply::json(kind.statuses.0, &wrap(&url_field(kind), url)))
        }
        ("GET", ["secrets", id, "payload"]) => secret::payload(context, request, id),
        _ => collection::route(context, request, segments),
    }
}

/// Pages are counted by `offset`.
fn list(context: &Context, request: &Request, kind: &RecordKind) -> Reply {
    let number = |name| request.parameter(name).and_then(|text| text.parse::<usize>().ok());
    let limit = number("limit").or(context.options.page_size).unwrap_or(BARBICAN.page_size);
    let (offset, limit) = (number("offset").unwrap_or(0), limit.clamp(1, LONGEST_PAGE));
    let mut records = match request.parameter("name") {
        Some(name) if kind.has_field("name") => context.store.find(kind, "name", name),
        _ => context.store.find(kind, OWNER, &context.caller.project),
    };
    records.retain(|record| record.text(OWNER) == context.caller.project);
    let page = records.iter().skip(offset).take(limit).map(|record| kind.show(context, record));
    let mut body = json!({kind.plural: page.collect::<Value>(), "total": records.len()});
    let next = offset.saturating_add(limit);
    if next < records.len() {
        let url =
            format!("{}{}?limit={limit}&offset={next}", context.advertised_url(), request.path);
        body.set("next", url);
    }
    Reply::ok(&body)
}

fn url_field(kind: &RecordKind) -> String {
    format!("{}_ref", kind.singular)
}

/// Shows a record's URL in place of its id.
fn by_url(context: &Context, kind: &RecordKind, view: &mut Value) {
    view.set(&url_field(kind), context.link(kind, view.id()));
    view.unset("id");
}
