use insta::assert_snapshot;

use super::{deployed, listing, refuses};
use crate::Project;

const WITHOUT_DATA: &str = "
resources:
  net: {type: OS::Neutron::Net, properties: {name: first}}";

#[test]
fn it_holds_against_every_command_and_without_the_file() {
    let project = deployed("protect: [data]");
    let id = project.physical_id("app", "data");
    std::fs::remove_file(project.path("calor.yaml")).unwrap();
    project.template("less.yaml", WITHOUT_DATA);
    for line in [
        "down app -y",
        "down app -y --target data",
        "plan app --down",
        "up app -y -t less.yaml",
        "up app -y --replace data --allow-data-loss all",
        "forget app data -y",
        "forget app --all -y",
        "move app data other",
    ] {
        refuses(&project, line, "`data` is protected");
    }
    assert_eq!(project.json("show app")["status"], "CREATE_COMPLETE");
    project.succeed("up app -y --replace net");
    refuses(&project, "down app -y", "`data` is protected");
    assert_eq!(project.physical_id("app", "data"), id);
}

#[test]
fn it_is_shown_in_the_plan_and_lifted_by_a_step_of_its_own() {
    let project = deployed("");
    listing(&project, "protect: [data]");
    let mut transcript = project.transcript(&["plan app --exit-code", "up app -y", "plan app"]);
    listing(&project, "");
    project.template("t.yaml", WITHOUT_DATA);
    transcript += &project.transcript(&["up app -y", "up app -y --exclude data", "up app -y"]);
    assert_snapshot!(transcript);
}

#[test]
fn all_of_a_stack_is_protected_but_what_is_made_again_the_same() {
    let with_script = |script| {
        format!(
            "{}\n  config: {{type: OS::Heat::SoftwareConfig, properties: {{config: {script}}}}}",
            super::DATA
        )
    };
    let project = Project::with_template(&with_script("one"));
    listing(&project, "protect: true");
    project.succeed("up app --sandbox -y");
    project.template("t.yaml", &with_script("two")).succeed("up app -y");
    refuses(&project, "down app -y", "stack `app` is protected");
    refuses(&project, "up app -y --replace net", "`net` is protected");
}

#[test]
fn it_covers_members_that_come_later() {
    let project = Project::with_template(
        "
resources:
  fleet:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 0, max_size: 3, resource: {type: OS::Cinder::Volume, properties: {size: 1}}}",
    );
    listing(&project, "protect: [fleet.*]");
    project.succeed("up app --sandbox -y");
    project.succeed("scale app fleet 2 -y");
    refuses(&project, "scale app fleet 1 -y", "is protected");
    assert_eq!(project.changes("plan app"), [""; 0]);
}

#[test]
fn it_follows_a_move_that_is_rolled_back() {
    let project = deployed("protect: [data]");
    let failing = "
resources:
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  fails: {type: OS::Heat::TestResource, properties: {fail: true}}";
    project.template("t.yaml", failing);
    listing(&project, "protect: [disk], moved: {data: disk}");
    assert_eq!(project.run("up app -y --enable-rollback").code, Some(1));
    assert_eq!(project.json("show app")["status"], "ROLLBACK_COMPLETE");
    refuses(&project, "down app -y", "`data` is protected");
}

#[test]
fn a_failed_create_is_still_rolled_back() {
    let fails =
        "\n  fails: {type: OS::Heat::TestResource, depends_on: data, properties: {fail: true}}";
    let project = Project::with_template(&format!("{}{fails}", super::DATA));
    listing(&project, "protect: [data]");
    assert_eq!(project.run("up app --sandbox -y --enable-rollback").code, Some(1));
    assert_eq!(project.json("show app")["resources"], serde_json::json!([]));
}

#[test]
fn the_gate_holds_where_the_plan_cannot_know() {
    let template = |seed: &str| {
        format!(
            "
resources:
  seed: {{type: OS::Heat::RandomString, properties: {{salt: {seed}}}}}
  kept: {{type: OS::Heat::RandomString, properties: {{salt: {{get_attr: [seed, value]}}}}}}"
        )
    };
    let project = Project::with_template(&template("a"));
    listing(&project, "protect: [kept]");
    project.succeed("up app --sandbox -y");
    let id = project.physical_id("app", "kept");
    project.template("t.yaml", &template("b"));
    assert!(project.succeed("plan app").stderr.contains("`kept` is protected: if it turns out"));
    refuses(&project, "up app -y", "it would have to be replaced, but it is protected");
    assert_eq!(project.physical_id("app", "kept"), id);
}

#[test]
fn the_file_protects_before_any_update_has_stored_that() {
    let project = deployed("");
    project.succeed("plan app --down --out down.plan");
    listing(&project, "protect: [data]");
    for line in [
        "down --all -y",
        "down app -y --plan down.plan",
        "up app -y --existing --replace data",
        "forget app --all -y",
        "move app data other",
    ] {
        refuses(&project, line, "`data` is protected");
    }
}

#[test]
fn a_rollback_brings_back_what_its_update_lifted() {
    let project = deployed("protect: [data]");
    let fails = "\n  fails: {type: OS::Heat::TestResource, properties: {fail: true}}";
    listing(project.template("t.yaml", &format!("{}{fails}", super::DATA)), "");
    assert_eq!(project.run("up app -y --enable-rollback").code, Some(1));
    refuses(&project, "down app -y", "`data` is protected");
}

#[test]
fn a_target_adds_to_it_unless_it_says_false() {
    let project = Project::with_template(super::DATA);
    project.write(
        "calor.yaml",
        "stacks: {app: {template: t.yaml, protect: [data]}}
targets: {prod: {stacks: {app: {protect: [net]}}}, dev: {state: dev, stacks: {app: {protect: false}}}}",
    );
    project.succeed("up app --sandbox -y --on prod");
    refuses(&project, "down app -y --on prod", "`data`, `net` are protected");
    project.succeed("up app --sandbox -y --on dev");
    project.succeed("down app -y --on dev");
}
