//! Tries an operation until it succeeds, and says when an uninstall may go on without that.

use std::time::Duration;

use calor_core::{Failure, FailureKind, Job};
use calor_model::{Data, Unknown, Value};

use super::attempt::Attempt;
use super::{Runner, RunsAt, Script, runtime, seconds};
use crate::shell::AttemptError;

impl Script {
    pub(super) async fn run(&self, job: &Job) -> Result<(), Failure> {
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
        let (given, runs_at) = (known(&given), RunsAt::of(job.properties()));
        let is_gone = matches!(runs_at, RunsAt::Uninstall | RunsAt::Request)
            && are_servers_gone(job, &given).await;
        // Its address may be someone else's by now.
        if is_gone && Runner::of(&given) == Runner::HostScript {
            if runs_at == RunsAt::Request {
                return Err(Failure::new("its server is gone")
                    .with_hint("`calor up` makes it again".to_owned()));
            }
            job.note("its server is gone, so nothing was run");
            return Ok(());
        }
        if runs_at == RunsAt::Update {
            // Cloudify would reinstall the instance by itself, and so run uninstalls that no plan told of.
            let instance = job.address().as_str().split('.').next().unwrap_or_default();
            let hint = format!(
                "the next `up` tries it again, and `--replace {instance}` reinstalls the instance instead"
            );
            let outcome = self.attempts(job, &given, true).await;
            return outcome.map_err(|it| Failure { hint: it.hint.or(Some(hint)), ..it });
        }
        if runs_at != RunsAt::Uninstall {
            return self.attempts(job, &given, true).await;
        }
        let may_fail = self.machine.ignores_failures || is_gone || job.is_carried();
        match self.attempts(job, &given, !may_fail).await {
            Err(failure) if may_fail => job.warn(&format!("failed, and is passed over: {failure}")),
            Err(failure) if failure.hint.is_none() => {
                return Err(failure.with_hint("`--ignore-failure` goes on past it".to_owned()));
            }
            outcome => return outcome,
        }
        Ok(())
    }

    /// Unless it `insists`, only a script that asks for it is tried again.
    async fn attempts(&self, job: &Job, given: &Value, insists: bool) -> Result<(), Failure> {
        let settings = &given["settings"];
        let retries =
            settings["max_retries"].as_i64().map_or(self.machine.retries, |it| it.try_into().ok());
        let interval = seconds(&settings["retry_interval"]).unwrap_or(self.machine.retry_interval);
        let limit = seconds(&settings["timeout"]).filter(|limit| !limit.is_zero());
        let mut number = 0;
        loop {
            job.waiting_for("another operation on its instance to end");
            let turn = self.turns.take(given).await;
            // What ran before this must not run again after a crash.
            job.save().await?;
            let present = runtime::present(job, given);
            let attempt = Attempt::new(self, job, &present, number, retries);
            job.waiting_for("the script to end");
            let outcome = tokio::time::timeout(limit.unwrap_or(Duration::MAX), attempt.run()).await;
            let has_asked = attempt.ending.lock().is_some();
            drop((attempt, turn));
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
            if retries.is_some_and(|retries| number >= retries) || !(insists || has_asked) {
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

/// Whether the operation logs in, and the cloud says that it has none of the servers behind it.
async fn are_servers_gone(job: &Job, given: &Value) -> bool {
    let machines = given["machines"].items();
    for id in machines.iter().filter_map(|machine| machine.as_str()?.split('/').next()) {
        if Runner::of(given) == Runner::LocalScript
            || !job
                .look_up("nova.server", id)
                .await
                .is_err_and(|it| it.kind == FailureKind::NotFound)
        {
            return false;
        }
    }
    !machines.is_empty() && machines.iter().all(|machine| machine.as_str().is_some())
}

fn is_sealed(value: &Value) -> bool {
    !value.is_known()
        && (matches!(value.data(), Data::Unknown(Unknown::Sealed(_)))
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
