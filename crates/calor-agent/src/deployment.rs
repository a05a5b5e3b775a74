//! One entry of the metadata's `deployments`, as a hook sees it.

use std::fmt;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::http::is_url;
use crate::{log, python};

/// Only the id is checked on arrival, so that any other fault can be reported to the engine.
pub(crate) struct Deployment {
    id: String,
    entry: Value,
}

impl Deployment {
    pub(crate) fn list(metadata: &Value) -> Vec<Self> {
        let read = |entry: &Value| {
            let deployment = Self::new(entry.clone());
            if deployment.is_none() {
                log("skipped a deployment that has no usable `id`");
            }
            deployment
        };
        items(&metadata["deployments"]).iter().filter_map(read).collect()
    }

    /// Unique to one run, and fit for a file's name.
    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn entry(&self) -> &Value {
        &self.entry
    }

    pub(crate) fn name(&self) -> &str {
        self.entry["name"].as_str().unwrap_or(&self.id)
    }

    pub(crate) fn group(&self) -> &str {
        self.entry["group"].as_str().unwrap_or("Heat::Ungrouped")
    }

    /// Whether the body is data for `os-apply-config`, rather than something to run.
    pub(crate) fn is_data(&self) -> bool {
        matches!(self.group(), "os-apply-config" | "Heat::Ungrouped")
    }

    pub(crate) fn text(&self) -> Result<&str> {
        let problem = || format!("a config of the group `{}` must be text", self.group());
        self.entry["config"].as_str().with_context(problem)
    }

    pub(crate) fn map(&self) -> Result<&Map<String, Value>> {
        let problem = || format!("a config of the group `{}` must be a map", self.group());
        self.entry["config"].as_object().with_context(problem)
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = (&str, &Value)> {
        let inputs = items(&self.entry["inputs"]).iter();
        inputs.filter_map(|input| Some((input["name"].as_str()?, &input["value"])))
    }

    pub(crate) fn input(&self, wanted: &str) -> Option<&str> {
        self.inputs().filter(|(name, _)| *name == wanted).last()?.1.as_str()
    }

    /// Where its result goes, if anyone waits for that.
    pub(crate) fn signal_url(&self) -> Option<&str> {
        self.input("deploy_signal_id").filter(|url| is_url(url))
    }

    pub(crate) fn is_in(&self, metadata: &Value) -> bool {
        items(&metadata["deployments"]).iter().any(|entry| entry["id"] == self.id)
    }

    pub(crate) fn output_names(&self) -> impl Iterator<Item = &str> {
        items(&self.entry["outputs"]).iter().filter_map(|output| output["name"].as_str())
    }

    /// An option that is text. A list is joined with commas, as tags are.
    pub(crate) fn option(&self, name: &str) -> Option<String> {
        let text = match &self.entry["options"][name] {
            Value::Null => return None,
            Value::Array(parts) => parts.iter().map(python::str).collect::<Vec<_>>().join(","),
            value => python::str(value),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    pub(crate) fn switch(&self, name: &str) -> Option<bool> {
        let is_off = |text: String| matches!(text.to_lowercase().as_str(), "false" | "0");
        self.option(name).map(|text| !is_off(text))
    }

    fn new(mut entry: Value) -> Option<Self> {
        let id = entry["id"].as_str().filter(|id| !id.is_empty() && id.chars().all(is_plain))?;
        let id = id.to_owned();
        let inputs = entry.get_mut("inputs").and_then(Value::as_array_mut).into_iter().flatten();
        for input in inputs.filter(|input| input["type"] == "String") {
            if let Some(value) = input.get_mut("value") {
                *value = python::str(value).into();
            }
        }
        let mut deployment = Self { id, entry };
        deployment.choose_component();
        Some(deployment)
    }

    /// A component that has no entry for the action keeps the group `component`.
    fn choose_component(&mut self) -> Option<()> {
        let action = self.input("deploy_action").filter(|_| self.group() == "component")?;
        let applies = |config: &&Value| items(&config["actions"]).iter().any(|name| name == action);
        let chosen = items(&self.entry["config"]["configs"]).iter().find(applies)?.clone();
        self.entry["group"] = chosen["tool"].clone();
        self.entry["config"] = chosen["config"].clone();
        Some(())
    }
}

impl fmt::Display for Deployment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({})", self.name().escape_debug(), self.id)
    }
}

pub(crate) fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
