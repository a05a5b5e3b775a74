use axum::response::Response;
use calor_engine::guest::{
    Endpoint, EndpointKind, EndpointQuery, Owner, Token, hidden_server_key, server_key,
};
use calor_engine::{Document, RecordId, StackId};
use calor_model::Value;
use calor_resources::{DEPLOYMENT_DOCUMENT, deployment_state, protocol};
use jiff::Timestamp;
use serde_json::json;
use uuid::Uuid;

use super::SoftwareKind;
use super::configs::CONFIGS;
use crate::error::{ApiError, Result};
use crate::heat::call::Call;
use crate::heat::wire::{Fields, known, no_content, ok, time};

pub(super) const DEPLOYMENTS: SoftwareKind = SoftwareKind {
    kind: DEPLOYMENT_DOCUMENT,
    noun: "software deployment",
    of_record: deployment_state,
};

pub(crate) async fn list(call: Call) -> Result<Response> {
    let mut all = DEPLOYMENTS.list(&call).await?;
    all.retain(|found| call.admits("server_id", found["server_id"].as_str().unwrap_or_default()));
    ok(json!({"software_deployments": call.caller.shown(&known(&all.into())).revealed()}))
}

pub(crate) async fn metadata(call: Call) -> Result<Response> {
    let server_key = server_key(&call.caller.project_id, call.path("server"));
    let (signal_store, mut tasks) = (call.service.store.signal_store(), Vec::new());
    for key in [&server_key, &hidden_server_key(&server_key)] {
        tasks.extend(signal_store.find(EndpointQuery::Server(key, EndpointKind::Task)).await?);
    }
    let mut configs: Vec<Value> = tasks.into_iter().map(|task| task.content).collect();
    configs.retain(|config| !config.is_null());
    configs.sort_by(|left, right| left["name"].as_str().cmp(&right["name"].as_str()));
    ok(json!({"metadata": call.caller.shown(&configs.into()).revealed()}))
}

pub(crate) async fn create(call: Call) -> Result<Response> {
    let (body, id) = (call.body()?, Uuid::new_v4().to_string());
    let deployment = Value::map([
        ("id", Value::from(id.as_str())),
        ("server_id", body.required_text("server_id")?.into()),
        ("input_values", Value::empty_map()),
        ("output_values", Value::NULL),
        ("action", "INIT".into()),
        ("status", "COMPLETE".into()),
        ("status_reason", "".into()),
        ("config_id", body.required_text("config_id")?.into()),
        ("creation_time", time(Timestamp::now()).into()),
    ]);
    DEPLOYMENTS.require_room(&call).await?;
    save(&call, Document { id, owner: call.caller.project_id.clone(), body: deployment }, &body)
        .await
}

pub(crate) async fn show(call: Call) -> Result<Response> {
    let deployment = DEPLOYMENTS.find(&call, call.path("deployment")).await?;
    ok(json!({"software_deployment": call.caller.shown(&known(&deployment)).revealed()}))
}

pub(crate) async fn update(call: Call) -> Result<Response> {
    let document = DEPLOYMENTS.changeable(&call, call.path("deployment")).await?;
    let body = document.body.with("updated_time", time(Timestamp::now()));
    save(&call, Document { body, ..document }, &call.body()?).await
}

pub(crate) async fn delete(call: Call) -> Result<Response> {
    let document = DEPLOYMENTS.changeable(&call, call.path("deployment")).await?;
    call.service.store.signal_store().put(owner(&document), None).await?;
    call.service.store.documents().remove(DEPLOYMENTS.kind, &document.id).await?;
    no_content()
}

/// Records the deployment with `changes`, and pins its config where its server reads it.
async fn save(call: &Call, mut document: Document, changes: &Value) -> Result<Response> {
    for name in ["config_id", "action", "status", "status_reason"] {
        if let Some(text) = changes.text(name)? {
            document.body = document.body.with(name, text);
        }
    }
    for name in ["input_values", "output_values"] {
        if let Some(values) = changes.object(name)? {
            let values =
                Value::from(values.clone()).map_children(|value| value.clone().into_secret());
            document.body = document.body.with(name, values);
        }
    }
    let deployment = document.body.clone();
    let endpoint = Endpoint {
        key: Token::generate().map_err(|failure| ApiError::internal(&failure))?.key(),
        kind: EndpointKind::Task,
        server_key: Some(server_key(&document.owner, deployment.required_text("server_id")?)),
        content: CONFIGS.find(call, deployment.required_text("config_id")?).await?,
        notes: Value::map([(protocol::BUILD, protocol::EVERY_BUILD)]),
    };
    let owner = owner(&document);
    call.service.store.documents().put(DEPLOYMENTS.kind, document).await?;
    call.service.store.signal_store().put(owner, Some(endpoint)).await?;
    ok(json!({"software_deployment": deployment.revealed()}))
}

fn owner(document: &Document) -> Owner {
    Owner { stack: StackId(document.id.parse().unwrap_or_default()), record: RecordId(0) }
}
