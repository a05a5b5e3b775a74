//! Whether a router leads from a floating IP's network to the port that it is for.

use calor_openstack::Collection;
use calor_openstack::collections::{FLOATING_IPS, NETWORKS, PORTS, ROUTERS, SUBNETS};
use futures_util::future::join_all;
use indexmap::IndexMap;

use super::scene::{Scene, Step, is_future, path};
use super::survey::Answer;
use super::{FLOATING_IP, INTERFACE};
use crate::cloud::{Items, Text};

const SUBJECT: &str = "the routers";
const GATEWAY: &str = "external_gateway_info";

pub(super) async fn check(scene: &Scene<'_>) {
    if scene.of_type("OS::Neutron::RouterGateway").next().is_some() {
        return;
    }
    let steps =
        scene.of_type(FLOATING_IP).chain(scene.of_type("OS::Neutron::FloatingIPAssociation"));
    let steps: Vec<_> =
        steps.filter(|it| it.is_certain() && it.new_text("port_id").is_some()).collect();
    let mut ways: IndexMap<_, Vec<_>> = IndexMap::new();
    for (step, ends) in steps.iter().zip(join_all(steps.iter().map(|it| ends(scene, it))).await) {
        if let Some(ends) = scene.heard(SUBJECT, ends).flatten() {
            ways.entry(ends).or_default().push(step);
        }
    }
    for ((inner, outer), steps) in ways {
        if scene.heard(SUBJECT, may_be_routed(scene, &inner, &outer).await) == Some(false) {
            let [inner, outer] = [inner, outer].map(|id| scene.label(&id));
            let message = format!("no router joins the port's network {inner} to network {outer}");
            steps.iter().for_each(|step| scene.refuse(step, path(&["port_id"]), message.clone()));
        }
    }
}

/// The port's network and the floating IP's.
async fn ends(scene: &Scene<'_>, step: &Step<'_>) -> Answer<Option<(String, String)>> {
    let inner = network_of(scene, &PORTS, step.after["port_id"].str(), "network").await?;
    let floating_ip = step.after["floatingip_id"].text().unwrap_or(&step.id);
    Ok(inner.zip(network_of(scene, &FLOATING_IPS, floating_ip, "floating_network").await?))
}

async fn network_of(
    scene: &Scene<'_>,
    collection: &Collection,
    id: &str,
    property: &str,
) -> Answer<Option<String>> {
    Ok(match scene.step_of(id) {
        Some(step) => step.after[property].text().map(str::to_owned),
        None if id.is_empty() || is_future(id) => None,
        None => {
            let item = scene.survey.show(collection, id).await?;
            item[format!("{property}_id")].text().map(str::to_owned)
        }
    })
}

async fn may_be_routed(scene: &Scene<'_>, inner: &str, outer: &str) -> Answer<bool> {
    let (survey, mut routers) = (&scene.survey, Vec::new());
    for step in scene.of_type(INTERFACE).filter(|step| step.is_wanted()) {
        let network = match step.after["subnet"].text() {
            Some(subnet) => network_of(scene, &SUBNETS, subnet, "network").await?,
            None => network_of(scene, &PORTS, step.after["port"].str(), "network").await?,
        };
        if network.is_none_or(|network| network == inner) {
            routers.push(step.after["router"].str().to_owned());
        }
    }
    if !is_future(inner) {
        // The routers on another project's network are hidden.
        if survey.show(&NETWORKS, inner).await?["project_id"] != survey.project_id().await? {
            return Ok(true);
        }
        let brief = Collection { fields: &["device_owner", "device_id"], ..PORTS };
        let ports = survey.list(&brief, &[("network_id", inner)]).await?;
        let routed = ports.items().iter().filter(|it| it["device_owner"].str().contains("router"));
        routers.extend(routed.map(|port| port["device_id"].str().to_owned()));
    }
    for router in &routers {
        let leads_out = match scene.step_of(router) {
            Some(Step { after, .. }) => {
                let is_plain = after["value_specs"].get(GATEWAY).is_none() && after.is_known();
                !is_plain || after[GATEWAY]["network"].str() == outer
            }
            None if router.is_empty() || is_future(router) => true,
            None => {
                let item = survey.show(&ROUTERS, router).await?;
                let mut gateways = item["external_gateways"].items().iter().chain([&item[GATEWAY]]);
                item.is_null() || gateways.any(|gateway| gateway["network_id"] == outer)
            }
        };
        if leads_out {
            return Ok(true);
        }
    }
    Ok(false)
}
