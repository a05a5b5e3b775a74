//! Webhooks, and stacks given as properties.

use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Client, Harness, lines, template};

pub(crate) const FLEET: &str = "resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 3, resource: {type: 'OS::Neutron::Net'}}
  more:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: change_in_capacity, scaling_adjustment: 2}
  fewer:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: change_in_capacity, scaling_adjustment: -1}
outputs:
  url: {value: {get_attr: [more, alarm_url]}}";

pub(crate) async fn webhook(client: &Client, stack: &str) -> String {
    let output = client.get(&format!("{stack}/outputs/url")).await;
    let url = output["output"]["output_value"].as_str().unwrap();
    url[url.find("/guest/").unwrap()..].to_owned()
}

pub(crate) async fn call(harness: &Harness, client: &Client, status: u16, path: &str) -> Value {
    client.bearing(None).expect(status, "POST", &format!("{}{path}", harness.url), "").await
}

#[tokio::test]
async fn a_webhook_resizes_on_the_trust_and_the_next_replica_finishes() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let before = harness.count("networks");
    let stack = client.create("fleet", template(FLEET)).await;
    let path = webhook(&client, &stack).await;
    call(&harness, &client, 404, &format!("{path}0")).await;
    let answer = call(&harness, &client, 200, &path).await;
    assert_eq!(answer, json!({"resizing": true, "reason": "`more` resizes `group` from 1 to 3"}));

    let harness = harness.restart().await;
    let client = harness.client(Account::Member).await;
    client.reach(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(harness.count("networks"), before + 3);
    assert_eq!(call(&harness, &client, 200, &path).await["resizing"], false);

    client.expect(200, "POST", &format!("{stack}/resources/fewer/signal"), "").await;
    client.reach(&stack, "UPDATE_COMPLETE").await;
    client.expect(202, "PUT", &stack, template(FLEET)).await;
    client.reach(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(harness.count("networks"), before + 2);

    client.expect(204, "DELETE", &stack, "").await;
    client.reach(&stack, "DELETE_COMPLETE").await;
    call(&harness, &client, 404, &path).await;
    assert_eq!(harness.count("networks"), before);
}

#[tokio::test]
async fn a_stack_resource_is_a_stack_in_the_api_in_whichever_region() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let request = |region: &str| {
        let mut request = template(&format!(
            "resources: {{it: {{type: 'OS::Heat::Stack', properties:
              {{template: {{get_file: inner.yaml}}, context: {{region_name: {region}}}}}}}}}"
        ));
        let inner = "heat_template_version: 2013-05-23
resources: {word: {type: 'OS::Heat::Value', properties: {value: {'Fn::GetAZs': ''}}}}
outputs: {zones: {value: {get_attr: [word, value]}}}";
        request["files"] = json!({"inner.yaml": inner});
        request["stack_name"] = "outer".into();
        request
    };
    let refusal = client.expect(400, "POST", "/stacks", request("Elsewhere")).await;
    assert!(
        refusal["explanation"].as_str().unwrap().contains("no region `Elsewhere`"),
        "{refusal}"
    );
    let stack = client.create("outer", request("RegionTwo")).await;
    let resource = client.get(&format!("{stack}/resources/it")).await;
    let inner = resource["resource"]["links"][2]["href"].as_str().unwrap();
    assert!(inner.ends_with(resource["resource"]["physical_resource_id"].as_str().unwrap()));
    assert_eq!(
        lines(&client.get(inner).await["stack"]["outputs"], &["output_value"]),
        [r#"["nova"]"#]
    );
    assert_eq!(
        lines(&client.get(&format!("{inner}/resources")).await["resources"], &["resource_name"]),
        ["word"]
    );
}

#[tokio::test]
async fn another_replica_deletes_a_stack_in_both_its_regions() {
    let harness = Harness::start().await;
    let networks = |harness: &Harness| {
        let second = harness.sandbox.second_region().inventory(Account::Member).unwrap();
        (harness.count("networks"), second["networks"].len())
    };
    let (here, there) = networks(&harness);
    let mut request = template(
        "resources:
  net: {type: 'OS::Neutron::Net'}
  far:
    type: OS::Heat::Stack
    properties: {template: {get_file: inner.yaml}, context: {region_name: RegionTwo}}",
    );
    let inner = "heat_template_version: wallaby\nresources: {net: {type: 'OS::Neutron::Net'}}";
    request["files"] = json!({"inner.yaml": inner});
    let stack = harness.client(Account::Member).await.create("wide", request).await;
    assert_eq!(networks(&harness), (here + 1, there + 1));

    let harness = harness.restart().await;
    let client = harness.client(Account::Member).await;
    client.expect(204, "DELETE", &stack, "").await;
    client.reach(&stack, "DELETE_COMPLETE").await;
    assert_eq!(networks(&harness), (here, there));
}

#[tokio::test]
async fn an_alarm_calls_a_webhook_with_no_trust() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let alarm = "  alarm:
    type: OS::Aodh::EventAlarm
    properties: {alarm_actions: [{list_join: ['', [trust+, {get_attr: [more, signal_url]}]]}]}
outputs:";
    client.create("fleet", template(&FLEET.replace("outputs:", alarm))).await;
    let alarms = &harness.sandbox.inventory(Account::Member).unwrap()["alarms"];
    let url = alarms[0]["alarm_actions"][0].as_str().unwrap();
    assert!(url.starts_with("http"), "{url}");
    let answer = call(&harness, &client, 200, &url[url.find("/guest/").unwrap()..]).await;
    assert_eq!(answer["resizing"], true);
}
