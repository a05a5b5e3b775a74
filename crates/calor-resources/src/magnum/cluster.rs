use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Assessment, Diff, Effect, Relations};
use calor_model::{Map, Problem, Value};
use calor_openstack::http::Method;
use calor_openstack::{Collection, Microversion, Session};
use serde_json::{Value as Json, json};

use super::collection;
use crate::cloud::{Definition, Outcome, RetryBudget, StepError, Text, claims};
use crate::rest::{
    Body, Cascade, Children, Compare, Field, Hooks, Mark, Remote, Rest, Route, Status, Unowned, Via,
};

const CLUSTERS: Collection = collection("clusters", "cluster", "clusters");
const WITH_NODE_GROUPS: Microversion = Microversion(1, 9);
const NODE_GROUPS: Collection =
    collection("clusters/{}/nodegroups", "node_group", "nodegroups").at(WITH_NODE_GROUPS);
/// Magnum's API queues each change for a conductor, which may be busy.
const LAG: Duration = Duration::from_secs(120);
const COUNT: &str = "node_count";

pub(super) const CLUSTER: Definition = Definition {
    // Its servers need a way out, to fetch their software and to report.
    relations: |_| Relations {
        awaits: vec![claims::all_subnets(), claims::routes_out()],
        ..Relations::default()
    },
    assess,
    affects: &[(COUNT, &["node_addresses", "status", "status_reason"])],
    holds_data: true,
    ..Definition::new("OS::Magnum::Cluster", &REST)
};

const REST: Rest = Rest {
    fields: &[
        Field::new("cluster_template").to("cluster_template_id"),
        Field::new("create_timeout").via(Route::Create).compared(Compare::Never),
        Field::new("discovery_url").via(Route::Create),
        Field::new("master_count").via(Route::Create),
    ],
    is_immutable: true,
    cascade: Some(Cascade::of(
        &[Children {
            is_exempt: |_, group| group["is_default"] == true,
            ..Children::new(NODE_GROUPS, Via::Path)
        }],
        Unowned::BLOCKS,
    )),
    identifies_stack: true,
    lag: LAG,
    status: Some(Status {
        pending: &[
            "CREATE_IN_PROGRESS",
            "UPDATE_IN_PROGRESS",
            "ROLLBACK_IN_PROGRESS",
            "RESUME_IN_PROGRESS",
        ],
        broken: &["CREATE_FAILED", "DELETE_FAILED"],
        going: &["DELETE_IN_PROGRESS", "DELETE_COMPLETE"],
        reason: Some("/status_reason"),
        ..Status::PLAIN
    }),
    hooks: &Cluster,
    ..Rest::new(CLUSTERS, Mark::Labels)
};

/// Heat sends these changes too, and Magnum refuses them.
fn assess(diff: &Diff, property: &str) -> Option<Assessment> {
    let is_replaced = ["name", "cluster_template", "keypair"].iter().any(|it| diff.has(it));
    let new = &diff.new[property];
    let (effect, note) = match property {
        _ if is_replaced || !new.is_known() || new.is_null() => return None,
        "master_count" | "discovery_url" => (Effect::Refuse, "Magnum cannot change it"),
        "create_timeout" => (Effect::InPlace, "it counts only when a cluster is made"),
        COUNT if new.as_i64() < diff.old[COUNT].as_i64() => {
            (Effect::Discard, "Magnum chooses the nodes to delete")
        }
        _ => return None,
    };
    Some(Assessment::noting(effect, note))
}

struct Cluster;

#[async_trait]
impl Hooks for Cluster {
    async fn preflight(&self, _: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        let is_malformed = properties["name"].text().is_some_and(|name| {
            !name.starts_with(|c: char| c.is_ascii_alphabetic())
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        });
        let message =
            "a cluster's name begins with a letter, and has only letters, digits and `_.-`";
        Ok(Vec::from_iter(is_malformed.then(|| Problem::error(["name"], message))))
    }

    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        if diff.is_none() {
            // Otherwise the marker would take the place of the template's labels.
            body.set("merge_labels", true);
            // As under Heat, Magnum makes one up. It takes few of those that calor would.
            if remote.properties()["name"].text().is_none() {
                body.fields.remove("name");
            }
        }
        Ok(())
    }

    /// Only the count can change. Unlike a patch, a resize works with each of Magnum's drivers, and
    /// after one that has failed.
    async fn put(&self, remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
        let before = remote.at_rest(remote.present().await?).await?;
        let is_as_asked = |workers: &Json| {
            workers[COUNT] == changes[COUNT] && !workers["status"].str().ends_with("_FAILED")
        };
        if is_as_asked(&workers(remote).await?) && !before["status"].str().ends_with("_FAILED") {
            return Ok(before);
        }
        let request = remote.request(Method::POST, &["actions", "resize"]).repeatable();
        request.microversion(WITH_NODE_GROUPS).body(json!({COUNT: changes[COUNT]})).send().await?;

        remote.job.waiting_for("Magnum to begin the resize");
        let mut retry_budget = RetryBudget::new(LAG);
        while !is_as_asked(&workers(remote).await?) {
            let cluster = remote.present().await?;
            let is_news = ["status", "updated_at"].iter().any(|it| cluster[it] != before[it]);
            if is_news && cluster["status"] == "UPDATE_FAILED" {
                return Ok(cluster);
            }
            if !retry_budget.wait().await {
                remote.settled(cluster).await?;
                return Err(StepError::new("Magnum accepted the resize, and has not begun it"));
            }
        }
        // The group shows the change before the cluster does.
        remote.job.waiting_for("the cluster's nodes");
        let mut watch = remote.watch();
        while workers(remote).await?["status"].str().ends_with("_IN_PROGRESS") {
            let has_failed = |it: &Json| {
                it["status"] == "UPDATE_FAILED" && it["updated_at"] != before["updated_at"]
            };
            if watch.next().await?.as_ref().is_none_or(has_failed) {
                break;
            }
        }
        remote.present().await
    }

    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        remote.remove_queued().await
    }

    /// The cluster's own count takes in the node groups that others have added.
    async fn differences(&self, remote: &Remote<'_>, _: &Json, found: &mut Map) -> Outcome {
        if found.shift_remove(COUNT).is_some() {
            let (held, given) = (&workers(remote).await?[COUNT], &remote.properties()[COUNT]);
            if *held != given.to_json() {
                found.insert(COUNT.into(), Value::from(held).marked_like(given));
            }
        }
        Ok(())
    }
}

/// The node group that the cluster was made with.
async fn workers(remote: &Remote<'_>) -> Outcome<Json> {
    let groups = remote.session.under(remote.id()).list(&NODE_GROUPS, &[]).await?;
    let own = groups.into_iter().find(|it| it["is_default"] == true && it["role"] != "master");
    own.ok_or_else(|| StepError::new("the cluster has no default group of workers"))
}
