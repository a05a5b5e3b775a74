//! What `plan` and `up` say of a cloud that others have changed.

use insta::assert_snapshot;
use serde_json::json;

use crate::Project;
use crate::clouds::Cloud;

const STACK: &str = "
parameters:
  name: {type: string, default: one}
resources:
  network: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}
  first: {type: OS::Cinder::Volume, properties: {size: 1}}
  second: {type: OS::Cinder::Volume, properties: {size: 1, description: {get_resource: network}}}";

fn deployed(sections: &str) -> (Project, Cloud) {
    let project = Project::with_template(sections);
    let cloud = Cloud::start(&project);
    project.succeed("up web --os-cloud sandbox -y -t t.yaml");
    (project, cloud)
}

/// A stack of another state takes the resource in as `definition`.
fn take(project: &Project, address: &str, definition: &str) {
    let id = project.physical_id("web", address);
    project.template("other.yaml", &format!("\nresources:\n  it: {definition}"));
    project.succeed(&format!(
        "up {address} --state elsewhere --os-cloud sandbox -y -t other.yaml --import it={id}"
    ));
}

#[test]
fn edits_are_listed_apart_and_count_as_no_change() {
    let (project, _cloud) = deployed(STACK);
    take(&project, "network", "{type: OS::Neutron::Net, properties: {name: theirs}}");
    take(&project, "first", "{type: OS::Cinder::Volume, properties: {size: 5}}");
    assert_snapshot!(project.transcript(&[
        "plan web --exit-code",
        "plan web --parameter name=two",
        "plan web --refresh",
        "plan web --offline",
        "drift web",
    ]));
    let report = project.json("up web -y");
    assert_eq!([&report["looked"], &report["changes"]], [&json!(true), &json!([])]);
    let drift = report["drift"].as_array().unwrap();
    let network = drift.iter().find(|it| it["address"] == "network").unwrap();
    let edit = json!({
        "path": "name", "item": false, "recorded": "one", "seen": "theirs",
        "outcome": "left_alone", "reason": null,
    });
    assert_eq!(network["edits"], json!([edit]));
    assert_eq!(project.json("plan web --offline")["looked"], false);
}

#[test]
fn what_is_gone_is_made_again_unless_the_plan_is_offline_or_was_saved_before() {
    let (project, cloud) = deployed(STACK);
    project.succeed("plan web --out saved");
    take(&project, "network", "{type: OS::Neutron::Net, properties: {name: one}}");
    take(&project, "first", "{type: OS::Cinder::Volume, properties: {size: 1}}");
    project.succeed("down network -y --state elsewhere");
    project.succeed("down first -y --state elsewhere");
    assert_snapshot!(project.transcript(&["plan web --exit-code", "up web -y --plan saved"]));
    let shown = project.run("plan web --out saved").stdout;
    assert!(shown.contains("Gone from the cloud"), "{shown}");
    assert_eq!(project.run("plan web --show saved").stdout, shown);
    cloud.sandbox.clear_requests();
    assert_eq!(project.changes("plan web --offline"), [""; 0]);
    assert_eq!(cloud.sandbox.request_count(), 0);
    project.succeed("up web -y --no-destroy");
    project.succeed("drift web --exit-code");
}

#[test]
fn unattended_nothing_loses_its_data_because_another_thing_is_gone() {
    let (project, _cloud) = deployed(
        "
resources:
  group: {type: OS::Nova::ServerGroup, properties: {name: apart}}
  server:
    type: OS::Nova::Server
    properties:
      {image: cirros, flavor: m1.tiny, networks: [{network: private}], scheduler_hints: {group: {get_resource: group}}}",
    );
    take(&project, "group", "{type: OS::Nova::ServerGroup, properties: {name: apart}}");
    project.succeed("down group -y --state elsewhere");
    let server = project.physical_id("web", "server");
    let run = project.run("up web -y");
    assert!(
        run.code == Some(1) && run.stderr.contains("wipes `server` to follow what is gone"),
        "{run}"
    );
    assert_eq!(project.physical_id("web", "server"), server);
    project.succeed("plan web --out saved");
    project.succeed("up web -y --plan saved");
    assert_ne!(project.physical_id("web", "server"), server);
}
