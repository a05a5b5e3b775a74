use async_trait::async_trait;
use calor_openstack::http::Method;
use calor_openstack::{Collection, Request, Search, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::{Definition, Members, Others, Outcome, Text, claims, spelled};
use crate::rest::{Hooks, Key, Remote, Rest};

const AGGREGATES: Collection = Collection {
    search: Search::All,
    ..Collection::new(Service::Compute, "os-aggregates", "aggregate", "aggregates")
};

pub(super) const HOST_AGGREGATE: Definition = Definition {
    relations: |properties| claims::unique_name("the aggregate name", properties),
    ..Definition::new("OS::Nova::HostAggregate", &REST)
};

const REST: Rest = Rest {
    members: &[&METADATA, &HOSTS],
    hooks: &Aggregate,
    ..Rest::keyed(AGGREGATES, Key::unique(&["name"]))
};

/// Nova keeps the availability zone among them.
const METADATA: Members = Members {
    property: "metadata",
    wanted: |properties, _| spelled(&properties["metadata"]),
    list: show,
    key: "aggregate",
    listed: |held| held["metadata"].clone(),
    add: |session, id, entries| act(session, id, "set_metadata", json!({"metadata": entries})),
    remove: |session, id, key| {
        act(session, id, "set_metadata", json!({"metadata": {key.str(): null}}))
    },
    together: false,
    others: Others::Kept,
};

const HOSTS: Members = Members {
    property: "hosts",
    wanted: |properties, _| properties["hosts"].items().iter().map(Text::str).collect(),
    list: show,
    key: "aggregate",
    listed: |held| held["hosts"].clone(),
    add: |session, id, host| act(session, id, "add_host", json!({"host": host})),
    remove: |session, id, host| act(session, id, "remove_host", json!({"host": host})),
    together: false,
    others: Others::Removed,
};

fn show(session: &Session, id: &str) -> Request {
    session.request_in(Method::GET, &AGGREGATES, &[id])
}

fn act(session: &Session, id: &str, action: &str, arguments: Json) -> Request {
    let request = session.request_in(Method::POST, &AGGREGATES, &[id, "action"]);
    request.body(json!({action: arguments}))
}

struct Aggregate;

#[async_trait]
impl Hooks for Aggregate {
    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        HOSTS.withdraw(remote, remote.id()).await?;
        remote.remove().await
    }
}
