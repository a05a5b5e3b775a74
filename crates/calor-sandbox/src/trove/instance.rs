//! Database instances and their replicas.

use serde_json::{Value, json};

use super::{DATASTORES, TROVE, guest, require_status, versions};
use crate::Fault;
use crate::cloud::Context;
use crate::collection::{Field, Filter, OnDelete, RecordKind, Removal, check_new};
use crate::json::{Json, plain, wrap};
use crate::neutron::{NETWORK, PORT, SUBNET};
use crate::nova::{FLAVOR, ZONE};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(super) static INSTANCE: RecordKind = RecordKind {
    fields: &[
        Field::text("name").required().updatable(),
        Field::any("flavorRef"),
        Field::any("volume"),
        Field::any("datastore"),
        Field::list("databases"),
        Field::list("users"),
        Field::list("nics"),
        Field::any("restorePoint"),
        Field::choice("availability_zone", &[ZONE]),
        Field::reference("replica_of", &INSTANCE, OnDelete::Ignore),
        Field::number("replica_count", 1, 1),
        Field::text("status").or("BUILD").computed(),
    ],
    newest_first: true,
    leaves_marker: true,
    statuses: (200, 202),
    create,
    delete,
    view: |context, view, instance| {
        view.set("links", json!([{"rel": "self", "href": context.link(&INSTANCE, instance.id())}]));
        let is_running = instance["status"] == "ACTIVE";
        view.set("operating_status", if is_running { "HEALTHY" } else { "UNKNOWN" });
        if let Some(source) = view.unset("replica_of").as_str() {
            view.set("replica_of", wrap("id", source));
        }
    },
    filter: |_, _, _| Ok(Filter::Dropped),
    advance,
    ..RecordKind::of(&TROVE, "DatabaseInstance", "instance", "instances")
};

static NIC: &[Field] = &[
    Field::reference("network_id", &NETWORK, OnDelete::Ignore),
    Field::reference("subnet_id", &SUBNET, OnDelete::Ignore),
    Field::text("ip_address"),
];

pub(super) fn act(context: &mut Context, request: &Request, id: &str) -> Outcome {
    let (mut instance, (action, given)) = (context.draft(&INSTANCE, id)?, request.action()?);
    require(action == "resize", || Refusal::no_action(&action))?;
    require_status(&instance, |status| status == "ACTIVE")?;
    let then = if given["volume"].is_object() {
        let grows = given["volume"].number("size") > instance["volume"].number("size");
        require(grows, || Refusal::bad("The new volume must be larger than the present one."))?;
        wrap("volume", given["volume"].clone())
    } else {
        let flavor = flavor(context, &given["flavorRef"])?;
        require(flavor != instance["flavor"], || Refusal::bad("The flavor must be another."))?;
        wrap("flavor", flavor)
    };
    instance.merge(json!({"status": "RESIZE", "_then": then}));
    context.schedule(&mut instance, context.options.boot_time / 4);
    context.save(&INSTANCE, instance);
    Ok(Reply::empty(202))
}

fn create(context: &mut Context, instance: &mut Value, _: &Value) -> Outcome<()> {
    let [flavor_ref, volume, datastore, databases, users, nics, backup] =
        ["flavorRef", "volume", "datastore", "databases", "users", "nics", "restorePoint"]
            .map(|key| instance.unset(key));
    instance.unset("availability_zone");
    instance.unset("replica_count");
    require(backup.is_null(), || Refusal::new(404, "The backup cannot be found."))?;
    instance.merge(match context.store.get(&INSTANCE, instance.text("replica_of")) {
        Some(source) => {
            let is_bare = [&flavor_ref, &volume, &datastore].iter().all(|it| it.is_null())
                && [&databases, &users].iter().all(|it| **it == json!([]));
            require(is_bare, || Refusal::bad("A replica takes its settings from its source."))?;
            source.select(|key| matches!(key, "flavor" | "volume" | "datastore"))
        }
        None => {
            require(volume.number("size") > 0, || Refusal::bad("The volume needs a size."))?;
            let (flavor, datastore) = (flavor(context, &flavor_ref)?, chosen(&datastore)?);
            json!({"flavor": flavor, "volume": volume, "datastore": datastore})
        }
    });
    let nics = nics.as_array().map(Vec::as_slice).unwrap_or_default();
    require(nics.len() < 2, || Refusal::bad("An instance has one network at most."))?;
    let nic = check_new(context, NIC, nics.first().unwrap_or(&json!({})))?;
    require(nic["ip_address"].is_null() || !nic["subnet_id"].is_null(), || {
        Refusal::bad("An address needs its subnet.")
    })?;
    let mut then = json!({"ip": [nic.given("ip_address").unwrap_or("192.0.2.5")]});
    if context.fault == Some(Fault::ServerError) {
        then = json!({"status": "ERROR", "fault": {"message": "No valid host was found."}});
    }
    if let Some(subnet) = nic.given("subnet_id")
        && context.store.first(&PORT, "_routed", subnet).is_none()
    {
        let message = format!("Subnet {subnet} is on no router.");
        then = json!({"status": "ERROR", "fault": {"message": message}});
    }
    instance.set("_then", then);
    guest::fill(instance, &databases, &users)?;
    context.schedule(instance, context.options.boot_time);
    Ok(())
}

/// One that has failed goes on showing that while it is deleted.
fn delete(context: &mut Context, instance: &Value) -> Outcome<Removal> {
    require_status(instance, |status| status != "BUILD")?;
    require(context.store.first(&INSTANCE, "replica_of", instance.id()).is_none(), || {
        Refusal::forbidden("Detach replicas before deleting their source.")
    })?;
    let mut instance = instance.clone();
    if instance["status"] != "ERROR" {
        instance.set("status", "SHUTDOWN");
    }
    instance.unset("_then");
    context.schedule(&mut instance, context.options.boot_time);
    context.save(&INSTANCE, instance);
    Ok(Removal::Later)
}

fn advance(context: &mut Context, mut instance: Value) {
    let then = instance.unset("_then");
    if then.is_null() {
        return context.store.remove(&INSTANCE, instance.id());
    }
    instance.set("status", "ACTIVE");
    instance.merge(then);
    context.save(&INSTANCE, instance);
}

fn flavor(context: &Context, reference: &Value) -> Outcome<Value> {
    let flavor = context.read(&FLAVOR, &plain(reference)).map_err(Refusal::into_bad)?;
    Ok(wrap("id", flavor.id()))
}

fn chosen(datastore: &Value) -> Outcome<Value> {
    let name = datastore.given("type").unwrap_or(DATASTORES[0].0);
    let versions = versions(name)?;
    let version = datastore.given("version").unwrap_or(versions[0]);
    require(versions.contains(&version), || {
        Refusal::bad(format!("Datastore version '{version}' cannot be found."))
    })?;
    Ok(json!({"type": name, "version": version}))
}
