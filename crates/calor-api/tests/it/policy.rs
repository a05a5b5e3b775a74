//! What an operator denies, and adds to every stack.

use calor_api::Settings;
use calor_sandbox::Account;
use serde_json::{Value, json};

use crate::harness::{Harness, template};

fn named(sections: &str) -> Value {
    let mut body = template(sections);
    body["stack_name"] = "named".into();
    body
}

#[tokio::test]
async fn rules_deny_actions_and_types_under_any_name() {
    let policy = json!({
        "operator": "role:admin or role:operator",
        "stacks:update_patch": "rule:operator",
        "actions:action": "!",
        "actions:check": "",
        "resource_types:OS::Heat::Rand*": "rule:operator",
    });
    let harness = Harness::with(json!({"policy": policy})).await;
    let (member, admin) =
        (harness.client(Account::Member).await, harness.client(Account::Admin).await);
    let stack = member.create("demo", template("")).await;
    member.expect(403, "PATCH", &stack, "").await;
    member.expect(403, "POST", &format!("{stack}/actions"), json!({"suspend": null})).await;
    member.expect(200, "POST", &format!("{stack}/actions"), json!({"check": null})).await;

    let mut disguised = named("resources: {it: {type: My::Word}}");
    disguised["environment"] = json!({"resource_registry": {"My::Word": "OS::Heat::RandomString"}});
    let grouped = "resources: {it: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: OS::Heat::RandomString}}}}";
    for body in [disguised.clone(), named(grouped)] {
        let refusal = member.expect(403, "POST", "/stacks", body).await;
        assert!(refusal.to_string().contains("`OS::Heat::RandomString`"), "{refusal}");
    }
    admin.create("allowed", disguised).await;
}

#[test]
fn a_setting_that_would_do_nothing_is_refused() {
    for (settings, words) in [
        (json!({"policy": {"stacks:craete": "!"}}), "did you mean `stacks:create`"),
        (json!({"policy": {"stacks:create": "rule:none"}}), "no rule `none`"),
        (json!({"policy": {"a": "rule:b", "b": "not rule:a"}}), "leads back to itself"),
        (json!({"property_defaults": {"OS::Nova::Sever": {}}}), "no resource type"),
        (
            json!({"property_defaults": {"OS::Nova::Server": {"user_data_format": "COOKED"}}}),
            "COOKED",
        ),
        (json!({"property_defaults": {"OS::Nova::Server": {"colour": "red"}}}), "colour"),
        (json!({"global_environment": {"environments": "/nowhere"}}), "/nowhere"),
    ] {
        let problem = serde_json::from_value::<Settings>(settings).unwrap_err().to_string();
        assert!(problem.contains(words), "{problem}");
    }
}

#[tokio::test]
async fn the_global_registry_lies_under_a_stacks_own() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let saying =
        |word| template(&format!("outputs: {{word: {{value: {word}}}}}"))["template"].take();
    write("word.template", saying("global").as_str().unwrap());
    write(
        "site.yaml",
        "resource_registry: {'Site::Word': 'file:///etc/heat/templates/word.template'}",
    );
    let folders = json!({"environments": folder.path(), "templates": folder.path()});
    let harness = Harness::with(json!({"global_environment": folders})).await;
    let member = harness.client(Account::Member).await;
    let body = template(
        "resources: {it: {type: Site::Word}}\noutputs: {word: {value: {get_attr: [it, word]}}}",
    );
    let stack = member.create("demo", body).await;
    assert_eq!(member.get(&format!("{stack}/files")).await, json!({}));

    let own = json!({"environment": {"resource_registry": {"Site::Word": "own.yaml"}}, "files": {"own.yaml": saying("own")}});
    for (patch, word) in [(json!({}), "global"), (own, "own")] {
        member.expect(202, "PATCH", &stack, patch).await;
        assert_eq!(
            member.reach(&stack, "UPDATE_COMPLETE").await["outputs"][0]["output_value"],
            word
        );
    }
}

#[tokio::test]
async fn a_stack_keeps_the_property_defaults_that_it_was_made_with() {
    let defaults = |length: u32| json!({"OS::Heat::RandomString": {"length": length}});
    let mut harness = Harness::with(json!({"property_defaults": defaults(5)})).await;
    let body = template(
        "resources: {a: {type: OS::Heat::RandomString}, b: {type: OS::Heat::RandomString, properties: {length: 9}}}
outputs: {both: {value: {list_join: ['', [{get_attr: [a, value]}, {get_attr: [b, value]}]]}}}",
    );
    let both = |stack: Value| stack["outputs"][0]["output_value"].as_str().unwrap().to_owned();
    let member = harness.client(Account::Member).await;
    let stack = member.create("old", body.clone()).await;
    let first = both(member.reach(&stack, "CREATE_COMPLETE").await);
    assert_eq!(first.len(), 5 + 9);

    harness.settings.property_defaults = serde_json::from_value(defaults(7)).unwrap();
    let harness = harness.restart().await;
    let member = harness.client(Account::Member).await;
    member.expect(202, "PUT", &stack, &body).await;
    assert_eq!(both(member.reach(&stack, "UPDATE_COMPLETE").await), first);
    let new = member.create("new", body).await;
    assert_eq!(both(member.reach(&new, "CREATE_COMPLETE").await).len(), 7 + 9);
}
