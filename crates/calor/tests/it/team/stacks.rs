use insta::assert_snapshot;
use serde_json::json;

use super::refuses;
use crate::Project;

const NET: &str = "
parameters:
  fail: {type: boolean, default: false}
resources:
  net: {type: OS::Neutron::Net, properties: {name: shared}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  token: {type: OS::Heat::RandomString}
  check: {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}}}
outputs:
  id: {value: {get_resource: net}}
  name: {value: shared}
  token: {value: {get_attr: [token, value]}}";
const APP: &str = "
parameters:
  network: {type: string, constraints: [{custom_constraint: neutron.network}]}
  token: {type: string}
resources:
  port: {type: OS::Neutron::Port, properties: {network: {get_param: network}}}
outputs:
  token: {value: {get_param: token}}";
const FILE: &str = "stacks:
  app:
    template: app.yaml
    parameters:
      network: {output: [net, id]}
      token: {output: [net, token]}
  net: {template: net.yaml}
  apart: {template: apart.yaml}
";

fn site() -> Project {
    let project = Project::new();
    project.template("net.yaml", NET).template("app.yaml", APP).template("apart.yaml", "");
    project.write("calor.yaml", FILE);
    project
}

fn statuses(report: &serde_json::Value) -> Vec<String> {
    let stacks = report["stacks"].as_array().unwrap().iter();
    stacks
        .map(|it| {
            format!("{} {}", it["name"].as_str().unwrap(), it["status"].as_str().unwrap_or("-"))
        })
        .collect()
}

#[test]
fn unknown_outputs_flow_into_a_plan_that_is_then_applied() {
    let project = site();
    refuses(&project, "up app --sandbox -y", "stack `net` does not exist yet");
    assert_snapshot!(project.run("plan --all --sandbox --out all.plan"));
    let report = project.json("up --all --plan all.plan -y");
    assert_eq!(
        statuses(&report),
        ["net CREATE_COMPLETE", "app CREATE_COMPLETE", "apart CREATE_COMPLETE"]
    );
    project.succeed("plan --all --exit-code");
    project.succeed("drift --all --exit-code");
    refuses(&project, "up --all --plan all.plan -y", "has changed since");

    assert_eq!(project.json("output app"), json!({"token": "******"}));
    assert_eq!(
        project.json("output app token --show-secrets"),
        project.json("output net token --show-secrets")
    );

    refuses(&project, "down net -y", "needed by `app`");
    let report = project.json("down --all -y");
    assert_eq!(
        statuses(&report),
        ["apart DELETE_COMPLETE", "app DELETE_COMPLETE", "net DELETE_COMPLETE"]
    );
    assert_eq!(project.json("list"), json!([]));
}

#[test]
fn a_name_that_an_earlier_stack_is_about_to_make_is_no_mistake() {
    let project = site();
    project.write("calor.yaml", FILE.replace("[net, id]", "[net, name]"));
    project.succeed("up --all --sandbox -y");
    project.succeed("plan --all --exit-code");
}

#[test]
fn a_failure_stops_only_those_that_wait_for_it() {
    let project = site();
    project.write("calor.yaml", FILE.replace("net.yaml}", "net.yaml, parameters: {fail: true}}"));
    let run = project.run("up --all --sandbox -y -f json");
    let report = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(statuses(&report), ["net CREATE_FAILED", "app -", "apart CREATE_COMPLETE"]);
    assert_eq!(run.code, Some(1));
}

#[test]
fn nothing_changes_unless_every_stack_can() {
    let project = site();
    project.template("app.yaml", &APP.replace("OS::Neutron::Port", "OS::Neutron::Prot"));
    refuses(&project, "up --all --sandbox -y", "`app` could not be planned");
    assert_eq!(project.json("list"), json!([]));

    project
        .template("app.yaml", APP)
        .write("calor.yaml", FILE.replace("net.yaml}", "net.yaml, protect: true}"));
    project.succeed("up --all --sandbox -y");
    refuses(&project, "down --all -y", "stack `net` is protected");
    assert_eq!(project.json("list").as_array().unwrap().len(), 3);
}

#[test]
fn independent_stacks_are_at_work_at_once() {
    let project = Project::with_template("\nresources:\n  held: {type: OS::Heat::None}");
    project.write("hook.yaml", "resource_registry: {resources: {held: {hooks: pre-create}}}");
    let entry = "{template: t.yaml, environments: [hook.yaml]}";
    project.write("calor.yaml", format!("stacks: {{one: {entry}, two: {entry}}}"));
    let mut running = project.start("up --all --sandbox -y", "lets it go on");
    running.read_until("lets it go on");
    project.succeed("signal two held");
    project.succeed("signal one held");
    assert_eq!(running.wait().0, Some(0));
}
