//! Guests that reach only the cloud.

use calor_resources::Callback;
use calor_sandbox::Account;
use serde_json::{Value as Json, json};

use super::deployments::one;
use super::waits::{heat, signalled};
use super::{Stack, failure, outputs};

fn containers(stack: &Stack) -> usize {
    stack.sandbox.inventory(Account::Member).unwrap().get("containers").map_or(0, Vec::len)
}

async fn polled(stack: &Stack) -> Json {
    let settings = &stack.record("host").await.attributes["os_collect_config"];
    let (status, body) =
        stack.call("GET", settings["request"]["metadata_url"].as_str().unwrap(), "").await;
    assert_eq!(status, 200);
    serde_json::from_str(&body).unwrap()
}

#[tokio::test]
async fn deployments_go_through_temporary_urls_and_leave_nothing() {
    let named = "DeployedServer', properties: {software_config_transport: POLL_TEMP_URL, \
                 deployment_swift_data: {container: 'ours & theirs', object: 'a/b?c'}}";
    for (callback, host, transport) in
        [(Some(Callback::Swift), "DeployedServer'", "CFN_SIGNAL"), (None, named, "TEMP_URL_SIGNAL")]
    {
        let stack = Stack::new().await.calling(callback);
        let template = |config| {
            one(config, &format!("signal_transport: {transport}")).replace("DeployedServer'", host)
        };
        assert_eq!(stack.up(&template("")).await, ["host install CREATE"]);
        assert_eq!(stack.up(&template("config: {new: 1}")).await, ["host install UPDATE"]);
        assert_eq!(polled(&stack).await["deployments"][0]["config"], json!({"new": 1}));
        assert_eq!(containers(&stack), 2);
        stack.up(template("").split("  step:").next().unwrap()).await;
        assert_eq!(polled(&stack).await["deployments"], json!([]));
        stack.up("").await;
        assert_eq!(containers(&stack), 0);
    }
}

#[tokio::test]
async fn every_write_to_a_handle_counts() {
    let native = heat(3, 60)
        .replace("WaitConditionHandle", "SwiftSignalHandle")
        .replace("WaitCondition", "SwiftSignal");
    for (callback, template) in [(Some(Callback::Swift), heat(3, 60)), (None, native)] {
        let stack = Stack::new().await.calling(callback);
        let outcome =
            signalled(&stack, &template, &[json!({}), json!({}), json!({"data": "last"})]).await;
        assert_eq!(outputs(outcome), json!({"data": r#"{"1": null, "2": null, "3": "last"}"#}));
        stack.up("").await;
        assert_eq!(containers(&stack), 0);
    }
}

#[tokio::test]
async fn a_swift_signal_fails_on_a_bad_one() {
    let template = heat(1, 60)
        .replace("WaitConditionHandle", "SwiftSignalHandle")
        .replace("WaitCondition", "SwiftSignal");
    let outcome =
        signalled(&Stack::new().await, &template, &[json!({"status": "MAYBE", "extra": 1})]).await;
    assert!(
        failure(outcome)
            .ends_with("`handle` got a bad signal: its status is neither SUCCESS nor FAILURE")
    );
}
