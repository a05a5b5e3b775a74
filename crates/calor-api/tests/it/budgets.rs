//! What one tenant can cost.

use calor_engine::{Document, Store};
use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Harness, template};
use crate::lifecycle::{has_paused, paused};

fn group(count: usize, value: &str) -> Value {
    let mut body = template(&format!(
        "resources: {{many: {{type: OS::Heat::ResourceGroup, properties: {{count: {count}, resource_def: {{type: one.yaml}}}}}}}}"
    ));
    let one =
        format!("resources: {{it: {{type: OS::Heat::Value, properties: {{value: {value}}}}}}}");
    (body["files"], body["stack_name"]) =
        (json!({"one.yaml": template(&one)["template"]}), "big".into());
    body
}

const TEXT: &str = "{yaql: {expression: \"'x' * 100000\"}}";

#[tokio::test]
async fn each_budget_refuses_by_name_and_once_before_anything_is_made() {
    let work = "{yaql: {expression: 'range(0, 1000).sum()'}}";
    for (limit, body, words) in [
        (json!({"resources": 50}), group(60, "1"), "limit of 50 resources"),
        (json!({"work_steps": 10_000}), group(60, work), "budget of work, 10000 steps"),
        (json!({"memory_bytes": 1 << 20}), group(60, TEXT), "budget of memory, 1 MiB"),
        (json!({"shared_memory_bytes": 1 << 20}), group(60, TEXT), "together go past"),
    ] {
        let harness =
            Harness::with(json!({"project_limits": {Account::Member.project_id(): limit}})).await;
        let member = harness.client(Account::Member).await;
        for path in ["/validate", "/stacks/preview", "/stacks"] {
            let refusal = member.expect(400, "POST", path, &body).await;
            assert_eq!(
                refusal["explanation"].as_str().unwrap().matches(words).count(),
                1,
                "{refusal}"
            );
        }
        assert_eq!(harness.store.commits(), 0);
        member.create("small", group(1, "1")).await;
        harness.client(Account::Other).await.create("big", body).await;
    }
}

#[tokio::test]
async fn what_is_known_only_while_it_runs_fails_the_stack_which_can_be_deleted() {
    let harness = Harness::with(json!({"limits": {"memory_bytes": 1 << 20}})).await;
    let (member, networks) = (harness.client(Account::Member).await, harness.count("networks"));
    let large = "{yaql: {expression: '$.data * 100000', data: {get_resource: net}}}";
    let sections = format!(
        "resources: {{net: {{type: OS::Neutron::Net}}, it: {{type: OS::Heat::Value, properties: {{value: {large}}}}}}}"
    );
    let stack = member.begin("demo", template(&sections)).await;
    let reason = member.reach(&stack, "CREATE_FAILED").await["stack_status_reason"].take();
    assert!(reason.as_str().unwrap().contains("RequestLimitExceeded: resources.it: "), "{reason}");
    member.expect(204, "DELETE", &stack, "").await;
    member.reach(&stack, "DELETE_COMPLETE").await;
    assert_eq!(harness.count("networks"), networks);
}

#[tokio::test]
async fn what_members_share_is_not_counted_for_each() {
    let harness = Harness::with(json!({"limits": {"memory_bytes": 1 << 20}})).await;
    let mut body = group(60, "{get_file: script}");
    body["files"]["script"] = "x".repeat(100_000).into();
    harness.client(Account::Member).await.create("demo", body).await;
}

#[tokio::test]
async fn an_operation_outlasts_any_number_of_stops_but_not_two_deaths() {
    let mut harness = Harness::start().await;
    let stack = harness.client(Account::Member).await.begin("demo", paused()).await;
    let events = format!("{stack}/events");
    harness.client(Account::Member).await.until(&events, has_paused(1)).await;
    for runs in 2..5 {
        harness = harness.restart().await;
        harness.client(Account::Member).await.until(&events, has_paused(runs)).await;
    }
    // A process that dies does not get to say that it has let go.
    let id = stack.rsplit('/').next().unwrap();
    for is_last in [false, true] {
        let store = harness.store.clone();
        let tally: Document = store.documents().get("deaths", id).await.unwrap().unwrap();
        harness = harness
            .restart_after(async { store.documents().put("deaths", tally).await.unwrap() })
            .await;
        let member = harness.client(Account::Member).await;
        if !is_last {
            member.until(&events, has_paused(5)).await;
            continue;
        }
        let reason = member.reach(&stack, "CREATE_FAILED").await["stack_status_reason"].take();
        assert!(reason.as_str().unwrap().contains("has died twice"), "{reason}");
        member.expect(204, "DELETE", &stack, "").await;
        member.reach(&stack, "DELETE_COMPLETE").await;
    }
}
