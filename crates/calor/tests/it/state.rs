//! The state folder and its key, as users meet them.

use insta::assert_snapshot;
use serde_json::Value as Json;

use crate::Project;
use crate::harness::CALOR;

const TEMPLATE: &str = "
parameters:
  password: {type: string, hidden: true, default: swordfish}
resources:
  kept: {type: OS::Heat::Value, properties: {value: {get_param: password}}}
outputs:
  password: {value: {get_attr: [kept, value]}}
  user: {value: admin}";

fn deployed() -> Project {
    let project = Project::with_template(TEMPLATE);
    project.succeed("up web --sandbox -y -t t.yaml");
    project
}

#[test]
fn without_the_key_only_what_needs_a_secret_is_refused() {
    let project = deployed();
    std::fs::remove_file(project.path("home/.config/calor/key")).unwrap();
    assert_snapshot!(project.transcript(&[
        "list",
        "output web",
        "output web user --show-secrets",
        "output web password --show-secrets",
        "plan web -t t.yaml",
        "down web -y",
    ]));
    assert!(!project.path("home/.config/calor/key").exists());
}

#[test]
fn another_key_is_as_no_key() {
    let project = deployed();
    project.write("other.key", format!("{}=", "A".repeat(43)));
    let other = "CALOR_KEY_FILE=other.key";
    project.succeed(&format!("{other} up far --state far --sandbox -y -t t.yaml"));
    project.succeed(&format!("{other} state export far --state far --out far.json"));
    project.succeed(&format!("{other} plan new --state far --sandbox -t t.yaml --out new.plan"));
    let before = project.succeed("state export --all").stdout;
    for line in [
        "up new --sandbox -y -t t.yaml",
        "up new -y --plan new.plan",
        "up web -y",
        "plan new --sandbox -t t.yaml --out new.plan",
        "import new kept 1 --sandbox -t t.yaml",
        "serve --sandbox --listen 127.0.0.1:0",
        "state import far.json",
        "state rotate-key",
        "state rotate-key --finish",
    ] {
        let run = project.run(&format!("{other} {line}"));
        assert!(run.code == Some(1) && run.stderr.contains("does not hold their key"), "{run}");
    }
    assert_eq!(project.succeed("state export --all").stdout, before);

    project.succeed(&format!("{other} move web kept moved"));
    project.succeed("state rotate-key");
    assert_eq!(project.json("output web password --show-secrets"), "swordfish");
    project.succeed(&format!("{other} down web -y"));
    project.succeed(&format!("{other} up new --sandbox -y -t t.yaml"));
}

#[test]
fn an_export_carries_a_stack_to_another_state() {
    let project = deployed();
    project.succeed("state export web --out sealed");
    project.write("clear", project.succeed("state export web --show-secrets").stdout);
    let elsewhere = "CALOR_STATE=far CALOR_KEY_FILE=far.key";
    assert_eq!(project.run(&format!("{elsewhere} state import sealed")).code, Some(1));
    for (place, file) in [("CALOR_STATE=near", "sealed"), (elsewhere, "clear")] {
        project.succeed(&format!("{place} state import {file}"));
        for command in ["show web --show-secrets", "events web", "history web"] {
            assert_eq!(project.json(&format!("{place} {command}")), project.json(command));
        }
        assert_eq!(project.changes(&format!("{place} plan web")), [""; 0]);
    }

    let mut looped: Json =
        serde_json::from_slice(&std::fs::read(project.path("clear")).unwrap()).unwrap();
    let record = &mut looped["content"]["resources"][0];
    record["parent"] = record["id"].clone();
    project.write("looped", looped.to_string());
    assert_snapshot!(project.transcript(&[
        "state import sealed",
        "state import looped --state empty",
        "state import t.yaml",
    ]));
}

/// A limit on the size of files stands in for the disk. Equal values would be stored only once.
#[test]
fn a_full_disk_gives_an_error_and_state_that_opens() {
    let project = Project::with_template(&format!(
        "
resources:
  fleet:
    type: OS::Heat::ResourceGroup
    properties:
      count: 40
      resource_def: {{type: OS::Heat::Value, properties: {{value: {}-%index%}}}}",
        "x".repeat(20_000)
    ));
    let script = r#"trap '' XFSZ; ulimit -f 1000; exec "$0" up web --sandbox -y -t t.yaml"#;
    let output = project.program("/bin/sh").args(["-c", script, CALOR]).output().unwrap();
    let run = project.finished(script, &output);
    assert!(run.code == Some(1) && run.stderr.contains("the disk is full"), "{run}");
    assert_eq!(project.json("list")[0]["interrupted"], true);
    assert_eq!(project.json("up web -y")["status"], "CREATE_COMPLETE");
}
