use std::os::unix::fs::PermissionsExt;

use calor_sandbox::Account;
use serde_json::{Value as Json, json};

use super::{project, read};
use crate::clouds::Cloud;

const UP: &str = "up s --os-cloud sandbox -y -t b.yaml";

const VERSION_2: &str = "
inputs: {web_port: {type: integer, default: 80}}
node_templates:
  outside: {type: cloudify.openstack.nodes.Network, properties: {use_external_resource: true, resource_id: public}}
  net: {type: cloudify.openstack.nodes.Network, properties: {network: {mtu: 1300}}}
  router: {type: cloudify.openstack.nodes.Router, relationships: [{type: rel.connected_to, target: outside}]}
  subnet:
    type: cloudify.openstack.nodes.Subnet
    properties: {subnet: {cidr: 10.9.0.0/24, ip_version: 4}}
    relationships:
      - {type: rel.contained_in, target: net}
      - {type: cloudify.openstack.subnet_connected_to_router, target: router}
  web:
    type: cloudify.openstack.nodes.SecurityGroup
    properties: {resource_id: web, disable_default_egress_rules: true, rules: [{port: {get_input: web_port}}]}
  extra: {type: cloudify.openstack.nodes.SecurityGroup}
  port:
    type: cloudify.openstack.nodes.Port
    properties: {fixed_ip: 10.9.0.7}
    relationships:
      - {type: rel.contained_in, target: net}
      - {type: rel.depends_on, target: subnet}
      - {type: cloudify.openstack.port_connected_to_security_group, target: web}
  address: {type: cloudify.openstack.nodes.FloatingIP, relationships: [{type: rel.connected_to, target: outside}]}
  key: {type: cloudify.openstack.nodes.KeyPair, properties: {private_key_path: ~/keys/k.pem}}
  apart: {type: cloudify.openstack.nodes.ServerGroup, properties: {policy: anti-affinity}}
  host:
    type: cloudify.openstack.nodes.Server
    properties: {image: cirros, flavor: m1.small, server: {meta: {role: web}}}
    relationships:
      - {type: rel.depends_on, target: net}
      - {type: cloudify.openstack.server_connected_to_port, target: port}
      - {type: cloudify.openstack.server_connected_to_keypair, target: key}
      - {type: cloudify.openstack.server_connected_to_server_group, target: apart}
      - {type: cloudify.openstack.server_connected_to_security_group, target: extra}
      - {type: cloudify.openstack.server_connected_to_floating_ip, target: address}
  disk:
    type: cloudify.openstack.nodes.Volume
    properties: {volume: {size: 1}}
    relationships: [{type: cloudify.openstack.volume_attached_to_server, target: host}]
outputs:
  ip: {value: {get_attribute: [host, ip]}}
  name: {value: {get_attribute: [net, external_name]}}
  id: {value: {get_attribute: [net, node_instance_id]}}
  device: {value: {get_attribute: [disk, device_name]}}";

const VERSION_3: &str = "
node_templates:
  net: {type: cloudify.nodes.openstack.Network, properties: {use_external_resource: true, resource_config: {name: private}}}
  group:
    type: cloudify.nodes.openstack.SecurityGroup
    properties: {use_external_resource: true, create_if_missing: true, resource_config: {name: new}}
  rule:
    type: cloudify.nodes.openstack.SecurityGroupRule
    properties: {resource_config: {direction: ingress, security_group_id: {get_attribute: [group, id]}}}
  root:
    type: cloudify.nodes.openstack.Volume
    properties: {resource_config: {size: 1, imageRef: cirros}}
  host:
    type: cloudify.nodes.openstack.Server
    properties: {resource_config: {flavor_id: m1.small, user_data: hello}}
    relationships:
      - {type: rel.connected_to, target: net}
      - {type: rel.connected_to, target: group}
      - {type: rel.depends_on, target: root}
  second:
    type: cloudify.nodes.openstack.Port
    relationships:
      - {type: rel.connected_to, target: net}
      - {type: rel.openstack.port_connected_to_server, target: host}";

fn held(cloud: &Cloud, collection: &str) -> Vec<Json> {
    cloud.sandbox.inventory(Account::Member).unwrap().remove(collection).unwrap()
}

#[track_caller]
fn item(cloud: &Cloud, collection: &str, key: &str, value: &str) -> Json {
    held(cloud, collection).into_iter().find(|it| it[key] == value).unwrap()
}

fn counts(cloud: &Cloud) -> Vec<(String, usize)> {
    let inventory = cloud.sandbox.inventory(Account::Member).unwrap();
    inventory.into_iter().map(|(name, items)| (name.to_owned(), items.len())).collect()
}

#[test]
fn version_2_is_installed_updated_and_uninstalled() {
    let project = project(VERSION_2);
    let cloud = Cloud::start(&project);
    let before = counts(&cloud);
    project.succeed(UP);

    let outputs = project.json("output s");
    assert_eq!([&outputs["ip"], &outputs["device"]], ["10.9.0.7", "/dev/vdb"]);
    assert_eq!(outputs["name"], format!("network_s_{}", outputs["id"].as_str().unwrap()));
    assert_eq!(item(&cloud, "networks", "name", outputs["name"].as_str().unwrap())["mtu"], 1300);
    let rules = item(&cloud, "security_groups", "name", "web")["security_group_rules"].take();
    let [rule] = &rules.as_array().unwrap()[..] else { panic!("{rules}") };
    assert_eq!(
        json!([rule["protocol"], rule["port_range_max"], rule["remote_ip_prefix"]]),
        json!(["tcp", 80, "0.0.0.0/0"])
    );
    let port = item(&cloud, "ports", "id", &project.physical_id("s", "port"));
    assert_eq!(port["security_groups"].as_array().unwrap().len(), 2);
    assert_eq!(held(&cloud, "floatingips")[0]["port_id"], port["id"]);
    let key = std::fs::metadata(project.path("home/keys/k.pem")).unwrap();
    assert_eq!(key.permissions().mode() & 0o777, 0o600);

    let requests = cloud.sandbox.request_count();
    assert_eq!(project.changes("plan s -t b.yaml --offline"), [""; 0]);
    assert_eq!(cloud.sandbox.request_count(), requests);
    let looked = project.json("plan s -t b.yaml");
    assert_eq!([&looked["changes"], &looked["drift"]], [&json!([]); 2]);
    assert_eq!(project.changes("drift s"), [""; 0]);
    assert_eq!(project.changes("plan s --parameter web_port=443"), ["update web"]);
    project.succeed("up s -y --parameter web_port=443");
    project.succeed("down s -y");
    assert_eq!(counts(&cloud), before);
    assert!(!project.path("home/keys/k.pem").exists());
}

#[test]
fn version_3_finds_what_exists_and_makes_what_is_missing() {
    let project = project(VERSION_3);
    let cloud = Cloud::start(&project);
    let before = counts(&cloud);
    project.succeed(UP);

    let server = held(&cloud, "servers").remove(0);
    assert!(server["name"].as_str().unwrap().starts_with("server-s-host-"));
    assert_eq!(held(&cloud, "volumes")[0]["attachments"][0]["server_id"], server["id"]);
    let second = item(&cloud, "ports", "id", &project.physical_id("s", "second"));
    assert_eq!([&second["device_id"], &second["security_groups"]], [&server["id"], &json!([])]);
    let rule = item(&cloud, "security_group_rules", "id", &project.physical_id("s", "rule"));
    assert_eq!(rule["protocol"], "0", "a rule that names no protocol is for any");
    assert_eq!(project.changes("plan s -t b.yaml"), [""; 0]);
    assert_eq!(project.changes("drift s"), [""; 0]);
    project.succeed("down s -y");
    assert_eq!(counts(&cloud), before);
}

#[test]
fn an_external_resource_that_is_not_there_refuses_the_plan() {
    let project = project(&VERSION_3.replace("name: private", "name: absent"));
    let run = project.run("plan s --sandbox -t b.yaml");
    assert!(
        run.code == Some(1) && run.stderr.contains("`absent`") && run.stderr.contains("b.yaml:4"),
        "{run}"
    );
}

#[test]
fn a_blueprint_may_name_its_own_cloud() {
    let project = project("
inputs: {url: {}, user: {}, project: {}}
node_templates:
  net:
    type: cloudify.nodes.openstack.Network
    properties:
      client_config:
        {auth_url: {get_input: url}, username: {get_input: user}, password: {get_secret: word}, project_name: {get_input: project}}");
    let cloud = Cloud::start(&project);
    std::fs::remove_file(project.path("clouds.yaml")).unwrap();
    let account = cloud.sandbox.credentials(Account::Member);
    let inputs =
        json!({"url": account.auth_url, "user": account.username, "project": account.project_name});
    project
        .write("i.json", inputs.to_string())
        .write("secrets.json", json!({"word": account.password}).to_string());
    let before = counts(&cloud);
    let run = project.succeed("up s -y -t b.yaml -i i.json --secrets secrets.json");
    assert!(run.to_string().contains("the blueprint's own cloud http://[HOST]/identity"), "{run}");
    assert_ne!(counts(&cloud), before);
    project.succeed("down s -y");
    assert_eq!(counts(&cloud), before);
}

#[test]
fn a_key_file_that_is_someone_elses_is_left_alone() {
    let project = project("
node_templates:
  key:
    type: cloudify.keys.nodes.RSAKey
    properties: {resource_config: {bits: 1024, key_name: k, private_key_path: id, public_key_path: id.pub}}
outputs: {public: {value: {get_secret: k_public}}}");
    project.write("id.pub", "mine");
    let run = project.run("up s --sandbox -y -t b.yaml");
    assert!(run.code == Some(1) && run.stderr.contains("calor did not write it"), "{run}");
    assert_eq!(read(&project, "id.pub"), "mine");
    std::fs::remove_file(project.path("id.pub")).unwrap();
    project.succeed("up s -y");
    assert_eq!(project.json("output s")["public"], read(&project, "id.pub"));
    project.write("id", "changed");
    project.succeed("down s -y");
    assert_eq!((read(&project, "id"), project.path("id.pub").exists()), ("changed".into(), false));
}

#[test]
fn a_blueprint_cannot_redirect_the_users_credentials() {
    let project = project("");
    let cloud = Cloud::start(&project);
    let account = cloud.sandbox.credentials(Account::Member);
    let (keystone, user, password) = (account.auth_url, account.username, account.password);
    let nova = keystone.replace("identity/v3", "compute/v2.1");
    let variables = format!(
        "OS_AUTH_URL={keystone} OS_USERNAME={user} OS_PASSWORD={password} OS_PROJECT_NAME={user} \
         OS_USER_DOMAIN_NAME=Default OS_PROJECT_DOMAIN_NAME=Default"
    );
    for (setting, allowance) in [
        (format!("nova_url: '{nova}'"), format!("OS_COMPUTE_ENDPOINT_OVERRIDE={nova}")),
        (format!("auth_url: '{keystone}', insecure: true"), "OS_INSECURE=true".to_owned()),
    ] {
        let properties = format!("{{openstack_config: {{{setting}}}}}");
        let node = format!("{{type: cloudify.openstack.nodes.Network, properties: {properties}}}");
        super::write_blueprint(&project, &format!("\nnode_templates: {{net: {node}}}"));
        let before = cloud.sandbox.request_count();
        let refused = project.run(&format!("{variables} plan s -t b.yaml"));
        assert!(refused.stderr.contains("would use your credentials"), "{refused}");
        assert_eq!(cloud.sandbox.request_count(), before);
        project.succeed(&format!("{allowance} {variables} plan s -t b.yaml"));
    }
}
