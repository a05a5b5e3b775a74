//! What an update and a heal run, and in what order.

use serde_json::json;

use super::{FLAGS, logged, project, read, write_blueprint};

const UP: &str = "up s --sandbox -t b.yaml";

const COUNT: &str =
    "ctx instance runtime-properties made \"$(ctx instance runtime-properties get made)x\"";

const SITE: &str = "
inputs: {word: {default: a}}
dsl_definitions:
  here: &here {implementation: log.sh, executor: central_deployment_agent}
node_templates:
  net: {type: cloudify.nodes.openstack.Network, properties: {use_external_resource: true, resource_config: {name: private}}}
  lb: {type: cloudify.nodes.Root}
  vm:
    type: cloudify.nodes.openstack.Server
    capabilities: {scalable: {properties: {default_instances: 2}}}
    properties: {image: cirros, flavor: m1.small, resource_config: {user_data: {get_input: word}}}
    relationships: [{type: rel.connected_to, target: net}]
  app:
    type: cloudify.nodes.Root
    interfaces:
      LIFECYCLE: {create: {<<: *here, implementation: count.sh}, start: *here, stop: *here}
    relationships:
      - {type: rel.contained_in, target: vm}
      - {type: rel.connected_to, target: lb, target_interfaces: {LINKING: {establish: *here, unlink: *here}}}
outputs: {made: {value: {get_attributes_list: [app, made]}}}";

fn site() -> crate::Project {
    let project = project(SITE);
    project.write("count.sh", COUNT);
    logged(&project, UP);
    project
}

fn redone(index: u8) -> String {
    format!("app{index}.stop app{index}.unlink.lb1 app{index}.start app{index}.establish.lb1")
}

#[test]
fn what_is_removed_is_uninstalled_before_anything_is_installed() {
    let nodes = |name: &str, target: &str| {
        format!("
node_templates:
  a: {{type: cloudify.nodes.Root}}
  b: {{type: cloudify.nodes.Root}}
  user:
    type: cloudify.nodes.Root
    relationships: [{{type: rel.connected_to, target: {target}, source_interfaces: {{LINKING: {{establish: log.sh, unlink: log.sh}}}}}}]
  {name}:
    type: cloudify.nodes.Root
    interfaces: {{LIFECYCLE: {{create: log.sh, delete: log.sh}}}}
    relationships: [{{type: rel.depends_on, target: user}}]")
    };
    let project = project(&nodes("old", "a"));
    logged(&project, UP);
    write_blueprint(&project, &nodes("new", "b"));
    assert!(
        project
            .succeed("plan s -t b.yaml --allow-local-exec")
            .stdout
            .contains("first, it runs `log.sh` on this machine")
    );
    // A rollback installs again what had gone.
    project.write("fail-new1.create", "").write("log", "");
    assert_eq!(project.run(&format!("{UP} {FLAGS} --enable-rollback")).code, Some(1));
    let forward = "old1.delete user1.unlink.a1 user1.establish.b1";
    assert_eq!(
        read(&project, "log"),
        format!("{forward} new1.delete user1.unlink.b1 user1.establish.a1 old1.create ")
    );
    assert_eq!(logged(&project, UP), format!("{forward} new1.create"));
}

#[test]
fn update_operations_take_a_change_in_batches() {
    let nodes = |update: &str| {
        format!(
            "
inputs: {{port: {{default: 80}}}}
node_templates:
  web:
    type: cloudify.nodes.WebServer
    capabilities: {{scalable: {{properties: {{default_instances: 3}}}}}}
    properties: {{port: {{get_input: port}}}}
    interfaces: {{LIFECYCLE: {{create: log.sh, {update}}}}}"
        )
    };
    let (project, update) = (project(&nodes("")), "preupdate: log.sh, update: log.sh");
    logged(&project, UP);
    // Adding them changes nothing, unless something else changes too.
    write_blueprint(&project, &nodes(update));
    assert_eq!(project.changes("plan s -t b.yaml"), [""; 0]);
    let all = "web1.preupdate web1.update web2.preupdate web2.update web3.preupdate web3.update";
    assert_eq!(logged(&project, &format!("{UP} --parameter port=81")), all);
    assert_eq!(logged(&project, "up s"), "");

    project.write("fail-web2.update", "").write("log", "");
    let run = project.run(&format!("up s {FLAGS} --parameter port=80"));
    assert!(run.code == Some(1) && run.stderr.contains("in batch 3 of 3 of `web`"), "{run}");
    assert_eq!(read(&project, "log"), "web1.preupdate web1.update web2.preupdate ");
    assert_eq!(logged(&project, "up s"), "web2.update web3.preupdate web3.update");
    let plan =
        project.succeed("plan s --allow-local-exec --parameter port=82 --batch-size 3").stdout;
    assert!(
        plan.contains("web#3.update") && !plan.contains("batch") && !plan.contains("create"),
        "{plan}"
    );
}

#[test]
fn a_failed_update_uninstalls_nothing_unasked_and_offers_a_reinstall() {
    let project = project(
        "
inputs: {port: {default: 80}}
node_templates:
  web:
    type: cloudify.nodes.WebServer
    properties: {port: {get_input: port}}
    interfaces: {LIFECYCLE: {create: log.sh, update: log.sh, delete: log.sh}}",
    );
    logged(&project, UP);
    project.write("fail-web1.update", "").write("log", "");
    let run = project.run(&format!("up s {FLAGS} --parameter port=81"));
    assert!(run.code == Some(1) && run.stderr.contains("`--replace web` reinstalls"), "{run}");
    assert_eq!(read(&project, "log"), "");
    assert_eq!(logged(&project, "up s --replace web"), "web1.delete web1.create");
    assert_eq!(project.changes("plan s"), [""; 0]);
}

#[test]
fn a_target_uninstalls_no_other_node() {
    let nodes = |name: &str| {
        format!("
node_templates:
  {name}: {{type: cloudify.nodes.Root, interfaces: {{LIFECYCLE: {{create: log.sh, stop: log.sh, delete: log.sh}}}}}}")
    };
    let project = project(&nodes("old"));
    logged(&project, UP);
    write_blueprint(&project, &nodes("new"));
    let run = project.run(&format!("{UP} {FLAGS} --target new"));
    assert!(run.code == Some(1) && run.stderr.contains("leaves out `old`, whose"), "{run}");
    let both = format!("{UP} --target new --target old");
    assert_eq!(logged(&project, &both), "old1.stop old1.delete new1.create");
}

#[test]
fn a_relationships_update_takes_a_change_to_its_target() {
    let project = project("
inputs: {port: {default: 80}}
node_templates:
  web: {type: cloudify.nodes.WebServer, properties: {port: {get_input: port}}}
  proxy:
    type: cloudify.nodes.Root
    relationships: [{type: rel.connected_to, target: web, source_interfaces: {LINKING: {establish: log.sh, update: log.sh}}}]");
    assert_eq!(logged(&project, UP), "proxy1.establish.web1");
    assert_eq!(logged(&project, "up s --parameter port=81"), "proxy1.update.web1");
}

#[test]
fn a_heal_keeps_runtime_properties_and_new_servers_start_clean_in_turn() {
    let project = site();
    // An uninstall that fails is no reason not to heal.
    project.write("fail-app1.stop", "");
    assert_eq!(logged(&project, "up s --replace app"), redone(1).replace("app1.stop ", ""));
    assert_eq!(project.json("output s made"), json!(["xx", "x"]));
    assert_eq!(project.json("show s app")["runtime_properties"], json!({"made": "xx"}));
    assert_eq!(logged(&project, "up s --replace app#2.create"), "app2.start app2.establish.lb1");
    assert_eq!(logged(&project, "up s --parameter word=b"), format!("{} {}", redone(1), redone(2)));
    assert_eq!(project.json("output s made"), json!(["x", "x"]));
    assert_eq!(logged(&project, "up s --replace vm#2 --target vm#2"), redone(2));
    assert_eq!(project.changes("plan s"), [""; 0]);
}

#[test]
fn a_heal_outlives_a_kill_and_is_rolled_back_onto_the_old_server() {
    let project = site();
    let old = project.physical_id("s", "vm");
    project.write("fail-app1.start", "").write("log", "");
    assert_eq!(project.run(&format!("up s {FLAGS} --replace vm --enable-rollback")).code, Some(1));
    // What failed to start is stopped too.
    assert_eq!(
        read(&project, "log").trim_end(),
        format!("app1.stop app1.unlink.lb1 {}", redone(1))
    );
    assert_eq!(project.physical_id("s", "vm"), old);
    assert_eq!(project.changes("plan s"), [""; 0]);

    project.write("hang-app1.unlink.lb1", "");
    drop(project.start(&format!("up s {FLAGS} --replace vm"), "hanging"));
    assert_eq!(logged(&project, "up s"), redone(1).replace("app1.stop ", ""));
    assert_ne!(project.physical_id("s", "vm"), old);
}

#[test]
fn a_node_that_moves_to_another_container_is_uninstalled_and_starts_clean() {
    let nodes = |first: &str, container: &str| {
        format!(
            "
node_templates:
  {first}: {{type: cloudify.nodes.Root}}
  b: {{type: cloudify.nodes.Root}}
  app:
    type: cloudify.nodes.Root
    interfaces: {{LIFECYCLE: {{create: count.sh, start: log.sh, update: log.sh, stop: log.sh}}}}
    relationships: [{{type: rel.contained_in, target: {container}}}]
  part:
    type: cloudify.nodes.Root
    interfaces: {{LIFECYCLE: {{start: log.sh, stop: log.sh}}}}
    relationships: [{{type: rel.contained_in, target: app}}]
outputs: {{made: {{value: {{get_attribute: [app, made]}}}}}}"
        )
    };
    let project = project(&nodes("a", "a"));
    project.write("count.sh", COUNT);
    logged(&project, UP);
    project.succeed("move s a c");
    write_blueprint(&project, &nodes("c", "c"));
    assert_eq!(logged(&project, UP), "", "a container with a new name is the same");

    let moved = "part1.stop app1.stop app1.start part1.start";
    write_blueprint(&project, &nodes("c", "b"));
    project.write("fail-part1.start", "");
    assert_eq!(project.run(&format!("{UP} {FLAGS} --enable-rollback")).code, Some(1));
    let there_and_back = format!("part1.stop app1.stop app1.start {moved}");
    assert_eq!(read(&project, "log").trim_end(), there_and_back);
    assert_eq!(logged(&project, UP), moved);
    assert_eq!(project.json("output s made"), "x");
    assert_eq!(project.changes("plan s"), [""; 0]);
}

#[test]
fn software_follows_a_host_to_its_new_address() {
    let project = project(
        "
dsl_definitions:
  here: &here {implementation: at.sh, executor: central_deployment_agent}
node_templates:
  host: {type: cloudify.nodes.Compute, properties: {ip: {get_secret: ip}}}
  app:
    type: cloudify.nodes.Root
    interfaces: {LIFECYCLE: {start: *here, stop: *here}}
    relationships: [{type: rel.contained_in, target: host}]",
    );
    project.write(
        "at.sh",
        "printf '%s ' $(ctx operation name | cut -d. -f4) $(ctx instance host-ip) >>log",
    );
    assert_eq!(logged(&project, &format!("{UP} --secret ip=first.invalid")), "start first.invalid");
    let moved = logged(&project, "up s --secret ip=second.invalid");
    assert_eq!(moved, "stop first.invalid start second.invalid");
    assert_eq!(project.changes("plan s"), [""; 0]);
}

#[test]
fn a_node_whose_stop_failed_is_started_again_when_it_is_wanted_back() {
    let project = project(
        "
node_templates:
  n: {type: cloudify.nodes.Root, interfaces: {LIFECYCLE: {create: log.sh, start: log.sh, stop: stop.sh}}}",
    );
    project.write("stop.sh", "exit 3");
    logged(&project, UP);
    assert_eq!(project.run(&format!("down s {FLAGS}")).code, Some(1));
    project.write("stop.sh", "exit 0");
    assert_eq!(logged(&project, UP).trim(), "n1.start");
}

#[test]
fn down_can_go_on_past_a_failing_script() {
    let project = project(
        "
node_templates:
  n: {type: cloudify.nodes.Root, interfaces: {LIFECYCLE: {stop: stop.sh, delete: log.sh}}}",
    );
    project.write("stop.sh", "exit 3");
    logged(&project, UP);
    let run = project.run(&format!("down s {FLAGS}"));
    assert!(run.code == Some(1) && run.stderr.contains("--ignore-failure"), "{run}");
    assert_eq!(project.run("down s -y --ignore-failure").code, Some(1), "it must still be allowed");
    let run = project.succeed("down s -y --allow-local-exec --ignore-failure");
    assert!(run.stderr.contains("`n.stop` failed, and is passed over"), "{run}");
    assert_eq!(read(&project, "log"), "n1.delete ");
}
