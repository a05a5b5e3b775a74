use super::{Probe, assert_clean, assert_state_is_clean};
use crate::Project;

const BLUEPRINT: &str = "
tosca_definitions_version: cloudify_dsl_1_4
imports: [cloudify/types/types.yaml]
node_templates:
  db:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: s.sh
          inputs: {word: {get_secret: q}, conf: {p: {get_secret: q}}}
        start:
          implementation: url.sh
          inputs: {url: {concat: ['db://u:', {get_secret: r}, '@host']}}
outputs:
  made: {value: {get_attribute: [db, admin_password]}}
  deep: {value: {get_attribute: [db, login]}}
  encoded: {value: {get_attribute: [db, header]}}
  port: {value: {get_attribute: [db, port]}}";

const PRINTS: &str = r#"#!/bin/bash
echo "$conf"
printf '%q\n' "$word"
LC_ALL=C printf '%q\n' "$word"
(set -x; : "$word")
for prefix in '' a ab; do printf %s "$prefix$word" | base64 -w 20; done
echo "$conf" | base64
echo "$word" | fold -w 12 | while IFS= read -r line; do printf '%s\n' "$line"; done
ctx logger info "$conf"
ctx instance runtime-properties header "Basic $(printf %s "u:$word" | base64 -w 0)"
ctx instance runtime-properties port 5432
echo printed
"#;

/// What calor could not know for a secret but by its name.
const GENERATES: &str = r#"#!/bin/bash
(made=$(cat made); set -x; ctx instance runtime-properties admin_password "$made")
ctx instance runtime-properties login "@{\"user\": \"app\", \"api_token\": \"$(cut -c 2- made)\"}"
cat made
"#;

fn deploy(probe: &Probe, script: &str, secret: &str) -> Project {
    let project = Project::new();
    project.write("b.yaml", BLUEPRINT).write("s.sh", script).write("made", &probe.plain);
    project.write("url.sh", "#!/bin/sh\nrest=${url#db://u:}; echo \"${rest%@host}\" >&2; exit 3");
    project
        .write("s.json", serde_json::json!({"q": secret, "r": format!("r{secret}")}).to_string());
    let options = "--sandbox -y --allow-local-exec --task-retries 0 --log trace";
    let failed = project.run(&format!("up s {options} --state state -t b.yaml --secrets s.json"));
    assert!(failed.stderr.contains("status 3: ******"), "{failed}");
    assert_clean(probe, "a failed `up`", &failed.stderr);
    project.write("url.sh", "#!/bin/sh\n");
    let up = format!("up s {options} -t b.yaml --secrets s.json");
    let (run, scale) = (format!("run s create {options}"), format!("scale s db 2 {options}"));
    let back = format!("scale s db 1 {options}");
    for line in [
        &up,
        &run,
        &scale,
        &back,
        "events s",
        "show s db",
        "show s db.create",
        "output s",
        "state export s",
    ] {
        let run = project.succeed(&format!("{line} --state state"));
        assert_clean(probe, line, &(run.stdout + &run.stderr));
    }
    assert_state_is_clean(probe, &project.path("state"));
    project
}

#[test]
fn a_script_prints_a_secret_in_no_form() {
    let probe = Probe::new();
    let project = deploy(&probe, PRINTS, &probe.awkward);
    let events = project.succeed("events s --state state").stdout;
    assert!(events.contains(r#"{"p": "******"}"#) && events.contains("printed"), "{events}");
    assert_eq!(project.json("output s port --state state"), "5432");
}

#[test]
fn an_input_of_a_run_that_is_named_like_a_secret_is_one() {
    let probe = Probe::new();
    let project = deploy(&probe, "#!/bin/sh\necho \"got $db_password\"", "unrelated");
    let given = format!("--parameter db_password={}", probe.plain);
    let run = project.succeed(&format!("run s create --state state --allow-local-exec {given}"));
    assert!(run.stderr.contains("got ******"), "{run}");
    assert_state_is_clean(&probe, &project.path("state"));
}

#[test]
fn a_runtime_property_that_is_named_like_a_secret_is_one() {
    let probe = Probe::new();
    let project = deploy(&probe, GENERATES, "unrelated");
    assert_eq!(project.json("output s made --state state --show-secrets"), probe.plain);
    assert_eq!(project.json("output s --state state")["deep"]["user"], "app");
}
