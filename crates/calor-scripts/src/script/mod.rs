//! `Calor::Operation`: a script, commands or a task, and the occasion on which it runs.

mod attempt;
mod context;
mod document;
mod events;
mod launch;
mod resources;
mod retries;
mod runtime;

use std::time::Duration;

use async_trait::async_trait;
use calor_core::{
    Addresses, Diff, Failure, FormerOwner, Health, Job, Observation, Occasion, Permit, Prediction,
    Relations, ResourceRecord, ResourceType,
};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Name, Problem, Step, Value, python};
use sha2::{Digest, Sha256};

pub(crate) use self::resources::Files;
use self::runtime::Turns;
use crate::Machine;

/// The notes of what it has written so far, and of the folder that calor ran in.
const WRITTEN: &str = "written";
const FOLDER: &str = "folder";

pub(crate) struct Script {
    schema: TypeSchema,
    machine: Machine,
    turns: Turns,
    /// It is the same for all that one command runs.
    execution_id: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RunsAt {
    Install,
    /// When it changes, and when it is made if its node has changed by then.
    Update,
    Uninstall,
    Request,
}

impl RunsAt {
    fn of(properties: &Value) -> Self {
        match properties["runs_at"].as_str() {
            Some("install") => Self::Install,
            Some("update") => Self::Update,
            Some("request") => Self::Request,
            _ => Self::Uninstall,
        }
    }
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

    fn predict(&self, properties: &Value) -> Prediction {
        let mut attributes = run_of(properties);
        attributes.extend((!runs_when_made(properties)).then(|| (WRITTEN.into(), Value::NULL)));
        Prediction { reference: None, attributes }
    }

    fn predict_update(&self, diff: &Diff, _: &Value) -> Map {
        run_of(&diff.new)
    }

    /// A script may reach any machine, so all that leaves goes before anything comes.
    fn relations(&self, _: &Value) -> Relations {
        Relations { hosts: vec![Value::NULL], ..Relations::default() }
    }

    fn runs(&self, occasion: Occasion<'_>, _: Addresses<'_>) -> Option<String> {
        let (properties, is_run) = match occasion {
            Occasion::Create(properties) => (properties, runs_when_made(properties)),
            Occasion::Update(_, diff) => (&diff.new, RunsAt::of(&diff.new) != RunsAt::Uninstall),
            Occasion::Delete(record) | Occasion::Displace(record) => {
                (&record.properties, RunsAt::of(&record.properties) == RunsAt::Uninstall)
            }
        };
        let runner = Runner::of(properties);
        let what = match properties["script_path"].masked().as_str() {
            Some(path) => format!("`{path}`"),
            None if runner == Runner::FabricCommands => "its commands".to_owned(),
            None => "its script".to_owned(),
        };
        let place = if runner.is_local() { "on this machine" } else { "over SSH" };
        is_run.then(|| format!("runs {what} {place}"))
    }

    fn shares_when_deleted(&self, record: &ResourceRecord) -> Vec<Name> {
        let parties = record.late_inputs["parties"].entries().iter();
        let parties = parties.filter(|_| RunsAt::of(&record.properties) == RunsAt::Uninstall);
        parties.flat_map(|(role, party)| runtime::keepers(record, role, party)).collect()
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        job.set_data(
            FOLDER,
            std::env::current_dir().ok().and_then(|it| it.to_str().map(str::to_owned)),
        );
        Ok(job.properties()["id"].as_str().unwrap_or_default().to_owned())
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        match runs_when_made(job.properties()) {
            true => self.run_and_record(job).await,
            false => {
                job.set_attributes([(WRITTEN, Value::NULL)]);
                Ok(())
            }
        }
    }

    async fn adopt(&self, job: &Job, _: &dyn FormerOwner) -> Result<(), Failure> {
        job.set_physical_id(self.create(job).await?);
        job.set_attributes(run_of(job.properties()));
        job.set_attributes([(WRITTEN, Value::NULL)]);
        if runs_when_made(job.properties()) {
            job.warn("is taken to have run. Any runtime property that it set is lost");
        }
        Ok(())
    }

    async fn update(&self, job: &Job, _: &Diff) -> Result<(), Failure> {
        match RunsAt::of(job.properties()) {
            RunsAt::Uninstall => Ok(()),
            _ => self.run_and_record(job).await,
        }
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        match RunsAt::of(job.properties()) {
            RunsAt::Uninstall => self.run(job).await,
            _ => Ok(()),
        }
    }

    /// One that was cut short is run again, not replaced.
    async fn observe(&self, _: &Job) -> Result<Observation, Failure> {
        Ok(Observation::Present { health: Health::Sound, differences: Map::new() })
    }
}

impl Script {
    pub(crate) fn new(schema: TypeSchema, machine: Machine) -> Self {
        Self {
            schema,
            machine,
            turns: Turns::default(),
            execution_id: uuid::Uuid::new_v4().to_string(),
        }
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

    async fn run_and_record(&self, job: &Job) -> Result<(), Failure> {
        self.run(job).await?;
        job.set_attributes(run_of(job.properties()));
        job.set_attributes([(WRITTEN, runtime::written(job))]);
        Ok(())
    }
}

fn runs_when_made(properties: &Value) -> bool {
    match RunsAt::of(properties) {
        RunsAt::Install | RunsAt::Request => true,
        RunsAt::Update => !properties["changes"].is_null(),
        RunsAt::Uninstall => false,
    }
}

/// The attribute that later operations are compared by, if it is known. It follows from the
/// properties, so an instance that is healed disturbs nothing beyond its links.
fn run_of(properties: &Value) -> Map {
    let is_link = properties["operation"].as_str().is_some_and(|it| it.ends_with(".establish"));
    let run = match RunsAt::of(properties) {
        RunsAt::Install if !is_link && !properties.is_known() => return Map::new(),
        RunsAt::Install if !is_link => {
            let digest = Sha256::digest(python::dumps_sorted(properties));
            let run: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
            // It would confirm a guess at a secret.
            if properties.holds_secret() { Value::from(run).into_secret() } else { run.into() }
        }
        _ => Value::NULL,
    };
    Map::from_iter([("run".into(), run)])
}

fn seconds(value: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(calor_model::python::number(value)?.as_f64()?).ok()
}
