//! Every route, tried by those who should get nothing from it.

use calor_api::Access;
use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Client, Harness, template};

/// It is in the name or the body of all that the member makes.
const PRIVATE: &str = "marmalade";
const PASSWORD: &str = "hunter2-hunter2";

/// Something for each part of a path to name.
struct Fixture {
    parts: Vec<(&'static str, String)>,
}

impl Fixture {
    async fn make(member: &Client) -> Self {
        let mut body = template(&format!(
            "description: {PRIVATE}
parameters: {{password: {{type: string, hidden: true}}}}
resources:
  {PRIVATE}: {{type: OS::Heat::WaitConditionHandle}}
  copy: {{type: OS::Heat::Value, properties: {{value: {{get_param: password}}}}}}
outputs: {{password: {{value: {{get_attr: [copy, value]}}}}}}"
        ));
        body["files"] = json!({"env.yaml": format!("parameters: {{password: {PASSWORD}}}")});
        body["environment_files"] = json!(["env.yaml"]);
        let stack = member.create("private", body).await;
        let snapshot = member.expect(200, "POST", &format!("{stack}/snapshots"), "").await;
        member.reach(&stack, "SNAPSHOT_COMPLETE").await;
        let events = member.get(&format!("{stack}/resources/{PRIVATE}/events")).await;
        let config = json!({"name": PRIVATE, "inputs": [{"name": "password", "value": PASSWORD}]});
        let config =
            member.expect(200, "POST", "/software_configs", config).await["software_config"].take();
        let deployment = json!({
            "config_id": config["id"], "server_id": "web", "status_reason": PRIVATE,
            "input_values": {"password": PASSWORD},
        });
        let deployment = member.expect(200, "POST", "/software_deployments", deployment).await;
        let id = |item: &Value| item["id"].as_str().unwrap().to_owned();
        let parts = vec![
            ("{stack}", "private".to_owned()),
            ("{id}", stack.rsplit('/').next().unwrap().to_owned()),
            ("{resource}", PRIVATE.to_owned()),
            ("{output}", "password".to_owned()),
            ("{event}", id(&events["events"][0])),
            ("{snapshot}", id(&snapshot)),
            ("{config}", id(&config)),
            ("{deployment}", id(&deployment["software_deployment"])),
            ("{server}", "web".to_owned()),
            ("{type}", "OS::Heat::None".to_owned()),
            ("{version}", "heat_template_version.wallaby".to_owned()),
        ];
        Self { parts }
    }

    fn path(&self, pattern: &str) -> String {
        let path = self
            .parts
            .iter()
            .fold(pattern.to_owned(), |path, (part, name)| path.replace(part, name));
        assert!(!path.contains('{'), "the fixture has nothing for {pattern}");
        path
    }

    /// The answer to every route that reads.
    async fn view(&self, client: &Client) -> Vec<(&'static str, u16, String)> {
        let mut view = Vec::new();
        for (_, pattern, _) in calor_api::routes().filter(|(method, ..)| method == "GET") {
            let reply = client.send("GET", &self.path(pattern), "").await;
            view.push((pattern, reply.status, reply.text));
        }
        view
    }
}

/// A body that each route would act on.
fn body(pattern: &str, fixture: &Fixture) -> Value {
    match pattern.rsplit('/').next().unwrap() {
        "actions" => json!({"suspend": null}),
        "{resource}" => json!({"mark_unhealthy": true}),
        "software_deployments" => {
            json!({"config_id": fixture.path("{config}"), "server_id": "web"})
        }
        _ => json!({"stack_name": "new", "status": "FAILED", "template": template("")["template"]}),
    }
}

#[tokio::test]
async fn no_route_reads_or_changes_what_it_should_not() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let fixture = Fixture::make(&member).await;
    let before = fixture.view(&member).await;
    for (pattern, status, text) in &before {
        assert!([200, 302].contains(status) || *pattern == "/services", "{pattern}: {text}");
    }

    let (reader, other) =
        (harness.client(Account::Reader).await, harness.client(Account::Other).await);
    let with_token = |token: Option<&str>| {
        let mut client = member.clone();
        client.token = token.map(str::to_owned);
        client
    };
    let outsiders = [
        (with_token(None), 401),
        (with_token(Some("made-up")), 401),
        (with_token(other.token.as_deref()), 403),
    ];
    for (method, pattern, access) in calor_api::routes() {
        let (method, path, body) =
            (method.as_str(), fixture.path(pattern), body(pattern, &fixture));
        for (client, status) in &outsiders {
            client.expect(*status, method, &path, &body).await;
        }

        let reply = reader.send(method, &path, &body).await;
        let may_read =
            method == "GET" && !["export", "services"].iter().any(|end| path.ends_with(end));
        assert_eq!(may_read, access == Access::Reader, "{method} {pattern}");
        assert_eq!(reply.status != 403, may_read, "{method} {pattern}: {}", reply.text);
        assert!(!reply.text.contains(PASSWORD), "{method} {pattern}: {}", reply.text);

        // Under its own project's id, the other project names the member's things.
        let reply = other.send(method, &path, &body).await;
        let names_one =
            ["{stack}", "{config}", "{deployment}"].iter().any(|part| pattern.contains(part));
        if names_one || (method, pattern) == ("POST", "/software_deployments") {
            assert_eq!(reply.status, 404, "{method} {pattern}: {}", reply.text);
        }
        assert!(!reply.text.contains(PRIVATE), "{method} {pattern}: {}", reply.text);
        assert!(names_one || !reply.text.contains("private"), "{method} {pattern}: {}", reply.text);
    }
    other.expect(404, "GET", &fixture.path("/stacks/{id}"), "").await;
    let listed = other.get("/stacks?global_tenant=true").await;
    assert_eq!(
        crate::harness::lines(&listed["stacks"], &["project"]),
        [Account::Other.project_id()]
    );
    assert_eq!(fixture.view(&member).await, before);
}

#[tokio::test]
async fn an_administrator_works_on_a_stack_in_its_own_project() {
    let harness = Harness::start().await;
    let (member, admin) =
        (harness.client(Account::Member).await, harness.client(Account::Admin).await);
    let (networks, stack) =
        (harness.count("networks"), member.create("theirs", template("")).await);
    assert_eq!(admin.get("/stacks").await["stacks"][0]["project"], Account::Member.project_id());
    admin.expect(202, "PUT", &stack, template("resources: {net: {type: OS::Neutron::Net}}")).await;
    member.reach(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(harness.count("networks"), networks + 1);
    assert_eq!(admin.get("/services").await["services"][0]["status"], "up");
}

#[tokio::test]
async fn admin_project_keeps_other_administrators_out() {
    let harness = Harness::with(json!({"admin_project": "elsewhere"})).await;
    let stack = harness.client(Account::Member).await.create("theirs", template("")).await;
    harness.client(Account::Admin).await.expect(404, "GET", &stack, "").await;
}

#[tokio::test]
async fn a_token_is_validated_once() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    harness.sandbox.clear_requests();
    for _ in 0..3 {
        member.get("/stacks").await;
    }
    assert_eq!(harness.sandbox.request_count(), 1);
}
