//! What Heat's callers read in its answers, and act on.

use calor_sandbox::{Account, Fault};
use serde_json::{Value, json};

use crate::harness::{Client, Harness, lines, template};

/// Two groups of nested stacks, as Tacker makes them.
pub(crate) fn groups() -> Value {
    let mut body = template(
        "parameters:
  flavor: {type: string, default: m1.tiny}
  key: {type: string, hidden: true, default: swordfish}
resources:
  first: &group
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      desired_capacity: 1
      resource: {type: unit.yaml, properties: {flavor: {get_param: flavor}, key: {get_param: key}}}
  second: *group
  more:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: first}, adjustment_type: change_in_capacity, scaling_adjustment: 1}
  fewer:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: first}, adjustment_type: change_in_capacity, scaling_adjustment: -1}",
    );
    body["files"] = json!({"unit.yaml": UNIT});
    body
}

const UNIT: &str = "heat_template_version: wallaby
parameters: {flavor: {type: string, default: m1.tiny}, key: {type: string, default: ''}}
resources:
  server:
    type: OS::Nova::Server
    properties:
      {image: cirros, flavor: {get_param: flavor}, user_data: {get_param: key}, networks: [{network: private}]}";

pub(crate) async fn members(client: &Client, stack: &str, group: &str) -> Vec<Value> {
    let mut resources = client.resources(stack).await;
    resources.retain(|resource| resource["parent_resource"] == group);
    resources
}

pub(crate) fn link(resource: &Value, relation: &str) -> String {
    let found = resource["links"].as_array().unwrap().iter().find(|it| it["rel"] == relation);
    found.unwrap()["href"].as_str().unwrap().to_owned()
}

pub(crate) async fn signal(client: &Client, stack: &str, policy: &str) {
    client.expect(200, "POST", &format!("{stack}/resources/{policy}/signal"), "").await;
    client.reach(stack, "UPDATE_COMPLETE").await;
}

#[tokio::test]
async fn a_member_has_one_name_everywhere_that_no_other_has_and_a_time_of_its_own() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let stack = client.create("demo", groups()).await;
    signal(&client, &stack, "more").await;
    let resources = client.resources(&stack).await;
    let servers = resources.iter().filter(|it| it["resource_name"] == "server");
    for server in servers.clone() {
        let named = resources.iter().filter(|it| it["resource_name"] == server["parent_resource"]);
        assert_eq!(named.map(|it| link(it, "nested")).collect::<Vec<_>>(), [link(server, "stack")]);
    }
    assert_eq!(servers.count(), 3);

    let [old, young] = &members(&client, &stack, "first").await[..] else { panic!("it has two") };
    for field in ["creation_time", "resource_name"] {
        assert!(old[field].as_str() < young[field].as_str(), "{old} {young}");
    }
    let (name, group) = (young["resource_name"].as_str().unwrap(), link(young, "stack"));
    assert_eq!(client.get(&link(young, "self")).await["resource"]["logical_resource_id"], name);
    assert_eq!(
        client.get(&format!("{group}/template")).await["resources"][name]["type"],
        "unit.yaml"
    );
    let events = client.get(&format!("{group}/resources/{name}/events?limit=1")).await;
    assert_eq!(lines(&events["events"], &["resource_status"]), ["CREATE_COMPLETE"]);
}

#[tokio::test]
async fn a_resource_that_is_not_begun_has_a_time_to_be_sorted_by() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let stack = client.begin("demo", crate::lifecycle::paused()).await;
    let last = client.get(&format!("{stack}/resources/last")).await["resource"].take();
    assert_eq!(last["resource_status"], "INIT_COMPLETE");
    assert_eq!(last["creation_time"], client.get(&stack).await["stack"]["creation_time"]);
}

#[tokio::test]
async fn an_update_goes_back_to_the_desired_capacity_and_takes_the_marked_member() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let stack = client.create("demo", groups()).await;
    signal(&client, &stack, "more").await;
    let before = members(&client, &stack, "first").await;
    client.expect(200, "PATCH", &link(&before[1], "self"), json!({"mark_unhealthy": true})).await;
    let preview =
        client.expect(200, "PATCH", &format!("{stack}/preview?show_nested=true"), "").await;
    assert_eq!(
        preview["resource_changes"]["deleted"][0]["resource_name"],
        before[1]["resource_name"]
    );
    client.expect(202, "PATCH", &stack, "").await;
    client.reach(&stack, "UPDATE_COMPLETE").await;
    let after = members(&client, &stack, "first").await;
    assert_eq!(
        after.iter().map(|it| link(it, "nested")).collect::<Vec<_>>(),
        [link(&before[0], "nested")]
    );
}

#[tokio::test]
async fn a_groups_metadata_says_when_its_cooldown_ends() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let group = "resources: {group: {type: OS::Heat::AutoScalingGroup, metadata: {own: 1},
      properties: {min_size: 1, max_size: 2, cooldown: 3600, resource: {type: OS::Heat::None}}}}";
    let began = jiff::Timestamp::now();
    let stack = client.create("demo", template(group)).await;
    let metadata =
        client.get(&format!("{stack}/resources/group/metadata")).await["metadata"].take();
    assert_eq!((&metadata["own"], &metadata["scaling_in_progress"]), (&json!(1), &json!(false)));
    let end = metadata["cooldown_end"].as_object().unwrap().keys().next().unwrap();
    assert_eq!(end.len(), "2000-01-01T00:00:00.000000".len());
    let end: jiff::Timestamp = format!("{end}Z").parse().unwrap();
    assert!((3599..3900).contains(&end.duration_since(began).as_secs()), "{end}");
}

#[tokio::test]
async fn a_failure_is_told_in_heats_format_by_each_stack_and_its_event() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let stack = client
        .create(
            "demo",
            template(
                "resources: {many: {type: OS::Heat::ResourceGroup,
      properties: {count: 0, resource_def: {type: OS::Heat::None}}}}",
            ),
        )
        .await;
    harness.sandbox.aim(Fault::Quota, "POST", "/networks", 9);
    let grown = "resources: {many: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: OS::Neutron::Net}}}}";
    client.expect(202, "PUT", &stack, template(grown)).await;
    let reason = client.reach(&stack, "UPDATE_FAILED").await["stack_status_reason"].take();
    let inner = "Resource CREATE failed: Conflict: resources[0]: ";
    let expected = format!("Resource UPDATE failed: resources.many: {inner}");
    assert!(reason.as_str().unwrap().starts_with(&expected), "{reason}");
    let events = client.get(&format!("{stack}/resources/demo/events?resource_status=FAILED")).await;
    assert_eq!(events["events"][0]["resource_status_reason"], reason);
    let nested = client.get(&link(&client.resources(&stack).await[0], "nested")).await;
    assert!(
        nested["stack"]["stack_status_reason"].as_str().unwrap().starts_with(inner),
        "{nested}"
    );
}

#[tokio::test]
async fn a_server_in_error_gives_the_clouds_words_alone() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    harness.sandbox.aim(Fault::ServerError, "POST", "/servers", 9);
    let mut body = template("resources: {VDU-0: {type: unit.yaml}}");
    body["files"] = json!({"unit.yaml": UNIT});
    let stack = client.begin("demo", body).await;
    let reason = client.reach(&stack, "CREATE_FAILED").await["stack_status_reason"].take();
    let form = r#"^Resource CREATE failed: ResourceInError: resources\.VDU-0\.resources\.server: Went to status ERROR due to "Message: [^"]+, Code: 500"$"#;
    assert!(regex::Regex::new(form).unwrap().is_match(reason.as_str().unwrap()), "{reason}");
}

#[tokio::test]
async fn a_mistake_in_json_is_placed_by_its_path_and_names_no_option() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let sent = json!({
        "heat_template_version": "wallaby",
        "parameters": {"size": {"type": "number"}},
        "resources": {"net": {"type": "OS::Neutron::Net", "properties": {"qqqqqqqq": 1}}},
    });
    let refusal = client
        .expect(400, "POST", "/stacks", json!({"stack_name": "demo", "template": sent}))
        .await;
    let message = refusal["explanation"].as_str().unwrap();
    for place in
        ["<template>: parameters.size: ", "<template>: resources.net.properties.qqqqqqqq: "]
    {
        assert!(message.contains(place), "{message}");
    }
    assert!(!message.contains("`--") && !message.contains("`calor"), "{message}");
}

#[tokio::test]
async fn validate_echoes_values_as_they_were_given() {
    let harness = Harness::start().await;
    let mut body = template(
        "parameters: {list: {type: comma_delimited_list}, map: {type: json}, size: {type: number},
          flag: {type: boolean}, key: {type: string, hidden: true, default: usual}, empty: {type: string}}",
    );
    let mut given = json!({"list": "x,y", "map": "{\"a\": 1}", "size": "3", "flag": "no", "key": "k", "empty": ""});
    body["environment"] = json!({"parameters": given});
    let answer = harness.client(Account::Member).await.expect(200, "POST", "/validate", body).await;
    assert_eq!(answer["Parameters"]["key"]["Default"], "usual");
    given["empty"] = Value::Null;
    for (name, value) in given.as_object().unwrap() {
        assert_eq!(answer["Parameters"][name]["Value"], *value, "{name}");
    }
}

#[tokio::test]
async fn only_the_types_that_the_caller_can_use_here_are_listed() {
    let harness = Harness::start().await;
    let listed = async |account| {
        let types =
            harness.client(account).await.get("/resource_types").await["resource_types"].take();
        ["OS::Nova::Server", "OS::Nova::Flavor", "OS::Swift::Container"]
            .map(|name| types.as_array().unwrap().contains(&name.into()))
    };
    assert_eq!(listed(Account::Member).await, [true, false, true]);
    assert_eq!(listed(Account::Admin).await, [true, true, true]);

    let bare = Harness::on("boot=0,without=swift", json!({})).await;
    let types = bare.client(Account::Member).await.get("/resource_types?name=OS::Swift").await;
    assert_eq!(types["resource_types"], json!([]));
}
