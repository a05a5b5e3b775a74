//! Whether new subnets are sound, and can share a network or a router with the others there.

use std::collections::HashSet;

use calor_openstack::collections::{PORTS, SUBNETS};
use futures_util::future::{join_all, try_join_all};
use indexmap::IndexMap;

use super::layout::{Layouts, Range, SUBJECT, hosts};
use super::scene::{Scene, Step, is_future, path};
use super::survey::Answer;
use super::{INTERFACE, SUBNET};
use crate::cloud::{Items, Text};

pub(super) async fn check(scene: &Scene<'_>, layouts: &Layouts) {
    for step in scene.of_type(SUBNET).filter(|step| step.is_certain() && step.is_new()) {
        let Some(range) = Range::planned(step, None) else { continue };
        if let Some((property, message)) = flaw(step, &range) {
            scene.refuse(step, path(&[property]), message);
        }
        let layout = step.after["network"].text().and_then(|network| layouts.of(network));
        let mut earlier = layout.iter().flat_map(|it| &it.ranges).take_while(|it| it.id != step.id);
        if let Some(other) = earlier.find(|other| other.overlaps(&range)) {
            scene.refuse(step, path(&["cidr"]), overlap(scene, &range, other, "network"));
        }
    }
    let mut routers: IndexMap<&str, Vec<(&Step<'_>, &Range)>> = IndexMap::new();
    for step in scene.of_type(INTERFACE).filter(|step| step.is_certain() && step.is_new()) {
        let range = step.after["subnet"].text().and_then(|subnet| layouts.range(subnet));
        if let Some((router, range)) = step.after["router"].text().zip(range) {
            routers.entry(router).or_default().push((step, range));
        }
    }
    join_all(routers.iter().map(|(router, joining)| join(scene, router, joining))).await;
}

fn flaw(step: &Step<'_>, range: &Range) -> Option<(&'static str, String)> {
    let (cidr, hosts) = (range.cidr, hosts(range.cidr));
    let version = if cidr.addr().is_ipv4() { 4 } else { 6 };
    if step.after["ip_version"].as_i64().is_some_and(|given| given != version) {
        return Some(("cidr", format!("{cidr} needs `ip_version: {version}`")));
    }
    if step.after["allocation_pools"].items().is_empty() {
        return None;
    }
    let message = match range.gateway.filter(|gateway| range.hands_out(*gateway)) {
        Some(gateway) => format!("a pool holds the gateway, {gateway}"),
        None if range.pools.iter().any(|pool| pool.is_empty()) => {
            "a pool ends before it starts".to_owned()
        }
        None if range
            .pools
            .iter()
            .all(|it| hosts.contains(it.start()) && hosts.contains(it.end())) =>
        {
            return None;
        }
        None => format!("a pool reaches beyond the hosts of {cidr}"),
    };
    Some(("allocation_pools", message))
}

async fn join(scene: &Scene<'_>, router: &str, joining: &[(&Step<'_>, &Range)]) {
    let Some(present) = scene.heard(SUBJECT, joined(scene, router).await) else { return };
    let mut ranges: Vec<&Range> = present.iter().collect();
    for (step, range) in joining {
        // The same subnet twice is a gateway address that is taken.
        if let Some(other) = ranges.iter().find(|it| it.id != range.id && it.overlaps(range)) {
            scene.refuse(step, path(&["subnet"]), overlap(scene, range, other, "router"));
        }
        ranges.push(range);
    }
}

/// The subnets that the router has an interface on, and keeps until the last clean-up.
async fn joined(scene: &Scene<'_>, router: &str) -> Answer<Vec<Range>> {
    if is_future(router) {
        return Ok(Vec::new());
    }
    let leaving = scene.of_type(INTERFACE).filter(|step| step.is_deletion());
    let leaving: HashSet<_> =
        leaving.flat_map(|it| ["subnet", "port"].map(|key| it.before[key].str())).collect();
    let ports = scene.survey.list(&PORTS, &[("device_id", router)]).await?;
    let staying = ports.items().iter().filter(|port| {
        port["device_id"] == router
            && port["device_owner"].str().contains("interface")
            && port["device_owner"] != "network:router_ha_interface"
            && !leaving.contains(port["id"].str())
    });
    let ids = staying.flat_map(|port| port["fixed_ips"].items()).map(|it| it["subnet_id"].str());
    let readings = ids.filter(|id| !leaving.contains(id)).map(|id| scene.survey.show(&SUBNETS, id));
    Ok(try_join_all(readings).await?.iter().filter_map(|subnet| Range::read(subnet)).collect())
}

fn overlap(scene: &Scene<'_>, range: &Range, other: &Range, parent: &str) -> String {
    let (own, theirs, subnet) = (range.cidr, other.cidr, scene.label(&other.id));
    format!("{own} overlaps {theirs} of subnet {subnet}, which is on the same {parent} meanwhile")
}
