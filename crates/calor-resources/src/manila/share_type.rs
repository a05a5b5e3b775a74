use async_trait::async_trait;
use calor_core::Diff;
use calor_model::Map;
use calor_openstack::http::Method;
use calor_openstack::{Collection, Search};
use serde_json::{Value as Json, json};

use super::collection;
use crate::cloud::{Audience, Definition, Members, Others, Outcome, Text, claims, spelled};
use crate::rest::{Body, Field, Hooks, Key, Remote, Rest};

pub(crate) const SHARE_TYPES: Collection = Collection {
    detail: false,
    search: Search::All,
    ..collection("types", "share_type", "share_types")
};

/// The properties that Manila keeps among the extra specs.
const FLAGS: [&str; 2] = ["driver_handles_share_servers", "snapshot_support"];

pub(super) const SHARE_TYPE: Definition = Definition {
    relations: |properties| claims::unique_name("the share type name", properties),
    audience: Audience::Administrators,
    ..Definition::new("OS::Manila::ShareType", &REST)
};

const REST: Rest = Rest {
    fields: &[Field::new("is_public").to("share_type_access:is_public")],
    members: &[&EXTRA_SPECS],
    listing: &[("is_public", "all")],
    hooks: &ShareType,
    ..Rest::keyed(SHARE_TYPES, Key::unique(&["name"]))
};

const EXTRA_SPECS: Members = Members {
    property: "extra_specs",
    wanted: |properties, _| spelled(&properties["extra_specs"]),
    list: |session, id| session.request_in(Method::GET, &SHARE_TYPES, &[id, "extra_specs"]),
    key: "extra_specs",
    listed: Json::clone,
    add: |session, id, specs| {
        let request = session.request_in(Method::POST, &SHARE_TYPES, &[id, "extra_specs"]);
        request.body(json!({"extra_specs": specs})).repeatable()
    },
    remove: |session, id, key| {
        session.request_in(Method::DELETE, &SHARE_TYPES, &[id, "extra_specs", key.str()])
    },
    together: false,
    others: Others::Kept,
};

struct ShareType;

#[async_trait]
impl Hooks for ShareType {
    async fn shape(&self, _: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        if diff.is_none() {
            let flags =
                FLAGS.iter().filter_map(|flag| body.fields.remove_entry(*flag)).collect::<Json>();
            body.set("extra_specs", flags);
        }
        Ok(())
    }

    async fn differences(&self, remote: &Remote<'_>, item: &Json, found: &mut Map) -> Outcome {
        for flag in FLAGS {
            let held = item["extra_specs"][flag].str().eq_ignore_ascii_case("true");
            let properties = remote.properties();
            let is_overridden = properties["extra_specs"].get(flag).is_some();
            if !is_overridden && properties[flag].as_bool().is_some_and(|wanted| wanted != held) {
                found.insert(flag.into(), held.into());
            }
        }
        Ok(())
    }
}
