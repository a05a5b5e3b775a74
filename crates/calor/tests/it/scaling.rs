//! `calor signal` on a scaling policy, `calor scale` on a group, and `calor validate --coverage`.

use serde_json::json;

use crate::Project;

const FLEET: &str = "
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      resource: {type: 'OS::Heat::TestResource', properties: {action_wait_secs: {create: 2}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: exact_capacity, scaling_adjustment: 9}
outputs:
  size: {value: {get_attr: [group, current_size]}}
  url: {value: {get_attr: [grow, alarm_url]}}";

#[test]
fn a_resize_survives_a_kill_and_later_updates() {
    let project = Project::with_template(FLEET);
    project.succeed("up demo --sandbox -t t.yaml -y");
    assert_eq!(project.json("output demo")["url"], "******");
    drop(project.start("signal demo grow", "resizes `group` from 1 to 3"));
    project.succeed("up demo -t t.yaml -y");
    assert_eq!(project.json("output demo size"), 3);
    assert!(project.changes("plan demo -t t.yaml").is_empty());
    assert!(project.succeed("signal demo grow").stderr.contains("would stay at 3"));
    assert!(project.run("signal demo grw").stderr.contains("did you mean `grow`?"));
    assert!(project.run("signal demo group").stderr.contains("`group` takes no signals"));
}

#[test]
fn a_group_is_scaled_by_hand_and_keeps_that_size() {
    let project = Project::with_template("
parameters: {count: {type: number, default: 3}}
resources:
  auto:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 4, desired_capacity: 3, cooldown: 600, resource: {type: 'OS::Heat::RandomString'}}
  plain:
    type: OS::Heat::ResourceGroup
    properties: {count: {get_param: count}, resource_def: {type: 'OS::Heat::RandomString'}}");
    project.succeed("up demo --sandbox -t t.yaml -y");
    for (command, changes) in [
        ("scale demo auto --remove 2", &["delete auto.2"][..]),
        ("scale demo auto +1", &["create auto.2"]),
        ("scale demo plain --remove plain.1", &["delete plain.1"]),
        ("scale demo plain 4", &["create plain.3", "create plain.4"]),
        ("up demo -t t.yaml", &[]),
        ("up demo --parameter count=2", &["delete plain.3", "delete plain.4", "update plain"]),
    ] {
        assert_eq!(project.changes(&format!("{command} -y")), changes, "{command}");
    }
    for (arguments, why) in [
        ("auto 5", "`max_size` of 4"),
        ("plain --remove 1", "`1` is no member"),
        ("plan 1", "did you mean `plain`?"),
    ] {
        let run = project.run(&format!("scale demo {arguments} -y"));
        assert!(run.code == Some(1) && run.stderr.contains(why), "{run}");
    }
}

#[test]
fn coverage_counts_valid_templates_with_living_types() {
    let project = Project::with_template(FLEET);
    project.template("queue.yaml", "\nresources: {it: {type: 'OS::Zaqar::Queue'}}");
    project.template("outer.yaml", "\nresources: {it: {type: queue.yaml}}");
    project.template("old.yaml", "\nresources: {it: {type: 'OS::Heat::HARestarter'}}");
    project.template("wrong.yaml", "\nresources: {it: {type: 'No::Such'}}");
    assert_eq!(
        project.json("validate --coverage t.yaml outer.yaml old.yaml wrong.yaml"),
        json!({"deployable": 1, "counted": 2, "percent": 50.0, "invalid": 1, "retired": 1,
               "missing": {"OS::Zaqar::Queue": ["outer.yaml"]}})
    );
}
