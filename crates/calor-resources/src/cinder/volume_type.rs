use async_trait::async_trait;
use calor_core::Diff;
use calor_openstack::collections::VOLUME_TYPES;
use calor_openstack::{Request, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::{
    Audience, Checks, Definition, Items, Members, Others, Outcome, Text, claims, spelled,
};
use crate::rest::{Body, Field, Hooks, Key, Mark, Remote, Rest};

pub(super) const VOLUME_TYPE: Definition = Definition {
    validate,
    relations: |properties| claims::unique_name("the volume type name", properties),
    audience: Audience::Administrators,
    ..Definition::new("OS::Cinder::VolumeType", &REST)
};

const REST: Rest = Rest {
    fields: &[Field::new("description").cleared(|| json!(""))],
    members: &[&EXTRA_SPECS, &PROJECTS],
    listing: &[("is_public", "None")],
    hooks: &VolumeType,
    key: Key::unique(&["name"]),
    has_null_description: true,
    ..Rest::new(VOLUME_TYPES, Mark::Description(255))
};

const EXTRA_SPECS: Members = Members {
    property: "metadata",
    wanted: |properties, _| spelled(&properties["metadata"]),
    list: |session, id| session.get(Service::Volume, ["types", id, "extra_specs"]),
    key: "extra_specs",
    listed: Json::clone,
    add: |session, id, specs| {
        let request = session.post(Service::Volume, ["types", id, "extra_specs"]);
        request.body(json!({"extra_specs": specs})).repeatable()
    },
    remove: |session, id, key| {
        session.delete(Service::Volume, ["types", id, "extra_specs", key.str()])
    },
    together: false,
    others: Others::Removed,
};

const PROJECTS: Members = Members {
    property: "projects",
    wanted: |properties, _| match properties["is_public"].as_bool() {
        Some(false) => properties["projects"].to_json(),
        _ => Json::Null,
    },
    list: |session, id| session.get(Service::Volume, ["types", id, "os-volume-type-access"]),
    key: "volume_type_access",
    listed: |held| held.items().iter().map(|it| it["project_id"].clone()).collect(),
    add: |session, id, project| act(session, id, "addProjectAccess", project),
    remove: |session, id, project| act(session, id, "removeProjectAccess", project),
    together: false,
    others: Others::Removed,
};

fn act(session: &Session, id: &str, action: &str, project: &Json) -> Request {
    let request = session.post(Service::Volume, ["types", id, "action"]);
    request.body(json!({action: {"project": project}}))
}

fn validate(checks: &mut Checks<'_>) {
    if checks.is_set("projects") && checks.is_set("is_public") {
        checks.error("projects", "`projects` needs `is_public: false`");
    }
}

struct VolumeType;

#[async_trait]
impl Hooks for VolumeType {
    /// The flag has a longer name in the creating request alone.
    async fn shape(&self, _: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        if diff.is_none()
            && let Some(flag) = body.fields.shift_remove("is_public")
        {
            body.set("os-volume-type-access:is_public", flag);
        }
        Ok(())
    }
}
