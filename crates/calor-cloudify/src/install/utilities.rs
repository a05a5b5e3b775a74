//! The utilities plug-in's RSA keys and cloud-configs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_model::{EvalError, Expr, Map, Span, Value, python};

use super::{Layout, Task, resource};
use crate::blueprint::Template;
use crate::functions::{Lowering, Outcome, apply, attribute, failing, list, literal, map};

const CREATE_KEY: &str = "keys.cloudify_ssh_key.operations.create";
const DELETE_KEY: &str = "keys.cloudify_ssh_key.operations.delete";
const UPDATE_CONFIG: &str = "cloudinit.cloudify_cloudinit.tasks.update";
const DELETE_CONFIG: &str = "cloudinit.cloudify_cloudinit.tasks.delete";

/// Whether the node's `create` makes the resource that stands for it.
pub(super) fn makes_something(node: &Template) -> bool {
    node.lifecycle("create")
        .is_some_and(|it| [CREATE_KEY, UPDATE_CONFIG].contains(&&*it.implementation))
}

impl<'a> Layout<'a> {
    /// Says whether the task is one of these.
    pub(super) fn utility(&mut self, task: Task<'a>) -> bool {
        let is_create = task.name.ends_with("lifecycle.create");
        match task.operation.implementation.as_str() {
            CREATE_KEY if is_create => self.rsa_key(task),
            UPDATE_CONFIG | DELETE_CONFIG | DELETE_KEY if task.is_uninstall => {}
            UPDATE_CONFIG if task.link.is_none() => self.cloud_config(task, is_create),
            _ => return false,
        }
        true
    }

    /// A step that keeps a key in a file on this machine.
    pub(super) fn key_file(&mut self, instance: usize, name: &str, path: Value, content: Expr) {
        let properties = map([("path", literal(path)), ("content", content)]);
        self.push(instance, &[name], &self.node(instance).span, |_, _| {
            resource("Calor::KeyFile", properties)
        });
    }

    fn rsa_key(&mut self, task: Task<'a>) {
        let (instance, span) = (task.instance, &self.node(task.instance).span);
        let config = overlay([
            self.property(instance, "resource_config"),
            self.input(task, "resource_config"),
        ]);
        let is_stored = python::truthy(&self.property(instance, "use_secret_store"));
        let exports_private =
            self.input(task, "store_private_key_material").as_bool() == Some(true);
        let exports_public = self.input(task, "store_public_key_material").as_bool() != Some(false);
        let objection = if config["algorithm"].as_str().is_some_and(|it| it != "RSA") {
            Some(("is not an RSA key", "remove its `algorithm`"))
        } else if config["openssh_format"].as_bool() == Some(false) {
            Some(("is not in OpenSSH's format", "set `openssh_format: true`"))
        } else if !(is_stored || exports_private || python::truthy(&config["private_key_path"])) {
            Some(("has nowhere to keep its private key", "give it a `private_key_path`"))
        } else {
            None
        };
        if let Some((predicate, hint)) = objection.filter(|_| !config.is_unknown()) {
            self.lowering.report.error(
                span,
                format!("`{}` {predicate}", self.node(instance).name),
                hint,
            );
        }

        let names = config["key_name"]
            .as_str()
            .filter(|_| is_stored)
            .map(|it| [format!("{it}_private"), format!("{it}_public")]);
        let secrets = &self.lowering.files.source.secrets;
        let given = |name: &String| secrets.get(name.as_str()).map(|it| it.value.clone());
        let existing = names.iter().flatten().filter_map(given).collect::<Vec<_>>();
        let may_reuse = python::truthy(&self.property(instance, "use_secrets_if_exist"));
        let (step, [private, public]) = match &existing[..] {
            [private, public] if may_reuse => {
                self.push_marker(instance);
                (
                    self.graph.steps.len() - 1,
                    [literal(private.clone().into_secret()), literal(public.clone())],
                )
            }
            _ => {
                if !existing.is_empty() {
                    let hint = "give both of its secrets and set `use_secrets_if_exist: true`, or give neither";
                    self.lowering.report.error(
                        span,
                        "a secret that this key would store is given already",
                        hint,
                    );
                }
                let properties = map([("bits", literal(config["bits"].clone()))]);
                let (step, name) =
                    self.push(instance, &[], span, |_, _| resource("Calor::RSAKey", properties));
                (step, [attribute(&name, &["private_key"]), attribute(&name, &["public_key"])])
            }
        };
        for (name, value) in names.into_iter().flatten().zip([&private, &public]) {
            self.graph.secrets.insert(name, (step, value.clone()));
        }
        let mut provided = Vec::new();
        provided.extend(exports_private.then(|| ("private_key_export", private.clone())));
        provided.extend(exports_public.then(|| ("public_key_export", public.clone())));
        for (key, name, content) in [
            ("private_key_path", "private_key_file", private),
            ("public_key_path", "public_key_file", public),
        ] {
            // The default is the user's own key, which a node that asks for no file must not touch.
            let is_wanted = python::truthy(&config["private_key_path"])
                || config[key].as_str() != Some("~/.ssh/id_rsa.pub");
            if python::truthy(&config[key]) && is_wanted {
                self.key_file(instance, name, config[key].clone(), content);
                provided.push((key, literal(config[key].clone())));
            }
        }
        self.provide(instance, self.graph.steps.len() - 1, provided);
    }

    fn cloud_config(&mut self, task: Task<'a>, is_create: bool) {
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

/// The maps' entries, later ones winning. It is unknown if one of them is.
pub(super) fn overlay(maps: impl IntoIterator<Item = Value>) -> Value {
    let mut merged = Map::new();
    for map in maps {
        if map.is_unknown() {
            return map.derived_unknown().unwrap_or(map);
        }
        merged.extend(map.entries().clone());
    }
    merged.into()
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
        let text = minijinja::Environment::new()
            .render_str(template, content["template_variables"].revealed());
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
