//! `Calor::Operation`: a script, commands or a task, run with retries at install or at uninstall.

mod attempt;
mod context;
mod events;
mod launch;
mod resources;

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use calor_core::{
    Assessment, Diff, Effect, Failure, Health, Job, Observation, Permit, ResourceType,
};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Problem, Step, Value};
use parking_lot::Mutex;

use self::attempt::Attempt;
pub(crate) use self::resources::Files;
use crate::Machine;
use crate::shell::AttemptError;

/// The notes of what it has written so far, and of the folder that calor ran in.
const WRITTEN: &str = "written";
const FOLDER: &str = "folder";

pub(crate) struct Script {
    schema: TypeSchema,
    machine: Machine,
    /// By instance, what uninstall scripts wrote. Their records go as soon as they have run.
    uninstall_writes: Mutex<HashMap<String, Value>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runner {
    LocalScript,
    HostScript,
    FabricScript,
    FabricCommands,
    FabricTask,
}

impl Runner {
    fn of(properties: &Value) -> Self {
        match properties["runner"].as_str() {
            Some("host script") => Self::HostScript,
            Some("fabric script") => Self::FabricScript,
            Some("fabric commands") => Self::FabricCommands,
            Some("fabric task") => Self::FabricTask,
            _ => Self::LocalScript,
        }
    }

    fn is_local(self) -> bool {
        matches!(self, Self::LocalScript | Self::FabricTask)
    }
}

#[async_trait]
impl ResourceType for Script {
    fn schema(&self) -> &TypeSchema {
        &self.schema
    }

    fn is_local(&self) -> bool {
        true
    }

    async fn preflight(&self, properties: &Value) -> Vec<Problem> {
        let problem = |failure: Failure| {
            Problem::error(None::<Step>, failure.message).with_hint(failure.hint)
        };
        Vec::from_iter(self.permit(properties).err().map(problem))
    }

    fn assess(&self, diff: &Diff, property: &str) -> Assessment {
        match Assessment::by_schema(&self.schema, property) {
            _ if is_install(&diff.new)
                && diff.changed.first().is_some_and(|first| &**first == property) =>
            {
                Assessment::noting(Effect::InPlace, "the operation runs again")
            }
            assessment => assessment,
        }
    }

    fn predict_update(&self, _: &Diff, _: &Value) -> Map {
        Map::new()
    }

    /// A replacement has the same id, so the one that it replaces does not uninstall its work.
    async fn create(&self, job: &Job) -> Result<String, Failure> {
        job.set_data(
            FOLDER,
            std::env::current_dir().ok().and_then(|it| it.to_str().map(str::to_owned)),
        );
        Ok(job.properties()["id"].as_str().unwrap_or_default().to_owned())
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        if is_install(job.properties()) {
            self.run(job).await?;
            let run = uuid::Uuid::new_v4().simple().to_string();
            job.set_attributes([(WRITTEN, job.data(WRITTEN)), ("run", run[..8].into())]);
        }
        Ok(())
    }

    async fn update(&self, job: &Job, _: &Diff) -> Result<(), Failure> {
        self.finish(job).await
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        if is_install(job.properties()) { Ok(()) } else { self.run(job).await }
    }

    /// One that was cut short is run again, not replaced.
    async fn observe(&self, _: &Job) -> Result<Observation, Failure> {
        Ok(Observation::Present { health: Health::Sound, differences: Map::new() })
    }
}

impl Script {
    pub(crate) fn new(schema: TypeSchema, machine: Machine) -> Self {
        Self { schema, machine, uninstall_writes: Mutex::default() }
    }

    fn is_simulated(&self, properties: &Value) -> bool {
        self.machine.simulates_guests && Runner::of(properties) != Runner::LocalScript
    }

    fn permit(&self, properties: &Value) -> Result<(), Failure> {
        if self.is_simulated(properties) {
            return Ok(());
        }
        if let Some(obstacle) = properties["obstacle"].as_str() {
            return Err(Failure::new(obstacle)
                .with_hint("rewrite it as a shell script that uses `ctx`".to_owned()));
        }
        if Runner::of(properties).is_local() && !self.machine.may_run_locally {
            let name = properties["script_path"]
                .as_str()
                .or(properties["operation"].as_str())
                .unwrap_or_default();
            let hint = "read it, and allow it with `--allow-local-exec`".to_owned();
            return Err(Failure::new(format!("`{name}` would run on this machine")).with_hint(hint));
        }
        Ok(())
    }

    async fn run(&self, job: &Job) -> Result<(), Failure> {
        self.permit(job.properties())?;
        if self.is_simulated(job.properties()) {
            job.note("simulated: the sandbox has no real guests, so nothing was run");
            return Ok(());
        }
        let given = job.record().late_inputs.entries().iter().chain(job.properties().entries());
        let given = Value::map(given.map(|(key, value)| (key.clone(), value.clone())));
        if is_sealed(&given) {
            return Err(Failure::new("it needs secrets, and the state's key is not at hand"));
        }
        let given = known(&given);
        let settings = &given["settings"];
        let retries =
            settings["max_retries"].as_i64().map_or(self.machine.retries, |it| it.try_into().ok());
        let interval = seconds(&settings["retry_interval"]).unwrap_or(self.machine.retry_interval);
        let limit = seconds(&settings["timeout"]).filter(|limit| !limit.is_zero());
        let mut number = 0;
        loop {
            // What ran before this must not run again after a crash.
            job.save().await?;
            let attempt = Attempt::new(self, job, &given, number, retries);
            job.waiting_for("the script to end");
            let outcome = tokio::time::timeout(limit.unwrap_or(Duration::MAX), attempt.run()).await;
            let (why, wait) = match outcome {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(AttemptError::Final(failure))) => return Err(failure),
                Ok(Err(AttemptError::Passing(why, wait))) => (why, wait.unwrap_or(interval)),
                Err(_) => {
                    let why = format!("it ran past its `timeout` of {} s", settings["timeout"]);
                    if settings["timeout_recoverable"].as_bool() != Some(true) {
                        return Err(Failure::new(why));
                    }
                    (why, interval)
                }
            };
            if retries.is_some_and(|retries| number >= retries) {
                return Err(Failure::new(if number == 0 {
                    why
                } else {
                    format!("{why} (tried {} times)", number + 1)
                }));
            }
            number += 1;
            let of = retries.map(|retries| format!(" of {retries}")).unwrap_or_default();
            job.note(&format!("{why}; retry {number}{of} in {} s", wait.as_secs_f64()));
            job.waiting_for(format!("a retry, as {why}"));
            tokio::time::sleep(wait).await;
        }
    }
}

fn is_install(properties: &Value) -> bool {
    properties["runs_at"].as_str() == Some("install")
}

fn is_sealed(value: &Value) -> bool {
    !value.is_known()
        && (matches!(value.data(), calor_model::Data::Unknown(calor_model::Unknown::Sealed(_)))
            || value.children().any(is_sealed))
}

/// What rests on a step that never finished is null.
fn known(value: &Value) -> Value {
    match value.is_unknown() {
        _ if value.is_known() => value.clone(),
        true => Value::NULL,
        false => value.map_children(known),
    }
}

fn seconds(value: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(calor_model::python::number(value)?.as_f64()?).ok()
}
