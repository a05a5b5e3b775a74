//! Takes a floating IP along to its port's new address. Neutron refuses to change the address
//! under it or, in older releases, leaves it leading to the old one.

use std::net::Ipv4Addr;

use calor_core::{Failure, Follow, Updates};
use calor_model::Value;
use calor_openstack::collections::{FLOATING_IPS, PORTS};
use calor_openstack::http::Method;
use calor_openstack::{ErrorKind, Peers, Session};
use serde_json::{Value as Json, json};

use super::associate;
use crate::cloud::{Items, Outcome, StepError, Text, having};
use crate::rest::{Remote, same_scalar};

/// For a resource whose `property` leads a floating IP to `port`, at `address` if that is given.
pub(crate) fn follow_port(
    property: &'static str,
    port: &Value,
    address: &Value,
    updates: Updates<'_>,
) -> Option<Follow> {
    let update = updates(port).filter(|it| it.has("fixed_ips") || it.has("no_fixed_ips"))?;
    let fixed = &update.new["fixed_ips"];
    let may_be_it = |entry: &Value| {
        let given = entry["ip_address"].text();
        given.is_none_or(|given| same_scalar(&given.into(), &address.str().into()))
    };
    let obstacle = if update.new["no_fixed_ips"].as_bool() == Some(true) {
        Some("a floating IP needs the port to have an address".to_owned())
    } else {
        let is_given_up = address.text().is_some()
            && !fixed.items().is_empty()
            && !fixed.items().iter().any(may_be_it);
        is_given_up
            .then(|| format!("the port gives up {}, which the floating IP names", address.brief()))
    };
    Some(Follow { property, leader: port.clone(), obstacle })
}

/// Where an update leads a floating IP on `port`: to the address that is `given`, or to the one that
/// it leads to while the port has that, or else to the port's first.
pub(crate) async fn address_on(
    session: &Session,
    floating_ip: &str,
    port: &str,
    given: &Value,
) -> Outcome<Value> {
    if given.text().is_some() {
        return Ok(given.clone());
    }
    let item = session.read(&FLOATING_IPS, floating_ip, Peers::Ids).await?.unwrap_or_default();
    let mut addresses = addresses_of(session, port).await?;
    addresses.sort_by_key(|address| item["fixed_ip_address"] != **address);
    Ok(addresses.into_iter().next().into())
}

/// Changes a port. If Neutron refuses for a floating IP's sake, the stack's own are taken off first.
pub(super) async fn put_port(remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
    let refusal = match remote.put_plainly(changes.clone()).await {
        Err(StepError::Cloud(error))
            if error.kind() == ErrorKind::BadRequest && error.message().contains("floating ip") =>
        {
            error
        }
        outcome => return outcome,
    };
    let (session, mut freed) = (remote.session, Vec::new());
    let device = remote.present().await?["device_id"].take();
    for item in having(session, &FLOATING_IPS, &[("port_id", remote.id())]).await? {
        if is_to_follow(remote, item["id"].str(), device.str()) && take_off(session, &item).await? {
            freed.push(item);
        }
    }
    let outcome = remote.put_plainly(changes).await;
    if outcome.is_err() && freed.is_empty() {
        let hint = "take the floating IP off the port, or have this stack associate it";
        return Err(Failure::from(StepError::from(refusal)).with_hint(hint.to_owned()).into());
    }
    // The floating IPs' own updates are not reached after a failure.
    for item in freed.iter().filter(|_| outcome.is_err()) {
        let address = Value::from(&item["fixed_ip_address"]);
        associate(session, item["id"].str(), remote.id(), &address).await.ok();
    }
    outcome
}

/// Whether a resource of the stack leads this floating IP to the port, and the plan has it follow,
/// move or go.
fn is_to_follow(remote: &Remote<'_>, floating_ip: &str, device: &str) -> bool {
    let (job, port) = (remote.job, remote.id());
    let names_it = |server: &Value| {
        server["networks"].items().iter().any(|entry| entry["floating_ip"].str() == floating_ip)
    };
    let links = [port, device].map(|end| job.peer(&format!("{floating_ip}:{end}")));
    let own = job.peer(floating_ip).filter(|it| it.properties["port_id"].str() == port);
    let server =
        job.peer(device).filter(|it| it.attempted.iter().chain([&it.properties]).any(names_it));
    let is_leaving = job.record().superseded || job.permit_cascade(port).is_some();
    links.into_iter().chain([own, server]).flatten().filter(|it| !it.is_external()).any(|it| {
        let id = it.physical_id.as_deref().unwrap_or_default();
        is_leaving || !it.pending.is_null() || job.permit_cascade(id).is_some()
    })
}

/// False if it has changed since it was read, as when its own update has moved it.
async fn take_off(session: &Session, item: &Json) -> Outcome<bool> {
    let mut request = session.request_in(Method::PUT, &FLOATING_IPS, &[item["id"].str()]);
    if let Some(revision) = item["revision_number"].as_u64() {
        request = request.header("if-match", format!("revision_number={revision}"));
    }
    match request.body(json!({"floatingip": {"port_id": null}})).repeatable().send().await {
        Err(error) if error.is_refusal() => Ok(false),
        sent => Ok(sent.map(|_| true)?),
    }
}

/// Whether the floating IP leads to an address that its port no longer has.
pub(super) async fn is_left_behind(session: &Session, item: &Json) -> Outcome<bool> {
    let Some(port) = item["port_id"].text() else { return Ok(false) };
    let addresses = addresses_of(session, port).await?;
    Ok(!addresses.is_empty() && addresses.iter().all(|it| item["fixed_ip_address"] != **it))
}

async fn addresses_of(session: &Session, port: &str) -> Outcome<Vec<String>> {
    let port = session.read(&PORTS, port, Peers::Ids).await?.unwrap_or_default();
    let addresses = port["fixed_ips"].items().iter().map(|fixed| fixed["ip_address"].str());
    Ok(addresses.filter(|it| it.parse::<Ipv4Addr>().is_ok()).map(str::to_owned).collect())
}
