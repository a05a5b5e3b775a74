//! The floating IPs that a server's `networks` name.

use calor_core::{Follow, Updates};
use calor_model::Value;

use super::networks::entries;
use crate::cloud::{Outcome, Text, earlier};
use crate::neutron;
use crate::rest::Remote;

pub(super) fn follows(properties: &Value, updates: Updates<'_>) -> Option<Follow> {
    let floating = entries(properties).iter().filter(|entry| !entry["floating_ip"].is_null());
    let follow =
        |it: &Value| neutron::follow_port("networks", &it["port"], &it["fixed_ip"], updates);
    floating.filter_map(follow).max_by_key(|follow| follow.obstacle.is_some())
}

/// Notes first where one that is new to the server leads.
pub(super) async fn add(remote: &Remote<'_>, entry: &Value, port: &str) -> Outcome {
    let Some(id) = entry["floating_ip"].text() else { return Ok(()) };
    let recorded = remote.job.record().attempted.first().map(entries).unwrap_or_default();
    if !recorded.iter().any(|entry| entry["floating_ip"].str() == id) {
        let occupant = neutron::association_of(remote, id).await?;
        let is_here = occupant.as_ref().is_some_and(|it| it.state["port_id"] == port);
        if !is_here || earlier::recall(remote, id).is_none() {
            earlier::remember(remote, id, occupant).await?;
            remote.job.save().await?;
        }
    }
    let address = match remote.job.record().is_ready() {
        true => neutron::address_on(remote.session, id, port, &entry["fixed_ip"]).await?,
        false => entry["fixed_ip"].clone(),
    };
    neutron::associate(remote.session, id, port, &address).await
}

/// Leads it back to where it led before, if it leads to one of our ports.
pub(super) async fn remove(
    remote: &Remote<'_>,
    id: &str,
    is_ours: impl Fn(&str) -> bool,
) -> Outcome {
    let state = earlier::recall(remote, id).unwrap_or_default();
    neutron::dissociate(remote, id, &state, is_ours).await
}

/// Deleting an owned port would leave those that were taken from elsewhere leading nowhere.
pub(super) async fn give_back(remote: &Remote<'_>, entry: &Value) -> Outcome {
    let id = entry["floating_ip"].str();
    if earlier::recall(remote, id).is_none_or(|state| state.is_null()) {
        return Ok(());
    }
    remove_from_owned(remote, entry).await
}

/// As [`remove`], for the entry's floating IP and the ports that the server has made.
pub(super) async fn remove_from_owned(remote: &Remote<'_>, entry: &Value) -> Outcome {
    let Some(id) = entry["floating_ip"].text() else { return Ok(()) };
    let owned = remote.job.owned();
    remove(remote, id, |port| owned.iter().any(|it| it.physical_id.as_deref() == Some(port))).await
}
