//! `OS::Heat::SoftwareDeployment` and `OS::Heat::StructuredDeployment`.

mod adoption;
mod derive;
mod follower;
mod group;
mod preview;
mod result;
mod run;
mod state;

use std::sync::Arc;

use async_trait::async_trait;
use calor_core::{
    Addresses, Assessment, Diff, Effect, Failure, FormerOwner, Health, Job, Observation, Occasion,
    Peer, Peers, Permit, Relations, ResourceRecord, ResourceType, StackAction,
};
use calor_core::{Caution, Foreseen};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Name, Problem, Value, did_you_mean, python};

pub(super) use group::DeploymentGroup;
pub(super) use state::is_deployment;
pub use state::{DEPLOYMENT_DOCUMENT, deployment_state};

use super::guests::{names_swift, no_callback};
use super::protocol::BUILD;
use super::server::{TRANSPORT, Target, has_no_url, takes_deployments};
use super::{Callbacks, Guests};
use crate::cloud::{StepError, Text};
use crate::heat::config;

/// No template gives this property. It holds the values of the inputs that the config marks so.
const REPLACING: &str = "replace_on_change";
const SIGNAL_TRANSPORT: &str = "signal_transport";

pub(super) struct Deployment {
    pub schema: &'static TypeSchema,
    pub guests: Arc<Guests>,
}

#[async_trait]
impl ResourceType for Deployment {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn is_local(&self) -> bool {
        true
    }

    fn consult(&self, properties: &mut Value, peers: &dyn Peers) -> Vec<Problem> {
        let server = peers.named_by(&properties["server"]);
        let mut problems = Vec::from_iter(server.as_ref().and_then(|it| self.unreachable(it)));
        if properties["server"].as_str() == Some("") {
            problems
                .push(Problem::error(["server"], "`server` is empty, and must be a server's id"));
        }
        if let Some(server) = server.filter(|server| server.is_elsewhere) {
            let message = format!("`{}` is in another region or cloud", server.address);
            let hint = "put the deployment in a template that is made where its server is";
            problems.push(Problem::error(["server"], message).with_hint(hint.to_owned()));
        }
        let Some(config) = peers.named_by(&properties["config"]) else { return problems };
        if !config::is_config(&config.implementation) {
            let message = format!("`{}` is not a config, so this will fail", config.address);
            problems.push(Problem::warning(["config"], message));
            return problems;
        }
        if let Err(flaw) = follower::time_limit(&config.properties["options"]) {
            problems.push(Problem::error(["config"], format!("in `{}`, {flaw}", config.address)));
        }
        let entries = &config.properties["configs"];
        if !entries.is_null() {
            *properties = properties.with("actions", derive::component_actions(entries));
        }
        let replacing = replacing_inputs(&config.properties["inputs"], &properties["input_values"]);
        if !replacing.is_empty() {
            *properties = properties.with(REPLACING, replacing);
        }
        let missing = derive::missing_input(properties, &config.properties);
        problems.extend(missing.map(|missing| {
            Problem::warning(["input_values"], missing.message).with_hint(missing.hint)
        }));
        problems
    }

    async fn preflight(&self, properties: &Value) -> Vec<Problem> {
        self.guests.preflight(&properties[SIGNAL_TRANSPORT]).await
    }

    fn assess(&self, diff: &Diff, property: &str) -> Assessment {
        if property != REPLACING {
            return Assessment::by_schema(self.schema, property);
        }
        let has_changed = |(name, value): (&Name, &Value)| {
            let old = diff.old[REPLACING].get(name).or(diff.old["input_values"].get(name));
            old.is_some_and(|old| !value.is_known() || !python::equal(old, value))
        };
        let is_replaced = diff.new[REPLACING].entries().iter().any(has_changed);
        if is_replaced { Effect::Replace } else { Effect::InPlace }.into()
    }

    fn predict_update(&self, diff: &Diff, attributes: &Value) -> Map {
        let actions = &diff.new["actions"];
        let may_run = !actions.is_known() || derive::lists(actions, "UPDATE");
        // What a failed run has left is dropped even if nothing runs.
        let may_run = may_run
            || derive::lists(&diff.old["actions"], "UPDATE")
            || result::has_bad_status(attributes);
        // With nothing changed, an update mends a DELETE that failed, or is for the metadata.
        let is_quiet = if diff.changed.is_empty() { diff.metadata_changed } else { !may_run };
        if is_quiet { diff.unaffected(attributes) } else { Map::new() }
    }

    fn relations(&self, properties: &Value) -> Relations {
        Relations { hosts: vec![properties["server"].clone()], ..Relations::default() }
    }

    fn uninstalls(&self, record: &ResourceRecord) -> bool {
        run::has_delete(record) || run::is_unanswered(&record.data[run::RUN])
    }

    fn runs(&self, occasion: Occasion<'_>, addresses: Addresses<'_>) -> Option<String> {
        preview::runs(occasion, addresses)
    }

    async fn cautions(&self, job: &Job, planned: Foreseen<'_>) -> Result<Vec<Caution>, Failure> {
        preview::cautions(&self.guests.callbacks, job, planned).await
    }

    async fn call_off(&self, job: &Job) -> Result<(), Failure> {
        run::call_off(&self.guests, job).await
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.record().uuid.to_string())
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        run::apply(&self.guests, job, Some("CREATE")).await
    }

    async fn update(&self, job: &Job, diff: &Diff) -> Result<(), Failure> {
        run::apply(&self.guests, job, run::action_of_update(job.record(), diff)).await
    }

    /// A run that failed is tried again as what it was. Only a rebuild takes the software away.
    async fn observe(&self, job: &Job) -> Result<Observation, Failure> {
        let build = Target::of(job).await?.build;
        Ok(match job.data(run::RUN) {
            run if !run.is_null() && run[BUILD] != build => Observation::Gone,
            _ => Observation::Present { health: Health::Sound, differences: Map::new() },
        })
    }

    async fn adopt(&self, job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        match former_owner.is_lost() {
            true => adoption::lost_run(&self.guests, job, former_owner).await,
            false => adoption::last_run(job, former_owner).await,
        }
    }

    async fn act(&self, job: &Job, action: StackAction) -> Result<(), Failure> {
        match action {
            StackAction::Suspend | StackAction::Resume => {
                run::apply(&self.guests, job, Some(action.action().name())).await
            }
            StackAction::Check | StackAction::Snapshot(_) => Ok(()),
        }
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        run::delete(&self.guests, job).await
    }

    async fn abandon(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        run::withdraw(&self.guests, job).await
    }

    async fn disown(&self, job: &Job) -> Result<(), Failure> {
        run::withdraw(&self.guests, job).await
    }

    /// Whatever the config declares is recorded, so any other name is a mistake.
    async fn read_attributes(&self, job: &Job, names: &[Name]) -> Result<(), Failure> {
        let known = job.record().attributes.entries();
        match names.iter().find(|name| &***name != "show" && !known.contains_key(*name)) {
            None => Ok(()),
            Some(name) => Err(Failure::new(format!("its config declares no output `{name}`"))
                .with_hint(did_you_mean(name, known.keys()))),
        }
    }
}

impl Deployment {
    /// Why the server would never hear of a deployment.
    fn unreachable(&self, server: &Peer) -> Option<Problem> {
        let (address, properties) = (&server.address, &server.properties);
        let transport = properties.get(TRANSPORT)?;
        let Callbacks { callback, simulated, .. } = &self.guests.callbacks;
        if !takes_deployments(properties) {
            let format = properties["user_data_format"].str();
            let message =
                format!("`{address}` takes no deployments, as its `user_data_format` is {format}");
            // Heat looks no further than the template.
            let report = if server.is_sibling { Problem::error } else { Problem::warning };
            return Some(
                report(["server"], message)
                    .with_hint("give it `user_data_format: SOFTWARE_CONFIG`".to_owned()),
            );
        }
        if has_no_url(&server.data) && !simulated {
            let message =
                format!("`{address}` takes no deployments, as it was made with no address to call");
            let hint = format!(
                "make it anew, with `--listen HOST:PORT --replace {address}`, which loses the data on its own disks"
            );
            return Some(Problem::error(["server"], message).with_hint(hint));
        }
        // Validation has no session, and knows nothing of callbacks.
        let lacks_callback = self.guests.session().is_some() && callback.is_none();
        let will_poll_calor =
            server.data.is_null() && transport.is_known() && !names_swift(transport);
        (lacks_callback && will_poll_calor).then(|| StepError::from(no_callback()).into_problem())
    }
}

fn replacing_inputs(inputs: &Value, given: &Value) -> Map {
    let marked = inputs.items().iter().filter(|input| input[REPLACING].as_bool() == Some(true));
    let value = |input: &Value| {
        let name = input["name"].as_str()?;
        let value = if given.is_unknown() { Some(given) } else { given.get(name) };
        Some((
            name.into(),
            value.cloned().unwrap_or_else(|| config::declared_input(input)["default"].clone()),
        ))
    };
    marked.filter_map(value).collect()
}
