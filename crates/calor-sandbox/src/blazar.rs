//! Blazar, the reservation service. A host is only counted: no server is placed on one.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cloud::{Context, DUE, OWNER};
use crate::collection::{self, Field, Filter, RecordKind, Removal};
use crate::json::{Json, wrap};
use crate::nova::{FLAVOR, SERVER};
use crate::service::Service;
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// How many hosts can be reserved at one time.
const HOSTS: i64 = 8;
const LONGEST_NAME: usize = 80;
const MINUTE: i64 = 60_000;
const HOST_KEYS: &[&str] = &["min", "max", "hypervisor_properties", "resource_properties"];
const INSTANCE_KEYS: &[&str] =
    &["amount", "vcpus", "memory_mb", "disk_gb", "affinity", "resource_properties"];

pub(crate) static BLAZAR: Service = Service {
    name: "blazar",
    types: &["reservation"],
    prefix: "reservation",
    version: "v1",
    endpoint: "/v1",
    version_id: "v1.0",
    kinds: &[&LEASE],
    route,
    refuse: |Refusal { status, message, .. }| {
        let body = json!({"error_code": status, "error_message": message, "error_name": status});
        Reply::json(*status, &body)
    },
    no_route: || Reply::json(404, &json!({"error": 404, "error_message": "No such URL."})),
    stamp: |context, lease| {
        let (owner, user) = (lease[OWNER].clone(), &context.caller.user);
        lease.merge(json!({"project_id": owner, "user_id": user, "updated_at": null}));
        lease.set("created_at", context.zoneless_time());
    },
    touch: |context, lease| lease.set("updated_at", context.zoneless_time()),
    page_size: usize::MAX,
    ..Service::PLAIN
};

static LEASE: RecordKind = RecordKind {
    fields: &[
        Field::text("name").required().updatable(),
        Field::text("start_date").required(),
        Field::text("end_date").required(),
        Field::text("before_end_date"),
        Field::list("reservations"),
        Field::list("events"),
        Field::text("status").or("PENDING").computed(),
        Field::flag("degraded", false).computed(),
    ],
    create,
    update: |_, lease, _| check_name(lease),
    delete: |context, lease| release(context, lease).map(|()| Removal::Now),
    filter: |_, _, _| Ok(Filter::Dropped),
    advance,
    ..RecordKind::of(&BLAZAR, "Lease", "lease", "leases")
};

/// A reply has an envelope, and a request has none.
fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    let (status, lease) = match (request.method.as_str(), segments) {
        ("POST", ["leases"]) => (201, collection::create(context, &LEASE, &request.json()?)?),
        ("PUT", ["leases", id]) => {
            (200, collection::update(context, &LEASE, id, &request.json()?)?)
        }
        _ => return collection::route(context, request, segments),
    };
    Ok(collection::reply(context, &LEASE, status, &lease))
}

fn create(context: &mut Context, lease: &mut Value, _: &Value) -> Outcome<()> {
    check_name(lease)?;
    let (start, end) = (date(lease.text("start_date"))?, date(lease.text("end_date"))?);
    require(start > context.now - MINUTE, || Refusal::bad("The start date has passed."))?;
    require(end > start, || Refusal::bad("The end date must be after the start date."))?;
    let warning = lease.unset("before_end_date").as_str().map(date).transpose()?;
    require(warning.is_none_or(|time| start < time && time < end), || {
        Refusal::forbidden("The date is outside the lease.")
    })?;
    let warning = warning.unwrap_or(end - 60 * MINUTE).max(start);
    let own = [("start_lease", start), ("end_lease", end), ("before_end_lease", warning)];
    let own = own.map(|(kind, time)| json!({"event_type": kind, "time": spelled(time)}));
    let events: Value = lease.list("events").iter().cloned().chain(own).collect();
    lease.merge(json!({"start_date": spelled(start), "end_date": spelled(end), "events": events}));
    lease.merge(
        json!({"trust_id": context.uuid().simple().to_string(), "_start": start, "_end": end}),
    );

    let overlaps =
        |other: &&_| Value::number(other, "_start") < end && start < other.number("_end");
    let leases = context.store.scan(&LEASE, ..).map(|other| &**other);
    let taken: i64 = leases.filter(overlaps).map(|other| other.number("_hosts")).sum();
    let (mut reservations, mut hosts) = (lease.list("reservations").to_vec(), 0);
    for reservation in &mut reservations {
        reservation.merge(json!({"id": context.uuid().to_string(), "lease_id": lease.id()}));
        reservation.set("status", "pending");
        hosts += reserve(context, reservation, HOSTS - taken - hosts)?;
    }
    lease.merge(json!({"reservations": reservations, "_hosts": hosts}));
    lease.set(DUE, start.max(context.after(Duration::from_secs(1))));
    Ok(())
}

/// Returns how many of the free hosts it takes.
fn reserve(context: &mut Context, reservation: &mut Value, free: i64) -> Outcome<i64> {
    let is_host = reservation["resource_type"] == "physical:host";
    require(is_host || reservation["resource_type"] == "virtual:instance", || {
        Refusal::bad("The resource type is not supported.")
    })?;
    let keys = if is_host { HOST_KEYS } else { INSTANCE_KEYS };
    if let Some(key) = keys.iter().find(|key| reservation.get(**key).is_none()) {
        return Err(Refusal::bad(format!("Missing parameter {key}")));
    }
    if is_host {
        let (least, most) = (reservation.number("min"), reservation.number("max"));
        require(0 < least && least <= most, || Refusal::bad("Invalid values for min and max."))?;
        require(least <= free, || Refusal::new(500, "Not enough hosts available"))?;
        return Ok(most.min(free));
    }
    let id = reservation.id().to_owned();
    let mut flavor = json!({"id": id, "name": format!("reservation:{id}")});
    for (field, key) in [("vcpus", "vcpus"), ("ram", "memory_mb"), ("disk", "disk_gb")] {
        flavor.set(field, reservation[key].clone());
    }
    context.acting_for("", |context| collection::create(context, &FLAVOR, &flavor))?;
    reservation.set("flavor_id", id);
    Ok(0)
}

fn advance(context: &mut Context, mut lease: Value) {
    let is_starting = lease["status"] == "PENDING";
    let is_sound = is_starting || release(context, &lease).is_ok();
    let (status, of_parts) = match (is_starting, is_sound) {
        (true, _) => ("ACTIVE", "active"),
        (false, true) => ("TERMINATED", "deleted"),
        (false, false) => ("ERROR", "error"),
    };
    let mut reservations = lease.list("reservations").to_vec();
    reservations.iter_mut().for_each(|reservation| reservation.merge(wrap("status", of_parts)));
    lease.merge(json!({"status": status, "reservations": reservations}));
    if is_starting {
        lease.set(DUE, lease.number("_end"));
    }
    context.save(&LEASE, lease);
}

/// The end of a lease deletes the servers that run on it.
fn release(context: &mut Context, lease: &Value) -> Outcome<()> {
    for flavor in lease.list("reservations").iter().filter_map(|it| it.given("flavor_id")) {
        let servers = context.store.scan(&SERVER, ..).filter(|it| it["_flavor"].id() == flavor);
        for server in servers.cloned().collect::<Vec<_>>() {
            context.elevated(|context| collection::delete(context, &SERVER, server.id()))?;
        }
        context.store.remove(&FLAVOR, flavor);
    }
    Ok(())
}

/// Only Blazar's database refuses a long one.
fn check_name(lease: &Value) -> Outcome<()> {
    require(lease.text("name").chars().count() <= LONGEST_NAME, || {
        Refusal::new(500, "A database error occurred")
    })
}

/// Milliseconds since the epoch.
fn date(text: &str) -> Outcome<i64> {
    let time = Timestamp::strptime("%Y-%m-%d %H:%M %z", format!("{text} +0000"));
    time.map(|time| time.as_millisecond())
        .map_err(|_| Refusal::bad(format!("{text} is an invalid date.")))
}

fn spelled(time: i64) -> String {
    crate::cloud::timestamp(time).strftime("%Y-%m-%dT%H:%M:%S.000000").to_string()
}
