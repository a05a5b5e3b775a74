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

#[tokio::test]
async fn an_aws_stack_is_known_by_its_arn_and_updated_in_place() {
    let template = |word: &str| {
        format!(
            "resources:
  inner:
    type: AWS::CloudFormation::Stack
    properties: {{TemplateURL: 'https://templates.invalid/inner', Parameters: {{Word: {word}}}}}
outputs:
  arn: {{value: {{get_resource: inner}}}}
  said: {{value: {{get_attr: [inner, Outputs.Said]}}}}
=== https://templates.invalid/inner
HeatTemplateFormatVersion: '2012-12-12'
Parameters: {{Word: {{Type: String}}}}
Resources: {{Kept: {{Type: 'OS::Heat::Value', Properties: {{value: {{Ref: Word}}}}}}}}
Outputs: {{Said: {{Value: {{'Fn::GetAtt': [Kept, value]}}}}}}"
        )
    };
    let stack = Stack::new();
    let before = stack.up(&template("one")).await;
    assert_eq!(before["said"], "one".into());
    assert!(before["arn"].as_str().unwrap().starts_with("arn:openstack:heat:"), "{before}");

    let after = stack.up(&template("two")).await;
    assert_eq!((&after["said"], &after["arn"]), (&"two".into(), &before["arn"]));
    stack.position("inner.Kept UPDATE_COMPLETE");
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
        ("{template: 'a: b', context: {credential_secret_id: y}}", "heat_template_version"),
    ];
    for (properties, expected) in cases {
        let said = complaints("Stack", properties);
        assert!(said.len() == 1 && said[0].contains(expected), "{properties}: {said:?}");
    }
}
