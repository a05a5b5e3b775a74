//! The template, files and environment of one of Heat's stacks.

use calor_engine::Failure;
use calor_model::{MASK, Name, Value};
use calor_source::{Request, Source};

use super::Hidden;
use super::client::{Heat, Listed, body, failure, read as reply};
use crate::heat::stacks::request::as_text;

const SECTIONS: [&str; 2] = ["parameters", "parameter_defaults"];

pub(super) async fn read(
    heat: &Heat,
    stack: &Listed,
    hidden: Hidden<'_>,
) -> Result<Source, Failure> {
    let part = async |name| reply(&heat.get(stack, &[name])).await;
    let (template, files, environment) =
        futures_util::future::try_join3(part("template"), part("files"), part("environment"))
            .await?;
    let mut declared = calor_hot::describe::part(&template, "parameters").children();
    if declared.any(|it| calor_hot::describe::part(it, "default").as_str() == Some(MASK)) {
        return Err(Failure::new(
            "the defaults of its hidden parameters are not shown to this user",
        ));
    }
    let environment = unmasked(heat, stack, environment.without("encrypted_param_names"), hidden);
    let files = files.entries().iter().map(|(key, content)| (key.to_string(), as_text(content)));
    Ok(Source::from_request(Request {
        template: as_text(&template),
        environment: Some(as_text(&environment.await?)),
        files: files.collect(),
        ..Request::default()
    }))
}

/// Only an export shows hidden parameters, and Heat allows none unless its operator does.
async fn unmasked(
    heat: &Heat,
    stack: &Listed,
    mut environment: Value,
    hidden: Hidden<'_>,
) -> Result<Value, Failure> {
    let masked = masked(&environment);
    if masked.is_empty() {
        return Ok(environment);
    }
    let export = match heat.get(stack, &["export"]).probing().send().await {
        Ok(response) => body(&response)?,
        Err(error) if matches!(error.status(), Some(400 | 403 | 404)) && !error.is_from_proxy() => {
            Value::NULL
        }
        Err(error) => return Err(failure(error)),
    };
    let mut missing = Vec::new();
    for (section, name) in masked {
        match export["environment"][section].get(&name).cloned().or_else(|| hidden(&name)) {
            Some(value) => {
                environment = environment.with(section, environment[section].with(name, value))
            }
            None => missing.push(format!("`{name}`")),
        }
    }
    if missing.is_empty() {
        return Ok(environment);
    }
    let message = format!("Heat does not show its hidden parameters: {}", missing.join(", "));
    let hint =
        format!("give each as `--parameter {}/NAME=VALUE`, or in `--inputs FILE`", stack.name);
    Err(Failure::new(message).with_hint(hint))
}

fn masked(environment: &Value) -> Vec<(&'static str, Name)> {
    let of_section = |section| {
        let entries = environment[section].entries().iter();
        let masked = entries.filter(|(_, value)| value.as_str() == Some(MASK));
        masked.map(move |(name, _)| (section, name.clone()))
    };
    SECTIONS.into_iter().flat_map(of_section).collect()
}
