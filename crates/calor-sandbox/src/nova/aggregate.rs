//! Host aggregates, and the one host that can be in them. They do not steer servers.

use serde_json::json;

use super::{HOST, NOVA};
use crate::cloud::Context;
use crate::collection::{self, Field, RecordKind, Removal, Scope, members, require_free_name};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(super) static AGGREGATE: RecordKind = RecordKind {
    path: "os-aggregates",
    scope: Scope::Internal,
    fields: &[
        Field::text("name").required().updatable(),
        Field::text("availability_zone").updatable(),
        Field::list("hosts").computed(),
        Field::metadata("metadata").computed(),
    ],
    indexes: &["name"],
    statuses: (200, 200),
    create: |context, aggregate, _| {
        aggregate.set("id", context.store.next_serial().to_string());
        require_free_name(context, &AGGREGATE, aggregate)
    },
    update: |context, aggregate, _| require_free_name(context, &AGGREGATE, aggregate),
    delete: |_, aggregate| {
        require(aggregate.list("hosts").is_empty(), || Refusal::bad("The aggregate has hosts."))?;
        Ok(Removal::Now)
    },
    view: |_, view, aggregate| {
        view.set("id", aggregate.number("id"));
        if let Some(zone) = aggregate.given("availability_zone") {
            view["metadata"].set("availability_zone", zone);
        }
    },
    ..RecordKind::of(&NOVA, "Aggregate", "aggregate", "aggregates")
};

pub(super) fn act(context: &mut Context, id: &str, request: &Request) -> Outcome {
    let (action, arguments) = request.action()?;
    match (action.as_str(), arguments.text("host")) {
        ("add_host", HOST) => members::add(context, &AGGREGATE, id, "hosts", HOST)?,
        ("add_host", host) => return Err(Refusal::new(404, format!("There is no host {host}."))),
        ("remove_host", host) => members::remove(context, &AGGREGATE, id, "hosts", host)?,
        ("set_metadata", _) => {
            let mut metadata = context.draft(&AGGREGATE, id)?.unset("metadata");
            metadata.merge(arguments["metadata"].clone());
            let metadata = metadata.select(|key| !metadata[key].is_null());
            context.amend(&AGGREGATE, id, wrap("metadata", metadata));
        }
        _ => return Err(Refusal::no_action(&action)),
    }
    Ok(collection::reply(context, &AGGREGATE, 200, &*context.read(&AGGREGATE, id)?))
}

pub(super) fn hypervisors(context: &Context, request: &Request) -> Outcome {
    context.require_admin()?;
    let pattern = request.parameter("hypervisor_hostname_pattern").unwrap_or_default();
    require(HOST.contains(pattern), || {
        Refusal::new(404, format!("No hypervisor matches {pattern}."))
    })?;
    let host = json!({"id": 1, "hypervisor_hostname": HOST, "state": "up", "status": "enabled"});
    Ok(Reply::ok(&json!({"hypervisors": [host]})))
}
