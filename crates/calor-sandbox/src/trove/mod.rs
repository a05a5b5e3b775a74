//! Trove, the database service. An instance is only a record: it has no server, volume or port.

mod guest;
mod instance;

use serde_json::{Value, json};

use self::instance::INSTANCE;
use crate::cloud::Context;
use crate::collection;
use crate::json::{Json, wrap};
use crate::nova::FLAVOR;
use crate::service::{Paging, Service, refuse_with_fault_name};
use crate::wire::{Outcome, Refusal, Reply, Request};

/// Each datastore with its versions. The first of each list is the default.
const DATASTORES: &[(&str, &[&str])] =
    &[("mysql", &["8.0", "5.7"]), ("mariadb", &["10.4"]), ("postgresql", &["16"])];

pub(crate) static TROVE: Service = Service {
    name: "trove",
    types: &["database"],
    prefix: "database",
    version: "v1.0",
    endpoint: "/v1.0/%(project_id)s",
    version_id: "v1.0",
    kinds: &[&INSTANCE, &guest::CAST],
    route,
    refuse: refuse_with_fault_name,
    no_route: || refuse_with_fault_name(&Refusal::no_route()),
    stamp: |context, record| record.set("created", context.zoneless_time()),
    touch: |context, record| record.set("updated", context.zoneless_time()),
    paging: Paging::BareLinks,
    page_size: 20,
    admin_lists_all: false,
    over_quota: 413,
    ..Service::PLAIN
};

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    match (request.method.as_str(), segments) {
        ("GET", ["flavors"]) => {
            let flavors = context.store.scan(&FLAVOR, ..).filter(|it| context.sees(&FLAVOR, it));
            Ok(Reply::list("flavors", flavors.map(|it| flavor(it))))
        }
        ("GET", ["flavors", id]) => {
            Ok(Reply::ok(&wrap("flavor", flavor(&*context.read(&FLAVOR, id)?))))
        }
        ("GET", ["datastores", name, "versions"]) => {
            let describe = |name| json!({"id": name, "name": name});
            Ok(Reply::list("versions", versions(name)?.iter().map(describe)))
        }
        ("PUT", ["instances", id]) => {
            collection::update(context, &INSTANCE, id, &request.envelope("instance")?)?;
            Ok(Reply::empty(202))
        }
        ("POST", ["instances", id, "action"]) => instance::act(context, request, id),
        (_, ["instances", id, rest @ ..]) if !rest.is_empty() => {
            guest::route(context, request, id, rest)
        }
        _ => collection::route(context, request, segments),
    }
}

/// Trove gives a flavor's id as a number, which is null if it is none, and again as a text.
fn flavor(flavor: &Value) -> Value {
    let number = flavor.id().parse::<i64>().ok();
    json!({"id": number, "str_id": flavor.id(), "name": flavor["name"], "ram": flavor["ram"]})
}

fn versions(datastore: &str) -> Outcome<&'static [&'static str]> {
    let found = DATASTORES.iter().find(|(name, _)| *name == datastore);
    found
        .map(|(_, versions)| *versions)
        .ok_or_else(|| Refusal::new(404, format!("Datastore '{datastore}' cannot be found.")))
}

fn require_status(instance: &Value, is_fit: impl Fn(&str) -> bool) -> Outcome<()> {
    let status = instance.text("status");
    crate::wire::require(is_fit(status), || {
        Refusal::new(422, format!("Instance {} is not ready: it is in {status}.", instance.id()))
    })
}
