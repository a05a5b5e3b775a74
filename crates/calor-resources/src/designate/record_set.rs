use async_trait::async_trait;
use calor_core::{Diff, Relations, Release};
use calor_model::{Map, Value};
use calor_openstack::collections::ZONES;
use calor_openstack::{Collection, Service};
use serde_json::Value as Json;

use super::{MARK, STATUS};
use crate::cloud::{Definition, Outcome, Text, claims};
use crate::rest::{Body, Field, Hooks, Remote, Rest};

pub(super) const RECORD_SET: Definition =
    Definition { relations, ..Definition::new("OS::Designate::RecordSet", &REST) };

pub(super) const RECORD_SETS: Collection = Collection {
    enveloped: false,
    ..Collection::new(Service::Dns, "zones/{}/recordsets", "record_set", "recordsets")
};

const REST: Rest = Rest {
    parent: Some("zone"),
    fields: &[Field::apart("zone")],
    // A generated name is one label.
    name_limit: 63,
    status: STATUS,
    hooks: &RecordSet,
    ..Rest::new(RECORD_SETS, MARK)
};

/// A name has one set of each type. An alias can share its name with none, and so also claims
/// the addresses that it usually takes over from.
fn relations(properties: &Value) -> Relations {
    let kinds = match properties["type"].str() {
        "" => Vec::new(),
        "CNAME" => vec!["CNAME", "A", "AAAA"],
        kind => vec![kind],
    };
    claims::holding(kinds.into_iter().filter_map(|kind| {
        let what = format!("the {kind} records of");
        claims::within(
            &properties["zone"],
            claims::on(&what, &properties["name"], &Release::Delete),
        )
    }))
}

struct RecordSet;

#[async_trait]
impl Hooks for RecordSet {
    async fn shape(&self, remote: &Remote<'_>, _: Option<&Diff>, body: &mut Body) -> Outcome {
        let name = body.fields.get("name").and_then(Text::text);
        if let Some(name) = name.filter(|name| !name.ends_with('.')).map(str::to_owned) {
            let zone = remote.session.find(&ZONES, remote.properties()["zone"].str()).await?;
            body.set("name", format!("{name}.{}", zone["name"].str()));
        }
        Ok(())
    }

    /// A name without a final dot is relative to the zone.
    async fn differences(&self, remote: &Remote<'_>, item: &Json, found: &mut Map) -> Outcome {
        let whole = format!("{}.{}", remote.properties()["name"].str(), item["zone_name"].str());
        if item["name"] == whole {
            found.shift_remove("name");
        }
        Ok(())
    }
}
