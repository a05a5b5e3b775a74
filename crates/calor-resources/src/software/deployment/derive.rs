//! The derived config: a config with one run's inputs filled in, as a guest is given it.

use std::collections::HashMap;

use calor_core::{Failure, Job};
use calor_model::{Value, limits, python};

use super::SIGNAL_TRANSPORT;
use crate::cloud::Text;
use crate::heat::NAME_LENGTH;

/// The inputs that every run has, and then those of a run that is answered.
const BUILT_IN: [(&str, &str); 7] = [
    ("deploy_server_id", "The server that this runs on"),
    ("deploy_action", "What is being done to the deployment"),
    ("deploy_stack_id", "The stack that holds the deployment"),
    ("deploy_resource_name", "The deployment's name in that stack"),
    ("deploy_signal_transport", "The transport that the template names"),
    ("deploy_signal_id", "The URL to send the result to"),
    ("deploy_signal_verb", "The HTTP method to send it with"),
];

/// `run` has the `id`, `action` and `time`. `signal` is the URL and the method.
pub(super) fn derive(
    job: &Job,
    config: &Value,
    run: &Value,
    signal: Option<[Value; 2]>,
) -> Result<Value, Failure> {
    let properties = job.properties();
    let inputs = inputs(job, config, run, signal);
    let body = match properties["input_key"].as_str() {
        Some(input_key) => {
            let values: HashMap<_, _> =
                inputs.iter().map(|input| (input["name"].str(), &input["value"])).collect();
            let is_strict = is_strict(properties);
            let mut missing = None;
            let body = fill(&config["config"], input_key, &mut |name| {
                let value = values.get(name).copied().cloned();
                if value.is_none() && is_strict {
                    missing.get_or_insert_with(|| no_input(name));
                }
                value.unwrap_or_default()
            });
            missing.map_or(Ok(()), Err)?;
            or(&body, Value::empty_map())
        }
        None => or(&config["config"], "".into()),
    };
    if body.weight() > limits::VALUE_BYTES {
        let limit = limits::VALUE_BYTES >> 20;
        return Err(Failure::new(format!(
            "with its inputs, the config is past the limit of {limit} MiB"
        )));
    }
    let name = or(&properties["name"], or(&config["name"], job.physical_name(NAME_LENGTH).into()));
    Ok(Value::map([
        ("id", run["id"].clone()),
        ("name", name),
        ("group", or(&config["group"], "Heat::Ungrouped".into())),
        ("creation_time", run["time"].clone()),
        ("config", body),
        ("inputs", inputs.into()),
        ("outputs", or(&config["outputs"], Vec::new().into())),
        ("options", or(&config["options"], Value::empty_map())),
    ]))
}

/// Whether the deployment runs its config for this action.
pub(super) fn runs_on(properties: &Value, config: &Value, action: &str) -> bool {
    match config["group"].str() {
        "component" => lists(&component_actions(&config["config"]["configs"]), action),
        _ => lists(&properties["actions"], action),
    }
}

pub(super) fn lists(actions: &Value, action: &str) -> bool {
    actions.items().iter().any(|listed| listed.as_str() == Some(action))
}

/// A component's entries say when it runs, whatever the deployment's `actions` are.
pub(super) fn component_actions(entries: &Value) -> Value {
    let lists = || {
        entries
            .items()
            .iter()
            .map(|entry| if entry.is_unknown() { entry } else { &entry["actions"] })
    };
    match lists().chain([entries]).find(|list| list.is_unknown()) {
        Some(unknown) => unknown.clone(),
        None => Value::list(lists().flat_map(Value::items).cloned()),
    }
}

/// An input that a strict deployment is sure to lack, going by the config's properties.
pub(super) fn missing_input(properties: &Value, config: &Value) -> Option<Failure> {
    let (given, declared) = (&properties["input_values"], &config["inputs"]);
    let input_key = properties["input_key"].as_str().filter(|_| is_strict(properties))?;
    if given.is_unknown() || !declared.is_known() {
        return None;
    }
    let mut missing = None;
    fill(&config["config"], input_key, &mut |name| {
        let is_there = given.get(name).is_some()
            || declared.items().iter().any(|input| input["name"].str() == name)
            || BUILT_IN.iter().any(|(built_in, _)| *built_in == name);
        if !is_there {
            missing.get_or_insert_with(|| no_input(name));
        }
        Value::NULL
    });
    missing
}

fn inputs(job: &Job, config: &Value, run: &Value, signal: Option<[Value; 2]>) -> Vec<Value> {
    let properties = job.properties();
    let mut given: HashMap<&str, &Value> =
        properties["input_values"].entries().iter().map(|(name, value)| (&**name, value)).collect();
    let mut inputs: Vec<Value> = (config["inputs"].items().iter())
        .map(|input| {
            input.with(
                "value",
                given.remove(input["name"].str()).unwrap_or(&input["default"]).clone(),
            )
        })
        .collect();
    let text = |name: &str, value: &Value| {
        Value::map([("name", name.into()), ("type", "String".into()), ("value", value.clone())])
    };
    let undeclared = properties["input_values"]
        .entries()
        .iter()
        .filter(|(name, _)| given.contains_key(&***name));
    inputs.extend(
        undeclared.map(|(name, value)| text(name, value).keyed_like(&properties["input_values"])),
    );
    let stack = job.stack();
    let values = [
        properties["server"].clone(),
        run["action"].clone(),
        format!("{}/{}", stack.name.str(), stack.id.str()).into(),
        job.record().name.clone().into(),
        properties[SIGNAL_TRANSPORT].clone(),
    ];
    let built_in = BUILT_IN.into_iter().zip(values.into_iter().chain(signal.into_iter().flatten()));
    inputs.extend(
        built_in.map(|((name, description), value)| {
            text(name, &value).with("description", description)
        }),
    );
    inputs
}

/// Replaces each `{INPUT_KEY: NAME}` with what `input` gives for the name.
fn fill(body: &Value, input_key: &str, input: &mut dyn FnMut(&str) -> Value) -> Value {
    match body.get(input_key).and_then(Value::as_str).filter(|_| body.entries().len() == 1) {
        Some(name) => input(name),
        None => body.map_children(|child| fill(child, input_key, input)),
    }
}

fn is_strict(properties: &Value) -> bool {
    properties["input_values_validate"].str() == "STRICT"
}

fn no_input(name: &str) -> Failure {
    Failure::new(format!("the config reads the input `{name}`, which has no value"))
        .with_hint("give it in `input_values`, or declare it in the config's `inputs`".to_owned())
}

fn or(value: &Value, otherwise: Value) -> Value {
    if python::truthy(value) { value.clone() } else { otherwise }
}
