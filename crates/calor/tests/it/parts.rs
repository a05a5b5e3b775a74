//! `--target` and `--exclude`.

use crate::Project;

const TEMPLATE: &str = "
parameters:
  word: {type: string, default: old}
  size: {type: number, default: 3}
  fail: {type: boolean, default: false}
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  apart: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
  test:
    type: OS::Heat::TestResource
    properties: {value: {get_param: word}, fail: {get_param: fail}}
  fleet:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
outputs:
  apart: {value: {get_attr: [apart, value]}}
  fleet: {value: {get_attr: [fleet, value]}}
  word: {value: {get_param: word}}";

fn deployed() -> Project {
    let project = Project::with_template(TEMPLATE);
    project.succeed("up s --sandbox -y -t t.yaml");
    project
}

#[test]
fn a_target_takes_what_it_needs_by_hidden_edges_too() {
    let project = Project::with_template(TEMPLATE);
    let changes = |options: &str| project.changes(&format!("plan s --sandbox -t t.yaml {options}"));
    assert_eq!(changes("--target port"), ["create net", "create port", "create subnet"]);
    assert_eq!(changes("--target fleet.1"), ["create fleet", "create fleet.1"]);
    let rest = changes("--exclude subnet --exclude fleet");
    assert_eq!(rest, ["create apart", "create net", "create test"]);
    project.succeed("up s --sandbox -y -t t.yaml --target fleet.1");
    assert_eq!(project.run("output s fleet").code, Some(1));
    project.succeed("up s -y");
    assert_eq!(project.json("output s fleet"), serde_json::json!(["old", "old", "old"]));
}

#[test]
fn a_replacement_takes_along_what_must_move() {
    let project = deployed();
    let changes = project.changes("plan s --parameter word=new --replace net --target net");
    assert_eq!(changes, ["replace net", "replace port", "replace subnet"]);
}

#[test]
fn a_mistaken_selection_is_refused() {
    let project = deployed();
    for (options, words) in [
        ("--target prot", "`port`"),
        ("--exclude flet.1", "`fleet.1`"),
        ("--target port --exclude net", "`port` cannot be applied without `net`"),
        ("--target apart --replace port", "but is left out"),
    ] {
        let run = project.run(&format!("up s -y {options}"));
        assert!(run.code == Some(1) && run.stderr.contains(words), "{run}");
    }
}

#[test]
fn the_stack_is_partly_applied_until_a_whole_update() {
    let project = deployed();
    project.succeed("plan s --parameter word=new --parameter size=2 --target fleet.1 --out saved");
    let foreseen = project.json("plan s --show saved")["output_changes"].take();
    let foreseen = foreseen
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["name"].as_str().unwrap(), it["new"].is_null()));
    assert_eq!(Vec::from_iter(foreseen), [("fleet", true), ("word", true)]);
    project.succeed("up s -y --plan saved");
    assert_eq!(project.json("show s")["partly_applied"], true);
    for line in ["show s", "list", "history s"] {
        assert!(project.succeed(line).stdout.contains("(partly applied)"), "{line}");
    }
    let outputs = serde_json::json!({"apart": "old", "fleet": null, "word": null});
    assert_eq!(project.json("output s"), outputs);
    let rest = ["delete fleet.2", "update apart", "update fleet", "update fleet.0", "update test"];
    assert_eq!(project.changes("plan s"), rest);
    project.succeed("up s -y");
    assert_eq!(project.json("show s")["partly_applied"], false);
    assert_eq!(project.json("output s word"), "new");
}

#[test]
fn a_rollback_undoes_the_part_and_leaves_the_stack_whole() {
    let project = deployed();
    let part = "--target apart --target test --enable-rollback";
    let run = project.run(&format!("up s -y --parameter word=new --parameter fail=true {part}"));
    assert!(run.stderr.contains("ROLLBACK_COMPLETE"), "{run}");
    assert_eq!(project.json("show s")["partly_applied"], false);
    assert!(project.changes("plan s").is_empty());
}

#[test]
fn a_killed_part_goes_on_as_that_part() {
    let project = deployed();
    project.write("hook.yaml", "resource_registry: {resources: {apart: {hooks: pre-update}}}");
    drop(project.start("up s -y -e hook.yaml --parameter word=new --target apart", "paused"));
    let resumed = project.start("up s -y", "paused");
    project.succeed("signal s apart --hook pre-update");
    assert_eq!(resumed.wait().0, Some(0));
    assert_eq!(project.json("output s apart"), "new");
    assert_eq!(project.json("show s fleet.0")["properties"]["value"], "old");
}

#[test]
fn down_removes_a_target_with_its_dependants() {
    let project = deployed();
    project.succeed("down s -y --target net");
    assert_eq!(project.json("show s")["partly_applied"], true);
    assert_eq!(project.changes("plan s"), ["create net", "create port", "create subnet"]);
    project.succeed("up s -y");
    project.succeed("down s -y --exclude port");
    let left = project.json("show s")["resources"].as_array().unwrap().len();
    assert_eq!((left, project.run("output s apart").code), (3, Some(1)));
    project.succeed("down s -y");
}

#[test]
fn a_member_that_is_removed_as_a_target_stays_removed() {
    let project = deployed();
    let policy = "      removal_policies: [{resource_list: ['1']}]\n      resource_def";
    project.template("t.yaml", &TEMPLATE.replace("      resource_def", policy));
    project.succeed("up s -y -t t.yaml --target fleet.1");
    assert_eq!(project.changes("plan s"), ["create fleet.3", "update fleet"]);
}

#[test]
fn a_saved_deletion_of_a_part_deletes_only_that() {
    let project = deployed();
    let said = project.succeed("plan s --down --target port --out saved").stderr;
    assert!(said.contains("deletes a part of the stack"), "{said}");
    project.succeed("down s -y --plan saved");
    assert_eq!(project.changes("plan s"), ["create port"]);
}
