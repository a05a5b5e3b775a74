//! The types whose template is a property.

use serde_json::json;

use super::{Stack, complaints};

const INNER: &str = "{heat_template_version: wallaby,
  parameters: {words: {type: comma_delimited_list}, key: {type: string, hidden: true, default: k}},
  resources: {NAME: {type: 'OS::Heat::Value', properties: {value: {get_param: words}}}},
  outputs: {said: {value: {get_attr: [NAME, value]}}, key: {value: {get_param: key}}}}";

fn outer(name: &str) -> String {
    let inner = json!(format!("---\n{}", INNER.replace("NAME", name)));
    format!(
        "resources:
  word: {{type: 'OS::Heat::RandomString'}}
  inner: {{type: 'OS::Heat::Stack', properties: {{template: {inner}, parameters: {{words: 'a,b', key: {{get_resource: word}}}}}}}}
outputs:
  id: {{value: {{get_resource: inner}}}}
  all: {{value: {{get_attr: [inner]}}}}
  second: {{value: {{get_attr: [inner, outputs, said, 1]}}}}"
    )
}

#[tokio::test]
async fn a_stack_is_a_nested_module_that_keeps_its_id() {
    let stack = Stack::new();
    let before = stack.up(&outer("one")).await;
    assert_eq!(before["second"], "b".into());
    assert_eq!(before["all"]["outputs"]["said"].to_json(), json!(["a", "b"]));
    assert!(before["all"]["outputs"]["key"].is_secret());
    assert!(before["all"]["stack_name"].as_str().unwrap().starts_with("demo-inner-"));
    before["id"].as_str().unwrap().parse::<uuid::Uuid>().unwrap();
    assert_eq!(stack.up(&outer("two")).await["id"], before["id"]);
    assert!(
        stack.position("inner.two CREATE_COMPLETE") < stack.position("inner.one DELETE_COMPLETE")
    );
}

#[test]
fn mistakes_inside_a_stack_are_found_in_validation() {
    let cases = [
        (
            "{template: 'heat_template_version: wallaby', parameters: {a: 1}}",
            "has no parameter `a`",
        ),
        (r#"{template: "heat_template_version: wallaby\nresource: {}"}"#, "`resource`"),
        ("{template: 'a: b'}", "heat_template_version"),
        ("{template: x, context: {credential_secret_id: y}}", "cannot span clouds"),
    ];
    for (properties, expected) in cases {
        let said = complaints("Stack", properties);
        assert!(said.len() == 1 && said[0].contains(expected), "{properties}: {said:?}");
    }
}
