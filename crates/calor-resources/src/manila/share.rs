use async_trait::async_trait;
use calor_core::{Diff, Overwrite};
use calor_model::{Map, Value};
use calor_openstack::http::Method;
use calor_openstack::{Collection, Microversion};
use serde_json::Value as Json;

use super::{access, collection};
use crate::cloud::{Definition, Items, Outcome, Text};
use crate::rest::{Body, Compare, Field, Hooks, Mark, Remote, Rest, Route, Status};

pub(super) const SHARE: Definition = Definition {
    stores_data: true,
    costly: &["export_locations"],
    overwrites: |diff, property| {
        (property == access::PROPERTY).then(|| Overwrite::OwnEntries.when(diff.has(property)))
    },
    holds_data: true,
    ..Definition::new("OS::Manila::Share", &REST)
};

const SHARES: Collection = collection("shares", "share", "shares");
/// Later ones leave out the export locations of a share's replicas, which Heat gives.
const LAST_WITH_REPLICAS: Microversion = Microversion(2, 46);

const REST: Rest = Rest {
    fields: &[
        Field::apart(access::PROPERTY),
        Field::new("metadata").strings().via(Route::Own).compared(Compare::Entries(&[])),
        Field::new("share_network").to("share_network_id"),
        Field::new("share_protocol")
            .to("share_proto")
            .encoded(|protocol| Some(protocol.as_str()?.to_uppercase().into())),
        Field::new("snapshot").to("snapshot_id"),
    ],
    identifies_stack: true,
    status: Some(Status {
        pending: &["creating", "creating_from_snapshot", "extending", "shrinking", "reverting"],
        going: &["deleting"],
        gone: &["deleted"],
        ..Status::PLAIN
    }),
    hooks: &Share,
    ..Rest::new(SHARES, Mark::Metadata)
};

struct Share;

#[async_trait]
impl Hooks for Share {
    fn is_copy(&self, item: &Json, properties: Option<&Value>) -> bool {
        item["snapshot_id"].text().is_some()
            && properties.is_some_and(|it| it["snapshot"].text().is_none())
    }

    fn is_failed_build(&self, _: &Remote<'_>, _: &Json) -> bool {
        true
    }

    /// An update knows two of the fields only by their older names.
    async fn shape(&self, _: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        for field in ["name", "description"].into_iter().filter(|_| diff.is_some()) {
            if let Some(value) = body.fields.remove(field) {
                body.set(&format!("display_{field}"), value);
            }
        }
        Ok(())
    }

    async fn reconcile(
        &self,
        remote: &Remote<'_>,
        diff: Option<&Diff>,
        item: Json,
    ) -> Outcome<Json> {
        let has_rules = !remote.properties()[access::PROPERTY].items().is_empty();
        if diff.map_or(has_rules, |diff| diff.has(access::PROPERTY)) {
            access::reconcile(remote, diff).await?;
        }
        Ok(item)
    }

    async fn differences(&self, remote: &Remote<'_>, _: &Json, found: &mut Map) -> Outcome {
        found.extend(access::drift(remote).await?.map(|held| (access::PROPERTY.into(), held)));
        Ok(())
    }

    async fn attribute(&self, remote: &Remote<'_>, _: &Json, name: &str) -> Outcome<Option<Value>> {
        if name != "export_locations" {
            return Ok(None);
        }
        let request = remote.request(Method::GET, &[name]).microversion(LAST_WITH_REPLICAS);
        let locations = request.field(name).await?;
        Ok(Some(Value::list(locations.items().iter().map(|location| &location["path"]))))
    }
}
