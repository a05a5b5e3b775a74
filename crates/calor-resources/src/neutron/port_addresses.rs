//! Taking a port's addresses for its replacement. Neutron refuses while a floating IP leads to one.

use calor_model::Value;
use calor_openstack::Peers;
use calor_openstack::collections::FLOATING_IPS;
use serde_json::Value as Json;

use super::{associate, dissociate};
use crate::cloud::{Items, Outcome, Text};
use crate::rest::Remote;

/// The note: each floating IP that was detached, for a rollback.
const DETACHED: &str = "detached_floating_ips";

pub(super) async fn release(remote: &Remote<'_>) -> Outcome {
    let (job, port) = (remote.job, remote.id());
    let leading = match remote.session.has_extension("router").await? {
        true => remote.session.list(&FLOATING_IPS, &[("port_id", port)]).await?,
        false => Vec::new(),
    };
    if !leading.is_empty() {
        let mut note = job.data(DETACHED).entries().clone();
        for item in &leading {
            let id = item["id"].str();
            let address = Value::from(&item["fixed_ip_address"]);
            let entry = [("address", address), ("linked", is_linked(remote, id).into())];
            note.insert(id.into(), Value::map(entry));
        }
        job.set_data(DETACHED, note);
        job.save().await?;
    }
    for item in &leading {
        dissociate(remote, item["id"].str(), &Json::Null, |held| held == port).await?;
    }
    remote.clear("fixed_ips").await
}

/// For a port that is wanted again, and has its addresses back.
pub(super) async fn restore_floating_ips(remote: &Remote<'_>, port: &Json) -> Outcome {
    let note = remote.job.data(DETACHED);
    for (id, entry) in note.entries() {
        // An association that has moved to the replacement comes back by its own update.
        let has_moved = entry["linked"].as_bool() == Some(true) && !is_linked(remote, id);
        let is_address = |fixed: &Json| fixed["ip_address"] == entry["address"].str();
        if has_moved || !port["fixed_ips"].items().iter().any(is_address) {
            continue;
        }
        let item = remote.session.read(&FLOATING_IPS, id, Peers::Ids).await?;
        if item.is_some_and(|item| item["port_id"].is_null()) {
            associate(remote.session, id, remote.id(), &entry["address"]).await?;
        }
    }
    if !note.is_null() {
        remote.job.set_data(DETACHED, Value::NULL);
    }
    Ok(())
}

/// Whether an association of the stack's says that the floating IP leads to this port.
fn is_linked(remote: &Remote<'_>, floating_ip: &str) -> bool {
    remote.job.peer(&format!("{floating_ip}:{}", remote.id())).is_some()
}
