//! Pools, with their members and health monitors.

use std::net::IpAddr;

use serde_json::{Value, json};

use super::{
    ADMIN_STATE, BALANCER, DESCRIPTION, LISTENER, NAME, OCTAVIA, PART_INDEXES, POLICY, TAGS,
    begin_create, begin_delete, begin_update, finish, ids,
};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::Json;
use crate::neutron::SUBNET;
use crate::wire::{Outcome, Refusal, require};

const ALGORITHMS: &[&str] = &["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"];
/// What only a monitor that speaks HTTP has, and the defaults.
const HTTP_FIELDS: [(&str, &str); 3] =
    [("http_method", "GET"), ("url_path", "/"), ("expected_codes", "200")];

pub(super) static POOL: RecordKind = RecordKind {
    path: "lbaas/pools",
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        TAGS,
        Field::text("listener_id"),
        Field::text("loadbalancer_id"),
        Field::choice("protocol", &["TCP", "HTTP", "HTTPS", "PROXY", "PROXYV2", "UDP", "SCTP"])
            .required(),
        Field::choice("lb_algorithm", ALGORITHMS).required().updatable(),
        Field::any("session_persistence").updatable(),
        Field::flag("tls_enabled", false).updatable(),
    ],
    indexes: PART_INDEXES,
    quota: Some("pool"),
    create: create_pool,
    update: begin_update,
    delete: |context, pool| match context.store.first(&POLICY, "redirect_pool_id", pool.id()) {
        Some(policy) => Err(POOL.in_use(pool.id(), &POLICY, &policy)),
        None => begin_delete(context, &POOL, pool),
    },
    view: |context, view, pool| {
        view.merge(json!({
            "loadbalancers": [{"id": pool[BALANCER]}],
            "listeners": ids(context, &LISTENER, "default_pool_id", pool.id()),
            "members": ids(context, &MEMBER, "pool_id", pool.id()),
            "healthmonitor_id": ids(context, &MONITOR, "pool_id", pool.id())[0]["id"],
        }));
    },
    advance: |context, pool| finish(context, &POOL, &pool),
    ..RecordKind::of(&OCTAVIA, "Pool", "pool", "pools")
};

pub(super) static MEMBER: RecordKind = RecordKind {
    path: "lbaas/pools/{pool_id}/members",
    fields: &[
        NAME,
        ADMIN_STATE,
        TAGS,
        Field::reference("pool_id", &POOL, OnDelete::Ignore).required(),
        Field::text("address").required(),
        Field::number("protocol_port", 1, 65535).required(),
        Field::number("weight", 0, 256).or_number(1).updatable(),
        Field::flag("backup", false).updatable(),
        Field::reference("subnet_id", &SUBNET, OnDelete::Ignore),
        Field::text("monitor_address").updatable(),
        Field::number("monitor_port", 1, 65535).updatable(),
    ],
    indexes: &[BALANCER, "tags", "address"],
    quota: Some("member"),
    create: create_member,
    update: begin_update,
    delete: |context, member| begin_delete(context, &MEMBER, member),
    view: |_, view, _| drop(view.unset("pool_id")),
    advance: |context, member| finish(context, &MEMBER, &member),
    ..RecordKind::of(&OCTAVIA, "Member", "member", "members")
};

pub(super) static MONITOR: RecordKind = RecordKind {
    path: "lbaas/healthmonitors",
    fields: &[
        NAME,
        ADMIN_STATE,
        TAGS,
        Field::reference("pool_id", &POOL, OnDelete::Ignore).required(),
        Field::choice(
            "type",
            &["PING", "TCP", "HTTP", "HTTPS", "TLS-HELLO", "UDP-CONNECT", "SCTP"],
        )
        .required(),
        Field::number("delay", 0, i32::MAX as i64).required().updatable(),
        Field::number("timeout", 0, i32::MAX as i64).required().updatable(),
        Field::number("max_retries", 1, 10).required().updatable(),
        Field::number("max_retries_down", 1, 10).or_number(3).updatable(),
        Field::text("http_method").updatable(),
        Field::text("url_path").updatable(),
        Field::text("expected_codes").updatable(),
    ],
    indexes: PART_INDEXES,
    quota: Some("healthmonitor"),
    create: |context, monitor, _| {
        begin_in_pool(context, monitor)?;
        let is_first = context.store.first(&MONITOR, "pool_id", monitor.text("pool_id")).is_none();
        require(is_first, || Refusal::new(409, "A pool can have only one health monitor."))?;
        complete_monitor(monitor)
    },
    update: |context, monitor, before| {
        begin_update(context, monitor, before)?;
        complete_monitor(monitor)
    },
    delete: |context, monitor| begin_delete(context, &MONITOR, monitor),
    view: |_, view, _| {
        let pool = view.unset("pool_id");
        view.set("pools", json!([{"id": pool}]));
    },
    advance: |context, monitor| finish(context, &MONITOR, &monitor),
    ..RecordKind::of(&OCTAVIA, "HealthMonitor", "healthmonitor", "healthmonitors")
};

fn create_pool(context: &mut Context, pool: &mut Value, given: &Value) -> Outcome<()> {
    pool.unset("listener_id");
    pool.unset("loadbalancer_id");
    let listener = given.given("listener_id").map(|id| context.draft(&LISTENER, id)).transpose()?;
    let balancer = given.given("loadbalancer_id").or(listener.as_ref().map(|it| it.text(BALANCER)));
    let balancer = balancer.ok_or_else(|| Refusal::bad("Name a listener or a load balancer."))?;
    begin_create(context, pool, balancer)?;
    if let Some(listener) = &listener {
        require(listener["default_pool_id"].is_null(), || {
            Refusal::new(409, format!("Listener {} has its default pool.", listener.id()))
        })?;
        context.amend(&LISTENER, listener.id(), json!({"default_pool_id": pool.id()}));
    }
    Ok(())
}

fn create_member(context: &mut Context, member: &mut Value, _: &Value) -> Outcome<()> {
    let is_address = member.text("address").parse::<IpAddr>().is_ok();
    require(is_address, || Refusal::bad("A member's address must be an IP address."))?;
    begin_in_pool(context, member)?;
    let neighbours = context.store.find(&MEMBER, "address", member.text("address"));
    let is_same =
        |other: &Value| ["pool_id", "protocol_port"].iter().all(|k| other[k] == member[k]);
    require(!neighbours.iter().any(|other| is_same(other)), || {
        Refusal::new(409, "The pool has a member with this address and port.")
    })
}

fn begin_in_pool(context: &mut Context, part: &mut Value) -> Outcome<()> {
    let pool = context.read(&POOL, part.text("pool_id"))?;
    begin_create(context, part, pool.text(BALANCER))
}

fn complete_monitor(monitor: &mut Value) -> Outcome<()> {
    let speaks_http = monitor.text("type").starts_with("HTTP");
    for (field, default) in HTTP_FIELDS {
        if speaks_http && monitor[field].is_null() {
            monitor.set(field, default);
        }
        require(speaks_http || monitor[field].is_null(), || {
            Refusal::bad(format!("Only an HTTP or HTTPS monitor takes '{field}'."))
        })?;
    }
    Ok(())
}
