//! Changing a port's addresses. Neutron refuses to take away one that a floating IP leads to.

use calor_model::Value;
use calor_openstack::collections::FLOATING_IPS;
use calor_openstack::{ErrorKind, Peers};
use serde_json::Value as Json;

use super::{associate, dissociate};
use crate::cloud::{Items, Outcome, StepError, Text};
use crate::rest::Remote;

/// The note: each floating IP that is detached, until it is put back.
const DETACHED: &str = "detached_floating_ips";

/// Sends the changes, with the floating IPs detached if they are in the way.
pub(super) async fn put(remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
    match remote.put_plainly(changes.clone()).await {
        Err(StepError::Cloud(error))
            if error.kind() == ErrorKind::BadRequest
                && changes.get("fixed_ips").is_some()
                && error.message().to_lowercase().contains("floating ip") => {}
        outcome => return outcome,
    }
    detach_floating_ips(remote).await?;
    let outcome = remote.put_plainly(changes).await;
    if outcome.as_ref().is_err_and(StepError::is_lasting) {
        restore_floating_ips(remote, &remote.present().await?).await?;
    }
    outcome
}

/// Leads each to the address that it had or, if the port has lost that, to its first.
pub(super) async fn restore_floating_ips(remote: &Remote<'_>, port: &Json) -> Outcome {
    let note = remote.job.data(DETACHED);
    let addresses = port["fixed_ips"].items().iter().map(|fixed| fixed["ip_address"].str());
    let addresses: Vec<_> = addresses.filter(|address| !address.contains(':')).collect();
    let Some(first) = addresses.first().filter(|_| !note.is_null()) else { return Ok(()) };
    for (id, entry) in note.entries() {
        // One that the stack has since sent elsewhere comes back by its own update, if at all.
        if entry["directed"].as_bool() == Some(true) && !is_directed_here(remote, id) {
            continue;
        }
        let item = remote.session.read(&FLOATING_IPS, id, Peers::Ids).await?;
        if item.is_some_and(|item| item["port_id"].is_null()) {
            let address = addresses.iter().find(|it| **it == entry["address"].str());
            let address = Value::from(*address.unwrap_or(first));
            associate(remote.session, id, remote.id(), &address).await?;
        }
    }
    remote.job.set_data(DETACHED, Value::NULL);
    Ok(())
}

async fn detach_floating_ips(remote: &Remote<'_>) -> Outcome {
    let (job, port) = (remote.job, remote.id());
    let leading = remote.session.list(&FLOATING_IPS, &[("port_id", port)]).await?;
    let mut note = job.data(DETACHED).entries().clone();
    for item in &leading {
        let (id, address) = (item["id"].str(), Value::from(&item["fixed_ip_address"]));
        let entry = [("address", address), ("directed", is_directed_here(remote, id).into())];
        note.insert(id.into(), Value::map(entry));
    }
    job.set_data(DETACHED, note);
    job.save().await?;
    for item in &leading {
        dissociate(remote, item["id"].str(), &Json::Null, |held| held == port).await?;
    }
    Ok(())
}

/// Whether the stack's floating IP, or an association of it, names this port.
fn is_directed_here(remote: &Remote<'_>, floating_ip: &str) -> bool {
    let ids = [floating_ip.to_owned(), format!("{floating_ip}:{}", remote.id())];
    let mut peers = ids.iter().filter_map(|id| remote.job.peer(id));
    peers.any(|peer| peer.properties["port_id"].str() == remote.id())
}
