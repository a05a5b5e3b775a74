//! One run of a deployment: publishing it, and waiting for the guest's answer.
//!
//! A guest runs each id once. So a run's id and token are committed with its endpoint, and a run
//! that is found unanswered is taken up again as it was. Each new run has a new token, which is why
//! a late answer to one can never complete the next.

use std::time::Duration;

use calor_core::guest::{Endpoint, EndpointKind, Sender, Signal};
use calor_core::{Diff, Failure, Job, ResourceRecord};
use calor_model::Value;
use calor_openstack::Service;
use jiff::Timestamp;
use uuid::Uuid;

use super::derive::{derive, runs_on};
use super::follower::{Follower, reader_of, time_limit};
use super::{SIGNAL_TRANSPORT, result};
use crate::cloud::{StepError, Text};
use crate::heat::{api_time, config};
use crate::software::call::Call;
use crate::software::inbox::Inbox;
use crate::software::protocol::{BUILD, SIGNAL_PATH};
use crate::software::server::Target;
use crate::software::swift::Keeping;
use crate::software::{Callback, Guests};

/// The last run: its `id`, `action`, `time`, `inbox` and server's `build`; and `properties`, until
/// it is answered.
pub(super) const RUN: &str = "run";
pub(super) const OUTPUTS: &str = "outputs";
/// The outputs from before the runs that have failed since, if any has.
const SOUND_OUTPUTS: &str = "sound_outputs";
/// The config, where a delete needs it, or its secrets could come back in an answer.
const CONFIG: &str = "config";
/// A config that belonged to no stack, and stayed with the deployment's former owner.
pub(super) const FORMER_CONFIG: &str = "former_config";
/// A DELETE has begun, so the software may be gone in part until a CREATE has worked.
const IS_UNDONE: &str = "is_undone";
/// The signal URL, so that it is masked like any secret.
const URL: &str = "signal_url";

const SERVER_CHECKS: Duration = Duration::from_secs(3);

struct Run<'a> {
    guests: &'a Guests,
    job: &'a Job,
    config: Value,
    target: Target,
    inbox: Inbox,
    /// The derived config's name.
    name: String,
    /// Where the answer goes, for events. None if there is to be none.
    destination: Option<String>,
}

/// Runs the config for any action but `DELETE`, if the deployment has it.
pub(super) async fn apply(guests: &Guests, job: &Job, action: Option<&str>) -> Result<(), Failure> {
    let config = load_config(job).await?;
    keep_config(job, &config);
    let mut outcome = Ok(());
    if let Some(action) = action.filter(|action| runs_on(job.properties(), &config, action)) {
        outcome =
            Run::publish(guests, job, config.clone(), action).await?.see_through(action).await;
    } else if action == Some("UPDATE") && !job.data(SOUND_OUTPUTS).is_null() {
        job.warn("has a run that failed, and is not tried again: `actions` has no UPDATE");
        job.set_data(OUTPUTS, job.data(SOUND_OUTPUTS));
        job.set_data(SOUND_OUTPUTS, Value::NULL);
    }
    job.set_attributes(result::attributes(&job.data(OUTPUTS), &config["outputs"]));
    if outcome.is_ok() && action == Some("CREATE") {
        job.set_data(IS_UNDONE, Value::NULL);
    }
    outcome
}

pub(super) fn action_of_update(record: &ResourceRecord, diff: &Diff) -> Option<&'static str> {
    match record.data[IS_UNDONE].is_null() {
        true => (!diff.changed.is_empty()).then_some("UPDATE"),
        false => Some("CREATE"),
    }
}

pub(super) fn has_delete(record: &ResourceRecord) -> bool {
    let config = &record.data[CONFIG];
    !config.is_null() && runs_on(&record.properties, config, "DELETE")
}

/// After a rebuild, what its DELETE would remove may be an earlier install's data, on a volume. So
/// that runs only once the software is not wanted, and not to mend or undo the CREATE.
pub(super) fn is_failed_reinstall(record: &ResourceRecord) -> bool {
    let last = &record.data[RUN];
    !record.is_ready() && last["action"].str() == "CREATE" && !last[BUILD].is_null()
}

/// The run's guest may still be at work.
pub(super) fn is_unanswered(run: &Value) -> bool {
    !run["properties"].is_null()
}

pub(super) fn keep_config(job: &Job, config: &Value) {
    let is_kept = config.holds_secret() || runs_on(job.properties(), config, "DELETE");
    job.set_data(CONFIG, is_kept.then(|| config.clone()));
}

pub(super) async fn delete(guests: &Guests, job: &Job) -> Result<(), Failure> {
    let (config, last) = (job.data(CONFIG), job.data(RUN));
    let is_due =
        has_delete(job.record()) && (job.is_unwanted() || !is_failed_reinstall(job.record()));
    if is_due && !last.is_null() && last[BUILD] != Target::of(job).await?.build {
        job.note("its DELETE is not run, as the server has been rebuilt");
    } else if is_due {
        if !(config.is_known() && job.properties().is_known()) {
            return Err(Failure::new(
                "its DELETE action needs secrets, and the key that opens them is missing",
            ));
        }
        job.set_data(IS_UNDONE, true);
        let run = Run::publish(guests, job, config, "DELETE").await?;
        tokio::select! {
            biased;
            outcome = run.see_through("DELETE") => match outcome {
                // The script that never worked must not keep its mended version out.
                Err(failure) if !job.record().is_ready() && !is_unanswered(&job.data(RUN)) => {
                    job.note(&format!("going on, as its CREATE never worked either: {failure}"));
                }
                outcome => outcome?,
            },
            gone = server_gone(guests, job) => {
                gone?;
                job.note(&format!("not waiting for {}, which Nova does not have", run.target.label));
            }
        }
    }
    withdraw(guests, job).await
}

/// Takes the run out of its server's metadata for good. The endpoint itself goes with the record.
pub(super) async fn withdraw(guests: &Guests, job: &Job) -> Result<(), Failure> {
    unlist(guests, job, &Target::of(job).await?).await?;
    Inbox::close(guests, &job.data(RUN)["inbox"], Keeping::Latest).await
}

/// `calor-agent` ends a run that is no longer listed, and answers it.
pub(super) async fn call_off(guests: &Guests, job: &Job) -> Result<(), Failure> {
    let (run, target) = (job.data(RUN), Target::of(job).await?);
    let inbox = Inbox::from_value(&run["inbox"], Keeping::Latest);
    let Some(inbox) = inbox.filter(|_| is_unanswered(&run)) else { return Ok(()) };
    unlist(guests, job, &target).await?;
    job.save().await?;
    let signal_store = job.signal_store()?;
    let has_begun = signal_store.status(&inbox.key()).await?.is_some();
    let call = match reader_of(job, &target).await? {
        Some(reader) => Call::last(&*signal_store, &reader).await?,
        None => None,
    };
    if !has_begun && !call.as_ref().is_some_and(Call::is_agent) {
        if call.is_some_and(|call| call.has_fetched(run["id"].str())) {
            job.note(&format!("{} may still run it, as its agent cannot end a run", target.label));
        }
        return Ok(());
    }
    // An agent says within moments that it has begun. Until then, it must have time to hear of this.
    let patience = if has_begun { Duration::MAX } else { Duration::from_secs(1) };
    let mut watch = inbox.watch(guests, job)?;
    let answered = async {
        loop {
            if let Some(answer) = watch.arrivals().await?.into_iter().flatten().next() {
                return Ok::<_, Failure>(answer);
            }
            watch.wait().await;
        }
    };
    if let Ok(answer) = tokio::time::timeout(patience, answered).await
        && was_called_off(&answer?)
    {
        job.note(&format!("{} has ended the run", target.label));
    }
    Ok(())
}

/// The run can still be answered. Its endpoint stays the server's, so that a held poll hears of this.
async fn unlist(guests: &Guests, job: &Job, target: &Target) -> Result<(), Failure> {
    if let Some(inbox) = Inbox::from_value(&job.data(RUN)["inbox"], Keeping::Latest) {
        job.set_endpoint(endpoint(&inbox, target, Value::NULL));
        if target.is_copied {
            job.save().await?;
            guests.copy_to_swift(job, &target.server_key).await?;
        }
    }
    Ok(())
}

fn was_called_off(answer: &Signal) -> bool {
    answer.body["deploy_called_off"].as_bool() == Some(true)
}

impl<'a> Run<'a> {
    async fn publish(
        guests: &'a Guests,
        job: &'a Job,
        config: Value,
        action: &str,
    ) -> Result<Self, Failure> {
        let (properties, target) = (job.properties(), Target::of(job).await?);
        let carrier = match properties[SIGNAL_TRANSPORT].str() {
            "NO_SIGNAL" => None,
            _ => Some(guests.require_carrier(&properties[SIGNAL_TRANSPORT]).await?),
        };
        let mut note = job.data(RUN);
        let is_same = note["action"].str() == action && note["properties"] == *properties;
        let inbox = match Inbox::from_value(&note["inbox"], Keeping::Latest).filter(|_| is_same) {
            Some(inbox) => inbox,
            None => {
                Inbox::close(guests, &note["inbox"], Keeping::Latest).await?;
                let id = Uuid::new_v4().to_string();
                let inbox = Inbox::new(job, carrier.as_ref(), &id, Keeping::Latest)?;
                note = Value::map([
                    ("id", id.into()),
                    ("action", action.into()),
                    ("time", api_time(Timestamp::now())),
                    ("inbox", inbox.to_value()),
                    (BUILD, target.build.clone()),
                    ("properties", properties.clone()),
                ]);
                job.set_data(RUN, note.clone());
                inbox
            }
        };
        // A guest is sure to reach, and to trust, only the address that it polls.
        let trust = guests.callbacks.trust.as_ref().map(|trust| &trust.fingerprint);
        let own = || guests.callbacks.reach(target.has_ca.as_ref() == trust);
        let reach = own().map(|own| target.reach.clone().unwrap_or(own));
        let reach = reach.filter(|_| carrier.is_some() && inbox.object.is_none());
        let carrier = reach.as_ref().map(|it| Callback::Endpoint(it.address.clone())).or(carrier);
        let mut signal = None;
        if let Some(carrier) = &carrier {
            let url = match reach {
                Some(reach) => reach.url(SIGNAL_PATH, &inbox.token, ""),
                None => inbox.open(guests, job, carrier).await?,
            };
            job.set_data(URL, url.clone());
            let is_put =
                inbox.object.is_some() || properties[SIGNAL_TRANSPORT].str() == "TEMP_URL_SIGNAL";
            signal = Some([url, if is_put { "PUT" } else { "POST" }.into()]);
        }
        let derived = derive(job, &config, &note, signal)?;
        let name = derived["name"].masked().str().to_owned();
        job.set_endpoint(endpoint(&inbox, &target, derived));
        job.save().await?;
        if target.is_copied {
            guests.copy_to_swift(job, &target.server_key).await?;
        }
        let destination = carrier.map(|carrier| carrier.destination());
        Ok(Self { guests, job, config, target, inbox, name, destination })
    }

    /// A run that an earlier operation called off is waited for like any other, as only the guest
    /// knows whether it was ended. If it was, it is run again.
    async fn see_through(&self, action: &str) -> Result<(), Failure> {
        let (guests, job) = (self.guests, self.job);
        let mut answer = self.answer().await?;
        if answer.as_ref().is_some_and(was_called_off) {
            job.set_data(RUN, job.data(RUN).without("properties"));
            answer = Run::publish(guests, job, self.config.clone(), action).await?.answer().await?;
        }
        self.conclude(answer)
    }

    /// Records the answer, if there was to be one.
    fn conclude(&self, answer: Option<Signal>) -> Result<(), Failure> {
        let (job, declared) = (self.job, &self.config["outputs"]);
        let mut failure = None;
        if let Some(answer) = answer {
            match answer.sender {
                Sender::Guest => {}
                Sender::User => job.note("answered by hand"),
                Sender::Simulation => {
                    job.note(&format!("a simulated guest answered for {}", self.target.label))
                }
            }
            // A failure is shown without whatever the record marks as secret. So the last run's
            // logs go first, and this one's are masked in place rather than marked as a whole.
            let earlier = result::outputs(&job.data(OUTPUTS), declared, &Value::NULL);
            job.set_data(OUTPUTS, earlier.clone());
            let step = format!("`{}` on {}", self.name, self.target.label);
            failure = result::failure(&step, declared, &answer.body, |text| job.scrub(text));
            let body = match failure {
                Some(_) => scrubbed(job, &answer.body),
                None => job.mark_echoes(&answer.body),
            };
            job.set_data(OUTPUTS, result::outputs(&earlier, declared, &body));
            if failure.is_none() || job.data(SOUND_OUTPUTS).is_null() {
                job.set_data(SOUND_OUTPUTS, failure.is_some().then_some(earlier));
            }
        }
        job.set_data(RUN, job.data(RUN).without("properties"));
        failure.map_or(Ok(()), Err)
    }

    async fn answer(&self) -> Result<Option<Signal>, Failure> {
        let Some(destination) = &self.destination else { return Ok(None) };
        let (job, mut watch) = (self.job, self.inbox.watch(self.guests, self.job)?);
        let awaited =
            format!("{} to run `{}` and report {destination}", self.target.label, self.name);
        job.waiting_for(&awaited);
        match self.guests.callbacks.simulated {
            true => {
                watch.answer(Sender::Simulation, result::simulated(&self.config["outputs"])).await?
            }
            false => job.note(&format!("waiting for {awaited}")),
        }
        let (follower, run) = (Follower::new(job, self.inbox.key())?, job.data(RUN));
        let limit = time_limit(&self.config["options"]).map_err(Failure::new)?;
        let first = async {
            loop {
                for arrival in watch.arrivals().await? {
                    match arrival {
                        Ok(signal) => return Ok(signal),
                        Err(flaw) => job.note(&format!("ignored a signal: {flaw}")),
                    }
                }
                watch.wait().await;
            }
        };
        let answer: Result<Signal, Failure> = tokio::select! {
            biased;
            answer = first => answer,
            Err(failure) = follower.follow(&self.target, run["id"].str(), &awaited, limit) => {
                unlist(self.guests, job, &self.target).await?;
                Err(failure)
            }
        };
        if answer.as_ref().is_ok_and(|it| it.sender == Sender::Guest && !was_called_off(it)) {
            follower.show_output().await?;
        }
        answer.map(Some)
    }
}

fn scrubbed(job: &Job, value: &Value) -> Value {
    match value.as_str() {
        Some(text) => job.scrub(text).into(),
        None => value.map_children(|child| scrubbed(job, child)),
    }
}

pub(super) fn endpoint(inbox: &Inbox, target: &Target, content: Value) -> Endpoint {
    Endpoint {
        key: inbox.key(),
        kind: EndpointKind::Task,
        server_key: Some(target.server_key.clone()),
        content,
        notes: Value::map([(BUILD, target.build.clone())]),
    }
}

/// Null if the deployment names none.
pub(super) async fn load_config(job: &Job) -> Result<Value, Failure> {
    let Some(id) = job.properties()["config"].text() else { return Ok(Value::NULL) };
    let config = match job.peer_in_project(id).await? {
        Some(record) => config::definition(&record),
        None => job.document(config::CONFIG_DOCUMENT, id).await?,
    };
    let former = || Some(job.data(FORMER_CONFIG)).filter(|former| former["id"].str() == id);
    config.or_else(former).ok_or_else(|| {
        let failure = Failure::new(format!(
            "there is no config with the id {}",
            job.properties()["config"].brief()
        ));
        failure.with_hint("`config` takes `get_resource` of a config, not its text".to_owned())
    })
}

/// Returns once Nova does not have the server, which is at once for a `DeployedServer`.
async fn server_gone(guests: &Guests, job: &Job) -> Result<(), StepError> {
    let Some(session) = guests.session() else { return Ok(()) };
    let request = session.get(Service::Compute, ["servers", job.properties()["server"].str()]);
    while let Some(reply) = request.optional().await?
        && reply.field("server")?["status"] != "SOFT_DELETED"
    {
        tokio::time::sleep(SERVER_CHECKS).await;
    }
    Ok(())
}
