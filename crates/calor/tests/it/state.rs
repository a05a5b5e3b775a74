//! The state folder and its key, as users meet them.

use calor_openstack::{HttpTransport, Transport};
use calor_sandbox::Account;
use insta::assert_snapshot;
use serde_json::Value as Json;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor};

use crate::Project;
use crate::harness::CALOR;
use crate::server::Database;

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

/// A project with the state in `old`. A fixture is never regenerated: a new format gets a new one.
async fn restored(fixture: &'static str) -> Project {
    let project = Project::new();
    project.write("old/key", format!("{}=", "A".repeat(43)));
    let options = SqliteConnectOptions::new().filename(project.path("old/state.db"));
    let mut connection = options.create_if_missing(true).connect().await.unwrap();
    connection.execute(fixture).await.unwrap();
    connection.close().await.unwrap();
    project
}

#[tokio::test]
async fn format_1_is_still_read() {
    let project = restored(include_str!("../fixtures/format-1.sql")).await;
    let old = |line: &str| format!("CALOR_STATE=old CALOR_KEY_FILE=old/key {line}");
    assert_eq!(project.json(&old("output web password --show-secrets")), "swordfish");
    assert_eq!(project.json(&old("events web"))[0]["status"], "CREATE_IN_PROGRESS");
    assert_eq!(project.changes(&old("plan web")), [""; 0]);
    assert_eq!(project.changes(&old("plan web --revision 1")), ["delete pair.1", "update pair"]);
    project.succeed(&old("down web -y"));
}

#[tokio::test]
async fn old_formats_are_served_whole_in_place_and_after_a_move_to_postgres_and_a_new_key() {
    let (project, database) =
        (restored(include_str!("../fixtures/format-3.sql")).await, Database::new());
    let here = "CALOR_STATE=old CALOR_KEY_FILE=old/key";
    let moved = format!("CALOR_STATE={} CALOR_KEY_FILE=new.key", database.url());
    project.write("new.key", std::fs::read(project.path("old/key")).unwrap());
    project.succeed(&format!("{here} state export --all --out all.json"));
    assert_eq!(project.json(&format!("{moved} state import all.json"))["stacks"], 3);
    project.succeed(&format!("{moved} state rotate-key"));
    let keys = std::fs::read_to_string(project.path("new.key")).unwrap();
    project.write("new.key", keys.lines().next().unwrap());

    let old_server = Database::new();
    old_server.run(include_str!("../../../calor-store/migrations/postgres/1.sql"));
    old_server.run(include_str!("../fixtures/postgres-format-1.sql"));
    let on_server = format!("CALOR_STATE={} CALOR_KEY_FILE=old/key", old_server.url());

    for state in [here, &moved, &on_server] {
        let export = project.succeed(&format!("{state} state export web --show-secrets")).stdout;
        assert!(
            export.contains("swordfish") && export.contains("heard") && !export.contains("$sealed")
        );
        let serve = "CALOR_SERVE_AUTHENTICATION=none serve --sandbox --listen 127.0.0.1:0";
        let mut service = project.start(&format!("{state} {serve}"), "for clients");
        let said = service.read_until("resuming an operation");
        let address = said.split("address=").nth(1).unwrap().split(' ').next().unwrap();
        let base = format!("http://{address}/v1/{}", Account::Admin.project_id());
        for (path, words) in [
            ("stacks?tags=blue", "SNAPSHOT_COMPLETE"),
            ("stacks?show_deleted=true", "DELETE_COMPLETE"),
            ("stacks?show_nested=true", "web-pair-"),
            ("stacks/web/9c7946e4-91f3-4c31-a28d-d9e2c446cf0e/snapshots", "first"),
            ("software_configs", "loose"),
            ("software_deployments/metadata/a-server", "swordfish"),
        ] {
            let text = get(&base, path).await;
            assert!(text.contains(words), "{path}: {text}");
        }
    }
}

async fn get(base: &str, path: &str) -> String {
    let transport = HttpTransport::new(Default::default());
    let request = axum::http::Request::get(format!("{base}/{path}")).body(Default::default());
    let reply = transport.send(request.unwrap()).await.unwrap();
    String::from_utf8_lossy(reply.body()).into_owned()
}
