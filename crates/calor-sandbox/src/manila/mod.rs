//! Manila, the shared file system service. Shares hold no data and are exported nowhere.

mod network;
mod share;
mod share_type;

use serde_json::json;

use self::network::{SECURITY_SERVICE, SHARE_NETWORK};
use self::share::{ACCESS, SHARE};
use self::share_type::SHARE_TYPE;
use crate::cloud::{Context, OWNER};
use crate::collection::{self, Field, quota};
use crate::json::Json;
use crate::service::{Microversions, Service, refuse_with_fault_name};
use crate::wire::{Outcome, Refusal, Reply, Request};

pub(crate) static MANILA: Service = Service {
    name: "manilav2",
    types: &["sharev2"],
    prefix: "share",
    version: "v2",
    endpoint: "/v2/%(project_id)s",
    version_id: "v2.0",
    microversions: Some(Microversions {
        name: "share",
        legacy_header: Some("x-openstack-manila-api-version"),
        major: 2,
        minors: 0..=89,
    }),
    kinds: &[&SHARE, &ACCESS, &SHARE_NETWORK, &SECURITY_SERVICE, &SHARE_TYPE],
    route,
    refuse: refuse_with_fault_name,
    stamp: |context, record| {
        let owner = record[OWNER].clone();
        record.merge(json!({"project_id": owner, "created_at": context.zoneless_time()}));
    },
    admin_lists_all: false,
    over_quota: 413,
    ..Service::PLAIN
};

const NAME: Field = Field::text("name").updatable();
const DESCRIPTION: Field = Field::text("description").updatable();

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    match (request.method.as_str(), segments) {
        ("PUT", ["shares", id]) => share::update(context, request, id),
        ("POST", ["shares", id, "action"]) => share::act(context, request, id),
        ("GET", ["shares", id, "export_locations"]) => share::export_locations(context, id),
        ("GET", ["messages"]) if context.minor >= 37 => {
            Ok(crate::cinder::messages(context, request, &SHARE, "resource_id"))
        }
        ("GET", ["share-access-rules"]) if context.minor >= 45 => {
            share::rules(context, request.parameter("share_id").unwrap_or_default())
        }
        ("GET", ["share-access-rules", id]) if context.minor >= 45 => {
            Ok(collection::reply(context, &ACCESS, 200, &*context.read(&ACCESS, id)?))
        }
        ("GET", ["quota-sets", project, "detail"]) if context.minor >= 25 => {
            let mut uses = quota::counts(context, &SHARE, project);
            let size = quota::total(context, &SHARE, project, "size");
            uses.extend([("gigabytes".into(), size), ("per_share_gigabytes".into(), 0)]);
            let details = quota::details(context, &SHARE, project, "in_use", uses)?;
            Ok(Reply::ok(&json!({"quota_set": details})))
        }
        ("GET", ["snapshots"]) => Ok(Reply::ok(&json!({"snapshots": []}))),
        ("GET", ["snapshots", id]) => Err(Refusal::new(404, format!("No snapshot is {id}."))),
        ("POST", ["share-networks", id, "action"]) => network::act(context, request, id),
        (_, ["types", id, "extra_specs", key @ ..]) => share_type::specs(context, request, id, key),
        _ => collection::route(context, request, segments),
    }
}
