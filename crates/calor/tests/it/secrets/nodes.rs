//! A blueprint's nodes are rewritten as resources, and the marks must come along.

use super::{Probe, assert_clean, assert_state_is_clean};
use crate::Project;

const BLUEPRINT: &str = "
tosca_definitions_version: cloudify_dsl_1_4
imports: [cloudify/types/types.yaml, plugin:cloudify-openstack-plugin, plugin:cloudify-utilities-plugin]
dsl_definitions:
  - &s {get_secret: q}
  - &keyed {get_secret: [json, keyed]}
node_templates:
  net: {type: cloudify.openstack.nodes.Network, properties: {resource_id: *s}}
  subnet:
    type: cloudify.openstack.nodes.Subnet
    properties: {subnet: {name: *s, cidr: 10.9.0.0/24, ip_version: 4}}
    relationships: [{type: rel.contained_in, target: net}]
  router: {type: cloudify.openstack.nodes.Router, properties: {router: {name: *s}}}
  web:
    type: cloudify.openstack.nodes.SecurityGroup
    properties: {resource_id: *s, description: *s, rules: [{port: 80, description: *s}]}
  key:
    type: cloudify.openstack.nodes.KeyPair
    properties: {resource_id: *s, private_key_path: {concat: [keys/, *s, .pem]}}
  host:
    type: cloudify.openstack.nodes.Server
    properties: {resource_id: *s, image: cirros, flavor: m1.small, server: {meta: *keyed, userdata: *s}}
    relationships:
      - {type: rel.depends_on, target: net}
      - {type: rel.depends_on, target: subnet}
      - {type: cloudify.openstack.server_connected_to_keypair, target: key}
      - {type: cloudify.openstack.server_connected_to_security_group, target: web}
  disk: {type: cloudify.nodes.openstack.Volume, properties: {resource_config: {size: 1, name: *s, kwargs: {metadata: *keyed}}}}
  found:
    type: cloudify.nodes.openstack.SecurityGroup
    properties: {use_external_resource: true, create_if_missing: true, resource_config: {name: {concat: [*s, '2']}}}
  init:
    type: cloudify.nodes.CloudInit.CloudConfig
    properties: {encode_base64: true, resource_config: {runcmd: [*s], users: *keyed}}
  second:
    type: cloudify.nodes.openstack.Server
    properties:
      resource_config: {name: *s, image_id: cirros, flavor_id: m1.small, metadata: {a: *s}, user_data: {get_attribute: [init, cloud_config]}}
    relationships: [{type: rel.connected_to, target: net}, {type: rel.depends_on, target: subnet}, {type: rel.depends_on, target: init}]
outputs:
  names: {value: [{get_attribute: [net, external_name]}, {get_attribute: [disk, name]}, {get_attribute: [key, external_id]}]}
  networks: {value: [{get_attribute: [host, networks]}, {get_attribute: [host, server]}, {get_attribute: [second, server]}]}
  init: {value: {get_attribute: [init, json_config]}}";

#[test]
fn no_node_of_a_blueprint_shows_a_secret() {
    let (probe, project) = (Probe::new(), Project::new());
    project.write("b.yaml", BLUEPRINT.replace("rel.", "cloudify.relationships."));
    let secrets = serde_json::json!({"q": probe.plain, "json": {"keyed": {&probe.plain: "a"}}});
    project.write("s.json", secrets.to_string());
    let up = "up s --sandbox -y -t b.yaml --secrets s.json --log trace";
    for line in [up, "show s", "output s", "drift s", "events s", "state export s", "down s -y"] {
        let run = project.succeed(&format!("{line} --state state"));
        assert_clean(&probe, line, &(run.stdout + &run.stderr));
    }
    assert_state_is_clean(&probe, &project.path("state"));
}
