//! QoS specifications, and the volume types that they apply to.

use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::http::Method;
use calor_openstack::{Collection, Request, Search, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::{
    Definition, Items, Members, Membership, Others, Outcome, Text, claims, spelled,
};
use crate::rest::{Hooks, Key, Remote, Rest};

/// Cinder takes this key among the others, and shows it beside them.
const CONSUMER: &str = "consumer";

pub(crate) const QOS_SPECS: Collection = Collection {
    search: Search::All,
    ..Collection::new(Service::Volume, "qos-specs", "qos_specs", "qos_specs")
};

pub(super) const SPECS: Definition = Definition {
    relations: |properties| claims::unique_name("the QoS specification name", properties),
    ..Definition::new(
        "OS::Cinder::QoSSpecs",
        &Rest {
            members: &[&KEYS],
            hooks: &Specs,
            ..Rest::keyed(QOS_SPECS, Key::unique(&["name"]))
        },
    )
};

pub(super) const ASSOCIATION: Definition = Definition {
    relations,
    ..Definition::new(
        "OS::Cinder::QoSAssociation",
        &Membership { service: Service::Volume, owner: "qos_specs", members: &VOLUME_TYPES },
    )
};

const KEYS: Members = Members {
    property: "specs",
    wanted: |properties, _| spelled(&properties["specs"]),
    list: |session, id| session.request_in(Method::GET, &QOS_SPECS, &[id]),
    key: "qos_specs",
    listed: |held| {
        let mut specs = held["specs"].as_object().cloned().unwrap_or_default();
        specs.insert(CONSUMER.into(), held[CONSUMER].clone());
        specs.into()
    },
    add: set_keys,
    remove: |session, id, key| match key.str() {
        CONSUMER => set_keys(session, id, &json!({CONSUMER: "back-end"})),
        _ => {
            let request = session.request_in(Method::PUT, &QOS_SPECS, &[id, "delete_keys"]);
            request.body(json!({"keys": [key]}))
        }
    },
    together: false,
    others: Others::Kept,
};

const VOLUME_TYPES: Members = Members {
    property: "volume_types",
    wanted: |properties, _| properties["volume_types"].to_json(),
    list: |session, id| act(session, id, "associations"),
    key: "qos_associations",
    listed: |held| held.items().iter().map(|it| it["id"].clone()).collect(),
    add: |session, id, kind| act(session, id, "associate").query("vol_type_id", kind.str()),
    remove: |session, id, kind| act(session, id, "disassociate").query("vol_type_id", kind.str()),
    together: false,
    others: Others::Kept,
};

fn set_keys(session: &Session, id: &str, specs: &Json) -> Request {
    session.request_in(Method::PUT, &QOS_SPECS, &[id]).body(json!({"qos_specs": specs}))
}

/// Cinder takes even the changes as a `GET`.
fn act(session: &Session, id: &str, action: &str) -> Request {
    session.request_in(Method::GET, &QOS_SPECS, &[id, action])
}

/// A volume type has one specification at most.
fn relations(properties: &Value) -> Relations {
    let claim = |kind| claims::on("the QoS of volume type", kind, &Release::Delete);
    Relations {
        provides: vec![claims::volume_type_settings()],
        ..claims::holding(properties["volume_types"].items().iter().filter_map(claim))
    }
}

struct Specs;

#[async_trait]
impl Hooks for Specs {
    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        act(remote.session, remote.id(), "disassociate_all").optional().await?;
        remote.remove().await
    }
}
