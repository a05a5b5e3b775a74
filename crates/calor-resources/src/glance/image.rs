//! An image that Glance downloads. The retired `OS::Glance::Image` is made the same way.

use async_trait::async_trait;
use calor_core::{Assessment, Diff, Effect, Release};
use calor_model::schema::ValueType;
use calor_model::{Map, Problem, Value};
use calor_openstack::collections::IMAGES;
use calor_openstack::http::Method;
use calor_openstack::{Request, Service, Session};
use serde_json::{Value as Json, json};

use super::import;
use crate::cloud::{
    Checks, Definition, Items, Members, Others, Outcome, Text, claims, despite_conflicts, spelled,
};
use crate::rest::{Body, Field, Hooks, Mark, Remote, Rest, Status};

const EXTRA: &str = "extra_properties";
/// Those of the retired type, whose schema takes anything, as Heat's does.
const OLD_FIXED: &[&str] =
    &["container_format", "disk_format", "id", "location", "min_disk", "min_ram", "name"];
const OLD_CHANGEABLE: &[&str] = &[
    "architecture",
    EXTRA,
    "is_public",
    "kernel_id",
    "os_distro",
    "owner",
    "protected",
    "ramdisk_id",
    "tags",
];

pub(super) const WEB_IMAGE: Definition = Definition {
    validate,
    relations: |properties| {
        claims::holding(claims::on("the image id", &properties["id"], &Release::Delete))
    },
    id_property: Some("id"),
    ..Definition::new("OS::Glance::WebImage", &REST)
};

pub(super) const OLD_IMAGE: Definition = Definition {
    name: "OS::Glance::Image",
    validate: |_| {},
    assess: |_, property| OLD_FIXED.contains(&property).then(|| Assessment::from(Effect::Replace)),
    ..WEB_IMAGE
};

/// The marker is in tags because Nova copies an image's properties to snapshots of its servers.
const REST: Rest = Rest {
    fields: &[
        Field::apart("active"),
        Field::apart(EXTRA),
        Field::new("is_public").to("visibility").encoded(visibility).cleared(|| json!("private")),
        Field::apart("location"),
        Field::new("min_disk").encoded(|size| converted(ValueType::Integer, size)),
        Field::new("min_ram").encoded(|size| converted(ValueType::Integer, size)),
        Field::new("protected")
            .encoded(|flag| converted(ValueType::Boolean, flag))
            .cleared(|| json!(false)),
        Field::new("tags").cleared(|| json!([])),
    ],
    members: &[&MEMBERS],
    status: Some(Status {
        pending: &["saving", "uploading", "importing"],
        broken: &["killed"],
        gone: &["deleted", "pending_delete"],
        ..Status::PLAIN
    }),
    hooks: &Image,
    ..Rest::new(IMAGES, Mark::Tags)
};

const MEMBERS: Members = Members {
    property: "members",
    wanted: |properties, _| match properties["visibility"].str() {
        "shared" => properties["members"].items().iter().map(Text::str).collect(),
        _ => Json::Null,
    },
    list: |session, id| session.get(Service::Image, ["images", id, "members"]),
    key: "members",
    listed: |held| held.items().iter().map(|it| it["member_id"].clone()).collect(),
    add: |session, id, project| {
        session.post(Service::Image, ["images", id, "members"]).body(json!({"member": project}))
    },
    remove: |session, id, project| {
        session.delete(Service::Image, ["images", id, "members", project.str()])
    },
    together: false,
    others: Others::Removed,
};

fn converted(wanted: ValueType, value: &Value) -> Option<Json> {
    (!value.is_null()).then(|| wanted.convert(value).unwrap_or(value.clone()).to_json())
}

fn visibility(is_public: &Value) -> Option<Json> {
    let flag = converted(ValueType::Boolean, is_public)?;
    Some(if flag == true { "public" } else { "private" }.into())
}

fn validate(checks: &mut Checks<'_>) {
    let properties = checks.value;
    let formats = properties["container_format"].text().zip(properties["disk_format"].text());
    if let Some((container @ ("ami" | "ari" | "aki"), disk)) = formats
        && container != disk
    {
        checks.error("disk_format", format!("an `{container}` container needs that disk format"));
    }
    if checks.is_set("members") && properties["visibility"].text().is_some_and(|it| it != "shared")
    {
        checks.error("members", "`members` needs `visibility: shared`");
    }
}

struct Image;

#[async_trait]
impl Hooks for Image {
    async fn preflight(&self, session: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        let mut problems = Vec::from_iter(import::obstacle(session).await?);
        let needed = ["container_format", "disk_format", "location"];
        for name in needed.into_iter().filter(|name| properties[*name].is_null()) {
            problems.push(Problem::error(None::<&str>, format!("an image needs `{name}`")));
        }
        // Only the new type has `active`, and its schema has done this.
        for name in properties.entries().keys().filter(|_| properties["active"].is_null()) {
            if !OLD_FIXED.contains(&&**name) && !OLD_CHANGEABLE.contains(&&**name) {
                let message = format!("an image has no property `{name}`");
                problems.push(Problem::error([&**name], message).at_key());
            }
        }
        Ok(problems)
    }

    /// Extra properties stand beside the others, and null removes one.
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        body.fields.retain(|name, value| name != "owner" || !value.is_null());
        if diff.is_none() {
            body.fields.entry("name").or_insert(remote.generated_name().into());
            body.fields.entry("visibility").or_insert("private".into());
        }
        if diff.is_none_or(|diff| diff.has(EXTRA)) {
            for earlier in &remote.job.record().attempted {
                earlier[EXTRA].entries().keys().for_each(|name| body.set(name, Json::Null));
            }
            body.fields.extend(extras(remote));
        }
        Ok(())
    }

    async fn put(&self, remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
        let attempt = || async {
            let item = remote.request(Method::GET, &[]).json().await?;
            patch(remote, &item, &changes).json().await
        };
        Ok(despite_conflicts(attempt).await?)
    }

    async fn reconcile(&self, remote: &Remote<'_>, _: Option<&Diff>, item: Json) -> Outcome<Json> {
        let item = import::complete(remote, item).await?;
        let action = match (item["status"].str(), remote.properties()["active"].as_bool()) {
            ("active", Some(false)) => "deactivate",
            ("deactivated", Some(true)) => "reactivate",
            _ => return Ok(item),
        };
        remote.act(remote.request(Method::POST, &["actions", action]).repeatable()).await
    }

    async fn differences(
        &self,
        remote: &Remote<'_>,
        item: &Json,
        differences: &mut Map,
    ) -> Outcome {
        let (properties, is_active) = (remote.properties(), item["status"] != "deactivated");
        if properties["active"].as_bool().is_some_and(|wanted| wanted != is_active) {
            differences.insert("active".into(), is_active.into());
        }
        let extras = extras(remote);
        if extras.iter().any(|(name, wanted)| item[name] != *wanted) {
            let held = Value::map(extras.keys().map(|name| (name.as_str(), &item[name])));
            differences.insert(EXTRA.into(), held.marked_like(&properties[EXTRA]));
        }
        Ok(())
    }
}

fn extras(remote: &Remote<'_>) -> serde_json::Map<String, Json> {
    match spelled(&remote.properties()[EXTRA]) {
        Json::Object(extras) => extras,
        _ => serde_json::Map::new(),
    }
}

/// Glance refuses to remove a property that the image lacks.
fn patch(remote: &Remote<'_>, item: &Json, changes: &Json) -> Request {
    let step = |(name, value): (&String, &Json)| {
        let path = format!("/{}", name.replace('~', "~0").replace('/', "~1"));
        match value {
            Json::Null => item.get(name).map(|_| json!({"op": "remove", "path": path})),
            _ => Some(json!({"op": "add", "path": path, "value": value})),
        }
    };
    let steps: Json = changes.as_object().into_iter().flatten().filter_map(step).collect();
    let request = remote.request(Method::PATCH, &[]);
    request.raw_body("application/openstack-images-v2.1-json-patch", steps.to_string())
}
