//! Load balancers, each with a port for its address.

use serde_json::{Value, json};

use super::{
    ADMIN_STATE, BALANCER, DESCRIPTION, FLAVOR, LISTENER, NAME, OCTAVIA, PARTS, POOL, STATUS, TAGS,
    ZONE, ids, require_active,
};
use crate::Fault;
use crate::cloud::{Context, OWNER};
use crate::collection::{self, Field, OnDelete, RecordKind};
use crate::json::Json;
use crate::neutron::{PORT, SUBNET};
use crate::wire::{Outcome, Refusal, Reply, require};

pub(super) static LOAD_BALANCER: RecordKind = RecordKind {
    path: "lbaas/loadbalancers",
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        TAGS,
        Field::text("vip_address"),
        Field::reference("vip_subnet_id", &SUBNET, OnDelete::Ignore).required(),
        Field::choice("provider", &["amphora", "octavia"]).or("amphora"),
        Field::reference("flavor_id", &FLAVOR, OnDelete::Block),
        Field::text("availability_zone"),
    ],
    indexes: &["tags", "availability_zone"],
    quota: Some("loadbalancer"),
    create,
    update: |context, balancer, _| {
        require_active(balancer)?;
        begin(context, balancer, "PENDING_UPDATE");
        Ok(())
    },
    view: |context, view, balancer| {
        view.set("listeners", ids(context, &LISTENER, BALANCER, balancer.id()));
        view.set("pools", ids(context, &POOL, BALANCER, balancer.id()));
    },
    advance,
    ..RecordKind::of(&OCTAVIA, "LoadBalancer", "loadbalancer", "loadbalancers")
};

pub(super) fn begin_delete(context: &mut Context, id: &str, cascade: bool) -> Outcome {
    let mut balancer = context.draft(&LOAD_BALANCER, id)?;
    let is_bare = PARTS.iter().all(|kind| context.store.matches(kind, BALANCER, id).is_empty());
    require(cascade || is_bare, || {
        Refusal::bad(format!("Load balancer {id} still has listeners or pools."))
    })?;
    if balancer[STATUS] != "ERROR" {
        require_active(&balancer)?;
    }
    begin(context, &mut balancer, "PENDING_DELETE");
    context.save(&LOAD_BALANCER, balancer);
    Ok(Reply::empty(204))
}

fn create(context: &mut Context, balancer: &mut Value, _: &Value) -> Outcome<()> {
    if let Some(zone) = balancer.given("availability_zone") {
        context.read(&ZONE, zone).map_err(Refusal::into_bad)?;
    }
    let subnet = context.read(&SUBNET, balancer.text("vip_subnet_id"))?;
    let fixed = json!({"subnet_id": subnet.id(), "ip_address": balancer["vip_address"]});
    let wanted = json!({
        "name": format!("octavia-lb-{}", balancer.id()),
        "network_id": subnet["network_id"],
        "fixed_ips": [fixed.select(|key| !fixed[key].is_null())],
        "admin_state_up": false,
        "device_id": format!("lb-{}", balancer.id()),
        "device_owner": "Octavia",
    });
    let port = context
        .acting_for(balancer.text(OWNER), |context| collection::create(context, &PORT, &wanted))?;
    balancer.merge(json!({
        "vip_address": port["fixed_ips"][0]["ip_address"],
        "vip_port_id": port.id(),
        "vip_network_id": port["network_id"],
        "operating_status": "OFFLINE",
        STATUS: "PENDING_CREATE",
        "_fails": context.fault == Some(Fault::ServerError),
    }));
    context.schedule(balancer, context.options.boot_time);
    Ok(())
}

fn begin(context: &Context, balancer: &mut Value, status: &str) {
    balancer.set(STATUS, status);
    context.schedule(balancer, context.options.boot_time / 4);
}

fn advance(context: &mut Context, balancer: Value) {
    if balancer[STATUS] != "PENDING_DELETE" {
        let status = if balancer.flag("_fails") { "ERROR" } else { "ACTIVE" };
        return context.amend(&LOAD_BALANCER, balancer.id(), json!({STATUS: status}));
    }
    for kind in PARTS {
        context.store.remove_all(kind, BALANCER, balancer.id());
    }
    // Its owner may have deleted the port already.
    drop(collection::delete(context, &PORT, balancer.text("vip_port_id")));
    context.store.remove(&LOAD_BALANCER, balancer.id());
}
