//! Writes a design as a Heat template, and counts what it should put in the cloud.

use std::collections::BTreeMap;

use calor_engine::Request;
use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::design::{Design, Floating, Port, Server};
use crate::extras::{Extras, VAULT};

const FLAVORS: [&str; 2] = ["m1.tiny", "m1.small"];

const PUBLIC_KEYS: [&str; 2] = [
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC",
];

const MEMBER: &str = "
heat_template_version: wallaby
parameters:
  name: {type: string}
  network: {type: string}
  script: {type: string}
  with_disk: {type: boolean}
conditions:
  with_disk: {get_param: with_disk}
resources:
  port:
    type: OS::Neutron::Port
    properties: {name: {get_param: name}, network: {get_param: network}}
  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: cirros
      flavor: m1.tiny
      networks: [{port: {get_resource: port}}]
      user_data_format: RAW
      user_data: {get_param: script}
  disk:
    type: OS::Cinder::Volume
    condition: with_disk
    properties: {name: {get_param: name}, size: 1}
  attachment:
    type: OS::Cinder::VolumeAttachment
    condition: with_disk
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: disk}}
outputs:
  address: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
";

const HOOKS: &str = "resource_registry: {resources: {barrier_*: {hooks: post-create}}}";

const FILES: [(&str, &str); 3] =
    [("member.yaml", MEMBER), ("vault.yaml", VAULT), ("environment.yaml", HOOKS)];

#[derive(Clone)]
pub(crate) struct Rendered {
    pub template: String,
    pub extras: Extras,
    /// How many of each kind the cloud should gain, counted without the engine.
    pub counts: BTreeMap<&'static str, usize>,
}

struct Writer<'a> {
    design: &'a Design,
    resources: Map<String, Value>,
    outputs: Map<String, Value>,
    counts: BTreeMap<&'static str, usize>,
}

impl Rendered {
    pub(crate) fn new(design: &Design) -> Self {
        let kinds = [
            "networks",
            "subnets",
            "routers",
            "ports",
            "floatingips",
            "security_groups",
            "servers",
            "volumes",
            "keypairs",
        ];
        let counts = kinds.into_iter().map(|kind| (kind, 0)).collect();
        let mut writer = Writer { design, resources: Map::new(), outputs: Map::new(), counts };
        writer.networks();
        writer.firewall();
        for (slot, port) in design.ports.iter().enumerate() {
            port.iter().for_each(|port| writer.port(slot, port));
        }
        if let Some(key) = design.key {
            writer.add(
                "key",
                "Nova::KeyPair",
                json!({"name": "key", "public_key": PUBLIC_KEYS[key]}),
            );
            writer.count("keypairs", 1);
        }
        for (slot, server) in design.servers.iter().enumerate() {
            server.iter().for_each(|server| writer.server(slot, server));
        }
        writer.volumes();
        writer.fleet();
        writer.resources.extend(design.extras.resources());
        design.extras.counts().into_iter().for_each(|(kind, count)| writer.count(kind, count));
        let template = json!({"heat_template_version": "wallaby", "resources": writer.resources, "outputs": writer.outputs});
        Self {
            template: template.to_string(),
            extras: design.extras.clone(),
            counts: writer.counts,
        }
    }

    pub(crate) fn request(&self) -> Request {
        crate::goal(&self.template, &FILES)
    }

    pub(crate) fn without_hooks(&self) -> Request {
        crate::goal(&self.template, &FILES[..2])
    }

    /// As the API takes it.
    pub(crate) fn body(&self) -> Value {
        let files = BTreeMap::from(FILES);
        json!({"template": self.template, "files": files, "environment_files": [FILES[2].0]})
    }

    /// With a resource that fails once some or all of the others are done.
    pub(crate) fn failing(&self, random: &mut Rng) -> Self {
        let mut template: Value = serde_json::from_str(&self.template).unwrap_or_default();
        let names = template["resources"].as_object().into_iter().flat_map(Map::keys);
        let is_last = random.bool();
        let before: Vec<_> = names.filter(|_| is_last || random.bool()).cloned().collect();
        template["resources"]["trap"] = json!({
            "type": "OS::Heat::TestResource",
            "depends_on": before,
            "properties": {"fail": true},
        });
        Self { template: template.to_string(), ..self.clone() }
    }
}

impl Writer<'_> {
    fn networks(&mut self) {
        let router = format!("router_{}", self.design.router_generation);
        let mut is_routed = false;
        for (slot, network) in self.design.networks.iter().enumerate() {
            let Some(network) = network else { continue };
            let (net, subnet) = (self.name("net", slot), self.name("subnet", slot));
            self.add(&net, "Neutron::Net", json!({"name": format!("net{slot}-{}", network.label)}));
            let name_servers: Vec<_> =
                (0..network.name_servers).map(|number| format!("192.0.2.{}", number + 1)).collect();
            let properties = json!({
                "name": format!("subnet{slot}"),
                "network": reference(&net),
                "cidr": format!("{}/24", self.address(slot, 0)),
                // Fixed addresses lie below the pool.
                "allocation_pools": [{"start": self.address(slot, 100), "end": self.address(slot, 200)}],
                "dns_nameservers": name_servers,
            });
            self.add(&subnet, "Neutron::Subnet", properties);
            self.count("networks", 1);
            self.count("subnets", 1);
            if network.routed {
                let properties =
                    json!({"router": reference(&router), "subnet": reference(&subnet)});
                self.add(&format!("interface{slot}"), "Neutron::RouterInterface", properties);
                self.count("ports", 1);
                is_routed = true;
            }
        }
        if is_routed {
            self.add(
                &router,
                "Neutron::Router",
                json!({"name": "gateway", "external_gateway_info": {"network": "public"}}),
            );
            self.count("routers", 1);
        }
    }

    fn firewall(&mut self) {
        let Some(firewall) = &self.design.firewall else { return };
        let name = format!("firewall_{}", firewall.generation);
        let rule =
            |port: u8| json!({"protocol": "tcp", "port_range_min": port, "port_range_max": port});
        let rules: Vec<_> =
            (0..3).filter(|bit| firewall.open >> bit & 1 == 1).map(|bit| rule(20 + bit)).collect();
        self.add(&name, "Neutron::SecurityGroup", json!({"name": "firewall", "rules": rules}));
        self.count("security_groups", 1);
        if let Some(number) = firewall.separate_rule {
            let mut properties = rule(80 + number);
            properties["security_group"] = reference(&name);
            self.add("rule", "Neutron::SecurityGroupRule", properties);
        }
    }

    fn port(&mut self, slot: usize, port: &Port) {
        let name = format!("port{slot}_{}", port.generation);
        let groups = self.design.firewall.iter().filter(|_| port.guarded);
        let groups: Vec<_> = groups
            .map(|firewall| reference(&format!("firewall_{}", firewall.generation)))
            .collect();
        let mut properties = json!({"name": format!("port{slot}"), "network": reference(&self.name("net", port.network)), "security_groups": groups});
        if let Some(host) = port.host {
            properties["fixed_ips"] = json!([{"ip_address": self.address(port.network, 10 + 2 * slot + usize::from(host))}]);
        }
        self.add(&name, "Neutron::Port", properties);
        self.count("ports", 1);

        let floating = format!("floating{slot}");
        let mut properties = json!({"floating_network": "public"});
        match port.floating {
            Floating::None => return,
            Floating::Unattached => {}
            Floating::ByProperty => properties["port_id"] = reference(&name),
            Floating::ByAssociation => {
                let properties =
                    json!({"floatingip_id": reference(&floating), "port_id": reference(&name)});
                self.add(
                    &format!("association{slot}"),
                    "Neutron::FloatingIPAssociation",
                    properties,
                );
            }
        }
        self.add(&floating, "Neutron::FloatingIP", properties);
        self.output(&floating, "floating_ip_address");
        self.count("floatingips", 1);
    }

    fn server(&mut self, slot: usize, server: &Server) {
        let (name, script) = (format!("server{slot}"), format!("script{slot}"));
        self.add(
            &script,
            "Heat::SoftwareConfig",
            json!({"config": format!("#!/bin/sh\necho {}\n", server.script)}),
        );
        let port = self.design.ports[slot].iter().filter(|_| server.uses_port);
        let mut networks: Vec<_> = port
            .map(|port| json!({"port": reference(&format!("port{slot}_{}", port.generation))}))
            .collect();
        for (number, interface) in server.interfaces.iter().enumerate() {
            let mut entry = match interface.by_subnet {
                true => json!({"subnet": reference(&self.name("subnet", interface.network))}),
                false => json!({"network": reference(&self.name("net", interface.network))}),
            };
            if interface.fixed {
                entry["fixed_ip"] = self.address(interface.network, 30 + 2 * slot + number).into();
            }
            networks.push(entry);
        }
        let metadata: Map<_, _> = (0..server.metadata)
            .map(|number| (format!("key{number}"), server.metadata.to_string().into()))
            .collect();
        let mut properties = json!({
            "name": name,
            "image": "cirros",
            "flavor": FLAVORS[server.flavor],
            "networks": networks,
            "metadata": metadata,
            "user_data_format": "RAW",
            "user_data": reference(&script),
            "user_data_update_policy": if server.rebuilds { "REBUILD" } else { "REPLACE" },
        });
        if server.keyed {
            properties["key_name"] = reference("key");
        }
        self.add(&name, "Nova::Server", properties);
        self.output(&name, "networks");
        self.count("servers", 1);
        self.count("ports", server.interfaces.len());
    }

    fn volumes(&mut self) {
        for (slot, volume) in self.design.volumes.iter().enumerate() {
            let Some(volume) = volume else { continue };
            let name = format!("volume{slot}");
            self.add(
                &name,
                "Cinder::Volume",
                json!({"name": format!("{name}-{}", volume.label), "size": volume.size}),
            );
            self.count("volumes", 1);
            if let Some(server) = volume.server {
                let properties = json!({"volume_id": reference(&name), "instance_uuid": reference(&format!("server{server}"))});
                self.add(&format!("attachment{slot}"), "Cinder::VolumeAttachment", properties);
            }
        }
    }

    fn fleet(&mut self) {
        let Some(fleet) = &self.design.fleet else { return };
        let member = json!({
            "name": "member%index%",
            "network": reference(&self.name("net", fleet.network)),
            "script": format!("echo {}", fleet.script),
            "with_disk": fleet.with_disks,
        });
        let properties = json!({"count": fleet.count, "resource_def": {"type": "member.yaml", "properties": member}});
        self.add("fleet", "Heat::ResourceGroup", properties);
        if let Some(in_service) = fleet.rolling {
            let policy =
                json!({"max_batch_size": 2, "min_in_service": in_service, "pause_time": 1});
            self.resources["fleet"]["update_policy"] = json!({"rolling_update": policy});
        }
        self.output("fleet", "address");
        let count = usize::from(fleet.count);
        self.count("servers", count);
        self.count("ports", count);
        self.count("volumes", count * usize::from(fleet.with_disks));
    }

    fn name(&self, kind: &str, network: usize) -> String {
        format!("{kind}{network}_{}", self.generation(network))
    }

    /// Each generation of a network has a range of its own, as a router takes no overlap.
    fn address(&self, network: usize, host: usize) -> String {
        format!("10.{}.{}.{host}", network + 1, self.generation(network))
    }

    fn generation(&self, network: usize) -> u8 {
        self.design.networks[network].as_ref().map_or(0, |network| network.generation)
    }

    fn add(&mut self, name: &str, type_name: &str, properties: Value) {
        self.resources.insert(
            name.to_owned(),
            json!({"type": format!("OS::{type_name}"), "properties": properties}),
        );
    }

    fn output(&mut self, resource: &str, attribute: &str) {
        self.outputs
            .insert(resource.to_owned(), json!({"value": {"get_attr": [resource, attribute]}}));
    }

    fn count(&mut self, kind: &'static str, more: usize) {
        *self.counts.entry(kind).or_default() += more;
    }
}

fn reference(name: &str) -> Value {
    json!({"get_resource": name})
}
