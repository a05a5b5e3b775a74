use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Harness, lines, template};

fn nested() -> Value {
    let mut body = template(
        "parameters: {word: {type: string, default: one}, key: {type: string, hidden: true, default: k}}
resources:
  first: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
  child: {type: child.yaml, properties: {text: {get_attr: [first, value]}}}",
    );
    body["files"] = json!({"child.yaml": "heat_template_version: wallaby
description: inner
parameters: {text: {type: string}}
resources: {inner: {type: OS::Heat::Value, properties: {value: {get_param: text}}}}
outputs: {text: {value: {get_attr: [inner, value]}}}"});
    body
}

#[tokio::test]
async fn a_nested_stack_is_a_stack_with_its_own_id() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("demo", nested()).await;
    let top = member.get(&stack).await["stack"].take();
    assert_eq!(lines(&json!([top["parameters"]]), &["word", "key"]), ["one ******"]);

    let resources = member.get(&format!("{stack}/resources?nested_depth=1")).await;
    assert_eq!(
        lines(&resources["resources"], &["resource_name", "parent_resource", "required_by"]),
        ["first null [\"child\"]", "child null []", "inner child []"]
    );
    let child = member.get(&format!("{stack}/resources/child")).await["resource"].take();
    assert_eq!(child["attributes"], json!({"text": "one"}));
    let url = child["links"][2]["href"].as_str().unwrap();
    let inner = member.get(url).await["stack"].take();
    assert_eq!([&inner["id"], &inner["parent"]], [&child["physical_resource_id"], &top["id"]]);
    assert_eq!(inner["description"], "inner");
    assert_eq!(lines(&inner["outputs"], &["output_key", "output_value"]), ["text one"]);
    for identity in ["id", "stack_name"].map(|field| inner[field].as_str().unwrap()) {
        let reply = member.send("GET", &format!("/stacks/{identity}/events?limit=1"), "").await;
        assert_eq!(reply.headers["location"], format!("{url}/events?limit=1"));
    }
    member.expect(400, "DELETE", url, "").await;

    let name = inner["stack_name"].as_str().unwrap();
    let events =
        member.get(&format!("{stack}/events?nested_depth=1&sort_dir=asc")).await["events"].take();
    let story = lines(&events, &["resource_name", "resource_status"]).join(", ");
    assert_eq!(
        story
            .replace(name, "nested")
            .replace(" CREATE_IN_PROGRESS", " starts")
            .replace(" CREATE_COMPLETE", " ends"),
        "demo starts, first starts, first ends, child starts, nested starts, inner starts, \
         inner ends, nested ends, child ends, demo ends"
    );
    let marker = events[7]["id"].as_str().unwrap();
    let page = member
        .get(&format!("{stack}/events?nested_depth=1&sort_dir=asc&limit=1&marker={marker}"))
        .await;
    assert_eq!(page["events"], json!([events[8]]));
}

#[tokio::test]
async fn resources_and_events_have_heats_fields_whatever_their_names() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let mut body = template("resources: {a.b: {type: child.yaml}}");
    body["files"] = json!({"child.yaml": "heat_template_version: wallaby
resources: {'c.\"d': {type: OS::Heat::None}, e: {type: OS::Heat::None, depends_on: 'c.\"d'}}"});
    let stack = member.create("demo", body).await;
    let keys = |item: &Value| Vec::from_iter(item.as_object().unwrap().keys().cloned()).join(" ");

    let resources =
        member.get(&format!("{stack}/resources?nested_depth=MAX&with_detail=true")).await;
    assert_eq!(
        keys(&resources["resources"][1]),
        "updated_time creation_time resource_name physical_resource_id resource_status_reason \
         resource_type required_by parent_resource logical_resource_id resource_status links \
         description attributes"
    );
    let none = member.send("GET", &format!("{stack}/resources?name=nobody"), "").await;
    assert_eq!(none.text, r#"{"resources":[]}"#);
    assert_eq!(none.headers["content-type"], "application/json");

    let query = "nested_depth=MAX&sort_dir=asc&resource_status=COMPLETE";
    let events = member.get(&format!("{stack}/events?{query}")).await["events"].take();
    let mut names = lines(&events, &["resource_name"]);
    assert!(names.remove(2).starts_with("demo-a.b-"));
    assert_eq!(names, ["c.\"d", "e", "a.b", "demo"]);
    assert_eq!(
        keys(&events[0]),
        "id links event_time logical_resource_id resource_name physical_resource_id \
         resource_status resource_status_reason"
    );
    assert_eq!(lines(&events[0]["links"], &["rel"]), ["self", "resource", "stack", "root_stack"]);
    assert_eq!(events[0]["event_time"].as_str().unwrap().len(), "2026-01-02T03:04:05Z".len());
    let shown = member.get(events[0]["links"][0]["href"].as_str().unwrap()).await;
    assert_eq!(shown["event"]["id"], events[0]["id"]);
}

#[tokio::test]
async fn a_resource_that_is_not_begun_has_no_events() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let mut body = template(
        "resources: {a: {type: OS::Heat::None}, b: {type: OS::Heat::None, depends_on: a}}",
    );
    body["environment"] =
        json!({"resource_registry": {"resources": {"a": {"hooks": "pre-create"}}}});
    let stack = member.begin("demo", body).await;
    assert_eq!(member.get(&format!("{stack}/resources/b/events")).await, json!({"events": []}));
    member.expect(404, "GET", &format!("{stack}/resources/c/events"), "").await;
}

#[tokio::test]
async fn a_long_list_comes_whole() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let group = "{type: OS::Heat::ResourceGroup, properties: {count: 300, resource_def: {type: OS::Heat::None}}}";
    let stack = member.create("demo", template(&format!("resources: {{group: {group}}}"))).await;
    let reply = member.send("GET", &format!("{stack}/resources?nested_depth=1"), "").await;
    assert_eq!(reply.body["resources"].as_array().unwrap().len(), 301);
    assert_eq!(reply.headers["content-length"], reply.text.len().to_string());
}

#[tokio::test]
async fn lists_filter_sort_and_page() {
    let harness = Harness::with(json!({"hidden_tags": ["hush"]})).await;
    let member = harness.client(Account::Member).await;
    for (name, tags) in [("b", "red,blue"), ("a", "red"), ("c", ""), ("d", "hush"), ("gone", "")] {
        let mut body = template("");
        body["tags"] = tags.into();
        let stack = member.create(name, body).await;
        if name == "gone" {
            member.expect(204, "DELETE", &stack, "").await;
            member.reach(&stack, "DELETE_COMPLETE").await;
        }
    }
    for (query, expected) in [
        ("", "c a b"),
        ("sort_keys=stack_name", "a b c"),
        ("sort_dir=asc&limit=2", "b a"),
        ("name=a&name=c&status=CREATE_COMPLETE", "c a"),
        ("status=FAILED", ""),
        ("tags=red,blue", "b"),
        ("tags_any=red,blue", "a b"),
        ("not_tags=red,blue", "c a"),
        ("not_tags_any=red,blue", "c"),
        ("show_hidden=true&show_deleted=True", "gone d c a b"),
    ] {
        let listed = member.get(&format!("/stacks?{query}")).await;
        assert_eq!(lines(&listed["stacks"], &["stack_name"]).join(" "), expected, "{query}");
    }
    let first = member.get("/stacks?limit=2").await;
    let second = member.get(first["links"][0]["href"].as_str().unwrap()).await;
    assert_eq!(lines(&second["stacks"], &["stack_name"]), ["b"]);

    let first = member.get("/stacks?sort_keys=stack_name&limit=1").await;
    let marked = first["stacks"][0]["links"][0]["href"].as_str().unwrap();
    member.expect(204, "DELETE", marked, "").await;
    member.reach(marked, "DELETE_COMPLETE").await;
    let second = member.get(first["links"][0]["href"].as_str().unwrap()).await;
    assert_eq!(lines(&second["stacks"], &["stack_name"]), ["b"]);
}

#[tokio::test]
async fn previews_and_validation_change_nothing() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let mut body = nested();
    body["stack_name"] = "demo".into();
    let preview = member.expect(200, "POST", "/stacks/preview", &body).await["stack"].take();
    assert_eq!(preview["resources"][0]["properties"], json!({"value": "one", "type": null}));
    assert_eq!(
        lines(&preview["resources"][1], &["stack_name", "resource_name"]),
        ["demo-child inner"]
    );
    let valid = member.expect(200, "POST", "/validate?show_nested=true", &body).await;
    assert_eq!(valid["Parameters"]["key"]["NoEcho"], "true");
    assert_eq!(valid["NestedParameters"]["child"]["Parameters"]["text"]["Type"], "String");
    assert_eq!(harness.store.commits(), 0);

    let stack = member.create("demo", nested()).await;
    let (commits, patch) = (harness.store.commits(), json!({"parameters": {"word": "two"}}));
    let changes =
        member.expect(200, "PATCH", &format!("{stack}/preview?show_nested=true"), patch).await;
    assert_eq!(
        lines(&changes["resource_changes"]["updated"], &["resource_name"]),
        ["first", "child", "inner"]
    );
    assert_eq!(harness.store.commits(), commits);
}

#[tokio::test]
async fn a_stray_removal_policy_is_only_warned_of_and_a_deletion_policy_is_an_update() {
    let body = |policy: &str, removed: &str| {
        template(&format!(
            "resources:
  kept: {{type: OS::Heat::None, deletion_policy: {policy}}}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      removal_policies: [{{resource_list: [{removed}]}}]
      resource_def: {{type: OS::Heat::None}}"
        ))
    };
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let stack = member.create("demo", body("Retain", "")).await;
    let edited = body("Delete", "group.0");
    let changes = member.expect(200, "PUT", &format!("{stack}/preview"), &edited).await;
    let mut updated = lines(&changes["resource_changes"]["updated"], &["resource_name"]);
    updated.sort();
    assert_eq!(updated, ["group", "kept"]);
    assert_eq!(member.send("PUT", &stack, &edited).await.status, 202);
    member.reach(&stack, "UPDATE_COMPLETE").await;
    let events = member.get(&format!("{stack}/events")).await.to_string();
    assert!(events.contains("is no member of the group; did you mean `0`?"), "{events}");
}

#[tokio::test]
async fn every_listed_type_is_described() {
    let harness = Harness::start().await;
    let member = harness.client(Account::Member).await;
    let types = member.get("/resource_types").await["resource_types"].take();
    assert!(types.as_array().unwrap().contains(&json!("OS::Nova::Server")));
    for name in types.as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
        assert_eq!(member.get(&format!("/resource_types/{name}")).await["resource_type"], name);
        let wrapper =
            member.get(&format!("/resource_types/{name}/template?template_type=hot")).await;
        assert_eq!(wrapper["resources"][name.rsplit("::").next().unwrap()]["type"], name);
    }
}
