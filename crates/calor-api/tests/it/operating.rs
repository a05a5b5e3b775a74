use calor_engine::{Document, Message, Store};
use calor_openstack::Service;
use calor_sandbox::Account;
use serde_json::json;

use crate::harness::{Harness, lines, template};
use crate::lifecycle::{has_paused, paused};

#[tokio::test]
async fn an_operation_outlasts_its_token_and_its_process() {
    let harness = Harness::start().await;
    let (first, networks) = (harness.client(Account::Member).await, harness.count("networks"));
    let mut body = paused();
    body["template"] =
        body["template"].as_str().unwrap().replace("OS::Heat::None", "OS::Neutron::Net").into();
    let stack = first.begin("demo", body).await;
    first.until(&format!("{stack}/events"), has_paused(1)).await;
    let session = harness.session(Account::Member);
    let revoke = session.delete(Service::Identity, ["auth", "tokens"]);
    revoke.header("x-subject-token", first.token.as_ref().unwrap()).send().await.unwrap();
    let stored = serde_json::to_string(&harness.store.stacks().await.unwrap()).unwrap();
    assert!(!stored.contains(first.token.as_ref().unwrap()));

    let harness = harness.restart().await;
    let member = harness.client(Account::Member).await;
    member.until(&format!("{stack}/events"), has_paused(2)).await;
    member
        .expect(
            200,
            "POST",
            &format!("{stack}/resources/last/signal"),
            json!({"unset_hook": "pre-create"}),
        )
        .await;
    member.reach(&stack, "CREATE_COMPLETE").await;
    assert_eq!(harness.count("networks"), networks + 2);
    let metrics = member.send("GET", &format!("{}/metrics", harness.url), "").await.text;
    assert!(metrics.contains("calor_operations_resumed_total 1"), "{metrics}");

    member.expect(204, "DELETE", &stack, "").await;
    member.reach(&stack, "DELETE_COMPLETE").await;
    let trusts = format!("{}/OS-TRUST/trusts", harness.sandbox.auth_url());
    member.until(&trusts, |listed| listed["trusts"] == json!([])).await;
}

#[tokio::test]
async fn a_trust_that_its_maker_never_recorded_is_deleted_and_no_other() {
    let harness = Harness::start().await;
    let session = harness.session(Account::Member);
    let trustee = harness.session(Account::Admin).identity().await.unwrap().user_id.clone();
    let (marked_as_unrecorded, another) = ("6469-07-02T11:48:23Z", "7000-01-01T00:00:00Z");
    for expires_at in [marked_as_unrecorded, another] {
        let trust = json!({"trust": {
            "trustor_user_id": session.identity().await.unwrap().user_id,
            "trustee_user_id": trustee,
            "project_id": Account::Member.project_id(),
            "impersonation": true,
            "roles": [{"name": "member"}],
            "expires_at": expires_at,
        }});
        session.post(Service::Identity, ["OS-TRUST", "trusts"]).body(trust).send().await.unwrap();
    }
    let key = json!({"cloud": "sandbox", "region": "", "project": "p", "name": "demo"});
    let body = json!({"key": key, "time": "2000-01-01T00:00:00Z", "is_marked": true}).into();
    let note = Document { id: "calor-unrecorded".into(), owner: "sandbox".into(), body };
    harness.store.documents().put("trust_reminder", note).await.unwrap();

    let harness = harness.restart().await;
    let trusts = format!("{}/OS-TRUST/trusts", harness.sandbox.auth_url());
    let is_settled =
        |listed: &serde_json::Value| lines(&listed["trusts"], &["expires_at"]) == [another];
    harness.client(Account::Member).await.until(&trusts, is_settled).await;
}

#[tokio::test]
async fn a_cancel_that_its_holder_never_heard_reaches_the_next() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("demo", template("")).await;
    member.expect(202, "PUT", &stack, paused()).await;
    let key = harness.store.stacks().await.unwrap().remove(0).key;
    let deaf = loop {
        harness.store.send(&key, Message::GiveWay).await.unwrap();
        tokio::task::yield_now().await;
        if let Ok(lease) = harness.store.lock(&key, "a stalled replica").await {
            break lease;
        }
    };
    member.expect(200, "POST", &format!("{stack}/actions"), json!({"cancel_update": null})).await;
    drop(deaf);
    member.reach(&stack, "ROLLBACK_COMPLETE").await;

    member.expect(202, "PUT", &stack, paused()).await;
    let harness = harness.restart().await;
    let member = harness.client(Account::Member).await;
    let has_resumed = |events: &serde_json::Value| {
        let text = events.to_string();
        text.matches("Stack UPDATE started").count() >= 3
            && text.rsplit("Stack UPDATE started").next().unwrap().contains("paused until")
    };
    member.until(&format!("{stack}/events?sort_dir=asc"), has_resumed).await;
}

#[tokio::test]
async fn old_events_go_when_an_operation_starts() {
    let harness = Harness::with(json!({"limits": {"events": 1}})).await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("demo", template("resources: {one: {type: OS::Heat::None}}")).await;
    member.expect(202, "PUT", &stack, template("")).await;
    member.reach(&stack, "UPDATE_COMPLETE").await;
    let events = member.get(&format!("{stack}/events?sort_dir=asc")).await;
    assert_eq!(
        lines(&events["events"], &["resource_name", "resource_status"]),
        [
            "demo CREATE_COMPLETE",
            "demo UPDATE_IN_PROGRESS",
            "one DELETE_IN_PROGRESS",
            "one DELETE_COMPLETE",
            "demo UPDATE_COMPLETE"
        ]
    );
}

#[tokio::test]
async fn limits_hold_for_each_project() {
    let own = json!({Account::Other.project_id(): {"stacks": 0}});
    let harness =
        Harness::with(json!({"limits": {"stacks": 2, "operations": 1}, "project_limits": own}))
            .await;
    let member = harness.client(Account::Member).await;
    let mut third = template("");
    third["stack_name"] = "third".into();
    harness.client(Account::Other).await.expect(400, "POST", "/stacks", &third).await;
    let idle = member.create("idle", template("")).await;
    let busy = member.begin("busy", paused()).await;
    let refusal = member.expect(400, "POST", "/stacks", &third).await;
    assert_eq!(refusal["error"]["type"], "RequestLimitExceeded");
    member.expect(429, "PATCH", &idle, "").await;
    member.expect(204, "DELETE", &busy, "").await;
}

#[tokio::test]
async fn with_no_authentication_only_this_machines_programs_are_answered() {
    let harness = Harness::with(json!({"authentication": "none"})).await;
    let mut anyone = harness.client(Account::Admin).await;
    anyone.token = None;
    anyone.create("demo", template("")).await;
    let reply = anyone.send("GET", &format!("{}/readyz", harness.url), "").await;
    assert!(reply.status == 200 && reply.headers.contains_key("x-openstack-request-id"));
    assert_eq!(anyone.send("GET", &format!("{}/healthcheck", harness.url), "").await.text, "OK");
    let http = reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap();
    for (header, value) in [("origin", "http://site.invalid"), ("host", "site.invalid")] {
        let reply = http.get(format!("{}/stacks", anyone.base)).header(header, value).send().await;
        assert_eq!(reply.unwrap().status(), 403);
    }
}
