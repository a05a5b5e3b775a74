//! Says which config a step will run, with which action and where, and what to beware of.

use calor_core::{Addresses, Caution, Failure, Foreseen, Job, Occasion};
use calor_model::Value;

use super::derive::lists;
use super::run::{action_of_update, has_delete, is_failed_reinstall, load_config};
use crate::cloud::Text;
use crate::software::Callbacks;
use crate::software::server::Target;

pub(super) fn runs(occasion: Occasion<'_>, addresses: Addresses<'_>) -> Option<String> {
    let (properties, action) = match occasion {
        Occasion::Create(properties) => (properties, "CREATE"),
        Occasion::Update(record, diff) => (&diff.new, action_of_update(record, diff)?),
        Occasion::Displace(record) if is_failed_reinstall(record) => return None,
        Occasion::Delete(record) | Occasion::Displace(record) => {
            (has_delete(record).then_some(&record.properties)?, "DELETE")
        }
    };
    let (actions, config) = (&properties["actions"], &properties["config"]);
    let verb = match addresses(config) {
        _ if action == "DELETE" => "runs",
        Some(_) if actions.is_known() => lists(actions, action).then_some("runs")?,
        None if config.is_null() && actions.is_known() => {
            lists(actions, action).then_some("runs")?
        }
        None if actions.is_known() && lists(actions, action) => "runs",
        // A component's entries count instead of `actions`, and these are out of sight.
        _ => "may run",
    };
    let name = |kind: &str, id: &Value| match (addresses(id), id.text()) {
        (Some(address), _) => format!("`{address}`"),
        (None, Some(_)) => format!("{kind} {}", id.masked().str()),
        (None, None) => format!("its {kind}"),
    };
    let (config, server) = (name("config", config), name("server", &properties["server"]));
    Some(format!("{verb} {config} with {action} on {server}"))
}

pub(super) async fn cautions(
    callbacks: &Callbacks,
    job: &Job,
    planned: Foreseen<'_>,
) -> Result<Vec<Caution>, Failure> {
    if callbacks.simulated {
        return Ok(Vec::new());
    }
    let (properties, mut cautions) = (job.properties(), Vec::new());
    let (server, config) = (&properties["server"], &properties["config"]);
    let reach = match server.is_known() {
        true => {
            let target = Target::of(job).await?;
            let is_own = job.peer(server.str()).is_some();
            let is_moved = is_own && (callbacks.moves_guests || target.moving_from.is_some());
            let called =
                target.moving_from.as_ref().or(target.reach.as_ref().map(|it| &it.address));
            let hint = match is_own {
                true => {
                    "keep that address leading here, or move them with `calor up STACK --move-guests`"
                }
                false => {
                    "give this stack the same `--listen` and `--advertise` as their server's has"
                }
            };
            let is_answered =
                |at: &&String| callbacks.booting.as_ref().is_some_and(|it| at.contains(&it.host));
            let called = called.filter(|at| is_own || !is_answered(at));
            cautions
                .extend(called.filter(|_| !is_moved).and_then(|it| callbacks.caution_of(it, hint)));
            match is_moved {
                true => {
                    let has_tls = target.reach.is_some_and(|reach| reach.ca.is_some());
                    callbacks.reach(has_tls || target.has_ca.is_some())
                }
                false => target.reach,
            }
        }
        false => callbacks.reach(true),
    };
    let Some(reach) = reach.filter(|reach| reach.is_exposed()) else { return Ok(cautions) };
    let config = match planned(config) {
        Some(config) => config,
        None => load_config(job).await.unwrap_or_default(),
    };
    if properties["input_values"].holds_secret() || config.holds_secret() {
        let hint = match callbacks.trust {
            Some(_) => {
                "these guests were made before calor had a certificate: give them the present \
                 `calor-agent` and run `calor up STACK --move-guests`, or make them anew"
            }
            None => "for TLS, give `--advertise` a host and port with no `http://`",
        };
        let message = format!("a secret goes unencrypted to guests that call {}", reach.address);
        cautions.push(Caution { message, hint: hint.to_owned() });
    }
    Ok(cautions)
}
