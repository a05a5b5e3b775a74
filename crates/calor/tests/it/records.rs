//! `move` and `forget`, which change only the record.

use insta::assert_snapshot;
use serde_json::json;

use crate::Project;

const FLAT: &str = "
resources:
  base: {type: OS::Heat::None}
  token: {type: OS::Heat::RandomString, depends_on: base}
  user: {type: OS::Heat::None, depends_on: token}
outputs:
  token: {value: {get_attr: [token, value]}}";

fn deployed() -> Project {
    let project = Project::with_template(FLAT);
    project.succeed("up web --sandbox -y -t t.yaml");
    project
}

/// The addresses in the order that `down` finishes with them.
fn deletion_order(project: &Project) -> Vec<String> {
    let progress = project.succeed("down web -y").stderr;
    let done = progress.lines().filter(|line| line.ends_with("DELETE_COMPLETE"));
    done.map(|line| line.split_whitespace().nth(1).unwrap().to_owned()).collect()
}

#[test]
fn a_renamed_resource_is_not_replaced() {
    let project = deployed();
    project.template("t.yaml", &FLAT.replace("token", "a.b"));
    assert_eq!(project.changes("plan web -t t.yaml"), ["create \"a.b\"", "delete token"]);
    project.succeed("move web token \"a.b\"");
    assert_eq!(project.changes("plan web -t t.yaml"), [""; 0]);
}

#[test]
fn what_was_moved_is_deleted_only_by_a_template_that_is_given() {
    let project = deployed();
    project.succeed("move web token key");
    assert!(project.succeed("plan web").stderr.contains("`key` was moved from `token`"));
    assert_eq!(project.run("up web -y").code, Some(1));
    project.succeed("show web key");
    project.succeed("up web -y -t t.yaml");
    project.succeed("up web -y");
}

#[test]
fn a_resize_does_not_delete_what_was_moved() {
    let project = Project::with_template(
        "
resources:
  token: {type: OS::Heat::RandomString}
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 2, resource: {type: 'OS::Heat::None'}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: exact_capacity, scaling_adjustment: 2}",
    );
    project.succeed("up web --sandbox -y -t t.yaml");
    project.succeed("move web token key");
    let refused = project.run("signal web grow");
    assert!(refused.stderr.contains("`key` was moved from `token`"), "{refused}");
    project.succeed("move web key token");
    project.succeed("signal web grow");
}

#[test]
fn a_resource_moves_into_a_group_that_does_not_exist_yet() {
    let project = deployed();
    let token = project.json("output web token --show-secrets");
    project.template("member.yaml", FLAT).template(
        "t.yaml",
        "
resources:
  fleet: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: member.yaml}}}
outputs:
  token: {value: {get_attr: [fleet, token]}}",
    );
    for name in ["token", "base", "user"] {
        project.succeed(&format!("move web {name} fleet.0.{name}"));
    }
    assert_eq!(project.changes("plan web -t t.yaml"), ["create fleet", "create fleet.0"]);
    project.succeed("up web -y -t t.yaml --no-destroy");
    assert_eq!(project.json("output web token --show-secrets"), json!([token]));
    assert_eq!(project.changes("plan web"), [""; 0]);
}

#[test]
fn moving_and_forgetting_keep_the_order_of_deletion() {
    let project = deployed();
    project.succeed("move web token inner.token");
    project.succeed("move web inner renamed");
    assert_eq!(deletion_order(&project), ["user", "renamed.token", "renamed", "base"]);

    let project = deployed();
    project.succeed("forget web token");
    assert_eq!(project.json("graph web")["resources"][1]["depends_on"], json!(["base"]));
    assert_eq!(deletion_order(&project), ["user", "base"]);
}

#[test]
fn what_makes_no_sense_is_refused() {
    assert_snapshot!(deployed().transcript(&[
        "move web tokne other",
        "move web token user",
        "move web token token.inner",
        "move web token user.inner",
        "move web token a..b",
        "forget web tokne",
        "forget web --all",
        "forget web --all -y",
        "list",
    ]));
}
