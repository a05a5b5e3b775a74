use calor_engine::{Lease, StackKey, StackQuery, Store};
use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Harness, lines, template};

const SERVER: &str = "resources:
  secret: {type: OS::Heat::RandomString}
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}
outputs: {secret: {value: {get_attr: [secret, value]}}}";

fn words(declared: &[&str]) -> Value {
    let declared: Vec<_> =
        declared.iter().map(|name| format!("{name}: {{type: string, default: unset}}")).collect();
    template(&format!("parameters: {{{}}}", declared.join(", ")))
}

/// A network, and then a resource that waits at its `pre-create` hook.
pub(crate) fn paused() -> Value {
    let mut body = template(
        "resources: {net: {type: OS::Neutron::Net}, last: {type: OS::Heat::None, depends_on: net}}",
    );
    body["environment"] =
        json!({"resource_registry": {"resources": {"last": {"hooks": "pre-create"}}}});
    body
}

pub(crate) fn has_paused(times: usize) -> impl Fn(&Value) -> bool {
    move |events| events.to_string().matches("paused until").count() == times
}

#[tokio::test]
async fn a_patch_keeps_what_it_does_not_mention() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let mut body = words(&["a", "b", "c"]);
    (body["parameters"], body["tags"]) = (json!({"a": "given"}), "red".into());
    body["environment"] = json!({"parameters": {"b": "set"}, "parameter_defaults": {"c": "usual"}});
    let stack = member.create("demo", body).await;
    for (method, change, expected, tags) in [
        ("PATCH", json!({"parameters": {"b": "new"}}), "given new usual", json!(["red"])),
        (
            "PATCH",
            json!({"clear_parameters": ["a"], "tags": "blue"}),
            "unset new usual",
            json!(["blue"]),
        ),
        ("PATCH", words(&["a", "c"]), "unset null usual", json!(["blue"])),
        ("PUT", words(&["a", "b", "c"]), "unset unset unset", json!([])),
    ] {
        member.expect(202, method, &stack, change).await;
        let shown = member.reach(&stack, "UPDATE_COMPLETE").await;
        assert_eq!(lines(&json!([shown["parameters"]]), &["a", "b", "c"]), [expected]);
        assert_eq!(shown["tags"], tags);
    }
}

#[tokio::test]
async fn an_update_or_a_delete_supersedes_a_running_operation() {
    let harness = Harness::start().await;
    let (member, networks) = (harness.client(Account::Member).await, harness.count("networks"));
    let stack = member.begin("demo", paused()).await;
    let events = format!("{stack}/events");
    member.until(&events, has_paused(1)).await;
    let resources = member.get(&format!("{stack}/resources")).await;
    assert_eq!(
        lines(&resources["resources"], &["resource_status"]),
        ["CREATE_COMPLETE", "INIT_COMPLETE"]
    );

    member.expect(409, "POST", &format!("{stack}/actions"), json!({"check": null})).await;
    member.expect(400, "PUT", &stack, template("resources: {a: {type: OS::Absent}}")).await;
    member.expect(202, "PATCH", &stack, "").await;
    member.until(&events, has_paused(2)).await;
    member.expect(204, "DELETE", &stack, "").await;
    assert!(member.reach(&stack, "DELETE_COMPLETE").await["deletion_time"].is_string());
    assert!(!member.get(&events).await.to_string().contains("FAILED"));
    assert_eq!(harness.count("networks"), networks);

    member.expect(404, "GET", "/stacks/demo", "").await;
    member.expect(404, "DELETE", &stack, "").await;
    assert_ne!(member.create("demo", template("")).await, stack);
}

#[tokio::test]
async fn a_cancelled_update_rolls_back() {
    let harness = Harness::start().await;
    let (member, networks) = (harness.client(Account::Member).await, harness.count("networks"));
    let stack = member.create("demo", template("")).await;
    let cancel = json!({"cancel_update": null});
    member.expect(400, "POST", &format!("{stack}/actions"), &cancel).await;
    member.expect(202, "PUT", &stack, paused()).await;
    member.until(&format!("{stack}/events"), has_paused(1)).await;
    member.expect(200, "POST", &format!("{stack}/actions"), &cancel).await;
    member.reach(&stack, "ROLLBACK_COMPLETE").await;
    let own = member.get(&format!("{stack}/resources/demo/events")).await;
    assert!(!own.to_string().contains("FAILED"), "{own}");
    assert_eq!(harness.count("networks"), networks);
}

#[tokio::test]
async fn suspend_resume_and_check_reach_the_cloud() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("demo", template(SERVER)).await;
    let server = || harness.sandbox.inventory(Account::Member).unwrap()["servers"][0].clone();
    let act = async |action: &str, status: &str| {
        member.expect(200, "POST", &format!("{stack}/actions"), json!({action: null})).await;
        member.reach(&stack, status).await;
    };
    act("suspend", "SUSPEND_COMPLETE").await;
    assert_eq!(server()["status"], "SUSPENDED");
    member.expect(400, "PATCH", &stack, "").await;
    act("resume", "RESUME_COMPLETE").await;
    assert_eq!(server()["status"], "ACTIVE");
    act("check", "CHECK_COMPLETE").await;

    let first = server()["id"].take();
    let session = harness.session(Account::Member);
    session.remove(&calor_openstack::collections::SERVERS, first.as_str().unwrap()).await.unwrap();
    member.until(&stack, |_| harness.count("servers") == 0).await;
    act("check", "CHECK_FAILED").await;
    let failed = member.get(&format!("{stack}/resources?status=FAILED")).await;
    assert_eq!(lines(&failed["resources"], &["resource_name"]), ["server"]);
    member.expect(202, "PATCH", &stack, "").await;
    member.reach(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(server()["status"], "ACTIVE");
}

#[tokio::test]
async fn an_unhealthy_resource_is_replaced() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("demo", template("resources: {a: {type: OS::Heat::None}}")).await;
    let path = format!("{stack}/resources/a");
    let id = async || member.get(&path).await["resource"]["physical_resource_id"].take();
    let first = id().await;
    for (marks, is_kept) in [(&[true, false][..], true), (&[true], false)] {
        for mark in marks {
            member.expect(200, "PATCH", &path, json!({"mark_unhealthy": mark})).await;
        }
        member.expect(202, "PATCH", &stack, "").await;
        member.reach(&stack, "UPDATE_COMPLETE").await;
        assert_eq!(id().await == first, is_kept);
    }
}

#[tokio::test]
async fn a_snapshot_restores_the_template_and_the_disk() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let (images, stack) = (harness.count("images"), member.create("demo", template(SERVER)).await);
    let taken =
        member.expect(200, "POST", &format!("{stack}/snapshots"), json!({"name": "first"})).await;
    member.reach(&stack, "SNAPSHOT_COMPLETE").await;
    let snapshot = format!("{stack}/snapshots/{}", taken["id"].as_str().unwrap());
    assert_eq!(member.get(&snapshot).await["snapshot"]["status"], "COMPLETE");
    assert_eq!(harness.count("images"), images + 1);

    member.expect(202, "PUT", &stack, template("")).await;
    member.reach(&stack, "UPDATE_COMPLETE").await;
    member.expect(202, "POST", &format!("{snapshot}/restore"), "").await;
    member.reach(&stack, "RESTORE_COMPLETE").await;
    let cloud = harness.sandbox.inventory(Account::Member).unwrap();
    let image =
        cloud["images"].iter().find(|image| image["id"] == cloud["servers"][0]["image"]["id"]);
    assert!(image.unwrap()["name"].as_str().unwrap().starts_with("snapshot-"));

    member.expect(204, "DELETE", &stack, "").await;
    member.until(&stack, |_| harness.count("images") == images).await;
}

#[tokio::test]
async fn a_volume_is_restored_from_its_snapshots_backup() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let volume = "resources: {disk: {type: OS::Cinder::Volume, properties: {size: 1}}}";
    let stack = member.create("demo", template(volume)).await;
    let taken = member.expect(200, "POST", &format!("{stack}/snapshots"), json!({})).await;
    member.reach(&stack, "SNAPSHOT_COMPLETE").await;
    let snapshot = format!("{stack}/snapshots/{}", taken["id"].as_str().unwrap());
    member.expect(202, "POST", &format!("{snapshot}/restore"), "").await;
    member.reach(&stack, "RESTORE_COMPLETE").await;
    let cloud = harness.sandbox.inventory(Account::Member).unwrap();
    let restore = format!("{}/restore", cloud["backups"][0]["id"].as_str().unwrap());
    assert!(harness.sandbox.requests().iter().any(|request| request.path.ends_with(&restore)));
}

async fn lock(harness: &Harness, stack: &str) -> (StackKey, Box<dyn Lease>) {
    let id = stack.rsplit('/').next().unwrap().parse().unwrap();
    let key = harness.store.select(StackQuery::Id(id)).await.unwrap().remove(0).key;
    loop {
        match harness.store.lock(&key, "a test").await {
            Ok(lease) => return (key, lease),
            Err(_) => tokio::task::yield_now().await,
        }
    }
}

#[tokio::test]
async fn a_patch_with_no_template_does_not_delete_what_was_moved() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let named = |name| template(&format!("resources: {{{name}: {{type: OS::Neutron::Net}}}}"));
    let stack = member.create("demo", named("old")).await;
    let networks = harness.sandbox.inventory(Account::Member).unwrap()["networks"].clone();
    let (key, lease) = lock(&harness, &stack).await;
    calor_engine::relocate(&harness.store, &*lease, &key, &"old".into(), &"new".into())
        .await
        .unwrap();
    drop(lease);

    let refused = member.expect(400, "PATCH", &stack, json!({"tags": "blue"})).await;
    assert!(refused["explanation"].as_str().unwrap().contains("`new` was moved from `old`"));
    member.expect(202, "PATCH", &stack, named("new")).await;
    member.reach(&stack, "UPDATE_COMPLETE").await;
    let after = harness.sandbox.inventory(Account::Member).unwrap();
    let ids = |list: &[Value]| list.iter().map(|net| net["id"].clone()).collect::<Vec<_>>();
    assert_eq!(ids(&after["networks"]), ids(&networks));
}

#[tokio::test]
async fn abandoning_never_answers_with_data_that_has_changed_since() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("demo", template(SERVER)).await;
    let (key, lease) = lock(&harness, &stack).await;
    let rename = async {
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        let (from, to) = ("secret".into(), "renamed".into());
        calor_engine::relocate(&harness.store, &*lease, &key, &from, &to).await.unwrap();
        drop(lease);
    };
    let path = format!("{stack}/abandon");
    let (reply, ()) = tokio::join!(member.send("DELETE", &path, ""), rename);
    assert!(reply.status == 409 || reply.text.contains("renamed"), "{}", reply.text);
}

#[tokio::test]
async fn what_is_abandoned_can_be_adopted() {
    let harness = Harness::start().await;
    let (member, ports) = (harness.client(Account::Member).await, harness.count("ports"));
    let stack = member.create("demo", template(SERVER)).await;
    let state = async |stack: &str| {
        let resources = member.get(&format!("{stack}/resources")).await;
        let mut ids = lines(&resources["resources"], &["physical_resource_id"]);
        ids.sort();
        (ids, member.get(stack).await["stack"]["outputs"].take())
    };
    let before = state(&stack).await;
    let data = member.expect(200, "DELETE", &format!("{stack}/abandon"), "").await;
    member.reach(&stack, "DELETE_COMPLETE").await;
    assert_eq!(harness.count("servers"), 1);

    let stack = member.begin("heir", json!({"adopt_stack_data": data.to_string()})).await;
    member.reach(&stack, "ADOPT_COMPLETE").await;
    assert_eq!(state(&stack).await, before);
    member.expect(204, "DELETE", &stack, "").await;
    member.reach(&stack, "DELETE_COMPLETE").await;
    assert_eq!([harness.count("servers"), harness.count("ports")], [0, ports]);
}

#[tokio::test]
async fn a_change_that_a_resource_does_not_allow_is_accepted_and_then_fails() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let net = |rest: &str| {
        let mut body = template(&format!("resources: {{net: {{type: OS::Neutron::Net, {rest}}}}}"));
        let restricted = json!({"net": {"restricted_actions": "update"}});
        body["environment"] = json!({"resource_registry": {"resources": restricted}});
        body
    };
    let stack = member.create("demo", net("")).await;
    let before = harness.sandbox.inventory(Account::Member).unwrap();
    let private = before["networks"].iter().find(|net| net["name"] == "private").unwrap();
    for (change, words) in [
        ("properties: {name: new}".to_owned(), "`restricted_actions` forbids"),
        (format!("external_id: {}", private["id"]), "exists already"),
    ] {
        member.expect(202, "PUT", &stack, net(&change)).await;
        let failed = member.reach(&stack, "UPDATE_FAILED").await;
        assert!(failed["stack_status_reason"].as_str().unwrap().contains(words), "{failed}");
        assert_eq!(
            harness.sandbox.inventory(Account::Member).unwrap()["networks"],
            before["networks"]
        );
    }
}
