use std::net::IpAddr;
use std::time::Duration;

use async_trait::async_trait;
use calor_core::Diff;
use calor_model::{Map, Problem, Value};
use calor_openstack::collections::SUBNETS;
use calor_openstack::http::Method;
use calor_openstack::{Collection, ErrorKind, Search, Service, Session};
use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::{contents, rules};
use crate::cloud::{Checks, Items, Outcome, StepError, Text, having};
use crate::rest::{Body, Field, Hooks, Key, Mark, Remote, Rest, State, Status};

const INSTANCES: Collection = Collection {
    search: Search::All,
    ..Collection::new(Service::Database, "instances", "instance", "instances")
};

/// The properties that Trove shows inside a map, and where.
const SHOWN: [(&str, &str); 4] = [
    ("flavor", "/flavor/id"),
    ("size", "/volume/size"),
    ("datastore_type", "/datastore/type"),
    ("datastore_version", "/datastore/version"),
];

pub(super) const REST: Rest = Rest {
    fields: &[
        Field::apart("databases"),
        Field::apart("datastore_type"),
        Field::apart("datastore_version"),
        Field::apart("flavor"),
        Field::apart("networks"),
        Field::apart("replica_count"),
        Field::apart("replica_of"),
        Field::apart("restore_point"),
        Field::apart("size"),
        Field::apart("users"),
    ],
    key: Key::ambiguous(&["name"]),
    // An instance whose server has failed shows `ERROR` all through its deletion.
    lag: Duration::from_secs(300),
    status: Some(Status {
        pending: &[
            "NEW", "BUILD", "REBOOT", "RESIZE", "UPGRADE", "PROMOTE", "EJECT", "DETACH", "BACKUP",
        ],
        broken: &["ERROR", "FAILED"],
        going: &["SHUTDOWN"],
        reason: Some("/fault/message"),
        ..Status::PLAIN
    }),
    hooks: &Instance,
    ..Rest::new(INSTANCES, Mark::Name)
};

struct Instance;

#[async_trait]
impl Hooks for Instance {
    async fn preflight(&self, session: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        let mut problems = Checks::run(properties, rules::check_makeable);
        problems.extend(unknown_datastore(session, properties).await?);
        Ok(problems)
    }

    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        let properties = remote.properties();
        if diff.is_some() {
            return Ok(());
        }
        if let Some(network) = properties["networks"].items().first() {
            body.set("nics", vec![nic(remote.session, network).await?]);
        }
        // A replica starts as its source is, and is resized afterwards.
        if let Some(source) = properties["replica_of"].text() {
            body.set("replica_of", source);
            return Ok(());
        }
        body.set("flavorRef", properties["flavor"].to_json());
        body.set("volume", json!({"size": properties["size"].to_json()}));
        body.set("databases", Json::from_iter(contents::databases(properties)));
        body.set("users", Json::from_iter(contents::users(properties)));
        if let Some(kind) = properties["datastore_type"].text() {
            let version = properties["datastore_version"].text().map(|it| ("version", it));
            body.set("datastore", Json::from_iter([("type", kind)].into_iter().chain(version)));
        }
        if let Some(backup) = properties["restore_point"].text() {
            body.set("restorePoint", json!({"backupRef": backup}));
        }
        Ok(())
    }

    /// Only the name changes so. Trove detaches a configuration group that the request leaves out,
    /// and refuses one that it has, but by then has stored the name.
    async fn put(&self, remote: &Remote<'_>, mut changes: Json) -> Outcome<Json> {
        let item = remote.at_rest(remote.present().await?).await?;
        if let Some(group) = item["configuration"]["id"].text() {
            changes["configuration"] = group.into();
        }
        let sent = remote.request(Method::PUT, &[]).body(json!({"instance": changes})).send().await;
        let item = remote.present().await?;
        if item["name"] != changes["name"] {
            sent?;
        }
        Ok(item)
    }

    async fn reconcile(
        &self,
        remote: &Remote<'_>,
        diff: Option<&Diff>,
        mut item: Json,
    ) -> Outcome<Json> {
        let properties = remote.properties();
        let is_due = |property| diff.is_none_or(|diff| diff.has(property));
        if is_due("flavor") && item["flavor"]["id"] != properties["flavor"].str() {
            item =
                resize(remote, "flavor", json!({"flavorRef": properties["flavor"].str()})).await?;
        }
        let size = properties["size"].to_json();
        if is_due("size") && item["volume"].get("size").is_some_and(|held| *held != size) {
            item = resize(remote, "size", json!({"volume": {"size": size}})).await?;
        }
        if let Some(diff) = diff {
            contents::reconcile(remote, diff).await?;
        }
        Ok(item)
    }

    /// Trove refuses to delete an instance that it is still building.
    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        let mut watch = remote.watch();
        let mut item = remote.read().await?;
        while item.as_ref().is_some_and(|item| item["status"] == "BUILD") {
            remote.job.waiting_for("the instance's build to end");
            item = watch.next().await?;
        }
        if item.is_some() { remote.remove_queued().await } else { Ok(()) }
    }

    async fn differences(&self, remote: &Remote<'_>, item: &Json, found: &mut Map) -> Outcome {
        for (property, pointer) in SHOWN {
            let given = &remote.properties()[property];
            let is_given = given.text().is_some() || given.as_i64().is_some();
            if let Some(held) =
                item.pointer(pointer).filter(|it| is_given && **it != given.to_json())
            {
                found.insert(property.into(), Value::from(held).marked_like(given));
            }
        }
        // Only a running database can tell what it holds.
        let is_running = matches!(item["operating_status"].str(), "" | "HEALTHY" | "ACTIVE");
        if is_running && matches!(remote.state(item), State::Ready) {
            contents::differences(remote, found).await?;
        }
        Ok(())
    }

    async fn attribute(&self, _: &Remote<'_>, item: &Json, name: &str) -> Outcome<Option<Value>> {
        let own_link = item["links"].items().iter().find(|link| link["rel"] == "self");
        Ok(match name {
            "hostname" => Some(item["hostname"].text().or(item["ip"][0].text()).into()),
            "href" => Some(own_link.and_then(|link| link["href"].text()).into()),
            _ => None,
        })
    }
}

/// Trove goes back to the old size if the new one fails, and the instance then looks sound.
async fn resize(remote: &Remote<'_>, property: &str, change: Json) -> Outcome<Json> {
    let item = remote.act(remote.action(json!({"resize": change}))).await?;
    let held = SHOWN.iter().find(|(name, _)| *name == property).and_then(|it| item.pointer(it.1));
    if held == Some(&remote.properties()[property].to_json()) {
        return Ok(item);
    }
    let reason = item["fault"]["message"].text().map(|it| format!(": {it}")).unwrap_or_default();
    Err(StepError::new(format!("Trove could not change the instance's `{property}`{reason}")))
}

/// Trove takes an address only with its subnet.
async fn nic(session: &Session, given: &Value) -> Outcome<Json> {
    let network = given["network"].str();
    let Ok(address) = given["fixed_ip"].str().parse::<IpAddr>() else {
        return Ok(json!({"network_id": network}));
    };
    let holds = |subnet: &Json| {
        subnet["cidr"].str().parse::<IpNet>().is_ok_and(|range| range.contains(&address))
    };
    // One list that lacks it proves nothing.
    for _ in 0..2 {
        let subnets = having(session, &SUBNETS, &[("network_id", network)]).await?;
        if let Some(subnet) = subnets.into_iter().find(holds) {
            let address = address.to_string();
            return Ok(
                json!({"network_id": network, "subnet_id": subnet["id"], "ip_address": address}),
            );
        }
    }
    Err(StepError::new(format!("`fixed_ip` lies in no subnet of the network {network}")))
}

async fn unknown_datastore(session: &Session, properties: &Value) -> Outcome<Option<Problem>> {
    let Some(kind) = properties["datastore_type"].text() else { return Ok(None) };
    let request = session.get(Service::Database, ["datastores", kind, "versions"]);
    let versions = match request.list("versions").await {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::BadRequest) => {
            let kind = properties["datastore_type"].masked();
            let message = format!("the cloud has no datastore `{}`", kind.str());
            return Ok(Some(Problem::error(["datastore_type"], message)));
        }
        listed => listed?,
    };
    let names: Vec<&str> = versions.iter().map(|version| version["name"].str()).collect();
    let unknown = properties["datastore_version"].text().filter(|it| !names.contains(it));
    Ok(unknown.map(|_| {
        let message = format!("the datastore's versions are `{}`", names.join("`, `"));
        Problem::error(["datastore_version"], message)
    }))
}
