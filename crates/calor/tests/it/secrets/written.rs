//! Secrets that a template spells out.

use super::{Probe, assert_clean, assert_state_is_clean};
use crate::Project;
use crate::harness::FOLDER;

#[test]
fn a_value_that_a_repeated_key_displaces_is_not_quoted() {
    let (probe, project) = (Probe::new(), Project::new());
    for body in [
        "    properties:\n      password: PW\n      password: other",
        "    properties: {password: PW}\n    properties: {name: other}",
    ] {
        let user = format!("\nresources:\n  u:\n    type: OS::Keystone::User\n{body}");
        project.template("t.yaml", &user.replace("PW", &probe.plain));
        // A member may not look up the domain, and that error points at the start of the properties.
        let plan = project.run("plan s --sandbox -t t.yaml");
        assert!(plan.code == Some(1) && plan.stderr.contains("is given twice"), "{plan}");
        assert_clean(&probe, body, &plan.stderr);
    }
}

#[test]
fn a_group_keeps_the_secrets_of_its_members() {
    let probe = Probe::new();
    let template = "
parameters: {count: {type: number, default: 1}}
resources:
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: OS::Barbican::Secret
        properties: {payload: 'PW%index%', payload_content_type: text/plain}
  chain:
    type: OS::Heat::ResourceChain
    properties: {resources: [OS::Heat::None, in.yaml], resource_properties: {word: PW}}
  fleet:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 0
      max_size: 1
      resource:
        type: OS::Heat::ResourceGroup
        properties: {resource_def: {type: in.yaml, properties: {word: PW}}}
  stacks:
    type: OS::Heat::ResourceGroup
    properties:
      resource_def:
        type: OS::Heat::Stack
        properties: {template: {get_file: in.yaml}, parameters: {word: PW}}";
    let project = Project::with_template(&template.replace("PW", &probe.plain));
    project.template("in.yaml", "\nparameters: {word: {type: string, hidden: true}}");
    let shows = ["group", "chain", "fleet", "stacks"].map(|name| format!("show s {name}"));
    let lines = ["up s --sandbox -y -t t.yaml --full", "plan s --full --parameter count=2"];
    for line in lines.into_iter().chain(shows.iter().map(String::as_str)) {
        let run = project.succeed(line);
        assert_clean(&probe, line, &(run.stdout + &run.stderr));
    }
    assert_state_is_clean(&probe, &project.path(FOLDER));
    assert_eq!(project.changes("plan s"), [""; 0]);
    assert!(project.succeed("show s group").stdout.contains("text/plain"));
    let member = project.json("show s group.0 --show-secrets");
    assert_eq!(member["properties"]["payload"], format!("{}0", probe.plain));
}
