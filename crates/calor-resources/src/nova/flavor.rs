use async_trait::async_trait;
use calor_core::{Diff, Relations, Release};
use calor_model::Value;
use calor_openstack::collections::FLAVORS;
use calor_openstack::{Microversion, Request, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::{
    Audience, Checks, Definition, Items, Members, Others, Outcome, Text, claims, spelled,
};
use crate::rest::{Body, Compare, Field, Hooks, Key, Remote, Rest};

const IS_PUBLIC: &str = "os-flavor-access:is_public";
const LAST_WITH_RXTX_FACTOR: Microversion = Microversion(2, 101);

pub(super) const FLAVOR: Definition = Definition {
    validate,
    relations,
    costly: &["extra_specs"],
    audience: Audience::Administrators,
    ..Definition::new("OS::Nova::Flavor", &REST)
};

const REST: Rest = Rest {
    fields: &[
        Field::new("ephemeral").to("OS-FLV-EXT-DATA:ephemeral"),
        Field::new("flavorid").to("id").encoded(|id| chosen_id(id).map(Json::from)),
        Field::new("is_public").to(IS_PUBLIC),
        Field::new("rxtx_factor")
            .encoded(|factor| factor.as_f64().filter(|it| *it != 1.0).map(Json::from))
            .compared(Compare::Never),
        // Before 2.75 Nova shows no swap as an empty string.
        Field::new("swap").encoded(|size| size.as_i64().filter(|n| *n != 0).map(Json::from)),
    ],
    members: &[&EXTRA_SPECS, &TENANTS],
    shown_as: &[("is_public", IS_PUBLIC)],
    listing: &[("is_public", "None")],
    hooks: &Flavor,
    ..Rest::keyed(FLAVORS, Key::unique(&["name", "id"]))
};

const EXTRA_SPECS: Members = Members {
    property: "extra_specs",
    wanted: |properties, _| spelled(&properties["extra_specs"]),
    list: |session, id| session.get(Service::Compute, ["flavors", id, "os-extra_specs"]),
    key: "extra_specs",
    listed: Json::clone,
    add: |session, id, specs| {
        let request = session.post(Service::Compute, ["flavors", id, "os-extra_specs"]);
        request.body(json!({"extra_specs": specs})).repeatable()
    },
    remove: |session, id, key| {
        session.delete(Service::Compute, ["flavors", id, "os-extra_specs", key.str()])
    },
    together: false,
    others: Others::Removed,
};

const TENANTS: Members = Members {
    property: "tenants",
    wanted: |properties, own_project| match properties["is_public"].as_bool() {
        Some(false) if properties["tenants"].items().is_empty() => json!([own_project]),
        Some(false) => properties["tenants"].to_json(),
        _ => Json::Null,
    },
    list: |session, id| session.get(Service::Compute, ["flavors", id, "os-flavor-access"]),
    key: "flavor_access",
    listed: |held| held.items().iter().map(|it| it["tenant_id"].clone()).collect(),
    add: |session, id, project| act(session, id, "addTenantAccess", project),
    remove: |session, id, project| act(session, id, "removeTenantAccess", project),
    together: false,
    others: Others::Removed,
};

struct Flavor;

#[async_trait]
impl Hooks for Flavor {
    /// An id of calor's choosing serves as the marker, and looks like one of Nova's.
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        if diff.is_none() {
            body.fields.entry("id").or_insert_with(|| remote.generated_id().into());
            body.microversion =
                body.fields.contains_key("rxtx_factor").then_some(LAST_WITH_RXTX_FACTOR);
        }
        Ok(())
    }
}

fn act(session: &Session, id: &str, action: &str, project: &Json) -> Request {
    let request = session.post(Service::Compute, ["flavors", id, "action"]);
    request.body(json!({action: {"tenant": project}}))
}

fn chosen_id(id: &Value) -> Option<&str> {
    id.text().filter(|id| *id != "auto")
}

fn validate(checks: &mut Checks<'_>) {
    if checks.is_set("tenants") && checks.is_set("is_public") {
        checks.warn("tenants", "`tenants` has no effect without `is_public: false`");
    }
}

fn relations(properties: &Value) -> Relations {
    let mut relations = claims::unique_name("the flavor name", properties);
    let id = chosen_id(&properties["flavorid"]).into();
    relations.claims.extend(claims::on("the flavor id", &id, &Release::Delete));
    relations
}
