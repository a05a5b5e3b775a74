//! Adopting stacks. One service stands in for Heat, behind a relay that gives it Heat's quirks.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use calor_api::import::{Imported, Importer, Progress};
use calor_engine::{EngineError, MemoryStore, Store};
use calor_model::Value as Given;
use calor_openstack::{Service, Session};
use calor_resources::{Callback, Callbacks};
use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Client, Harness, Hot, config, lines, template};
use crate::lifecycle::{has_paused, paused};

const TOP: &str = "parameters:
  password: {type: string, hidden: true}
  count: {type: number, default: 2}
  signals: {type: number, default: 2}
resources:
  key: {type: OS::Nova::KeyPair, properties: {name: made, save_private_key: true}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      user_data_format: SOFTWARE_CONFIG
      networks: [{subnet: private-subnet}, {network: private}]
  config: {type: OS::Heat::SoftwareConfig, properties: {config: 'true', outputs: [{name: result}]}}
  step:
    type: OS::Heat::SoftwareDeployment
    properties:
      {server: {get_resource: server}, config: {get_resource: config}, actions: [CREATE, SUSPEND]}
  handle: {type: OS::Heat::WaitConditionHandle}
  wait:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 60, count: {get_param: signals}}
    depends_on: step
  members:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      removal_policies: [{resource_list: ['1']}]
      resource_def: {type: member.yaml}
outputs:
  told: {value: [{get_attr: [step, result]}, {get_attr: [wait, data]}]}
  key: {value: {get_attr: [key, private_key]}}
  secrets: {value: {get_attr: [members, secret]}}
  password: {value: {digest: [sha256, {get_param: password}]}}";

const MEMBER: &str = "heat_template_version: wallaby
resources:
  secret: {type: OS::Heat::RandomString}
  net: {type: OS::Neutron::Net, properties: {name: {get_param: OS::stack_name}}}
outputs: {secret: {value: {get_attr: [secret, value]}}}";

const SIGNED: &str = "/v1/signal/arn%3Aopenstack%3Aheat%3A%3Ap%3Astacks/demo/1/resources/more\
    ?SignatureVersion=2&AWSAccessKeyId=0123456789abcdef0123456789abcdef&Signature=x";

struct Move {
    old: Harness,
    member: Client,
    store: MemoryStore,
}

impl Move {
    async fn start() -> Self {
        let old = Harness::start().await;
        Self { member: old.client(Account::Member).await, old, store: MemoryStore::default() }
    }

    async fn importer(&self, account: Account) -> Importer {
        let mut config = config(&self.old.sandbox, account);
        let endpoint = format!("{}/v1/%(project_id)s", relay(self.member.clone(), &self.old).await);
        config.services.entry(Service::Orchestration).or_default().endpoint = Some(endpoint);
        let callback = Some(Callback::Endpoint("http://calor.invalid".to_owned()));
        Importer {
            session: Session::new(config),
            store: Arc::new(self.store.clone()),
            compiler: Arc::new(Hot),
            callbacks: Callbacks { callback, ..Callbacks::default() },
            cloud: "sandbox".to_owned(),
            settings: Given::NULL,
            is_dry_run: false,
        }
    }
}

/// Like Heat as it is installed, it allows no export, and keeps a deployment's run as a config.
async fn relay(client: Client, harness: &Harness) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, origin) = (format!("http://{}", listener.local_addr().unwrap()), harness.url.clone());
    let answer = async move |request: Request| {
        assert_eq!(request.method(), "GET");
        let (uri, mut client) = (request.uri().to_string(), client.clone());
        client.token = request.headers().get("x-auth-token").map(|it| it.to_str().unwrap().into());
        let mut reply = client.send("GET", &format!("{origin}{uri}"), "").await;
        if uri.ends_with("/export") {
            (reply.status, reply.body) = (400, json!({"error": {"type": "NotSupported"}}));
        } else if uri.ends_with("/more?with_attr=alarm_url") {
            reply.body["resource"]["attributes"]["alarm_url"] =
                format!("http://heat.invalid{SIGNED}").into();
        } else if uri.contains("/software_deployments/") {
            reply.body["software_deployment"]["config_id"] = "last-run".into();
        } else if uri.ends_with("/software_configs/last-run") {
            let inputs = json!([{"name": "deploy_action", "value": "CREATE"}]);
            let run = json!({"id": "last-run", "name": "step", "inputs": inputs});
            (reply.status, reply.body) = (200, json!({"software_config": run}));
        }
        (StatusCode::from_u16(reply.status).unwrap(), axum::Json(reply.body))
    };
    let router = axum::Router::new().fallback(move |request| async move { answer(request).await });
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

async fn import(importer: &Importer, name: &str) -> Result<Imported, EngineError> {
    let stack = importer.list(Some(name)).await?.pop().unwrap();
    importer.import(&stack, &|name| (name == "password").then(|| "hush".into())).await
}

async fn answer_step(client: &Client, stack: &str, result: &str) {
    let waits = |events: &Value| events["events"][0].to_string().contains("to run");
    client.until(&format!("{stack}/events?resource_name=step&limit=1"), waits).await;
    let path = format!("{stack}/resources/step/signal");
    client.expect(200, "POST", &path, json!({"result": result})).await;
}

async fn make_demo(client: &Client) -> String {
    let mut body = template(TOP);
    (body["files"], body["tags"]) = (json!({"member.yaml": MEMBER}), "red".into());
    body["parameters"] = json!({"password": "hush"});
    let stack = client.begin("demo", body).await;
    client.until(&format!("{stack}/resources/handle"), |it| it.to_string().contains("curl")).await;
    let signal = format!("{stack}/resources/handle/signal");
    for data in [1, 2] {
        client.expect(200, "POST", &signal, json!({"data": data})).await;
    }
    answer_step(client, &stack, "done").await;
    client.reach(&stack, "CREATE_COMPLETE").await;
    stack
}

/// What a client can tell a stack by.
async fn view(client: &Client, stack: &str) -> (Vec<String>, Vec<String>, Value) {
    let sorted = |items: &Value, fields| {
        let mut lines = lines(items, fields);
        lines.sort();
        lines
    };
    let stacks = client.get("/stacks?show_nested=true").await;
    let resources = client.get(&format!("{stack}/resources?nested_depth=2")).await;
    (
        sorted(
            &stacks["stacks"],
            &[
                "stack_name",
                "id",
                "parent",
                "stack_status",
                "creation_time",
                "updated_time",
                "tags",
            ],
        ),
        sorted(&resources["resources"], &["resource_name", "physical_resource_id"]),
        client.get(stack).await["stack"]["outputs"].take(),
    )
}

#[tokio::test]
async fn clients_notice_no_switch_and_the_cloud_is_only_read() {
    for account in [Account::Member, Account::Admin] {
        let moving = Move::start().await;
        let ports = moving.old.count("ports");
        let stack = make_demo(&moving.member).await;
        let before = view(&moving.member, &stack).await;
        let importer = moving.importer(account).await;
        moving.old.sandbox.clear_requests();
        let imported = import(&importer, "demo").await.unwrap();
        let requests = moving.old.sandbox.requests();
        let mut changes = requests.iter().filter(|it| it.method != "GET");
        assert_eq!(changes.find(|it| !it.path.ends_with("/auth/tokens")), None);
        let guests: Vec<_> = imported.guests.iter().map(|it| it.address.as_str()).collect();
        assert_eq!((imported.progress, guests), (Progress::Imported, vec!["server"]));
        // Only its user is shown a key pair.
        let warnings = imported.warnings.iter().map(|warning| &warning.message);
        assert!(warnings.clone().all(|it| it.starts_with("`key`")), "{:?}", imported.warnings);
        assert_eq!(warnings.count(), usize::from(account == Account::Admin));

        let new = moving.old.restart_on(moving.store).await;
        let member = new.client(Account::Member).await;
        assert_eq!(view(&member, &stack).await, before);
        let metadata = member.get(&format!("{stack}/resources/server/metadata")).await;
        assert_eq!(lines(&metadata["metadata"]["deployments"], &["id"]), ["last-run"]);
        let preview = member.expect(200, "PATCH", &format!("{stack}/preview"), "").await;
        for fate in ["added", "updated", "replaced", "deleted"] {
            assert_eq!(preview["resource_changes"][fate], json!([]), "{fate}");
        }

        // The wait condition changes too, and counts the signals that Heat got.
        member
            .expect(202, "PATCH", &stack, json!({"parameters": {"count": 3, "signals": 1}}))
            .await;
        member.reach(&stack, "UPDATE_COMPLETE").await;
        let (_, mut added, outputs) = view(&member, &stack).await;
        added.retain(|resource| !before.1.contains(resource));
        assert_eq!(added.iter().map(|it| &it[..2]).collect::<Vec<_>>(), ["3 ", "ne", "se"]);
        assert_eq!(outputs[0], before.2[0]);
        member.expect(200, "POST", &format!("{stack}/actions"), json!({"suspend": null})).await;
        answer_step(&member, &stack, "asleep").await;
        member.reach(&stack, "SUSPEND_COMPLETE").await;
        member.expect(204, "DELETE", &stack, "").await;
        member.reach(&stack, "DELETE_COMPLETE").await;
        assert_eq!([new.count("servers"), new.count("ports")], [0, ports]);
    }
}

#[tokio::test]
async fn an_import_can_be_repeated_and_follows_heat_until_calor_has_worked_on_the_stack() {
    let moving = Move::start().await;
    let (member, importer) = (&moving.member, moving.importer(Account::Member).await);
    let stack = member.create("demo", template("resources: {a: {type: OS::Heat::None}}")).await;
    let again = async || import(&importer, "demo").await.unwrap().progress;
    let trial = Importer { is_dry_run: true, ..moving.importer(Account::Member).await };
    import(&trial, "demo").await.unwrap();
    assert_eq!([again().await, again().await], [Progress::Imported, Progress::Unchanged]);

    member.expect(202, "PUT", &stack, template("resources: {b: {type: OS::Heat::None}}")).await;
    member.reach(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(again().await, Progress::Renewed);
    let record = moving.store.stacks().await.unwrap().pop().unwrap();
    assert_eq!(&*moving.store.resources(record.id).await.unwrap()[0].name, "b");

    let lease = moving.store.lock(&record.key, "a test").await.unwrap();
    calor_engine::relocate(&moving.store, &*lease, &record.key, &"b".into(), &"c".into())
        .await
        .unwrap();
    drop(lease);
    assert_eq!(again().await, Progress::Kept);
}

#[tokio::test]
async fn what_cannot_be_adopted_whole_leaves_no_record() {
    let moving = Move::start().await;
    let member = &moving.member;
    let running = member.begin("running", paused()).await;
    member.until(&format!("{running}/events"), has_paused(1)).await;
    let mut hidden = template("parameters: {pin: {type: string, hidden: true}}");
    hidden["parameters"] = json!({"pin": "1234"});
    member.create("hidden", hidden).await;
    member.create("random", template("resources: {a: {type: OS::Heat::RandomString}}")).await;
    let failed =
        member.create("failed", template("resources: {old: {type: OS::Neutron::Net}}")).await;
    let failing = "resources: {a: {type: OS::Heat::TestResource, properties: {fail: true}}}";
    member.expect(202, "PUT", &failed, template(failing)).await;
    member.reach(&failed, "UPDATE_FAILED").await;

    for (account, name, words) in [
        (Account::Member, "running", "CREATE_IN_PROGRESS in Heat"),
        (Account::Member, "failed", "`old`, which its templates do not ask for"),
        (Account::Member, "hidden", "hidden parameters: `pin`"),
        (Account::Reader, "random", "`value` is not shown"),
    ] {
        let refusal = import(&moving.importer(account).await, name).await.err().unwrap();
        assert!(format!("{refusal:?}").contains(words), "{name}: {refusal:?}");
    }
    assert!(moving.store.stacks().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_creation_that_failed_in_heat_is_finished_by_calor() {
    let moving = Move::start().await;
    let body = template(
        "parameters: {fail: {type: boolean, default: true}}
resources:
  net: {type: OS::Neutron::Net}
  step: {type: OS::Heat::TestResource, depends_on: net, properties: {fail: {get_param: fail}}}
  last: {type: OS::Heat::RandomString, depends_on: step}",
    );
    let stack = moving.member.begin("demo", body).await;
    moving.member.reach(&stack, "CREATE_FAILED").await;
    let net = async |client: &Client| {
        client.get(&format!("{stack}/resources/net")).await["resource"]["physical_resource_id"]
            .take()
    };
    let before = net(&moving.member).await;
    import(&moving.importer(Account::Member).await, "demo").await.unwrap();

    let new = moving.old.restart_on(moving.store).await;
    let member = new.client(Account::Member).await;
    member.reach(&stack, "CREATE_FAILED").await;
    member.expect(202, "PATCH", &stack, json!({"parameters": {"fail": false}})).await;
    member.reach(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(net(&member).await, before);
}

#[tokio::test]
async fn an_adoption_runs_nothing_again_and_takes_a_servers_own_ports() {
    let harness = Harness::start().await;
    let (member, ports) = (harness.client(Account::Member).await, harness.count("ports"));
    let stack = make_demo(&member).await;
    let (.., outputs) = view(&member, &stack).await;
    let data = member.expect(200, "DELETE", &format!("{stack}/abandon"), "").await;
    member.reach(&stack, "DELETE_COMPLETE").await;

    let (mut lacking, mut unknown) = (data.clone(), data.clone());
    lacking["resources"]["server"]["resource_id"] = Value::Null;
    unknown["template"]["resources"]["key"] = json!({"type": "OS::Zun::Container"});
    for (data, words) in [(lacking, "no `resource_id`"), (unknown, "OS::Zun::Container")] {
        let body = json!({"stack_name": "heir", "adopt_stack_data": data});
        let refusal = member.expect(400, "POST", "/stacks", body).await;
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
    let stack = member.begin("heir", json!({"adopt_stack_data": data})).await;
    assert_eq!(member.reach(&stack, "ADOPT_COMPLETE").await["outputs"], outputs);
    member.expect(204, "DELETE", &stack, "").await;
    member.reach(&stack, "DELETE_COMPLETE").await;
    assert_eq!([harness.count("servers"), harness.count("ports")], [0, ports]);
}

#[tokio::test]
async fn an_update_that_failed_in_heat_is_finished_by_calor() {
    let moving = Move::start().await;
    let body = template(
        "parameters: {fail: {type: boolean, default: false}, flavor: {type: string, default: m1.tiny}}
resources:
  step: {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}}}
  server:
    type: OS::Nova::Server
    depends_on: step
    properties: {image: cirros, flavor: {get_param: flavor}, networks: [{network: private}]}",
    );
    let stack = moving.member.create("demo", body).await;
    let patch = json!({"parameters": {"fail": true, "flavor": "m1.small"}});
    moving.member.expect(202, "PATCH", &stack, patch).await;
    moving.member.reach(&stack, "UPDATE_FAILED").await;
    let server = |harness: &Harness| {
        harness.sandbox.inventory(Account::Member).unwrap()["servers"][0].clone()
    };
    let before = server(&moving.old);
    let imported = import(&moving.importer(Account::Member).await, "demo").await.unwrap();
    let warned = format!("{:?}", imported.warnings);
    assert!(warned.contains("another `flavor`") && warned.contains("may be ahead"), "{warned}");

    let new = moving.old.restart_on(moving.store).await;
    let member = new.client(Account::Member).await;
    member
        .expect(202, "PATCH", &stack, json!({"parameters": {"fail": false}, "converge": true}))
        .await;
    member.reach(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(server(&new)["id"], before["id"]);
    assert_ne!(server(&new)["flavor"], before["flavor"]);
}

#[tokio::test]
async fn heats_signed_url_resizes_an_imported_stack_on_heats_trust_which_stays() {
    let moving = Move::start().await;
    let stack = moving.member.create("demo", template(crate::scaling::FLEET)).await;
    import(&moving.importer(Account::Member).await, "demo").await.unwrap();
    let new = moving.old.restart_on(moving.store).await;
    let (member, url) = (new.client(Account::Member).await, format!("{}{SIGNED}", new.url));
    let alarm = member.bearing(None);
    alarm.expect(403, "POST", &url, "").await;
    alarm.expect(404, "POST", &url.replace("=0123", "=3210"), "{}").await;

    let heats = new.trust(Account::Member, Account::Admin).await;
    assert_eq!(alarm.expect(200, "POST", &url, "").await["resizing"], true);
    member.reach(&stack, "UPDATE_COMPLETE").await;
    member.expect(204, "DELETE", &stack, "").await;
    member.reach(&stack, "DELETE_COMPLETE").await;
    // The other is that of the service which stood in for Heat.
    let left = member.until(&new.trusts_url(), |it| lines(&it["trusts"], &["id"]).len() == 2).await;
    assert!(lines(&left["trusts"], &["id"]).contains(&heats));
}
