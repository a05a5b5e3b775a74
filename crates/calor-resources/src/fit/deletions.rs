//! Whether what is to be deleted is free by then.

use std::collections::{HashMap, HashSet};

use calor_model::Problem;
use calor_openstack::collections::{PORTS, SNAPSHOTS, VOLUMES};
use futures_util::future::join_all;
use serde_json::Value as Json;

use super::scene::{Path, Scene, Step};
use super::survey::Answer;
use super::{ATTACHMENT, SUBNET, VOLUME};
use crate::cloud::{Items, Text};

const NETWORK: &str = "OS::Neutron::Net";
const GROUP: &str = "OS::Neutron::SecurityGroup";
/// Other services make ports and servers that no record names.
const PLAIN: [&str; 4] = ["OS::Neutron::", "OS::Nova::", "OS::Cinder::", "Calor::"];
const ADDRESSING: &[&str] = &["fixed_ips", "no_fixed_ips", "networks", "value_specs"];
const GROUPING: &[&str] = &["security_groups", "port_security_enabled", "networks", "value_specs"];

/// What the operation changes or deletes.
struct Changes<'a> {
    by_id: HashMap<&'a str, Vec<&'a Step<'a>>>,
    /// The volumes and ports of the links among them.
    unlinked: HashSet<&'a str>,
    is_plain: bool,
}

pub(super) async fn check(scene: &Scene<'_>) {
    let changes = &Changes::of(scene);
    let all = scene.steps.iter().chain(&scene.endings);
    let deletions =
        all.filter(|it| it.is_deletion() && it.prospect.is_certain && !it.id.is_empty());
    join_all(deletions.map(|step| async move {
        let holder = match step.type_name {
            VOLUME => volume_holder(scene, changes, &step.id).await,
            NETWORK | SUBNET | GROUP if changes.is_plain => port_holder(scene, changes, step).await,
            _ => return,
        };
        if let Some((why, hint)) = scene.heard("the deletions", holder).flatten() {
            let message =
                format!("the present `{}` cannot be deleted: {why}", step.prospect.address);
            scene.object(step, Problem::error(Path::new(), message).with_hint(hint.to_owned()));
        }
    }))
    .await;
}

impl<'a> Changes<'a> {
    fn of(scene: &'a Scene<'a>) -> Self {
        let mut changes = Self { by_id: HashMap::new(), unlinked: HashSet::new(), is_plain: true };
        for step in scene.steps.iter().chain(&scene.endings).filter(|step| !step.is_new()) {
            changes.by_id.entry(&step.id).or_default().push(step);
            changes.is_plain &= PLAIN.iter().any(|prefix| step.type_name.starts_with(prefix));
            let link = if step.type_name == ATTACHMENT { "volume_id" } else { "port" };
            changes.unlinked.extend(step.before[link].text());
        }
        changes
    }

    /// Whether it is deleted, or one of the properties may change.
    fn alters(&self, id: &Json, properties: &[&str]) -> bool {
        self.by_id.get(id.str()).into_iter().flatten().any(|step| {
            !step.is_certain() || properties.iter().any(|it| step.before[*it] != step.after[*it])
        })
    }
}

/// Why it is held, and what to do about that.
type Holder = Answer<Option<(String, &'static str)>>;

async fn volume_holder(scene: &Scene<'_>, changes: &Changes<'_>, id: &str) -> Holder {
    let filter = [("volume_id", id)];
    let (volume, snapshots) =
        tokio::try_join!(scene.survey.show(&VOLUMES, id), scene.survey.list(&SNAPSHOTS, &filter))?;
    let mut servers = volume["attachments"].items().iter().map(|it| &it["server_id"]);
    if let Some(server) = servers.find(|server| !changes.alters(server, &[]))
        && volume["status"] == "in-use"
        && !changes.unlinked.contains(id)
    {
        let why = format!("it is attached to server {}", server.str());
        return Ok(Some((why, "detach it, or keep it with `calor forget`")));
    }
    let mut snapshots = snapshots.items().iter();
    Ok(snapshots.find(|it| it["volume_id"] == id && it["status"] == "available").map(|it| {
        let why = format!("it has the snapshot {}", it["id"].str());
        (why, "delete its snapshots, or keep it with `calor forget`")
    }))
}

async fn port_holder(scene: &Scene<'_>, changes: &Changes<'_>, step: &Step<'_>) -> Holder {
    let id = &*step.id;
    let (filter, properties) = match (step.type_name, step.before["network"].text()) {
        (GROUP, _) => (("security_groups", id), GROUPING),
        (NETWORK, _) => (("network_id", id), ADDRESSING),
        // Neutron takes back the addresses that ports gave themselves.
        _ if matches!(step.before["ipv6_address_mode"].str(), "slaac" | "dhcpv6-stateless") => {
            return Ok(None);
        }
        (_, Some(network)) => (("network_id", network), ADDRESSING),
        (_, None) => return Ok(None),
    };
    let holds = |port: &Json| match step.type_name {
        GROUP => port["security_groups"].items().iter().any(|it| it == id),
        NETWORK => port["network_id"] == id,
        _ => port["fixed_ips"].items().iter().any(|it| it["subnet_id"] == id),
    };
    let stays = |port: &Json| {
        let owner = port["device_owner"].str();
        (owner.is_empty() || owner.starts_with("compute:"))
            && !changes.alters(&port["id"], properties)
            && !changes.alters(&port["device_id"], properties)
            && !changes.unlinked.contains(port["id"].str())
    };
    let ports = scene.survey.list(&PORTS, &[filter]).await?;
    Ok(ports.items().iter().find(|port| holds(port) && stays(port)).map(|port| {
        let hint = match step.type_name {
            SUBNET => "a port or a server of the stack moves to a new subnet only if it names it",
            _ => "take the port off it first",
        };
        (format!("port {} still uses it", port["id"].str()), hint)
    }))
}
