//! Whether the ports and volumes that are to be attached are free by then.

use std::collections::HashMap;

use calor_model::Value;
use calor_openstack::collections::{PORTS, VOLUMES};
use futures_util::future::join_all;

use super::scene::{Path, Scene, Step, is_future, item_path, path};
use super::survey::Answer;
use super::{ATTACHMENT, INTERFACE, SERVER};
use crate::cloud::{Items, Text};
use crate::nova::{block_devices, network_entries};

/// A port or a volume, and where a resource names it.
struct Hold<'a> {
    is_volume: bool,
    id: &'a str,
    path: Path,
}

pub(super) async fn check(scene: &Scene<'_>) {
    let mut givers: HashMap<&str, Vec<&Step<'_>>> = HashMap::new();
    let mut takers: HashMap<&str, &Step<'_>> = HashMap::new();
    let mut takings = Vec::new();
    for step in &scene.steps {
        let [before, after] = [&step.before, &step.after].map(|it| holds(step.type_name, it));
        let lacks = |holds: &[Hold<'_>], id: &str| holds.iter().all(|hold| hold.id != id);
        let given = before.iter().map(|hold| hold.id).filter(|id| lacks(&after, id));
        // What an unfinished change has attached is not known.
        let is_unsettled = !step.is_new() && !step.prospect.is_certain;
        for id in given.chain((step.is_deletion() || is_unsettled).then_some(&*step.id)) {
            givers.entry(id).or_default().push(step);
        }
        for hold in after.into_iter().filter(|hold| step.is_certain() && lacks(&before, hold.id)) {
            takings.push((step, takers.insert(hold.id, step), hold));
        }
    }
    let givers = &givers;
    let checks = takings.into_iter().map(|(step, rival, hold)| async move {
        let is_freed =
            |id: &str| givers.get(id).into_iter().flatten().any(|it| it.may_precede(step));
        let flaw = flaw(scene, step, rival, &hold, is_freed).await;
        if let Some(message) = scene.heard("what is attached", flaw).flatten() {
            scene.refuse(step, hold.path, message);
        }
    });
    join_all(checks).await;
}

fn holds<'a>(type_name: &str, properties: &'a Value) -> Vec<Hold<'a>> {
    let hold = |is_volume, id: &'a Value, path| Some(Hold { is_volume, id: id.text()?, path });
    match type_name {
        SERVER => {
            let ports = network_entries(properties).iter().enumerate();
            let ports =
                ports.map(|(at, it)| hold(false, &it["port"], item_path("networks", at, "port")));
            let volumes = block_devices(properties).map(|(list, at, it)| {
                hold(true, &it["volume_id"], item_path(list, at, "volume_id"))
            });
            ports.chain(volumes).flatten().collect()
        }
        ATTACHMENT => Vec::from_iter(hold(true, &properties["volume_id"], path(&["volume_id"]))),
        INTERFACE | "Calor::ServerInterface" => {
            Vec::from_iter(hold(false, &properties["port"], path(&["port"])))
        }
        _ => Vec::new(),
    }
}

/// `rival` is an earlier step that takes the same.
async fn flaw(
    scene: &Scene<'_>,
    step: &Step<'_>,
    rival: Option<&Step<'_>>,
    &Hold { is_volume, id, .. }: &Hold<'_>,
    is_freed: impl Fn(&str) -> bool,
) -> Answer<Option<String>> {
    let (noun, collection) = if is_volume { ("volume", &VOLUMES) } else { ("port", &PORTS) };
    let (name, own) = (scene.label(id), scene.step_of(id));
    if is_freed(id) && rival.is_none() {
        return Ok(None);
    }
    let item = match is_future(id) {
        true => Default::default(),
        false => scene.survey.show(collection, id).await?,
    };
    let may_be_shared = item["multiattach"] == true
        || own.is_some_and(|it| it.after["volume_type"] != it.before["volume_type"]);
    if let Some(rival) = rival.filter(|_| !may_be_shared) {
        return Ok(Some(match std::ptr::eq(rival, step) {
            true => format!("{noun} {name} is named twice"),
            false => format!("`{}` takes {noun} {name} too", rival.prospect.address),
        }));
    }
    let servers = item["attachments"].items().iter().map(|it| &it["server_id"]);
    let mut users = servers.chain([&item["device_id"]]).filter_map(Text::text);
    let is_changed = own.is_some_and(|it| it.after["device_id"] != it.before["device_id"]);
    let Some(user) = users.find(|user| *user != step.id && !is_freed(user)) else {
        return Ok(None);
    };
    let why = match step.prospect.replaces && step.type_name == SERVER && is_volume {
        true => ". A server that is retained gives no volume to its replacement",
        false => "",
    };
    Ok((!may_be_shared && !is_changed).then(|| format!("{noun} {name} is attached to {user}{why}")))
}
