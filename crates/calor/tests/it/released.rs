//! What released versions stored opens whole. `fixtures/README.md` says what each stack holds.

use std::time::Duration;

use calor_openstack::{HttpTransport, Transport};
use calor_sandbox::Account;
use jiff::Timestamp;
use regex::{Captures, Regex};
use serde_json::Value as Json;

use crate::Project;
use crate::harness::{FOLDER, Running};
use crate::server::Database;

const KEY: &str = "home/.config/calor/key";
const MADE_AT: &str = "2027-01-02T16:31:10Z";

/// A released state, and the variable that names it.
struct Released {
    project: Project,
    variable: String,
    database: Option<Database>,
}

impl Released {
    /// Each format in place, and a whole export that was carried to PostgreSQL and a new key.
    async fn all() -> [Self; 3] {
        let carried = Self::on_postgres("sqlite-4");
        carried.project.write("all.json", fixture("sqlite-4/all.json"));
        assert_eq!(carried.json("state import all.json")["stacks"], 10);
        carried.succeed("state rotate-key");

        let postgres = Self::on_postgres("postgres-2");
        postgres.database.as_ref().unwrap().run(&fixture("postgres-2/state.sql"));
        [Self::sqlite().await, postgres, carried]
    }

    async fn sqlite() -> Self {
        Self { project: in_format_4().await, variable: String::new(), database: None }
    }

    fn on_postgres(format: &str) -> Self {
        let database = Database::new();
        let variable = format!("CALOR_STATE={}", database.url());
        Self { project: beside(format), variable, database: Some(database) }
    }

    fn line(&self, line: &str) -> String {
        format!("{} {line}", self.variable)
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> String {
        self.project.succeed(&self.line(line)).stdout
    }

    #[track_caller]
    fn json(&self, line: &str) -> Json {
        self.project.json(&self.line(line))
    }

    /// The service, and its URL up to the project's id.
    fn serve(&self) -> (Running, String) {
        let serve = "CALOR_SERVE_AUTHENTICATION=none serve --sandbox --listen 127.0.0.1:0";
        let mut service = self.project.start(&self.line(serve), "for clients");
        let said = service.read_until("resuming an operation");
        let address = said.split("address=").nth(1).unwrap().split(' ').next().unwrap();
        let base = format!("http://{address}/v1/{}", Account::Admin.project_id());
        (service, base)
    }
}

pub(crate) async fn in_format_4() -> Project {
    let project = beside("sqlite-4");
    project.sql(&fixture("sqlite-4/state.sql")).await;
    project
}

/// A project with a format's key, sandbox and saved plan, and no state.
fn beside(format: &str) -> Project {
    let project = Project::new();
    project.write(KEY, format!("{}=", "A".repeat(43)));
    let journal = fixture(&format!("{format}/journal.jsonl"));
    project.write(&format!("{FOLDER}/sandbox/journal.jsonl"), journal);
    project.write("saved.plan", fixture(&format!("{format}/saved.plan")));
    project
}

/// Its times are shifted as if it had just been made, or deadlines and purges would overtake it.
fn fixture(name: &str) -> String {
    let path = format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    let age = Timestamp::now().duration_since(MADE_AT.parse().unwrap());
    let shifted = |time: &Captures| match time.get(1) {
        Some(due) => {
            format!(r#""_due":{}"#, due.as_str().parse::<i128>().unwrap() + age.as_millis())
        }
        None => (time[0].parse::<Timestamp>().unwrap() + age).to_string(),
    };
    let time = Regex::new(r#"2027-01-02T[\d:]{8}\.\d+Z|"_due":(\d+)"#).unwrap();
    time.replace_all(&std::fs::read_to_string(path).unwrap(), shifted).into_owned()
}

async fn get(base: &str, path: &str) -> String {
    let transport = HttpTransport::new(Default::default());
    let request = axum::http::Request::get(format!("{base}/{path}")).body(Default::default());
    let reply = transport.send(request.unwrap()).await.unwrap();
    String::from_utf8_lossy(reply.body()).into_owned()
}

#[tokio::test]
async fn the_commands_stacks_go_on() {
    for state in Released::all().await {
        assert_eq!(state.json("output web password --show-secrets"), "swordfish");
        assert_eq!(state.json("events web")[0]["status"], "CREATE_IN_PROGRESS");
        assert_eq!(state.json("history web").as_array().unwrap().len(), 2);
        assert_eq!(state.project.changes(&state.line("plan web")), [""; 0]);
        let changes = state.json("up web -y --plan saved.plan")["changes"].clone();
        assert_eq!(changes[1]["address"], "pair.2");

        let cloud = state.project.path(FOLDER).join("sandbox/journal.jsonl");
        let cloud_before = std::fs::read_to_string(cloud).unwrap();
        assert_eq!(state.json("up killed -y")["status"], "UPDATE_COMPLETE");
        let late = state.json("show killed late")["physical_id"].clone();
        assert!(cloud_before.contains(late.as_str().unwrap()), "it was made a second time");
        assert_eq!(state.json("show killed")["resources"].as_array().unwrap().len(), 3);

        let refusal = state.project.run(&state.line("up moved -y")).stderr;
        assert!(refusal.contains("`pg` was moved from `data`"), "{refusal}");

        let id = state.json("show imported data")["physical_id"].clone();
        state.succeed("up imported -y --no-destroy");
        assert_eq!(state.json("show imported data")["physical_id"], id);

        let paused = state.project.start(&state.line("up paused -y"), "`calor signal paused data`");
        state.succeed("signal paused data --hook post-create");
        assert_eq!(paused.wait().0, Some(0));
    }
}

#[tokio::test]
async fn the_services_stacks_are_served_and_their_operations_go_on() {
    for state in Released::all().await {
        let export = state.succeed("state export served --show-secrets");
        assert!(export.contains("swordfish") && export.contains("heard"));
        assert!(!export.contains("$sealed"));
        let (_service, base) = state.serve();
        let snapshots = format!("stacks/served/{}/snapshots", state.json("show served")["id"]);
        for (path, words) in [
            ("stacks?tags=blue", "SNAPSHOT_COMPLETE"),
            ("stacks?show_deleted=true", "DELETE_COMPLETE"),
            ("stacks?show_nested=true", "served-pair-"),
            (&snapshots.replace('"', ""), "first"),
            ("software_configs", "loose"),
            ("software_deployments/metadata/a-server", "swordfish"),
        ] {
            let text = get(&base, path).await;
            assert!(text.contains(words), "{path}: {text}");
        }
        for (name, status) in [("rolling", "ROLLBACK_COMPLETE"), ("scaling", "UPDATE_COMPLETE")] {
            while get(&base, &format!("stacks?name={name}")).await.contains("IN_PROGRESS") {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            assert_eq!(state.json(&format!("show {name}"))["status"], status);
        }

        let volume = state.json("show abandoned data")["physical_id"].to_string();
        state.succeed("signal abandoned last --hook pre-delete");
        while get(&base, "stacks?name=abandoned").await.contains("IN_PROGRESS") {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let cloud = state.project.path(FOLDER).join("sandbox/journal.jsonl");
        let cloud = std::fs::read_to_string(cloud).unwrap();
        assert!(!cloud.lines().any(|line| line.contains(&volume) && line.contains("deleting")));
    }
}

#[test]
fn an_export_of_one_stack_is_imported_with_its_move() {
    let project = beside("sqlite-4");
    project.write("moved.json", fixture("sqlite-4/moved.json"));
    project.succeed("state import moved.json");
    assert_eq!(project.json("output moved password --show-secrets"), "swordfish");
    let refusal = project.run("up moved -y").stderr;
    assert!(refusal.contains("`pg` was moved from `data`"), "{refusal}");
}

#[tokio::test]
async fn damaged_rows_stop_neither_the_upgrade_nor_the_service() {
    let of = |name: &str| format!("stack_id = (SELECT id FROM stacks WHERE name = '{name}')");
    let damage = format!(
        r#"UPDATE stacks SET body = substr(body, 1, 50) WHERE name = 'moved';
           UPDATE stacks SET body = replace(body, '"$sealed":"', '"$sealed":"x') WHERE name = 'abandoned';
           UPDATE resources SET body = '{{' WHERE ({} OR {}) AND number > 0;
           UPDATE events SET body = '' WHERE number = 2;
           UPDATE revisions SET body = '[' WHERE {};
           UPDATE documents SET body = '';"#,
        of("imported"),
        of("scaling"),
        of("web"),
    );
    let (sqlite, postgres) = (Released::sqlite().await, Released::on_postgres("postgres-2"));
    sqlite.project.sql(&damage).await;
    postgres
        .database
        .as_ref()
        .unwrap()
        .run(&(fixture("postgres-2/state.sql") + ";\nRESET search_path;" + &damage));
    for state in [sqlite, postgres] {
        assert_eq!(state.project.changes(&state.line("plan web")), [""; 0]);
        assert_eq!(state.json("show abandoned")["status"], "CHECK_FAILED");
        let (_service, base) = state.serve();
        for (path, words) in [
            ("stacks?show_nested=true", "served-pair-"),
            ("software_configs", "software_configs"),
            ("services", "services"),
            (
                &format!("stacks/scaling/{}", state.json("show scaling")["id"].as_str().unwrap()),
                "stack_name",
            ),
            (
                &format!(
                    "stacks/scaling/{}/resources",
                    state.json("show scaling")["id"].as_str().unwrap()
                ),
                "CHECK_FAILED",
            ),
        ] {
            let text = get(&base, path).await;
            assert!(text.contains(words) && !text.contains("traceback"), "{path}: {text}");
        }
        while get(&base, "stacks?name=rolling").await.contains("IN_PROGRESS") {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        assert_eq!(state.json("show rolling")["status"], "ROLLBACK_COMPLETE");
        // The records of a stack whose own is damaged are upgraded all the same.
        assert!(state.succeed("forget moved --all -y").contains("pg"));
        assert!(state.json("show imported data")["physical_id"].is_string());
    }
}

#[tokio::test]
async fn without_the_key_only_the_services_unfinished_stacks_wait_for_their_upgrade() {
    let project = in_format_4().await;
    let listed = project.succeed("CALOR_KEY_FILE=lost list");
    assert!(
        listed.stderr.contains("upgrading `abandoned`, `rolling`, `scaling` takes"),
        "{listed}"
    );
    assert_eq!(project.run("CALOR_KEY_FILE=lost down abandoned -y").code, Some(1));
    project.succeed("CALOR_KEY_FILE=lost down web -y");
    project.succeed("CALOR_KEY_FILE=lost forget scaling --all -y");
    assert_eq!(project.json("show abandoned")["status"], "DELETE_IN_PROGRESS");
}
