use std::time::Duration;

use calor_engine::ChangeAction;
use serde_json::json;

use super::Stack;

#[tokio::test]
async fn a_value_is_checked_but_not_converted_and_is_known_in_plans() {
    let template = |number: &str| {
        format!(
            "resources:
  first: {{type: 'OS::Heat::Value', properties: {{value: '{number}', type: number}}}}
  second: {{type: 'OS::Heat::TestResource', properties: {{value: {{get_attr: [first, value]}}}}}}
  none: {{type: 'OS::Heat::None', properties: {{any: thing}}}}
outputs:
  all: {{value: [{{get_attr: [first, value]}}, {{get_attr: [second, output]}}, {{get_attr: [none, any, 0]}}]}}"
        )
    };
    let stack = Stack::new();
    assert_eq!(stack.up(&template("5")).await["all"], json!(["5", "5", null]).into());
    let changes = stack.plan(&template("6")).await.changes;
    assert_eq!(changes.len(), 2);
    assert!(
        changes.iter().all(|change| change.action == ChangeAction::Update
            && change.properties[0].new == "6".into())
    );
    assert_eq!(stack.up(&template("6")).await["all"], json!(["6", "6", null]).into());
}

#[tokio::test]
async fn a_random_string_keeps_its_rules_and_lasts_until_its_salt_changes() {
    let template = |salt: &str| {
        format!(
            "resources:
  word:
    type: OS::Heat::RandomString
    properties:
      length: 40
      salt: {salt}
      character_classes: [{{class: octdigits, min: 30}}]
      character_sequences: [{{sequence: é, min: 9}}]
outputs:
  value: {{value: {{get_attr: [word, value]}}}}
  reference: {{value: {{get_resource: word}}}}"
        )
    };
    let stack = Stack::new();
    let first = stack.up(&template("a")).await;
    let text = first["value"].as_str().unwrap();
    let (digits, accents) =
        (text.matches(|letter: char| letter.is_digit(8)).count(), text.matches('é').count());
    assert!(digits >= 30 && accents >= 9 && digits + accents == 40 && text.chars().count() == 40);
    assert!(first["value"].is_secret() && first["reference"].is_secret());
    assert_eq!(first["value"], first["reference"]);
    assert_eq!(stack.up(&template("a")).await, first);
    assert_ne!(stack.up(&template("b")).await, first);
}

#[tokio::test]
async fn a_test_resource_is_replaced_and_fails_on_request() {
    let template = |properties: &str| {
        format!("resources: {{it: {{type: 'OS::Heat::TestResource', properties: {properties}}}}}")
    };
    let stack = Stack::new();
    stack.up(&template("{value: a}")).await;
    let changes = stack.plan(&template("{value: b, update_replace: true}")).await.changes;
    assert_eq!(changes[0].action, ChangeAction::Replace);
    assert!(!stack.apply(&template("{value: a, fail: true}")).await.succeeded());
}

#[tokio::test(start_paused = true)]
async fn a_delay_lasts_its_minimum_and_part_of_its_jitter() {
    let start = tokio::time::Instant::now();
    let properties = "{min_wait: 100, max_jitter: 5, jitter_multiplier: 10}";
    Stack::new()
        .up(&format!("resources: {{it: {{type: 'OS::Heat::Delay', properties: {properties}}}}}"))
        .await;
    assert!((Duration::from_secs(100)..Duration::from_secs(151)).contains(&start.elapsed()));
}
