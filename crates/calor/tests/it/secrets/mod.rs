//! Sends a secret through every function and every way out of calor, and finds it nowhere.
//! `calor-resources` does the same for every property of every type.

mod commands;
mod foreign;
mod functions;
mod nodes;
#[path = "../../../../calor-resources/tests/it/probe.rs"]
mod probe;
mod scripts;
mod service;
mod written;

use std::path::Path;

use serde_json::json;

use self::probe::Probe;
use crate::Project;

/// A secret as an id, a key, a member's name, another resource's attribute and a config.
const STACK: &str = "
parameters:
  plain: {type: string, hidden: true}
  awkward: {type: string, hidden: true}
  spare: {type: string, hidden: true, default: PLAIN-2}
  fail: {type: boolean, default: false}
resources:
  box: {type: OS::Swift::Container, properties: {name: {get_param: awkward}}}
  key:
    type: OS::Nova::KeyPair
    properties: {name: {get_param: plain}, public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs}
  net: {type: OS::Neutron::Net, properties: {name: {get_param: awkward}}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  server:
    type: OS::Nova::Server
    metadata: &keyed {map_replace: [{a: b}, {keys: {a: {get_param: spare}}}]}
    properties:
      {image: cirros, flavor: m1.tiny, key_name: {get_resource: key}, metadata: *keyed,
       networks: [{subnet: {get_resource: subnet}}]}
  host: {type: OS::Heat::DeployedServer}
  config:
    type: OS::Heat::SoftwareConfig
    properties: {config: {list_join: [' ', [login, {get_param: awkward}]]}, outputs: [{name: {get_param: plain}}]}
  each:
    type: OS::Heat::SoftwareDeploymentGroup
    properties:
      config: {get_resource: config}
      servers: {map_replace: [{a: {get_resource: host}}, {keys: {a: {get_param: plain}}}]}
  refused:
    type: OS::Nova::KeyPair
    condition: {get_param: fail}
    depends_on: key
    properties: {name: {get_param: plain}, public_key: {get_attr: [key, public_key]}}
outputs:
  box: {value: {get_resource: box}}
  networks: {value: {get_attr: [server, networks]}}
  show: {value: {get_attr: [server, show]}}
  codes: {value: {get_attr: [each, deploy_status_codes]}}
  broken: {value: {str_split: [',', a, {get_param: plain}]}}";

/// A project with [`STACK`] in `t.yaml`, and its values on the one line of `i.json`.
fn project(probe: &Probe) -> Project {
    let project = Project::with_template(&STACK.replace("PLAIN", &probe.plain));
    project.write("i.json", json!({"plain": probe.plain, "awkward": probe.awkward}).to_string());
    project
}

#[track_caller]
fn assert_clean(probe: &Probe, channel: &str, text: &str) {
    assert_eq!(probe.leak(text), None, "in {channel}");
}

/// The sandbox's own files are the cloud's.
#[track_caller]
fn assert_state_is_clean(probe: &Probe, folder: &Path) {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_calors = |path: &Path| !path.file_name().unwrap().to_string_lossy().contains("sandbox");
    let files: Vec<_> = files.filter(|path| path.is_file() && is_calors(path)).collect();
    assert!(files.iter().any(|path| path.ends_with("state.db")), "{files:?}");
    for path in files {
        let bytes = std::fs::read(&path).unwrap();
        assert_clean(probe, &path.to_string_lossy(), &String::from_utf8_lossy(&bytes));
    }
}
