//! Whether what one resource names is there, and is fit for its use. The plan has looked up what
//! may be given by name; these are the rest.

use calor_model::Value;
use calor_openstack::collections::{FLOATING_IPS, NETWORKS, SERVER_GROUPS, SERVERS, VOLUMES};
use calor_openstack::{Collection, Service};

use super::scene::{Path, Scene, Step, is_future, item_path, path};
use super::survey::Answer;
use super::{ATTACHMENT, BALANCER, FLOATING_IP, ROUTER, SERVER, SUBNET, VOLUME};
use crate::cloud::{Items, Text};
use crate::nova::{block_devices, network_allocation};

/// Where a type takes the id of something, and what that is called.
const IDS: &[(&str, &[&str], Collection, &str)] = &[
    (SERVER, &["scheduler_hints", "group"], SERVER_GROUPS, "server group"),
    (ATTACHMENT, &["instance_uuid"], SERVERS, "server"),
    (ATTACHMENT, &["volume_id"], VOLUMES, "volume"),
    ("OS::Neutron::FloatingIPAssociation", &["floatingip_id"], FLOATING_IPS, "floating IP"),
];

type Flaws = Answer<Vec<(Path, String)>>;

pub(super) async fn check(scene: &Scene<'_>, step: &Step<'_>) {
    let report = |subject: &str, flaws: Flaws| {
        for (path, message) in scene.heard(subject, flaws).into_iter().flatten() {
            scene.refuse(step, path, message);
        }
    };
    report("the ids", missing(scene, step).await);
    match step.type_name {
        SERVER if step.is_new() => {
            report("the compute zones", zone(scene, step, Service::Compute).await);
            report("the boot volumes", disks(scene, step).await);
            report("the networks", automatic_network(scene, step).await);
        }
        VOLUME => report("the volume zones", zone(scene, step, Service::Volume).await),
        FLOATING_IP => report("the networks", external(scene, step, &["floating_network"]).await),
        ROUTER => {
            let gateway = ["external_gateway_info", "network"];
            report("the networks", external(scene, step, &gateway).await);
        }
        BALANCER => report("the providers", provider(scene, step).await),
        _ => {}
    }
}

/// The id that the step newly gives at this path, if that is of something which exists already.
fn new_id<'a>(step: &'a Step<'_>, keys: &[&str]) -> Option<&'a str> {
    let at = |properties: &'a Value| keys.iter().fold(properties, |value, key| &value[*key]).text();
    at(&step.after).filter(|id| at(&step.before) != Some(id) && !is_future(id))
}

async fn missing(scene: &Scene<'_>, step: &Step<'_>) -> Flaws {
    let mut flaws = Vec::new();
    for (_, keys, collection, noun) in IDS.iter().filter(|(it, ..)| *it == step.type_name) {
        if let Some(id) = new_id(step, keys)
            && scene.survey.show(collection, id).await?.is_null()
        {
            flaws.push((path(keys), format!("no {noun} has the id `{id}`")));
        }
    }
    Ok(flaws)
}

async fn zone(scene: &Scene<'_>, step: &Step<'_>, service: Service) -> Flaws {
    // An administrator may name a host after the zone, and an aggregate may bring a new zone.
    let asked = step.new_text("availability_zone").filter(|zone| {
        !zone.contains(':') && scene.of_type("OS::Nova::HostAggregate").next().is_none()
    });
    let Some(asked) = asked else { return Ok(Vec::new()) };
    let reply = scene.survey.get(service, &["os-availability-zone"], &[]).await?;
    let zones = reply["availabilityZoneInfo"].items().iter();
    let zones = zones.filter(|zone| zone["zoneState"]["available"] != false);
    let names = zones.map(|zone| zone["zoneName"].str()).collect();
    Ok(among("availability_zone", &format!("{service} zone"), asked, names))
}

async fn provider(scene: &Scene<'_>, step: &Step<'_>) -> Flaws {
    let Some(asked) = step.new_text("provider") else { return Ok(Vec::new()) };
    let reply = scene.survey.get(Service::LoadBalancer, &["lbaas", "providers"], &[]).await?;
    let names = reply["providers"].items().iter().map(|it| it["name"].str()).collect();
    Ok(among("provider", "provider", asked, names))
}

/// An empty list proves nothing.
fn among(property: &str, noun: &str, asked: &str, names: Vec<&str>) -> Vec<(Path, String)> {
    let message = format!("the cloud has no {noun} `{asked}`, only `{}`", names.join("`, `"));
    Vec::from_iter(
        (!names.is_empty() && !names.contains(&asked)).then(|| (path(&[property]), message)),
    )
}

async fn external(scene: &Scene<'_>, step: &Step<'_>, keys: &[&str]) -> Flaws {
    let id = new_id(step, keys).filter(|id| scene.step_of(id).is_none());
    let is_opened = scene.of_type("OS::Neutron::RBACPolicy").next().is_some();
    let Some(id) = id.filter(|_| !is_opened) else { return Ok(Vec::new()) };
    let is_internal = scene.survey.show(&NETWORKS, id).await?["router:external"] == false;
    Ok(Vec::from_iter(is_internal.then(|| (path(keys), format!("network `{id}` is not external")))))
}

async fn disks(scene: &Scene<'_>, step: &Step<'_>) -> Flaws {
    let mut flaws = Vec::new();
    for (list, index, device) in block_devices(&step.after) {
        let is_root = match list {
            "block_device_mapping" => {
                device["device_name"].str().trim_start_matches("/dev/") == "vda"
            }
            _ => device["boot_index"].is_null() || device["boot_index"].as_i64() == Some(0),
        };
        let Some(id) = device["volume_id"].text().filter(|_| is_root) else { continue };
        let sources = ["image", "snapshot_id", "source_volid", "backup_id"];
        let is_blank = match scene.step_of(id) {
            Some(volume) => volume.is_new() && sources.iter().all(|it| volume.after[*it].is_null()),
            None if is_future(id) => false,
            None => scene.survey.show(&VOLUMES, id).await?["bootable"] == "false",
        };
        let message =
            format!("the server boots from volume {}, which is not bootable", scene.label(id));
        flaws.extend(is_blank.then(|| (item_path(list, index, "volume_id"), message)));
    }
    Ok(flaws)
}

/// Nova chooses a network only if the project can use just one. The server waits for the stack's
/// subnets, so their networks count.
async fn automatic_network(scene: &Scene<'_>, step: &Step<'_>) -> Flaws {
    if !step.after["networks"].is_known() || network_allocation(&step.after) != Some("auto") {
        return Ok(Vec::new());
    }
    let (project, all) =
        (scene.survey.project_id().await?, scene.survey.list(&NETWORKS, &[]).await?);
    let present = all.items().iter().filter(|it| {
        it["shared"] == true || (it["project_id"] == *project && it["admin_state_up"] == true)
    });
    let coming =
        scene.of_type(SUBNET).filter(|it| it.is_certain()).map(|it| it.after["network"].str());
    let coming: std::collections::HashSet<_> = coming.filter(|id| is_future(id)).collect();
    let count = present.count() + coming.len();
    let message = format!("the server could join any of {count} networks; name one in `networks`");
    Ok(Vec::from_iter((count > 1).then(|| (Path::new(), message))))
}
