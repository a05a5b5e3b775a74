//! `calor recover`, and imports after a lost state. `--state lost` makes what the usual state lacks.

use crate::Project;
use crate::clouds::Cloud;

const STACK: &str = "
parameters: {count: {type: number, default: 2}}
resources:
  net: {type: OS::Neutron::Net, properties: {name: inner}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  one: {type: OS::Cinder::Volume, properties: {name: twin, size: 1}}
  other: {type: OS::Cinder::Volume, properties: {name: twin, size: 1}}
  fleet:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def: {type: member.yaml, properties: {subnet: {get_resource: subnet}}}";
const MEMBER: &str = "
parameters: {subnet: {type: string}}
resources:
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{subnet: {get_param: subnet}}]
      metadata: {stack: {get_param: OS::stack_id}, name: {get_param: OS::stack_name}}";
const GUESTS: &str = "--os-cloud sandbox --guests simulated -t t.yaml";

fn lost(template: &str) -> (Project, Cloud, impl Fn(&Cloud) -> bool + use<>) {
    let project = Project::with_template(template);
    project.template("member.yaml", MEMBER);
    let cloud = Cloud::start(&project);
    let before = cloud.sandbox.counts().unwrap();
    project.succeed(&format!("up s --state lost {GUESTS} -y"));
    (project, cloud, move |cloud: &Cloud| cloud.sandbox.counts().unwrap() == before)
}

fn ids(project: &Project, state: &str) -> Vec<String> {
    let shown = project.json(&format!("show s {state}"));
    let resources = shown["resources"].as_array().unwrap().iter();
    let resources = resources.filter(|it| !it["type"].as_str().unwrap().contains("Heat"));
    let mut ids: Vec<_> =
        resources.map(|it| format!("{} {}", it["address"], it["physical_id"])).collect();
    ids.sort();
    ids
}

#[test]
fn twins_members_and_own_ports_come_back_and_the_cloud_is_only_read() {
    let (project, cloud, is_empty) = lost(STACK);
    cloud.sandbox.clear_requests();
    project.succeed(&format!("recover s {GUESTS} --dry-run"));
    let recovered = project.succeed(&format!("recover s {GUESTS}"));
    assert!(!recovered.stderr.contains("warning"), "{recovered}");
    let requests = cloud.sandbox.requests();
    assert!(requests.iter().all(|it| it.method == "GET" || it.path.contains("tokens")));
    assert_eq!(ids(&project, ""), ids(&project, "--state lost"));
    assert_eq!(project.changes("plan s -t t.yaml"), [""; 0]);
    project.succeed("drift s");
    assert!(project.run(&format!("recover s {GUESTS}")).stderr.contains("already has stack `s`"));
    project.succeed("down s -y");
    assert!(is_empty(&cloud));
}

#[test]
fn a_group_that_was_scaled_keeps_its_members() {
    let (project, cloud, is_empty) = lost(STACK);
    project.succeed("scale s fleet 4 --state lost -y");
    project.succeed(&format!("recover s {GUESTS}"));
    assert_eq!(ids(&project, ""), ids(&project, "--state lost"));
    assert_eq!(project.changes("plan s -t t.yaml"), [""; 0]);
    project.succeed("down s -y");
    assert!(is_empty(&cloud));
}

#[test]
fn what_was_moved_is_found_by_its_properties_or_must_be_named() {
    let (project, _cloud, _) = lost(STACK);
    let moved = STACK.replace("  one:", "  first:").replace("  other:", "  second:");
    project.template("t.yaml", &moved.replace("  net:", "  lan:").replace("e: net}", "e: lan}"));
    let refused = project.run(&format!("recover s {GUESTS}"));
    assert!(refused.stderr.contains("`--import first=ID`"), "{refused}");
    let id = project.physical_id("s --state lost", "one");
    project.succeed(&format!("recover s {GUESTS} --import first={id}"));
    assert_eq!(project.physical_id("s", "second"), project.physical_id("s --state lost", "other"));
    assert_eq!(project.physical_id("s", "lan"), project.physical_id("s --state lost", "net"));
}

#[test]
fn files_that_ask_for_more_or_less_are_refused_unless_a_part_will_do() {
    let (project, _cloud, _) = lost(STACK);
    let refusal = |line: &str| {
        let run = project.run(&format!("recover {line} {GUESTS}"));
        assert_eq!(run.code, Some(1), "{run}");
        run.stderr
    };
    assert!(refusal("t").contains("nothing in the cloud bears the marker of stack `t`"));
    assert!(
        refusal("s --parameter count=3").contains("nothing in the cloud fits `fleet.2.server`")
    );
    assert!(refusal("s --value net.value=a").contains("no use for a value of `net.value`"));
    project.template("t.yaml", &STACK.replace("  other:", "  #"));
    assert!(refusal("s").contains(&project.physical_id("s --state lost", "other")));
    project.template("t.yaml", STACK);
    project.succeed(&format!("recover s {GUESTS} --parameter count=3 --partial"));
    assert_eq!(project.changes("plan s"), ["create fleet.2.server"]);
}

#[test]
fn what_only_the_state_held_is_asked_for_and_no_software_runs_again() {
    let (project, _cloud, _) = lost(
        "
resources:
  password: {type: OS::Heat::RandomString}
  key: {type: OS::Nova::KeyPair, properties: {name: key, save_private_key: true}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{network: private}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: password}
  config: {type: OS::Heat::SoftwareConfig, properties: {config: a, outputs: [{name: token}, {name: idle}]}}
  run: {type: OS::Heat::SoftwareDeployment, properties: {config: {get_resource: config}, server: {get_resource: server}}}
  user: {type: OS::Neutron::Net, properties: {name: {get_attr: [run, token]}}}
outputs:
  password: {value: {get_resource: password}}
  key: {value: {get_attr: [key, private_key]}}",
    );
    let outputs = project.json("output s --state lost --show-secrets");
    let refused = project.run(&format!("recover s {GUESTS}"));
    assert!(refused.stderr.contains("held `key.private_key`, `password.value`, so"), "{refused}");
    project.write("key", outputs["key"].as_str().unwrap());
    project.write("password", format!("{}\r\n", outputs["password"].as_str().unwrap()));
    let line = format!(
        "recover s {GUESTS} --value-file key.private_key=key --value-file password.value=password"
    );
    let refused = project.run(&line);
    assert!(refused.stderr.contains("held `run.token`, so"), "{refused}");
    let recovered = project.succeed(&format!("{line} --value run.token=simulated --log trace"));
    assert!(!recovered.to_string().contains(outputs["password"].as_str().unwrap()));
    assert_eq!(project.json("output s --show-secrets"), outputs);
    assert_eq!(project.changes("plan s -t t.yaml"), [""; 0]);
}

#[test]
fn an_import_takes_a_name_unless_it_is_ambiguous_and_a_server_brings_its_ports() {
    let (project, cloud, is_empty) = lost(&STACK.replace("default: 2", "default: 1"));
    let refused = project.run("import s one twin --os-cloud sandbox -t t.yaml");
    assert!(refused.stderr.contains("more than one volume is named `twin`"), "{refused}");
    project.succeed("import s net inner --os-cloud sandbox -t t.yaml");
    let import =
        |address| format!("--import {address}={}", project.physical_id("s --state lost", address));
    let imports = ["subnet", "one", "other", "fleet.0.server"].map(import).join(" ");
    project.succeed(&format!("up s -y --import net=inner {imports}"));
    assert_eq!(project.changes("plan s --import net=inner"), [""; 0]);
    project.succeed("down s -y");
    assert!(is_empty(&cloud));
}

#[test]
fn a_project_file_gives_the_files_the_moves_and_the_protection() {
    let (project, _cloud, _) = lost(STACK);
    project
        .template("t.yaml", &STACK.replace("  one:", "  first:").replace("  other:", "  second:"));
    let entry = "{template: t.yaml, protect: [first], moved: {one: first, other: second}}";
    project.write("calor.yaml", format!("stacks: {{s: {entry}}}"));
    project.succeed("recover s --os-cloud sandbox");
    assert_eq!(project.physical_id("s", "first"), project.physical_id("s --state lost", "one"));
    assert_eq!(project.changes("plan s"), [""; 0]);
    assert!(project.run("down s -y").stderr.contains("protected"));
}

#[test]
fn a_partial_recovery_takes_no_member_of_a_twin() {
    let project = Project::with_template(
        "
parameters:
  count: {type: number, default: 1}
resources:
  disks:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def: {type: OS::Cinder::Volume, properties: {size: 1}}",
    );
    let _cloud = crate::clouds::Cloud::start(&project);
    let stack = "twin --os-cloud sandbox -t t.yaml";
    project.succeed(&format!("up {stack} -y --state lost"));
    project.succeed(&format!("up {stack} -y --state other --allow-twin --parameter count=3"));
    let own = project.physical_id("twin --state lost", "disks.0");
    project.succeed(&format!("recover {stack} --partial --import disks.0={own}"));
    assert_eq!(project.changes("plan twin --down"), ["delete disks", "delete disks.0"]);
}
