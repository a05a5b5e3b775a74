//! Magnum, the container cluster service. A cluster is only a record: it has no servers.

mod cluster;
mod template;

use serde_json::{Value, json};

use self::cluster::CLUSTER;
use self::template::TEMPLATE;
use crate::cloud::{Context, OWNER, Record};
use crate::collection::{self, RecordKind};
use crate::json::{Json, plain};
use crate::service::{Microversions, Paging, Service};
use crate::wire::{Outcome, Refusal, Reply, Request, STOCK_SENTENCE, require};

pub(crate) static MAGNUM: Service = Service {
    name: "magnum",
    types: &["container-infra"],
    prefix: "container-infra",
    version: "v1",
    endpoint: "/v1",
    version_id: "v1",
    microversions: Some(Microversions {
        name: "container-infra",
        legacy_header: None,
        major: 1,
        minors: 1..=11,
    }),
    kinds: &[&TEMPLATE, &CLUSTER, &cluster::QUEUED],
    route,
    refuse: |refusal| {
        let side = if refusal.status < 500 { "client" } else { "server" };
        error(refusal.status, side, &refusal.message)
    },
    no_route: || error(404, "", STOCK_SENTENCE),
    stamp: |context, record| {
        let (owner, user) = (record[OWNER].clone(), &context.caller.user);
        record.merge(json!({"project_id": owner, "user_id": user, "created_at": context.time()}));
    },
    touch: |context, record| record.set("updated_at", context.time()),
    envelopes: false,
    update_method: "PATCH",
    paging: Paging::NextPath,
    lost_marker: 404,
    ..Service::PLAIN
};

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    let is_paging = |(key, _): &(String, String)| {
        matches!(key.as_str(), "limit" | "marker" | "sort_key" | "sort_dir")
    };
    require(request.query.iter().all(is_paging), || Refusal::bad("Unknown argument."))?;
    let (kind, name, rest) = match segments {
        ["clusters"] if request.method == "POST" => return cluster::queue(context, request),
        ["clusters", name, rest @ ..] if *name != "detail" => (&CLUSTER, name, rest),
        ["clustertemplates", name, rest @ ..] => (&TEMPLATE, name, rest),
        _ => return collection::route(context, request, segments),
    };
    let record = named(context, kind, name)?;
    match (request.method.as_str(), kind.path, rest) {
        ("PATCH", "clustertemplates", []) => template::patch(context, request, record.id()),
        ("GET", "clusters", ["nodegroups"]) if context.minor >= 9 => {
            Ok(cluster::node_groups(&record))
        }
        ("POST", "clusters", ["actions", "resize"]) if context.minor >= 7 => {
            cluster::resize(context, request, record.id())
        }
        ("GET", "clusters", []) => {
            cluster::require_showable(&record)?;
            Ok(collection::reply(context, kind, 200, &record))
        }
        ("GET" | "DELETE", path, []) => collection::route(context, request, &[path, record.id()]),
        _ => Err(Refusal::no_route()),
    }
}

/// Magnum takes a name wherever it takes an id.
fn named(context: &Context, kind: &RecordKind, name: &str) -> Outcome<Record> {
    let mut namesakes = context.store.find(kind, "name", name);
    namesakes.retain(|record| context.sees(kind, record));
    require(namesakes.len() < 2, || Refusal::new(409, "Several have that name."))?;
    namesakes.pop().map_or_else(|| context.read(kind, name), Ok)
}

fn error(status: u16, code: &str, detail: &str) -> Reply {
    let title = detail.split('.').next();
    let error = json!({"request_id": "", "code": code, "status": status, "title": title, "detail": detail, "links": []});
    Reply::json(status, &json!({"errors": [error]}))
}

fn show_uuid(_: &Context, view: &mut Value, _: &Value) {
    let id = view.unset("id");
    view.set("uuid", id);
}

/// Labels are kept as Python spells them.
fn spelled(labels: &Value) -> Outcome<Value> {
    let spell = |(key, value): (&String, &Value)| match value {
        Value::Bool(flag) => Ok((key.clone(), if *flag { "True" } else { "False" }.to_owned())),
        Value::String(_) | Value::Number(_) => Ok((key.clone(), plain(value).into_owned())),
        _ => Err(Refusal::bad("A label must be a text, a number or a boolean.")),
    };
    labels.entries().map(spell).collect()
}
