use calor_engine::Store;
use calor_openstack::Service;
use calor_sandbox::Account;
use serde_json::json;

use crate::harness::{Harness, request};

const BOXES: &str = r#"<text class="name"[^>]*>(.*?)<"#;

#[tokio::test]
async fn names_and_values_stay_text_and_secrets_stay_masked() {
    let harness = Harness::start(json!({})).await;
    let member = harness.signed_in(Account::Member).await;
    let sections = r#"
description: &markup '"><blink>'
parameter_groups: [{label: *markup, description: *markup, parameters: ['<blink>']}]
parameters:
  <blink>: {type: string, label: *markup, description: *markup, default: *markup}
  password: {type: string, hidden: true}
resources:
  *markup : {type: OS::Heat::Value, properties: {value: *markup}, metadata: {*markup : *markup}}
  key: {type: OS::Heat::Value, depends_on: *markup, properties: {value: [{get_param: password}]}}
outputs:
  *markup : {description: *markup, value: *markup}
  key: {value: {get_attr: [key, value]}}"#;
    let mut request = request("odd", sections);
    request["values"] = json!({"password": "open-sesame"});
    let mut pages = vec![
        member.post("/console/launch/form", &request).await,
        member.post("/console/launch/plan", &request).await,
    ];
    let stack = member.deploy("/console/launch", request).await;
    pages.push(member.get("/console/").await);
    pages.push(member.post(&format!("{stack}/update/form"), "{}").await);
    pages.push(harness.anonymous().get("/console/sign-in?user=%22%3E%3Cblink%3E").await);
    for view in ["", "/timeline", "/resources", "/events", "/outputs", "/drift", "/history"] {
        for query in ["resource=key", "resource=%22%5C%22%3E%3Cblink%3E%22", "q=%22%3E%3Cblink%3E"]
        {
            pages.push(member.get(&format!("{stack}{view}?{query}")).await);
        }
    }
    for page in pages {
        let html = page.ok().html;
        assert!(html.contains("&#60;blink&#62;"), "{html}");
        assert!(!html.contains("<blink") && !html.contains("open-sesame"), "{html}");
    }
    member.get(&format!("{stack}/outputs")).await.says("password ******");
}

#[tokio::test]
async fn the_first_cause_leads_and_what_it_blocked_is_not_begun() {
    let harness = Harness::start(json!({})).await;
    let member = harness.signed_in(Account::Member).await;
    let sections = "
resources:
  fleet:
    type: OS::Heat::ResourceGroup
    properties: {count: 1, resource_def: {type: OS::Heat::TestResource, properties: {fail: true}}}
  later: {type: OS::Heat::None, depends_on: fleet}";
    let stack = member.launch("broken", sections).await;
    let page = member.get(&stack).await;
    page.says("First cause fleet.0");
    assert_eq!(page.all(r#"class="box (\w+)"#), ["failed", "waiting"]);
    assert_eq!(page.all(r#"\?([^"]*)" data-key="f""#), ["in=fleet&#38;resource=fleet.0"]);

    let seen = page.all(r#"data-version="(.+?)""#).remove(0);
    assert_eq!(member.send("GET", &stack, &[("x-calor-seen", &seen)], "").await.status, 204);
    member
        .deploy(&format!("{stack}/update"), request("", &sections.replace("true", "false")))
        .await;
    let mended = member.send("GET", &stack, &[("x-calor-seen", &seen)], "").await.ok();
    assert!(!mended.text().contains("First cause"));
}

#[tokio::test]
async fn the_timeline_marks_the_chain_that_took_longest() {
    let harness = Harness::start(json!({})).await;
    let member = harness.signed_in(Account::Member).await;
    let sections = "
resources:
  quick: {type: OS::Heat::None}
  slow: {type: OS::Heat::TestResource, depends_on: quick, properties: {wait_secs: 0.1}}
  aside: {type: OS::Heat::None}
  last: {type: OS::Heat::None, depends_on: [aside, slow]}";
    let stack = member.launch("timed", sections).await;
    let page = member.get(&format!("{stack}/timeline")).await;
    let critical = page.all(r#"lane complete critical" href="\?resource=(\w+)"#);
    assert_eq!(critical, ["quick", "slow", "last"].repeat(2));
}

#[tokio::test]
async fn a_large_stack_is_folded_bundled_and_paged() {
    let harness = Harness::start(json!({})).await;
    let member = harness.signed_in(Account::Member).await;
    let pairs = (0..150).map(|number| {
        format!("  a{number}: {{type: OS::Heat::None}}\n  b{number}: {{type: OS::Heat::None, depends_on: a{number}}}\n")
    });
    let group = "type: OS::Heat::ResourceGroup, properties: {count: 20, resource_def: {type: OS::Heat::None}}";
    let sections = format!("resources:\n  fleet: {{{group}}}\n{}", pairs.collect::<String>());
    let stack = member.launch("large", &sections).await;
    let get = async |rest: &str| member.get(&format!("{stack}{rest}")).await.ok();
    assert_eq!(get("").await.all(BOXES), ["150 × None", "150 × None", "fleet"]);
    assert_eq!(get("?in=fleet").await.all(r#"class="(tile) "#).len(), 20);
    assert_eq!(get("?type=OS::Heat::None&depth=1").await.all(r#"resource=(b)\d"#).len(), 150);
    get("/resources?page=99").await.says("201–320 of 320");
    assert_eq!(get("/resources?q=FLEET.19").await.all("data-item>(.*?)<"), ["fleet.19"]);

    let chain = (1..200).map(|number| {
        format!("  c{number}: {{type: OS::Heat::None, depends_on: c{}}}\n", number - 1)
    });
    let sections =
        format!("resources:\n  c0: {{type: OS::Heat::None}}\n{}", chain.collect::<String>());
    let stack = member.launch("long", &sections).await;
    assert_eq!(member.get(&stack).await.all(BOXES), ["200 × None"]);
}

#[tokio::test]
async fn drift_is_a_diff_from_the_cloud_to_the_record() {
    let harness = Harness::start(json!({})).await;
    let member = harness.signed_in(Account::Member).await;
    let stack = member
        .launch("net", "resources: {net: {type: OS::Neutron::Net, properties: {name: ours}}}")
        .await;
    let id = harness.store.stacks().await.unwrap()[0].id;
    let network = harness.store.resources(id).await.unwrap().remove(0).physical_id.unwrap();
    let rename = harness.session(Account::Member).put(Service::Network, ["networks", &network]);
    rename.body(json!({"network": {"name": "theirs"}})).send().await.unwrap();
    let page = member.post(&format!("{stack}/drift"), "").await;
    page.says("1 drifted");
    assert_eq!(page.all(r#"<span class="(?:removed|added)">&#34;(\w+)"#), ["theirs", "ours"]);
}
