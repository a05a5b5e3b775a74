//! Guests that reach only the cloud.

use calor_openstack::{Service, Session};
use calor_resources::Callback;
use calor_sandbox::{Account, Fault};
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
    let ways = [
        (Some(Callback::Swift), "DeployedServer'", "CFN_SIGNAL"),
        (None, named, "TEMP_URL_SIGNAL"),
    ];
    for (store, (callback, host, transport)) in
        ["", "radosgw=on"].into_iter().flat_map(|store| ways.clone().map(|way| (store, way)))
    {
        let stack = Stack::on(store).await.calling(callback);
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
    for (store, callback, template) in [
        ("", Some(Callback::Swift), heat(3, 60)),
        ("", None, native.clone()),
        ("radosgw=on,versioning=on", None, native),
    ] {
        let stack = Stack::on(store).await.calling(callback);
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

#[tokio::test]
async fn without_versions_a_signal_that_was_seen_still_counts() {
    for store in ["versioning=off", "radosgw=on"] {
        let stack = Stack::on(store).await.calling(Some(Callback::Swift));
        let send = async {
            let handle = stack.record("handle").await;
            for number in 1..=2 {
                let url = handle.attributes["endpoint"].as_str().unwrap();
                stack.signal(url, json!({"data": number})).await;
                while !stack.history().contains(&format!("{number} of 2 received")) {
                    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
                }
            }
        };
        let (template, data) = (heat(2, 60), json!({"data": r#"{"1": 1, "2": 2}"#}));
        assert_eq!(outputs(tokio::join!(stack.apply(&template), send).0), data);
        assert_eq!(outputs(stack.apply(&heat(2, 61)).await), data, "a new wait reads both");
        stack.up("").await;
        assert_eq!(containers(&stack), 0);
    }
}

#[tokio::test]
async fn an_accounts_key_is_set_only_where_one_is_needed_and_there_is_none() {
    const KEYS: [&str; 2] = ["x-account-meta-temp-url-key", "x-account-meta-temp-url-key-2"];
    for (store, theirs, is_set) in [
        ("", None, false),
        ("radosgw=on", Some(KEYS[0]), false),
        ("radosgw=on", Some(KEYS[1]), false),
        ("radosgw=on", None, true),
    ] {
        let stack = Stack::on(store).await;
        let config = calor_simulation::config(&stack.sandbox, Account::Member).unwrap();
        let session = Session::new(config);
        if let Some(name) = theirs {
            session
                .post(Service::ObjectStore, [""; 0])
                .header(name, "theirs")
                .send()
                .await
                .unwrap();
        }
        stack.up("resources: {handle: {type: 'OS::Heat::SwiftSignalHandle'}}").await;
        let handle = stack.record("handle").await;
        stack.signal(handle.reference.as_str().unwrap(), json!({})).await;

        let account = session.head(Service::ObjectStore, [""; 0]).send().await.unwrap();
        let held: Vec<_> = KEYS.iter().filter_map(|name| account.header(name)).collect();
        match theirs {
            Some(_) => assert_eq!(held, ["theirs"]),
            None => assert_eq!(held.len(), usize::from(is_set)),
        }
    }
}

#[tokio::test]
async fn a_server_that_is_refused_leaves_no_container() {
    let stack = Stack::new().await.calling(Some(Callback::Swift));
    stack.sandbox.aim(Fault::Quota, "POST", "/servers", 1);
    let template = "resources: {host: {type: 'OS::Nova::Server', properties:
      {image: cirros, flavor: m1.tiny, user_data_format: SOFTWARE_CONFIG}}}";
    assert!(!stack.apply(template).await.succeeded());
    assert_eq!(containers(&stack), 1);
    stack.up("").await;
    assert_eq!(containers(&stack), 0);
}
