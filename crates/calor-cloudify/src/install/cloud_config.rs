//! The utilities plug-in's cloud-configs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_model::{EvalError, Expr, Map, Span, Value, python};

use super::utilities::makes_something;
use super::{Layout, Task, resource};
use crate::functions::{Lowering, Outcome, apply, attribute, failing, list, literal, map, overlay};

impl<'a> Layout<'a> {
    pub(super) fn cloud_config(&mut self, task: Task<'a>, is_create: bool) {
        let (instance, node) = (task.instance, self.node(task.instance));
        let given = task.operation.inputs.get("resource_config");
        if given.is_none() && !is_create && makes_something(node) {
            return;
        }
        let party = self.instances.party(instance);
        let build = move |lowering: &mut Lowering, _| {
            let mut lower = |written: Option<&_>| {
                written.map_or(literal(Value::NULL), |it| lowering.lower(it, task.place))
            };
            let [header, encode] =
                ["header", "encode_base64"].map(|key| lower(node.properties.get(key)));
            let added = lower(given);
            let so_far =
                lowering.attribute(party, &[literal("resource_config")]).unwrap_or_else(failing);
            let files = templates(lowering, &[&so_far, &added], &task.operation.span);
            let parts = map([
                ("header", header),
                ("encode", encode),
                ("configs", list([so_far, added])),
                ("files", files),
            ]);
            resource(
                "OS::Heat::Value",
                map([("value", apply(parts, render).unwrap_or_else(failing))]),
            )
        };
        let (step, name) = if is_create {
            self.push(instance, &[], &node.span, build)
        } else {
            self.push_task(task, build)
        };
        let provided = vec![
            ("resource_config", attribute(&name, &["value", "resource_config"])),
            ("cloud_config", attribute(&name, &["value", "cloud_config"])),
            ("json_config", attribute(&name, &["value", "json_config"])),
        ];
        self.provide(instance, step, provided);
    }
}

/// The blueprint's files that `write_files` entries take their content from, by name.
fn templates(lowering: &mut Lowering, configs: &[&Expr], span: &Span) -> Expr {
    let mut files = Map::new();
    for config in configs.iter().filter_map(|it| crate::functions::preview(it).ok()) {
        let contents = config["write_files"].items().iter().map(|file| &file["content"]);
        for name in contents.filter_map(|content| content["resource_name"].as_str()) {
            match lowering.files.text(name, span) {
                Ok(text) => drop(files.insert(name.into(), text.into())),
                Err(error) => lowering.report.add(*error),
            }
        }
    }
    literal(files)
}

fn render(parts: &Value) -> Outcome {
    let config = overlay(parts["configs"].items().iter().cloned());
    if let Some(unknown) = parts.derived_unknown() {
        return Ok(Value::map([
            ("resource_config", config),
            ("cloud_config", unknown.clone()),
            ("json_config", unknown),
        ]));
    }
    let fill = |file: &Value| {
        let content = &file["content"];
        let Some(template) =
            content["resource_name"].as_str().and_then(|name| parts["files"][name].as_str())
        else {
            return Ok(file.clone());
        };
        let text = calor_source::render_jinja(template, &content["template_variables"]);
        let text = text.map_err(|error| {
            EvalError::new(format!("{} cannot be rendered: {error}", content["resource_name"]))
        })?;
        Ok(file.with("content", Value::from(text).marked_like(content)))
    };
    let config = match config["write_files"].as_list() {
        Some(files) => config
            .with("write_files", files.iter().map(fill).collect::<Result<Vec<_>, EvalError>>()?),
        None => config,
    };
    let yaml = calor_source::dump_yaml(&config)
        .ok_or_else(|| EvalError::new("the cloud-config cannot be written as YAML"))?;
    let text = match parts["header"].as_str().filter(|header| !header.is_empty()) {
        Some(header) => format!("{header}\n{yaml}"),
        None => yaml,
    };
    let text = if python::truthy(&parts["encode"]) { BASE64_STANDARD.encode(text) } else { text };
    let [text, json] =
        [text, python::dumps(&config)].map(|it| Value::from(it).marked_like(&config));
    Ok(Value::map([("resource_config", config), ("cloud_config", text), ("json_config", json)]))
}
