//! Clusters. The API only queues each change, so nothing shows until the conductor takes it up.

use serde_json::{Value, json};

use super::{MAGNUM, TEMPLATE, named, show_uuid, spelled};
use crate::Fault;
use crate::cloud::Context;
use crate::collection::{self, Field, RecordKind, Removal};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

/// Set in a cluster that has lost its node groups, and is about to go.
const BARE: &str = "_bare";

pub(super) static CLUSTER: RecordKind = RecordKind {
    fields: &[
        Field::text("name").or("alpha-1-cluster"),
        Field::text("cluster_template_id").required(),
        Field::text("keypair"),
        Field::number("node_count", 1, 200).or_number(1),
        Field::number("master_count", 1, 9).or_number(1),
        Field::number("create_timeout", 0, i64::MAX).or_number(60),
        Field::text("discovery_url"),
        Field::any("labels"),
        Field::flag("merge_labels", false),
        Field::text("status").or("CREATE_IN_PROGRESS").computed(),
        Field::text("status_reason").computed(),
    ],
    indexes: &["name", "cluster_template_id"],
    summary: &[
        "uuid",
        "name",
        "cluster_template_id",
        "keypair",
        "labels",
        "node_count",
        "master_count",
        "create_timeout",
        "stack_id",
        "status",
    ],
    create,
    delete: |context, cluster| {
        enqueue(context, json!({"id": cluster.id(), "status": "DELETE_IN_PROGRESS"}));
        Ok(Removal::Later)
    },
    view: show_uuid,
    advance,
    ..RecordKind::of(&MAGNUM, "Cluster", "cluster", "clusters")
};

/// A message to the conductor, with the fields to give a cluster.
pub(super) static QUEUED: RecordKind = RecordKind {
    advance: |context, mut message| {
        context.store.remove(&QUEUED, message.id());
        let fields = message.unset("fields");
        let held = context.store.get(&CLUSTER, fields.id());
        let is_due = match fields.text("status") {
            "CREATE_IN_PROGRESS" => true,
            "DELETE_IN_PROGRESS" => held.is_some(),
            _ => held.as_ref().is_some_and(|held| is_resizable(held)),
        };
        if is_due {
            let mut cluster = held.as_deref().cloned().unwrap_or_default();
            cluster.merge(fields);
            context.schedule(&mut cluster, context.options.boot_time);
            context.save(&CLUSTER, cluster);
        }
    },
    ..RecordKind::internal(&MAGNUM, "ClusterMessage")
};

pub(super) fn queue(context: &mut Context, request: &Request) -> Outcome {
    let cluster = collection::create(context, &CLUSTER, &request.json()?)?;
    context.store.remove(&CLUSTER, cluster.id());
    enqueue(context, Value::clone(&cluster));
    Ok(Reply::json(202, &wrap("uuid", cluster.id())))
}

pub(super) fn resize(context: &mut Context, request: &Request, id: &str) -> Outcome {
    context.draft(&CLUSTER, id)?;
    let count = request.json()?.number("node_count");
    require((1..=200).contains(&count), || Refusal::bad("The node count is out of range."))?;
    let fails = context.fault == Some(Fault::ServerError);
    enqueue(
        context,
        json!({"id": id, "node_count": count, "status": "UPDATE_IN_PROGRESS", "_fails": fails}),
    );
    Ok(Reply::json(202, &wrap("uuid", id)))
}

/// Magnum checks its own answer, and finds no masters in it.
pub(super) fn require_showable(cluster: &Value) -> Outcome<()> {
    require(!cluster.flag(BARE), || {
        Refusal::bad("Invalid input for field/attribute master_count. Value: '0'.")
    })
}

pub(super) fn node_groups(cluster: &Value) -> Reply {
    let group = |(role, count): (&str, &str)| {
        json!({
            "uuid": format!("{}-{role}", cluster.id()),
            "name": format!("default-{role}"),
            "role": role,
            "is_default": true,
            "node_count": cluster[count],
            "status": cluster["status"],
        })
    };
    let groups = [("master", "master_count"), ("worker", "node_count")];
    Reply::list("nodegroups", groups.into_iter().map(group))
}

fn create(context: &mut Context, cluster: &mut Value, _: &Value) -> Outcome<()> {
    let name = cluster.text("name");
    let is_well_formed = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    require(is_well_formed, || Refusal::bad("Invalid input for field/attribute name."))?;
    let template = named(context, &TEMPLATE, cluster.text("cluster_template_id"))
        .map_err(Refusal::into_bad)?;
    require(cluster.number("master_count") == 1 || template.flag("master_lb_enabled"), || {
        Refusal::bad("Several masters need a load balancer.")
    })?;
    let own = spelled(&cluster["labels"])?;
    let inherits = cluster.unset("merge_labels") == true || own == json!({});
    let mut labels = if inherits { template["labels"].clone() } else { json!({}) };
    let added = own.select(|key| template["labels"].get(key).is_none());
    labels.merge(own);
    cluster.merge(
        json!({"cluster_template_id": template.id(), "labels": labels, "labels_added": added}),
    );
    if cluster["keypair"].is_null() {
        cluster.set("keypair", template["keypair_id"].clone());
    }
    cluster.set("stack_id", context.uuid().to_string());
    cluster.set("_fails", context.fault == Some(Fault::ServerError));
    Ok(())
}

fn enqueue(context: &mut Context, fields: Value) {
    let mut message = json!({"id": context.uuid().to_string(), "fields": fields});
    context.schedule(&mut message, context.options.boot_time / 4);
    context.store.put(&QUEUED, message);
}

fn is_resizable(cluster: &Value) -> bool {
    cluster["status"] == "CREATE_COMPLETE" || cluster.text("status").starts_with("UPDATE_")
}

fn advance(context: &mut Context, mut cluster: Value) {
    let action = cluster.text("status").trim_end_matches("_IN_PROGRESS").to_owned();
    if action == "DELETE" {
        if cluster.flag(BARE) {
            return context.store.remove(&CLUSTER, cluster.id());
        }
        cluster.set(BARE, true);
        context.schedule(&mut cluster, context.options.boot_time / 10);
        return drop(context.save(&CLUSTER, cluster));
    }
    let addresses = |first: i64, count: &str| -> Value {
        (first..first + cluster.number(count)).map(|at| format!("192.0.2.{at}")).collect()
    };
    let outcome = match cluster.flag("_fails") {
        true => {
            json!({"status": format!("{action}_FAILED"), "status_reason": "No valid host was found."})
        }
        false => json!({
            "status": format!("{action}_COMPLETE"),
            "status_reason": null,
            "api_address": "https://192.0.2.1:6443",
            "coe_version": "v1.28.9",
            "master_addresses": addresses(1, "master_count"),
            "node_addresses": addresses(10, "node_count"),
        }),
    };
    cluster.merge(outcome);
    context.save(&CLUSTER, cluster);
}
