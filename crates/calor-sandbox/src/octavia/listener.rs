//! Listeners.

use serde_json::{Value, json};

use super::{
    ADMIN_STATE, BALANCER, DESCRIPTION, NAME, OCTAVIA, PART_INDEXES, POLICY, POOL, TAGS,
    begin_create, begin_delete, begin_update, finish, ids, require_own_pool,
};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::{Json, plain};
use crate::wire::{Outcome, Refusal, require};

pub(super) static LISTENER: RecordKind = RecordKind {
    path: "lbaas/listeners",
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        TAGS,
        Field::text("loadbalancer_id").required(),
        Field::choice("protocol", &["TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "UDP", "SCTP"])
            .required(),
        Field::number("protocol_port", 1, 65535).required(),
        Field::number("connection_limit", -1, i32::MAX as i64).or_number(-1).updatable(),
        Field::reference("default_pool_id", &POOL, OnDelete::Ignore).updatable(),
        Field::text("default_tls_container_ref").updatable(),
        Field::list("sni_container_refs").updatable(),
        Field::list("allowed_cidrs").updatable(),
    ],
    indexes: PART_INDEXES,
    quota: Some("listener"),
    create,
    update: |context, listener, before| {
        begin_update(context, listener, before)?;
        require_own_pool(context, listener, "default_pool_id")
    },
    delete: |context, listener| begin_delete(context, &LISTENER, listener),
    view: |context, view, listener| {
        view.set("loadbalancers", json!([{"id": listener[BALANCER]}]));
        view.set("l7policies", ids(context, &POLICY, "listener_id", listener.id()));
    },
    advance: |context, listener| finish(context, &LISTENER, &listener),
    ..RecordKind::of(&OCTAVIA, "Listener", "listener", "listeners")
};

fn create(context: &mut Context, listener: &mut Value, _: &Value) -> Outcome<()> {
    let balancer = plain(&listener.unset("loadbalancer_id")).into_owned();
    begin_create(context, listener, &balancer)?;
    require_own_pool(context, listener, "default_pool_id")?;
    let socket = |it: &Value| (it["protocol"] == "UDP", it.number("protocol_port"));
    let others = context.store.find(&LISTENER, BALANCER, &balancer);
    require(others.iter().all(|other| socket(other) != socket(listener)), || {
        Refusal::new(409, format!("Port {} has a listener already.", listener["protocol_port"]))
    })
}
