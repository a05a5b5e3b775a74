use calor_engine::Outcome;
use serde_json::{Value as Json, json};

use super::{Stack, failure, outputs};

pub(super) fn heat(count: u8, timeout: u8) -> String {
    format!(
        "resources:
  handle: {{type: 'OS::Heat::WaitConditionHandle'}}
  user: {{type: 'OS::Heat::TestResource', properties: {{value: {{get_attr: [handle, curl_cli]}}}}}}
  wait: {{type: 'OS::Heat::WaitCondition', properties: {{handle: {{get_resource: handle}}, count: {count}, timeout: {timeout}}}}}
outputs: {{data: {{value: {{get_attr: [wait, data]}}}}}}"
    )
}

const AWS: &str = "resources:
  handle: {type: 'OS::Heat::UpdateWaitConditionHandle'}
  wait: {type: 'AWS::CloudFormation::WaitCondition', properties: {Handle: {get_resource: handle}, Timeout: 60}}
outputs: {data: {value: {get_attr: [wait, Data]}}}";

/// Applies the template while the signals are sent to its `handle`.
pub(super) async fn signalled(stack: &Stack, template: &str, signals: &[Json]) -> Outcome {
    let send = async {
        stack
            .record_once("wait", |record| record.status.phase == calor_engine::Phase::InProgress)
            .await;
        let handle = stack.record("handle").await;
        let url = handle.attributes.get("endpoint").unwrap_or(&handle.reference);
        for signal in signals {
            stack.signal(url.as_str().unwrap(), signal.clone()).await;
        }
    };
    tokio::join!(stack.apply(template), send).0
}

#[tokio::test]
async fn signals_are_counted_by_id_and_void_ones_are_not() {
    let signals = [
        json!(null),
        json!({"status": "MAYBE"}),
        json!({"data": 1, "colour": "red"}),
        json!({"data": "old", "id": "named"}),
        json!({"data": "text", "id": "named"}),
        json!({"status": "SUCCESS", "reason": "done", "data": {"k": [1]}}),
    ];
    let stack = Stack::new().await;
    let data = json!({"data": r#"{"1": null, "named": "text", "3": {"k": [1]}}"#});
    assert_eq!(outputs(signalled(&stack, &heat(3, 60), &signals).await), data);
    assert_eq!(stack.history().matches("ignored a signal").count(), 2);
    assert!(stack.record("user").await.properties["value"].is_secret());

    assert_eq!(outputs(stack.apply(&heat(3, 61)).await), data, "a replacement keeps the signals");
    let more = outputs(signalled(&stack, &heat(4, 61), &[json!({"data": 5})]).await);
    assert!(more["data"].as_str().unwrap().ends_with(r#""4": 5}"#));
}

#[tokio::test]
async fn a_failure_fails_one_wait() {
    let stack = Stack::new().await;
    let outcome = signalled(&stack, &heat(2, 60), &[json!({}), json!({"status": "FAILURE"})]).await;
    assert_eq!(
        failure(outcome),
        "could not create `wait`: `handle` was told of a failure: Signal 2 received"
    );
    let mended = signalled(&stack, &heat(2, 60), &[json!({"data": "ok"})]).await;
    assert_eq!(outputs(mended), json!({"data": r#"{"1": null, "2": "ok"}"#}));
}

#[tokio::test]
async fn a_timeout_says_who_was_to_call_and_where() {
    assert_eq!(
        failure(Stack::new().await.apply(&heat(2, 1)).await),
        "could not create `wait`: timed out after 1 s of waiting for 2 signals to `handle` at \
         http://calor.test: 0 of 2 received\n\
         the handle was given to `user`, and nothing called; see the server's console log"
    );
}

#[tokio::test]
async fn an_aws_signal_needs_all_four_keys_and_an_update_renews_the_handle() {
    let stack = Stack::new().await;
    for data in ["first", "second"] {
        let whole = json!({"Status": "SUCCESS", "Reason": "done", "UniqueId": "one", "Data": data});
        let outcome = signalled(&stack, AWS, &[json!({"Status": "FAILURE"}), whole]).await;
        assert_eq!(outputs(outcome), json!({"data": format!(r#"{{"one": "{data}"}}"#)}));
    }
}

#[tokio::test]
async fn a_handle_that_takes_no_signal_needs_no_address() {
    let template =
        heat(2, 60).replace("Handle'}", "Handle', properties: {signal_transport: NO_SIGNAL}}");
    outputs(Stack::new().await.calling(None).apply(&template).await);
}
