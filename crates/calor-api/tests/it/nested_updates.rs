//! A nested stack, or a group's own, that is updated by itself.

use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::callers::{groups, link, members, signal};
use crate::harness::{Client, Harness, lines, template};

async fn flavors(client: &Client, group: &str) -> Vec<Value> {
    let shown = client.get(&format!("{group}/template")).await;
    let members = shown["resources"].as_object().unwrap().values();
    members.map(|member| member["properties"]["flavor"].clone()).collect()
}

/// As Tacker's rolling change does it.
async fn change_flavor(client: &Client, member: &Value, flavor: &str) {
    let (group, name) = (link(member, "stack"), member["resource_name"].as_str().unwrap());
    let mut shown = client.get(&format!("{group}/template")).await;
    shown["resources"][name]["properties"]["flavor"] = flavor.into();
    client.expect(202, "PATCH", &group, json!({"stack_id": "any", "template": shown})).await;
    client.reach(&group, "UPDATE_COMPLETE").await;
}

fn servers(harness: &Harness, field: &str) -> Vec<String> {
    let listed = json!(harness.sandbox.inventory(Account::Member).unwrap()["servers"]);
    let mut servers = lines(&listed, &[field]);
    servers.sort();
    servers
}

#[tokio::test]
async fn members_change_one_at_a_time_and_stay_so_until_their_definition_changes() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let mut body = groups();
    body["template"] = body["template"].as_str().unwrap().replace("desired_capacity: 1", "").into();
    let stack = client.create("demo", body).await;
    signal(&client, &stack, "more").await;
    let (first, ids) = (members(&client, &stack, "first").await, servers(&harness, "id"));
    let group = link(&first[0], "stack");

    change_flavor(&client, &first[1], "m1.small").await;
    assert_eq!(flavors(&client, &group).await, ["m1.tiny", "m1.small"]);
    let mut kinds = servers(&harness, "flavor");
    kinds.dedup();
    assert_eq!(kinds.len(), 2);
    // The hidden `key` came back as a mask, which would have replaced the servers.
    assert_eq!(servers(&harness, "id"), ids);
    change_flavor(&client, &first[0], "m1.medium").await;

    client.expect(202, "PATCH", &stack, "").await;
    client.reach(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(flavors(&client, &group).await, ["m1.medium", "m1.small"]);

    // A new member that gets an old one's name gets nothing else of it.
    client.expect(200, "PATCH", &link(&first[1], "self"), json!({"mark_unhealthy": true})).await;
    signal(&client, &stack, "fewer").await;
    signal(&client, &stack, "more").await;
    assert_eq!(flavors(&client, &group).await, ["m1.medium", "m1.tiny"]);

    client.expect(202, "PATCH", &stack, json!({"parameters": {"flavor": "m1.small"}})).await;
    client.reach(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(flavors(&client, &group).await, ["m1.small", "m1.small"]);
}

#[tokio::test]
async fn what_a_group_cannot_take_is_refused_and_changes_nothing() {
    let harness = Harness::start().await;
    let client = harness.client(Account::Member).await;
    let stack = client.create("demo", groups()).await;
    let member = members(&client, &stack, "first").await.remove(0);
    let (group, name) = (link(&member, "stack"), member["resource_name"].as_str().unwrap());
    let shown = client.get(&format!("{group}/template")).await;
    let with = |pointer: &str, value: Value| {
        let mut sent = shown.clone();
        *sent.pointer_mut(&format!("/resources{}", pointer.replace("NAME", name))).unwrap() = value;
        json!({"template": sent})
    };
    for (body, words) in [
        (with("", json!({})), "its 1 members"),
        (with("/NAME/type", "OS::Heat::None".into()), "differs otherwise"),
        (with("/NAME/properties/flavor", json!({"get_param": "x"})), "calls `get_param`"),
        (with("/NAME/properties/flavor", "m9.none".into()), "m9.none"),
        (json!({"parameters": {"x": 1}}), "no parameters"),
        (json!({"files": {"unit.yaml": "other"}}), "`unit.yaml` differs"),
        (json!({"disable_rollback": false}), "`disable_rollback`"),
    ] {
        let refusal = client.expect(400, "PATCH", &group, body).await;
        assert!(refusal["explanation"].as_str().unwrap().contains(words), "{refusal}");
    }
    client.reach(&stack, "CREATE_COMPLETE").await;
}

#[tokio::test]
async fn a_nested_stack_takes_a_template_and_parameters_until_the_top_one_is_updated() {
    let harness = Harness::start().await;
    let (client, networks) = (harness.client(Account::Member).await, harness.count("networks"));
    let inner = "parameters: {word: {type: string}}\noutputs: {word: {value: {get_param: word}}}";
    let mut body = template(
        "resources: {inner: {type: inner.yaml, properties: {word: one}}}
outputs: {word: {value: {get_attr: [inner, word]}}}",
    );
    body["files"] = json!({"inner.yaml": template(inner)["template"]});
    let stack = client.create("demo", body).await;
    let nested = link(&client.resources(&stack).await[0], "nested");
    let word = async |client: &Client, stack: &str| {
        client.reach(stack, "UPDATE_COMPLETE").await["outputs"][0]["output_value"].take()
    };

    client.expect(202, "PATCH", &nested, json!({"parameters": {"word": "two"}})).await;
    assert_eq!([word(&client, &nested).await, word(&client, &stack).await], ["two", "two"]);
    let grown = template(&format!("{inner}\nresources: {{net: {{type: OS::Neutron::Net}}}}"));
    client.expect(202, "PATCH", &nested, grown).await;
    assert_eq!(word(&client, &nested).await, "two");
    assert_eq!(harness.count("networks"), networks + 1);
    assert!(client.get(&format!("{nested}/template")).await["resources"]["net"].is_object());

    client.expect(202, "PATCH", &stack, "").await;
    assert_eq!([word(&client, &stack).await, word(&client, &nested).await], ["one", "one"]);
    assert_eq!(harness.count("networks"), networks);
}
