//! Reads the body of a create, an update, a preview or a validation.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::Method;
use calor_hot::describe::{self, overlay_registry, part};
use calor_hot::global;
use calor_model::{Map, Value, python};
use calor_source::{Origin, Request, Source};

use super::fetch;
use super::source::template_of;
use crate::error::{ApiError, Result};
use crate::heat::call::Call;
use crate::heat::wire::Fields;
use crate::service::StackMetadata;

const LONGEST_TAG: usize = 80;

/// `earlier` is the source of the stack that is updated. What a patch leaves out stays as it is.
pub(crate) async fn source_of(
    call: &Call,
    body: &Value,
    earlier: Option<&Source>,
) -> Result<Source> {
    let existing = earlier.filter(|_| call.method == Method::PATCH).cloned();
    let mut source = as_sent(call, body, existing).await?;
    call.service.settings.add_globals(&mut source, earlier);
    Ok(source)
}

/// With `existing`, the body is a patch.
pub(super) async fn as_sent(call: &Call, body: &Value, existing: Option<Source>) -> Result<Source> {
    let template = match (document(body, "template")?, body.text("template_url")?) {
        (None, Some(url)) => Some(fetch::template(call, url).await?),
        (template, _) => template,
    };
    let mut files = match body.text("files_container")? {
        Some(name) => fetch::container(call, name).await?,
        None => BTreeMap::new(),
    };
    for (key, content) in body.object("files")?.into_iter().flatten() {
        files.insert(key.to_string(), as_text(content));
    }
    if let Some(key) = files.keys().find(|key| key.starts_with(global::FOLDER)) {
        return Err(ApiError::bad(format!("a file cannot be named `{key}`")));
    }
    let request = Request {
        template: template.clone().unwrap_or_default(),
        environment: document(body, "environment")?.filter(|text| text != "{}"),
        environment_files: body.texts("environment_files")?.unwrap_or_default(),
        parameters: body.object("parameters")?.cloned().unwrap_or_default(),
        files,
    };
    match existing {
        Some(existing) => {
            patched(existing, request, &body.texts("clear_parameters")?.unwrap_or_default())
        }
        None if template.is_none() => {
            Err(ApiError::bad("`template` or `template_url` is required"))
        }
        None => Ok(Source::from_request(request)),
    }
}

/// The form in which the engine keeps a source.
pub(crate) fn stored(source: &Source) -> Result<Arc<str>> {
    Ok(serde_json::to_string(source)?.into())
}

/// `metadata` with the options that the body gives.
pub(crate) fn with_options(
    metadata: StackMetadata,
    body: &Value,
    source: &Source,
) -> Result<StackMetadata> {
    let minutes = body.field("timeout_mins", "a whole number, from 0", |value| {
        u32::try_from(value.as_i64().or_else(|| value.as_str()?.parse().ok())?).ok()
    })?;
    let tags = match body["tags"].as_str() {
        Some(text) => {
            Some(text.split(',').filter(|tag| !tag.is_empty()).map(str::to_owned).collect())
        }
        None => body.texts("tags")?,
    };
    if tags
        .iter()
        .flatten()
        .any(|tag: &String| tag.contains(',') || tag.chars().count() > LONGEST_TAG)
    {
        return Err(ApiError::bad(format!(
            "a tag has at most {LONGEST_TAG} characters, and no comma"
        )));
    }
    Ok(StackMetadata {
        tags: tags.unwrap_or(metadata.tags),
        timeout_minutes: minutes.filter(|minutes| *minutes > 0).or(metadata.timeout_minutes),
        rollback: body.flag("disable_rollback")?.map_or(metadata.rollback, |is_off| !is_off),
        is_cfn: template_of(source, &source.template).get("heat_template_version").is_none(),
        ..metadata
    })
}

pub(super) fn new_name(body: &Value) -> Result<&str> {
    let name = body.required_text("stack_name")?;
    calor_engine::StackKey::check_name(name)
        .map_err(|rule| ApiError::refused("StackValidationFailed", rule))?;
    Ok(name)
}

/// A template or an environment comes as text or as an object.
fn document(body: &Value, name: &str) -> Result<Option<String>> {
    let read = |value: &Value| {
        (value.as_map().is_some() || value.as_str().is_some()).then(|| as_text(value))
    };
    body.field(name, "an object or a string", read)
}

/// Indented, so that a mistake's line number says something.
pub(crate) fn as_text(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => {
            serde_json::to_string_pretty(&value.revealed()).unwrap_or_else(|_| python::dumps(value))
        }
    }
}

/// The environments, old and new, become one, so that patches do not pile up.
fn patched(mut existing: Source, mut patch: Request, cleared: &[String]) -> Result<Source> {
    if existing.origin == Origin::CommandLine {
        let has_files =
            !(patch.template.is_empty() && patch.files.is_empty() && patch.environment.is_none());
        if has_files {
            let message =
                "the command line made this stack: patch only its parameters, or send it whole";
            return Err(ApiError::refused("NotSupported", message));
        }
        existing.parameters.retain(|name, _| !cleared.iter().any(|cleared| **cleared == **name));
        let given = patch.parameters.into_iter().map(|(name, value)| (name, value.into()));
        calor_source::Given::lay_over(&mut existing.parameters, given);
        return Ok(existing);
    }
    let is_sent =
        |key: &str| key != Source::REQUEST_ENVIRONMENT && !key.starts_with(global::FOLDER);
    for (key, file) in existing.files().filter(|(key, _)| is_sent(key)) {
        if key != existing.template {
            patch.files.entry(key.to_owned()).or_insert_with(|| file.text().to_string());
        } else if patch.template.is_empty() {
            patch.template = file.text().to_string();
        }
    }
    let (template, files) = (patch.template.clone(), patch.files.clone());
    let alone = Source::from_request(patch);
    ApiError::of_mistakes(&describe::environment_mistakes(&alone)).map_or(Ok(()), Err)?;

    let (old, new) = (describe::environment(&existing), describe::environment(&alone));
    let declared = template_of(&alone, &alone.template);
    let mut kept = old["parameters"].entries().clone();
    kept.retain(|name, _| {
        part(&declared, "parameters").get(name).is_some()
            && !cleared.iter().any(|cleared| **cleared == **name)
    });
    let over = |mut earlier: Map, section: &str| {
        earlier.extend(new[section].entries().clone());
        Value::from(earlier)
    };
    let environment = Value::map([
        (
            "resource_registry",
            overlay_registry(&old["resource_registry"], &new["resource_registry"]),
        ),
        (
            "parameter_defaults",
            over(old["parameter_defaults"].entries().clone(), "parameter_defaults"),
        ),
    ]);
    Ok(Source::from_request(Request {
        template,
        environment: Some(as_text(&environment)),
        environment_files: Vec::new(),
        parameters: over(kept, "parameters").entries().clone(),
        files,
    }))
}
