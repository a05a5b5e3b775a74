use axum::response::Response;
use calor_engine::Document;
use calor_model::Value;
use calor_resources::{CONFIG_DOCUMENT, config_definition};
use jiff::Timestamp;
use serde_json::json;
use uuid::Uuid;

use super::SoftwareKind;
use super::deployments::DEPLOYMENTS;
use crate::error::{ApiError, Result};
use crate::heat::call::Call;
use crate::heat::wire::{Fields, known, no_content, ok, time};

pub(super) const CONFIGS: SoftwareKind =
    SoftwareKind { kind: CONFIG_DOCUMENT, noun: "software config", of_record: config_definition };

const VALUE_TYPES: [&str; 5] = ["String", "Number", "CommaDelimitedList", "Json", "Boolean"];

pub(crate) async fn list(call: Call) -> Result<Response> {
    let mut configs = CONFIGS.list(&call).await?;
    configs.reverse();
    let page = call.page(
        configs,
        |config| config["id"].as_str().unwrap_or_default().to_owned(),
        |_| true,
    )?;
    let brief = |config: &Value| {
        Value::map(["id", "name", "group", "creation_time"].map(|key| (key, config[key].clone())))
    };
    ok(json!({"software_configs": Value::list(page.iter().map(brief)).masked().revealed()}))
}

pub(crate) async fn create(call: Call) -> Result<Response> {
    let (body, id) = (call.body()?, Uuid::new_v4().to_string());
    let config = Value::map([
        ("id", Value::from(id.as_str())),
        ("name", body.text("name")?.into()),
        ("group", body.text("group")?.into()),
        ("creation_time", time(Timestamp::now()).into()),
        ("config", body["config"].clone()),
        ("inputs", declared(&body, "inputs")?.into()),
        ("outputs", declared(&body, "outputs")?.into()),
        ("options", body.object("options")?.cloned().unwrap_or_default().into()),
    ]);
    CONFIGS.require_room(&call).await?;
    let document = Document { id, owner: call.caller.project_id.clone(), body: config.clone() };
    call.service.store.documents().put(CONFIGS.kind, document).await?;
    ok(json!({"software_config": config.revealed()}))
}

pub(crate) async fn show(call: Call) -> Result<Response> {
    let config = CONFIGS.find(&call, call.path("config")).await?;
    ok(json!({"software_config": call.caller.shown(&known(&config)).revealed()}))
}

pub(crate) async fn delete(call: Call) -> Result<Response> {
    let Document { id, owner, .. } = CONFIGS.changeable(&call, call.path("config")).await?;
    let deployments = DEPLOYMENTS.documents(&call, &owner).await?;
    if let Some(user) =
        deployments.iter().find(|found| found.body["config_id"].as_str() == Some(&id))
    {
        let message = format!("software deployment {} uses the config: delete that first", user.id);
        return Err(ApiError::refused("InvalidRestrictedAction", message));
    }
    call.service.store.documents().remove(CONFIGS.kind, &id).await?;
    no_content()
}

/// The inputs or the outputs, with their defaults.
fn declared(body: &Value, section: &str) -> Result<Vec<Value>> {
    let complete = |entry: &Value| {
        entry.required_text("name")?;
        let kind = entry.text("type")?.unwrap_or("String");
        if !VALUE_TYPES.contains(&kind) {
            return Err(ApiError::bad(format!(
                "the types of `{section}` are {}",
                VALUE_TYPES.join(", ")
            )));
        }
        let entry = entry.with("type", kind);
        Ok(match entry.get("value") {
            _ if section == "outputs" => {
                entry.with("error_output", entry.flag("error_output")?.unwrap_or_default())
            }
            Some(value) => entry.with("value", value.clone().into_secret()),
            None => entry,
        })
    };
    body.field(section, "a list", Value::as_list)?
        .unwrap_or_default()
        .iter()
        .map(complete)
        .collect()
}
