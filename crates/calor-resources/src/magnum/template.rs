use async_trait::async_trait;
use calor_model::{Problem, Value};
use calor_openstack::http::Method;
use calor_openstack::{Collection, Session};
use serde_json::{Value as Json, json};

use super::collection;
use crate::cloud::{Checks, Definition, Outcome, Text};
use crate::rest::{Field, Hooks, Key, Mark, Remote, Rest};

pub(crate) const TEMPLATES: Collection =
    collection("clustertemplates", "cluster_template", "clustertemplates");

pub(super) const TEMPLATE: Definition =
    Definition { validate, ..Definition::new("OS::Magnum::ClusterTemplate", &REST) };

const REST: Rest = Rest {
    fields: &[
        Field::new("external_network").to("external_network_id"),
        Field::new("flavor").to("flavor_id"),
        Field::new("image").to("image_id"),
        Field::new("keypair").to("keypair_id"),
        Field::new("master_flavor").to("master_flavor_id"),
    ],
    key: Key::ambiguous(&["name"]),
    hooks: &Template,
    ..Rest::new(TEMPLATES, Mark::Name)
};

fn validate(checks: &mut Checks<'_>) {
    let (Some(engine), Some(driver)) =
        (checks.value["coe"].text(), checks.value["volume_driver"].text())
    else {
        return;
    };
    let fitting = if engine == "kubernetes" { "cinder" } else { "rexray" };
    if driver != fitting {
        checks.error("volume_driver", format!("this `coe` takes only `{fitting}` as its driver"));
    }
}

struct Template;

#[async_trait]
impl Hooks for Template {
    async fn preflight(&self, _: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        let size = &properties["docker_volume_size"];
        let is_small = size.is_known() && size.as_i64().is_none_or(|size| size < 3);
        let message = "the `devicemapper` storage driver needs a `docker_volume_size` of 3 or more";
        let is_unfit = is_small && properties["docker_storage_driver"].str() == "devicemapper";
        Ok(Vec::from_iter(is_unfit.then(|| Problem::error(["docker_storage_driver"], message))))
    }

    /// A template that is in use refuses even a patch that changes nothing.
    async fn put(&self, remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
        let item = remote.present().await?;
        let changes = changes.as_object().into_iter().flatten();
        let patch: Vec<Json> = (changes.filter(|(field, value)| item[field.as_str()] != **value))
            .map(|(field, value)| json!({"op": "replace", "path": format!("/{field}"), "value": value}))
            .collect();
        if patch.is_empty() {
            return Ok(item);
        }
        let request = remote.request(Method::PATCH, &[]).repeatable().body(Json::from(patch));
        let sent = request.send().await;
        let patched = remote.present().await?;
        // A repetition of a patch that has landed is refused.
        if patched == item {
            sent?;
        }
        Ok(patched)
    }
}
