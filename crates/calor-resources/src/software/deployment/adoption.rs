//! Adopts a deployment's last run from its former owner, so that it is not run again.

use calor_core::{Failure, FormerOwner, Job};
use calor_model::Value;

use super::run::{FORMER_CONFIG, OUTPUTS, RUN, endpoint, keep_config, load_config};
use super::{DEPLOYMENT_DOCUMENT, SIGNAL_TRANSPORT, result};
use crate::cloud::Text;
use crate::heat::config::CONFIG_DOCUMENT;
use crate::software::Guests;
use crate::software::inbox::Inbox;
use crate::software::protocol::BUILD;
use crate::software::server::Target;
use crate::software::swift::{Keeping, Object};

pub(super) async fn last_run(job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
    if let Some(id) = job.properties()["config"].text().filter(|id| job.peer(id).is_none()) {
        job.set_data(
            FORMER_CONFIG,
            job.mark_echoes(&former_owner.document(CONFIG_DOCUMENT, id).await?),
        );
    }
    let config = load_config(job).await?;
    keep_config(job, &config);

    let deployment = former_owner.document(DEPLOYMENT_DOCUMENT, job.physical_id()).await?;
    job.set_data(OUTPUTS, job.mark_echoes(&deployment["output_values"]));
    job.set_attributes(result::attributes(&job.data(OUTPUTS), &config["outputs"]));

    let Some(id) = deployment["config_id"].text() else { return Ok(()) };
    let derived = former_owner.document(CONFIG_DOCUMENT, id).await?;
    let input = |name: &str| derived["inputs"].items().iter().find(|it| it["name"].str() == name);
    if input("deploy_action").is_none() {
        return Ok(());
    }
    // The run stays listed under its id. A guest runs each id once, and some of its hooks undo
    // what is no longer listed.
    let object = input("deploy_signal_id").and_then(|input| Object::at(input["value"].str()));
    let inbox = Inbox { object, ..Inbox::new(job, None, id, Keeping::Latest)? };
    let target = Target::of(job).await?;
    let run = [("id", id.into()), ("inbox", inbox.to_value()), (BUILD, target.build.clone())];
    job.set_data(RUN, Value::map(run));
    let listed = job.mark_echoes(&derived).with("inputs", derived["inputs"].clone().into_secret());
    job.set_endpoint(endpoint(&inbox, &target, listed));
    Ok(())
}

/// The run is taken to have worked. Only the user can tell what it gave.
pub(super) async fn lost_run(
    guests: &Guests,
    job: &Job,
    former_owner: &dyn FormerOwner,
) -> Result<(), Failure> {
    let config = load_config(job).await?;
    keep_config(job, &config);
    let mut outputs = result::attributes(&Value::NULL, &config["outputs"]);
    for (name, value) in &mut outputs {
        *value = former_owner.output(name).await?;
    }
    job.set_data(OUTPUTS, job.mark_echoes(&outputs.into()));
    job.set_attributes(result::attributes(&job.data(OUTPUTS), &config["outputs"]));
    let carrier = guests.carrier(&job.properties()[SIGNAL_TRANSPORT]).await?;
    let inbox = Inbox::recovered(guests, job, carrier.as_ref(), Keeping::Latest).await?;
    if let Some(object) = &inbox.object {
        job.set_data(
            RUN,
            Value::map([("id", (&*object.name).into()), ("inbox", inbox.to_value())]),
        );
    }
    Ok(())
}
