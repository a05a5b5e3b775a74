//! Servers, with their ports, volumes and groups.

use std::collections::{HashMap, HashSet};

use calor_model::Value;
use serde_json::Value as Json;

use super::networks::Layout;
use super::stacks::attachment_of;
use super::storage;
use super::survey::{Kind, Survey, omit};
use crate::cloud::{Items, Outcome, Text};

const SERVER: Kind = ("OS::Nova::Server", "server");
const GROUP: Kind = ("OS::Nova::ServerGroup", "server group");
const ATTACHMENT: Kind = ("OS::Cinder::VolumeAttachment", "attachment");
const ATTACHED: &str = "os-extended-volumes:volumes_attached";
const ZONE: &str = "OS-EXT-AZ:availability_zone";

/// What a server is joined to.
struct Surroundings<'a> {
    layout: &'a Layout,
    default_group: &'a str,
    ports: HashMap<&'a str, Vec<&'a Json>>,
    /// By the port that each leads to.
    floating_ips: HashMap<&'a str, &'a str>,
    /// By member.
    groups: HashMap<&'a str, &'a str>,
    volumes: HashMap<&'a str, &'a Json>,
    has_zones: bool,
}

pub(super) async fn read(survey: &mut Survey<'_>, layout: &Layout, default_group: &str) -> Outcome {
    let groups = survey.list(GROUP, "").await?;
    let (mut servers, mut of_stacks) = (Vec::new(), Vec::new());
    for server in survey.list(SERVER, "").await? {
        if survey.claim(&server) { &mut servers } else { &mut of_stacks }.push(server);
    }
    let stacks_servers: HashSet<_> = of_stacks.iter().map(|it| it["id"].str()).collect();
    for group in &groups {
        // It has no room for a marker, so its members tell whose it is.
        let is_stacks = group["members"].items().iter().any(|it| stacks_servers.contains(it.str()));
        if !is_stacks && survey.claim(group) {
            let policy = group.get("policy").unwrap_or(&group["policies"][0]);
            survey.add(GROUP, group, |it| it.with("policies", Value::list([policy])))?;
        }
    }
    let volumes = storage::read_volumes(survey, &stacks_servers).await?;

    let mut ports = HashMap::<_, Vec<_>>::new();
    for port in &layout.ports {
        let (owner, device) = (port["device_owner"].str(), port["device_id"].str());
        if owner.starts_with("compute:") && !device.is_empty() {
            ports.entry(device).or_default().push(port);
        } else if owner.is_empty() && survey.claim(port) {
            layout.add_port(survey, port, default_group)?;
            survey.join(port["id"].str(), port["network_id"].str());
        }
    }
    let members = groups.iter().flat_map(|group| {
        group["members"].items().iter().map(|member| (member.str(), group["id"].str()))
    });
    let around = Surroundings {
        layout,
        default_group,
        ports,
        floating_ips: layout
            .floating_ips
            .iter()
            .map(|it| (it["port_id"].str(), it["id"].str()))
            .collect(),
        groups: members.collect(),
        volumes: volumes.iter().map(|it| (it["id"].str(), it)).collect(),
        has_zones: servers.iter().any(|it| it[ZONE] != servers[0][ZONE]),
    };
    servers.iter().try_for_each(|server| around.add(survey, server))
}

impl Surroundings<'_> {
    fn add(&self, survey: &mut Survey<'_>, item: &Json) -> Outcome {
        let (id, ports) = (item["id"].str(), self.ports_of(item));
        // Nova deletes a port of its own when it is detached, so no resource should stand for that.
        let is_inline = ports.iter().all(|port| {
            self.is_novas(survey, port) && port["security_groups"] == ports[0]["security_groups"]
        });
        let mut networks = Vec::new();
        for port in &ports {
            if !is_inline && survey.claim(port) {
                self.layout.add_port(survey, port, self.default_group)?;
            }
            let named = || Value::map([("port", port["id"].str())]);
            networks.push(if is_inline { self.entry(survey, port) } else { named() });
        }
        if networks.is_empty() {
            networks.push(Value::map([("allocate_network", "none")]));
        }
        let groups = ports.first().filter(|_| is_inline).map(|port| &port["security_groups"]);
        let groups = groups.filter(|it| !it.items().iter().all(|id| id == self.default_group));
        let root = self.root_volume(item);
        let boot = root.map(|root| {
            let goes = Value::from(root["delete_on_termination"] == true);
            let volume = Value::from(&root["id"]);
            Value::list([Value::map([("volume_id", volume), ("delete_on_termination", goes)])])
        });
        let added = [
            ("flavor", item["flavor"]["id"].text().into()),
            ("image", item["image"]["id"].text().into()),
            ("availability_zone", item[ZONE].text().filter(|_| self.has_zones).into()),
            ("config_drive", item["config_drive"].text().map(|_| true).into()),
            ("block_device_mapping_v2", boot.into()),
            ("networks", networks.into()),
            ("security_groups", groups.into()),
            ("scheduler_hints", self.groups.get(id).map(|it| Value::map([("group", *it)])).into()),
            ("user_data_format", "RAW".into()),
        ];
        let amend = |properties: Value| {
            let told = omit(properties, &["config_drive", "diskConfig", "security_groups"]);
            let added = added.into_iter().filter(|(_, value): &(_, Value)| !value.is_null());
            added.fold(told, |all, (name, value)| all.with(name, value))
        };
        let Some(entry) = survey.add(SERVER, item, amend)? else { return Ok(()) };
        for port in &ports {
            if is_inline && self.floating_ips.contains_key(port["id"].str()) {
                entry.after.extend(self.layout.ways_out(port));
            } else if !is_inline && port["name"].text().is_none() {
                let port = port["id"].str();
                entry.notes.push(format!(
                    "if Nova made the port {port}, it deletes that when the server lets go of it"
                ));
            }
        }
        ports.iter().for_each(|port| survey.join(port["id"].str(), id));
        for volume in item[ATTACHED].items() {
            let (is_root, volume) = (root == Some(volume), volume["id"].str());
            let link = format!("{id}:{volume}");
            let is_held = survey.is_held(&link) || survey.is_held(&attachment_of(volume));
            survey.join(volume, id);
            if !is_root && !is_held && survey.has(volume) {
                let label = survey.label(volume).to_owned();
                let properties = Value::map([("instance_uuid", id), ("volume_id", volume)]);
                survey.add_as(ATTACHMENT, &link, &label, properties);
                survey.join(&link, id);
            }
        }
        Ok(())
    }

    /// In the order in which the server shows them.
    fn ports_of(&self, item: &Json) -> Vec<&Json> {
        let mut ports = self.ports.get(item["id"].str()).cloned().unwrap_or_default();
        let addresses = item["addresses"].as_object().into_iter().flat_map(|it| it.values());
        let macs: Vec<_> =
            addresses.flat_map(Items::items).map(|it| &it["OS-EXT-IPS-MAC:mac_addr"]).collect();
        ports.sort_by_key(|port| {
            macs.iter().position(|mac| **mac == port["mac_address"]).unwrap_or(usize::MAX)
        });
        ports
    }

    /// Whether the port is as Nova makes them.
    fn is_novas(&self, survey: &Survey<'_>, port: &Json) -> bool {
        let is_guarded =
            !port["security_groups"].items().is_empty() || port["port_security_enabled"] != true;
        ["name", "description", "qos_policy_id"].iter().all(|key| port[key].text().is_none())
            && ["tags", "allowed_address_pairs"].iter().all(|key| port[key].items().is_empty())
            && !port["fixed_ips"].items().is_empty()
            && is_guarded
            && self.layout.has_usual_security(port)
            && !survey.is_held(port["id"].str())
    }

    /// An entry of `networks` that stands for a port of Nova's.
    fn entry(&self, survey: &Survey<'_>, port: &Json) -> Value {
        let mut fixed = port["fixed_ips"].items().iter();
        let fixed = fixed
            .find(|it| !self.layout.is_automatic(it["subnet_id"].str()))
            .unwrap_or(&Json::Null);
        let (subnet, floating_ip) =
            (fixed["subnet_id"].text(), self.floating_ips.get(port["id"].str()).copied());
        let entry = [
            ("network", port["network_id"].text()),
            ("subnet", floating_ip.and(subnet)),
            (
                "fixed_ip",
                fixed["ip_address"].text().filter(|_| subnet.is_some_and(|it| survey.has(it))),
            ),
            ("floating_ip", subnet.and(floating_ip)),
        ];
        Value::map(entry.into_iter().filter_map(|(key, value)| Some((key, value?))))
    }

    /// The attachment that a server with no image boots from.
    fn root_volume<'i>(&self, item: &'i Json) -> Option<&'i Json> {
        let device = |attached: &&Json| {
            let volume = self.volumes.get(attached["id"].str()).copied().unwrap_or(&Json::Null);
            let own = volume["attachments"].items().iter().find(|it| it["server_id"] == item["id"]);
            (volume["bootable"] != "true", own.map(|it| it["device"].str()))
        };
        item[ATTACHED].items().iter().min_by_key(device).filter(|_| item["image"]["id"].is_null())
    }
}
