//! Configs: records that never change, each with a body for a server to boot with or to run.

mod inputs;
mod multipart;

use std::collections::HashSet;

use async_trait::async_trait;
use calor_core::{Diff, Failure, Job, Prediction, ResourceRecord, ResourceType};
use calor_model::schema::TypeSchema;
use calor_model::{Name, Problem, Step, Value};

pub(crate) use inputs::declared_input;

use super::{NAME_LENGTH, api_time, predicting};

/// The kind of document that is a config outside any stack. Its body is as a [`definition`].
pub const CONFIG_DOCUMENT: &str = "software_config";

pub(super) struct Config {
    pub schema: &'static TypeSchema,
    pub flavor: Flavor,
}

/// Where a config's body comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavor {
    /// The `config` property, be it text or a map.
    Given,
    CloudConfig,
    Component,
    Multipart,
}

/// The body of the config that has this id in the job's stack. Any other value stands for itself.
pub(crate) fn config_body(job: &Job, id_or_text: &Value) -> Value {
    let record = id_or_text.as_str().filter(|text| looks_like_id(text)).and_then(|id| job.peer(id));
    record.and_then(|record| recorded_body(&record)).unwrap_or_else(|| id_or_text.clone())
}

impl Flavor {
    pub(super) fn of(type_name: &str) -> Option<Self> {
        Some(match type_name {
            "OS::Heat::CloudConfig" => Self::CloudConfig,
            "OS::Heat::MultipartMime" => Self::Multipart,
            "OS::Heat::SoftwareComponent" => Self::Component,
            "OS::Heat::SoftwareConfig" | "OS::Heat::StructuredConfig" => Self::Given,
            _ => return None,
        })
    }
}

impl Config {
    /// The `config` attribute. `body_of` gives what a part's `config` stands for.
    fn attribute(
        &self,
        properties: &Value,
        body_of: impl Fn(&Value) -> Value,
    ) -> Result<Value, Failure> {
        match self.flavor {
            Flavor::Given => Ok(properties["config"].clone()),
            Flavor::CloudConfig => cloud_config(&properties["cloud_config"]),
            Flavor::Multipart => multipart::message(&properties["parts"], body_of),
            // Heat gives none, though the component has a body.
            Flavor::Component => Ok(Value::NULL),
        }
    }
}

#[async_trait]
impl ResourceType for Config {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn is_local(&self) -> bool {
        true
    }

    fn is_reproducible(&self) -> bool {
        true
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let mut problems = inputs::check(&properties["inputs"]);
        problems.extend(repeated_actions(&properties["configs"]));
        problems.extend(multipart::left_out(&properties["parts"], unless_id));
        problems
    }

    fn predict(&self, properties: &Value) -> Prediction {
        predicting(
            "config",
            self.attribute(properties, unless_id).unwrap_or_else(|_| Value::unknown()),
        )
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        let body_of = |config: &Value| config_body(job, config);
        job.set_attributes([("config", self.attribute(job.properties(), body_of)?)]);
        for problem in multipart::left_out(&job.properties()["parts"], body_of) {
            job.note(&problem.message);
        }
        job.set_data("name", job.physical_name(NAME_LENGTH));
        Ok(job.record().uuid.to_string())
    }

    async fn update(&self, _job: &Job, _diff: &Diff) -> Result<(), Failure> {
        Ok(())
    }

    async fn read_attributes(&self, job: &Job, _names: &[Name]) -> Result<(), Failure> {
        job.set_attributes([("show", definition(job.record()).into())]);
        Ok(())
    }
}

pub(crate) fn is_config(type_name: &str) -> bool {
    Flavor::of(type_name).is_some()
}

/// The whole of a config, as Heat's API gives it.
pub fn definition(record: &ResourceRecord) -> Option<Value> {
    let properties = &record.properties;
    let group = match Flavor::of(&record.implementation)? {
        Flavor::Component => "component".into(),
        _ => properties.get("group").cloned().unwrap_or_else(|| "Heat::Ungrouped".into()),
    };
    Some(Value::map([
        ("id", record.physical_id.as_deref().into()),
        ("name", record.data["name"].clone()),
        ("group", group),
        ("config", recorded_body(record).into()),
        ("inputs", Value::list(properties["inputs"].items().iter().map(declared_input))),
        ("outputs", Value::list(properties["outputs"].items().iter().map(inputs::described))),
        ("options", properties.get("options").cloned().unwrap_or_else(Value::empty_map)),
        ("creation_time", api_time(record.created_at)),
    ]))
}

fn recorded_body(record: &ResourceRecord) -> Option<Value> {
    Some(match Flavor::of(&record.implementation)? {
        Flavor::Component => Value::map([("configs", record.properties["configs"].clone())]),
        _ => record.attributes["config"].clone(),
    })
}

/// The body of another config is known only to a job.
fn unless_id(config: &Value) -> Value {
    match config.as_str() {
        Some(text) if looks_like_id(text) => Value::unknown(),
        _ => config.clone(),
    }
}

fn looks_like_id(text: &str) -> bool {
    text.len() == 36 && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

fn cloud_config(settings: &Value) -> Result<Value, Failure> {
    if let Some(unknown) = settings.derived_unknown() {
        return Ok(unknown);
    }
    let yaml = calor_source::dump_yaml(settings)
        .ok_or_else(|| Failure::new("`cloud_config` cannot be written as YAML"))?;
    Ok(Value::from(format!("#cloud-config\n{yaml}")).marked_like(settings))
}

/// A component runs one script for an action.
fn repeated_actions(configs: &Value) -> Vec<Problem> {
    let (mut taken, mut problems) = (HashSet::new(), Vec::new());
    for (index, config) in configs.items().iter().enumerate() {
        let actions = config["actions"].items();
        if let Some(action) =
            actions.iter().find(|action| action.as_str().is_some_and(|name| taken.contains(name)))
        {
            let path = ["configs".into(), Step::Index(index), "actions".into()];
            let problem = Problem::error(
                path,
                format!("an earlier entry of `configs` already has the action {action}"),
            );
            problems.push(
                problem.with_hint("an entry without `actions` has CREATE and UPDATE".to_owned()),
            );
        }
        taken.extend(actions.iter().filter_map(Value::as_str));
    }
    problems
}
