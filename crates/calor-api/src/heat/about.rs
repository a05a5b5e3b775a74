//! The service and the template language.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use calor_hot::describe::{Format, formats};
use jiff::Timestamp;
use serde_json::json;

use super::call::{Call, root_url};
use super::wire::{link, ok};
use crate::Service;
use crate::error::{ApiError, Result};

pub(super) async fn versions(State(service): State<Arc<Service>>, headers: HeaderMap) -> Response {
    let links = [link("self", root_url(&service, &headers) + "/v1/")];
    let versions = json!({"versions": [{"id": "v1.0", "status": "CURRENT", "links": links}]});
    (StatusCode::MULTIPLE_CHOICES, Json(versions)).into_response()
}

pub(super) async fn build_info(_: Call) -> Result<Response> {
    let build = json!({"revision": concat!("calor ", env!("CARGO_PKG_VERSION"))});
    ok(json!({"api": build, "engine": build}))
}

pub(super) async fn services(call: Call) -> Result<Response> {
    let time = |time: Timestamp| time.strftime("%Y-%m-%dT%H:%M:%S.000000").to_string();
    let services = call.service.replicas().await?.into_iter().map(|replica| {
        json!({
            "id": replica.id,
            "binary": "calor",
            "engine_id": replica.id,
            "host": replica.host,
            "hostname": replica.host,
            "topic": "engine",
            "report_interval": replica.interval_seconds,
            "created_at": time(replica.started),
            "updated_at": time(replica.seen),
            "deleted_at": null,
            "status": if replica.is_up() { "up" } else { "down" },
        })
    });
    ok(json!({"services": services.collect::<Vec<_>>()}))
}

pub(super) async fn template_versions(_: Call) -> Result<Response> {
    let describe = |format: Format| {
        let mut names = names(&format).into_iter();
        let kind = if format.is_cfn() { "cfn" } else { "hot" };
        json!({"version": names.next(), "type": kind, "aliases": names.collect::<Vec<_>>()})
    };
    ok(json!({"template_versions": formats().into_iter().map(describe).collect::<Vec<_>>()}))
}

pub(super) async fn functions(call: Call) -> Result<Response> {
    let (name, with_conditions) = (call.path("version"), call.is_set("with_condition_func")?);
    let format =
        formats().into_iter().find(|format| names(format).iter().any(|known| known == name));
    let format = format.ok_or_else(|| ApiError::missing("NotFound", "template version", name))?;
    let listed =
        format.functions().filter(|function| with_conditions || !function.is_only_for_conditions);
    let listed = listed.map(|function| {
        let description = format!("Written as `{}: {}`.", function.name, function.usage);
        json!({"functions": function.name, "description": description})
    });
    ok(json!({"template_functions": listed.collect::<Vec<_>>()}))
}

fn names(format: &Format) -> Vec<String> {
    format.names.iter().map(|name| format!("{}.{name}", format.key)).collect()
}
