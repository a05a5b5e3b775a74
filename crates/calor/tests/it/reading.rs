//! The commands that only read, and what all printing has in common.

use insta::assert_snapshot;
use serde_json::json;

use crate::Project;

const TEMPLATE: &str = "
parameters:
  password: {type: string, hidden: true, default: swordfish}
resources:
  seed: {type: OS::Heat::Value, properties: {value: 7}}
  pair:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def: {type: OS::Heat::Value, properties: {value: {get_attr: [seed, value]}}}
outputs:
  values: {value: {get_attr: [pair, value]}}
  login: {value: {user: admin, password: {get_param: password}}}
  poem: {value: \"one\\ntwo\\n\"}
  broken: {value: {str_split: [',', 'a,b', {get_attr: [seed, value]}]}}";

fn deployed(template: &str) -> Project {
    let project = Project::with_template(template);
    project.succeed("up web --sandbox -y -t t.yaml");
    project
}

#[test]
fn a_stack_from_up_to_down() {
    assert_snapshot!(Project::with_template(TEMPLATE).transcript(&[
        "list",
        "up web --sandbox -t t.yaml",
        "up web --sandbox -y -t t.yaml",
        "list",
        "show web",
        "show web pair.1",
        "events web --resource seed",
        "history web",
        "graph web",
        "graph web -f mermaid",
        "down web --yes",
        "down web --yes",
        "down web --yes --if-exists",
    ]));
}

#[test]
fn outputs() {
    assert_snapshot!(deployed(TEMPLATE).transcript(&[
        "output web -f json",
        "output web login",
        "output web login --show-secrets -f json",
        "output web poem",
        "output web broken -f json",
        "output web valeus",
        "output wbe",
    ]));
}

#[test]
fn json_has_the_promised_keys() {
    let project = Project::with_template(TEMPLATE);
    let planned = &project.json("plan web --sandbox -t t.yaml")["changes"][0];
    assert_eq!(
        json!([planned["address"], planned["type"], planned["action"], planned["reasons"]]),
        json!(["seed", "OS::Heat::Value", "create", ["it is new"]])
    );
    assert_eq!(project.json("up web --sandbox -y -t t.yaml")["outputs"]["values"], json!([7, 7]));
    let shown = project.json("show web");
    assert_eq!([&shown["name"], &shown["status"]], ["web", "CREATE_COMPLETE"]);
    let member = &shown["resources"][1];
    assert_eq!(
        [&member["address"], &member["type"], &member["status"]],
        ["pair.0", "OS::Heat::Value", "CREATE_COMPLETE"]
    );
    assert!(member["physical_id"].is_string());
    assert_eq!(project.json("list")[0]["name"], "web");
    assert_eq!(project.json("graph web")["resources"][0]["depends_on"], json!(["seed"]));
    assert_eq!(project.json("drift web")["changes"], json!([]));
    let types = project.json("types");
    let value = types.as_array().unwrap().iter().find(|at| at["name"] == "OS::Heat::Value");
    assert_eq!(value.unwrap()["implemented"], true);
    assert_eq!(project.json("types OS::Heat::Value")["properties"]["value"]["required"], true);
}

#[test]
fn no_command_prints_a_secret_unasked() {
    let project = deployed(&TEMPLATE.replace("{value: 7}", "{value: [{get_param: password}]}"));
    let update = "web --parameter password=swordfish2";
    let (plan, up) = (format!("plan {update} --full"), format!("up {update} -y"));
    for line in
        [&plan, &up, "show web", "show web seed", "events web", "output web", "state export web"]
    {
        for format in ["text", "json"] {
            let run = project.succeed(&format!("{line} -f {format}"));
            assert!(!(run.stdout + &run.stderr).contains("swordfish"), "{line} -f {format}");
        }
    }
}

#[test]
fn the_keys_of_a_secret_map_are_secret() {
    let project = deployed(
        "
parameters: {logins: {type: json, hidden: true, default: {swordfish: admin}}}
resources: {holder: {type: OS::Heat::None, metadata: {get_param: logins}}}",
    );
    assert!(project.succeed("show web holder").stdout.ends_with("METADATA\n******\n"));
    assert_eq!(project.json("show web holder")["metadata"], "******");
    let shown = project.json("show web holder --show-secrets");
    assert_eq!(shown["metadata"], json!({"swordfish": "admin"}));
}

#[test]
fn control_characters_are_spelled_out() {
    let project = Project::with_template(
        r#"
resources:
  "a\e[2Jb": {type: OS::Heat::Value, properties: {value: "\e]0;title\a\x9b\u202e"}}
outputs:
  "o\r": {value: "\e[31m\x9b"}
  exact: {value: "\e[31m\t"}"#,
    );
    project.write("bad.yaml", "heat_template_version: 2021-04-16\n\"\\e[2J\": \u{202e}");
    for line in [
        "validate bad.yaml",
        "up web --sandbox -y -t t.yaml",
        "show web",
        "events web",
        "output web",
    ] {
        for format in ["text", "json"] {
            let run = project.run(&format!("{line} -f {format}"));
            let all = run.stdout + &run.stderr;
            let is_raw =
                |letter: char| (letter.is_control() && letter != '\n') || letter == '\u{202e}';
            assert!(all.contains("\\u") && !all.contains(is_raw), "{line}: {all:?}");
        }
    }
    assert_eq!(project.succeed("output web exact").stdout, "\x1b[31m\t\n");
}

#[test]
fn a_closed_pipe_changes_nothing() {
    let project = Project::with_template(TEMPLATE);
    for (line, code) in
        [("up web --sandbox -y -t t.yaml", 0), ("types", 0), ("validate nothing -f json", 1)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = project.command(line);
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status();
        assert_eq!(status.unwrap().code(), Some(code), "{line}");
    }
    assert_eq!(project.json("show web")["status"], "CREATE_COMPLETE");
}

#[test]
fn wrong_usage_exits_with_2() {
    let project = Project::with_template(TEMPLATE);
    for line in [
        "validate",
        "list -f dot",
        "list --sandbox --os-cloud dev",
        "list --state mysql://user:swordfish@localhost/calor",
        "up 1st --sandbox -t t.yaml",
        "up web --sandbox -t t.yaml --parameter swordfish",
        "up web --sandbox -t t.yaml --timeout 0",
        "up web --sandbox -t t.yaml --sandbox-options speed=9",
        "up web --revision 1 -t t.yaml",
        "up web --plan saved --parameter a=b",
        "forget web",
    ] {
        let run = project.run(line);
        assert!(run.code == Some(2) && !run.stderr.contains("swordfish"), "{run}");
    }
}
