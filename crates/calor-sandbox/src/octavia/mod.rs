//! Octavia, the load balancer service. A change to any part locks the whole load balancer.

mod flavor;
mod l7;
mod listener;
mod load_balancer;
mod pool;

use serde_json::{Value, json};

use self::flavor::{FLAVOR, FLAVOR_PROFILE, ZONE, ZONE_PROFILE};
use self::l7::{POLICY, RULE};
use self::listener::LISTENER;
use self::load_balancer::LOAD_BALANCER;
use self::pool::{MEMBER, MONITOR, POOL};
use crate::Fault;
use crate::cloud::{Context, OWNER};
use crate::collection::{self, Field, RecordKind, Removal, quota};
use crate::json::Json;
use crate::service::{Service, fault_string, pecan_not_found};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(crate) static OCTAVIA: Service = Service {
    name: "octavia",
    types: &["load-balancer"],
    prefix: "load-balancer",
    version: "v2",
    version_id: "v2.26",
    kinds: &[
        &LOAD_BALANCER,
        &LISTENER,
        &POOL,
        &MEMBER,
        &MONITOR,
        &POLICY,
        &RULE,
        &FLAVOR,
        &FLAVOR_PROFILE,
        &ZONE,
        &ZONE_PROFILE,
    ],
    route,
    refuse: |refusal| Reply::json(refusal.status, &fault_string(refusal)),
    no_route: || Reply::json(404, &pecan_not_found(None)),
    stamp: |context, record| {
        if let Some(owner) = record.given(OWNER).map(str::to_owned) {
            record.merge(json!({"project_id": owner, "created_at": context.zoneless_time(), "updated_at": null}));
        }
    },
    touch: |context, record| record.set("updated_at", context.zoneless_time()),
    ..Service::PLAIN
};

/// Every kind that a load balancer is made of.
static PARTS: [&RecordKind; 6] = [&LISTENER, &POOL, &MEMBER, &MONITOR, &POLICY, &RULE];

const NAME: Field = Field::text("name").or("").updatable();
const DESCRIPTION: Field = Field::text("description").or("").updatable();
const ADMIN_STATE: Field = Field::flag("admin_state_up", true).updatable();
const TAGS: Field = Field::list("tags").updatable();

const STATUS: &str = "provisioning_status";
/// The load balancer that a part belongs to.
const BALANCER: &str = "_balancer";
const PART_INDEXES: &[&str] = &[BALANCER, "tags"];
const QUOTAS: &[&str] = &["loadbalancer", "listener", "pool", "member", "healthmonitor"];

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    // A parent in the path is looked up while routing, so its 404 has the framework's shape.
    let parent = match segments {
        ["lbaas", "pools", id, "members", ..] => context.read(&POOL, id).err(),
        ["lbaas", "l7policies", id, "rules", ..] => context.read(&POLICY, id).err(),
        _ => None,
    };
    if let Some(missing) = parent {
        return Ok(Reply::json(404, &pecan_not_found(Some(&missing.message))));
    }
    match (request.method.as_str(), segments) {
        ("GET", ["lbaas", "quotas", _, "default"]) => Ok(limits(context, "")),
        ("GET", ["lbaas", "providers"]) => Ok(Reply::list(
            "providers",
            ["amphora", "octavia"].iter().map(|it| json!({"name": it})),
        )),
        (_, ["lbaas", "quotas", project]) => {
            let reply = quota::route(context, request, &LOAD_BALANCER, "quota", QUOTAS, project)?;
            Ok(if request.method == "DELETE" { reply } else { limits(context, project) })
        }
        ("DELETE", ["lbaas", "loadbalancers", id]) => {
            load_balancer::begin_delete(context, id, request.switch("cascade"))
        }
        ("PUT", _) => collection::route(context, &with_defaults(request)?, segments),
        _ => collection::route(context, request, segments),
    }
}

/// Two of them are shown under longer names than they are set by.
fn limits(context: &Context, project: &str) -> Reply {
    let entry = |name: &&str| {
        let shown = name.replace("balancer", "_balancer").replace("monitor", "_monitor");
        (shown, quota::limit(context, &LOAD_BALANCER, project, name))
    };
    Reply::ok(&json!({"quota": QUOTAS.iter().map(entry).collect::<Value>()}))
}

/// In an update, null empties a name or a description.
fn with_defaults(request: &Request) -> Outcome<Request> {
    let (envelope, mut fields) = request.action()?;
    for key in ["name", "description"] {
        if fields.get(key).is_some_and(Value::is_null) {
            fields.set(key, "");
        }
    }
    Ok(Request { body: json!({envelope: fields}).to_string().into(), ..request.clone() })
}

fn require_active(balancer: &Value) -> Outcome<()> {
    require(balancer[STATUS] == "ACTIVE", || {
        let (id, status) = (balancer.id(), balancer.text(STATUS));
        Refusal::new(409, format!("While it is {status}, load balancer {id} is immutable."))
    })
}

/// Puts a part in a passing `status`, and locks its load balancer meanwhile.
fn begin(context: &mut Context, part: &mut Value, status: &str) -> Outcome<()> {
    let balancer = context.draft(&LOAD_BALANCER, part.text(BALANCER))?;
    require_active(&balancer)?;
    context.amend(&LOAD_BALANCER, balancer.id(), json!({STATUS: "PENDING_UPDATE"}));
    part.merge(json!({STATUS: status, "_fails": context.fault == Some(Fault::ServerError)}));
    context.schedule(part, context.options.boot_time / 4);
    Ok(())
}

fn begin_create(context: &mut Context, part: &mut Value, balancer: &str) -> Outcome<()> {
    part.merge(json!({BALANCER: balancer, "operating_status": "OFFLINE"}));
    begin(context, part, "PENDING_CREATE")
}

fn begin_update(context: &mut Context, part: &mut Value, _before: &Value) -> Outcome<()> {
    begin(context, part, "PENDING_UPDATE")
}

fn begin_delete(
    context: &mut Context,
    kind: &'static RecordKind,
    part: &Value,
) -> Outcome<Removal> {
    let mut part = part.clone();
    begin(context, &mut part, "PENDING_DELETE")?;
    context.save(kind, part);
    Ok(Removal::Later)
}

/// Ends a part's passing status, and unlocks its load balancer.
fn finish(context: &mut Context, kind: &'static RecordKind, part: &Value) {
    let status = if part.flag("_fails") { "ERROR" } else { "ACTIVE" };
    if part[STATUS] == "PENDING_DELETE" {
        remove(context, kind, part.id());
    } else {
        context.amend(kind, part.id(), json!({STATUS: status}));
    }
    context.amend(&LOAD_BALANCER, part.text(BALANCER), json!({STATUS: status}));
}

/// Removes a part, and what cannot be without it.
fn remove(context: &mut Context, kind: &'static RecordKind, id: &str) {
    let owned = [
        (&LISTENER, &POLICY, "listener_id"),
        (&POLICY, &RULE, "l7policy_id"),
        (&POOL, &MEMBER, "pool_id"),
        (&POOL, &MONITOR, "pool_id"),
    ];
    for (_, child_kind, field) in owned.into_iter().filter(|(owner, ..)| owner.title == kind.title)
    {
        for child in context.store.find(child_kind, field, id) {
            remove(context, child_kind, child.id());
        }
    }
    for listener in context.store.find(&LISTENER, "default_pool_id", id) {
        context.amend(&LISTENER, listener.id(), json!({"default_pool_id": null}));
    }
    context.store.remove(kind, id);
}

/// The parts whose `field` is `id`, as Octavia lists them in their parent.
fn ids(context: &Context, kind: &RecordKind, field: &str, id: &str) -> Value {
    context.store.find(kind, field, id).iter().map(|part| json!({"id": part.id()})).collect()
}

/// Refuses a pool of another load balancer.
fn require_own_pool(context: &Context, part: &Value, field: &str) -> Outcome<()> {
    let Some(pool) = part.given(field) else { return Ok(()) };
    require(context.read(&POOL, pool)?[BALANCER] == part[BALANCER], || POOL.missing(pool))
}
