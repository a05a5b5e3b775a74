//! Secrets that a stack was never given, and meets in the cloud.

use super::{Probe, assert_clean, assert_state_is_clean};
use crate::Project;
use crate::harness::FOLDER;

const HIDDEN: &str = "\nparameters: {pw: {type: string, hidden: true}}";

fn assert_shown_nowhere(probe: &Probe, project: &Project, lines: &[&str]) {
    for line in lines {
        let run = project.run(line);
        assert_clean(probe, line, &(run.stdout + &run.stderr));
    }
    assert_state_is_clean(probe, &project.path(FOLDER));
}

#[test]
fn what_holds_a_resource_is_told_by_its_id() {
    let probe = Probe::new();
    let project = Project::with_template("\nresources: {net: {type: OS::Neutron::Net}}");
    project.succeed("up a --sandbox -y -t t.yaml");
    let held = "
resources:
  it: {type: OS::Neutron::Subnet, properties: {network: NET, cidr: 10.5.0.0/24, name: {get_param: pw}}}";
    let held = held.replace("NET", &project.physical_id("a", "net"));
    project.template("b.yaml", &format!("{HIDDEN}{held}"));
    project.succeed(&format!("up b --sandbox -y -t b.yaml --parameter pw={}", probe.plain));
    let down = project.run("down a -y");
    assert!(down.stderr.contains(&project.physical_id("b", "it")), "{down}");
    assert_clean(&probe, "down", &down.stderr);
    assert_shown_nowhere(&probe, &project, &["events a", "show a", "state export a"]);
}

#[test]
fn no_hint_offers_a_name_that_another_stack_gave() {
    let probe = Probe::new();
    let project = Project::with_template(&format!(
        "{HIDDEN}
resources:
  net: {{type: OS::Neutron::Net, properties: {{name: {{get_param: pw}}}}}}
  key: {{type: OS::Nova::KeyPair, properties: {{name: {{get_param: pw}}}}}}"
    ));
    project.succeed(&format!("up a --sandbox -y -t t.yaml --parameter pw={}", probe.plain));
    let near = &probe.plain[2..];
    for properties in [
        format!("networks: [{{network: x{near}}}]"),
        format!("networks: [{{network: private}}], key_name: x{near}"),
    ] {
        let server = format!("{{image: cirros, flavor: m1.tiny, {properties}}}");
        let resources =
            format!("\nresources: {{s: {{type: OS::Nova::Server, properties: {server}}}}}");
        let plan = project.template("b.yaml", &resources).run("plan b --sandbox -t b.yaml");
        assert!(plan.stderr.contains("error: no ") && !plan.stderr.contains("did you"), "{plan}");
    }
}

#[test]
fn what_the_cloud_holds_in_place_of_a_secret_is_one() {
    let template = format!(
        "{HIDDEN}
resources:
  it:
    type: OS::Cinder::Volume
    properties: {{size: 1, name: shared, metadata: {{key: {{get_param: pw}}, use: shared}}}}
outputs: {{all: {{value: {{get_attr: [it, show]}}}}, name: {{value: {{get_attr: [it, display_name]}}}}}}"
    );
    let (probe, project) = (Probe::new(), Project::with_template(&template));
    let _cloud = crate::clouds::Cloud::start(&project);
    let up = |stack: &str, rest: &str| {
        project.succeed(&format!("up {stack} --os-cloud sandbox -y -t t.yaml {rest}"))
    };
    let looks = ["plan s", "drift s", "show s it", "output s", "events s", "state export s"];
    let given = format!("--state elsewhere --parameter pw={}", probe.plain);
    up("first", &given);
    let id = project.json("show first it --state elsewhere")["physical_id"].take();
    let id = id.as_str().unwrap();

    project
        .succeed(&format!("import s it {id} --os-cloud sandbox -t t.yaml --parameter pw=another"));
    assert_shown_nowhere(&probe, &project, &looks);
    assert!(project.succeed("show s it --show-secrets").stdout.contains(&probe.plain));
    assert_eq!(project.json("show s it")["attributes"]["display_name"], "shared");
    project.succeed("up s -y");

    // The first stack puts its value back, which is drift to the second.
    up("first", &format!("{given} --refresh"));
    assert_eq!(project.changes("drift s"), ["update it"]);
    assert_shown_nowhere(&probe, &project, &["up s -y --refresh --full"]);
    assert_shown_nowhere(&probe, &project, &looks);
}
