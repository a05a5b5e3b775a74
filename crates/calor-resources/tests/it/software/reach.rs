//! Where guests call: with TLS or without, and at an address that calor has left.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_resources::{Callback, Callbacks, Trust};
use serde_json::json;

use super::deployments::{on_nova, one};
use super::{ADDRESS, Stack, failure, input, outputs};

const HANDLE: &str = "  handle: {type: 'OS::Heat::WaitConditionHandle'}\n";

fn at(address: &str) -> Callbacks {
    let trust = address.starts_with("https:").then(|| Trust {
        certificate: "THE CERTIFICATE".into(),
        fingerprint: "f00d".into(),
        key_pin: "cGlu".into(),
    });
    Callbacks { callback: Some(Callback::Endpoint(address.into())), trust, ..Callbacks::default() }
}

fn with_secret(template: &str) -> String {
    format!("parameters: {{key: {{type: string, hidden: true, default: swordfish}}}}\n{template}")
}

impl Stack {
    async fn warnings(&self, template: &str) -> Vec<String> {
        self.plan(template).await.unwrap().warnings.into_iter().map(|it| it.message).collect()
    }

    /// The metadata URL and the signal URL that `host` is given, without their tokens.
    async fn urls(&self) -> [String; 2] {
        let (_, document) = self.metadata(&self.record("host").await).await.unwrap();
        let document = document.to_json();
        let polled = &document["os-collect-config"]["request"]["metadata_url"];
        [polled, input(&document["deployments"][0], "deploy_signal_id")].map(|url| {
            let (start, end) = url.as_str().unwrap().rsplit_once('/').unwrap();
            format!("{start}/{}", end.trim_start_matches(|it: char| it.is_ascii_hexdigit()))
        })
    }
}

#[tokio::test]
async fn a_new_guest_is_given_what_it_takes_to_check_the_certificate() {
    let stack = Stack::new().await.with(at("https://calor.test"));
    let template = on_nova() + HANDLE + "outputs: {curl: {value: {get_attr: [handle, curl_cli]}}}";
    let curl = outputs(stack.apply_with(&template, |_| json!({})).await)["curl"].take();
    assert!(
        curl.as_str()
            .unwrap()
            .starts_with("curl --insecure --pinnedpubkey sha256//cGlu -i -X POST")
    );
    let urls = ["metadata", "signal"].map(|it| format!("https://calor.test/guest/{it}/#ca=f00d"));
    assert_eq!(stack.urls().await, urls);
}

/// A server with this raw user data, in which `URL` and `CURL` stand for what a handle gives.
fn raw(user_data: &str) -> String {
    let params = "{URL: {get_attr: [handle, endpoint]}, CURL: {get_attr: [handle, curl_cli]}}";
    format!(
        "resources:\n{HANDLE}  host: {{type: 'OS::Nova::Server', properties: {{image: cirros, flavor: m1.small,
    networks: [{{network: private}}], user_data_format: RAW,
    user_data: {{str_replace: {{params: {params}, template: {}}}}}}}}}",
        json!(user_data)
    )
}

/// What the server was given, and what Nova was.
async fn raw_user_data(user_data: &str) -> (String, String) {
    let stack = Stack::new().await.with(at("https://calor.test"));
    stack.up(&raw(user_data)).await;
    let given = stack.record("host").await.properties["user_data"].as_str().unwrap().to_owned();
    let held = stack.sandbox.inventory(calor_sandbox::Account::Member).unwrap()["servers"][0]["OS-EXT-SRV-ATTR:user_data"].clone();
    (given, decoded(held.as_str().unwrap()))
}

fn decoded(text: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text).unwrap()).unwrap()
}

#[tokio::test]
async fn raw_user_data_gets_the_certificate_only_for_a_bare_url() {
    for untouched in ["#!/bin/sh\nCURL\nCURL -d {}", "#ps1\nCURL"] {
        let (given, held) = raw_user_data(untouched).await;
        assert_eq!(given, held);
    }
    for shell in ["#!/bin/bash -ex", "#!/usr/bin/env sh"] {
        let (given, held) = raw_user_data(&format!("{shell}\nCURL\ncurl URL")).await;
        let (added, rest) =
            held.strip_prefix(&format!("{shell}\n")).unwrap().split_once("; ").unwrap();
        assert_eq!(format!("{shell}\n{rest}"), given);
        assert!(decoded(added.split(' ').nth(1).unwrap()).contains("THE CERTIFICATE"));
    }
    let message = "Content-Type: multipart/mixed; boundary=b\nMIME-Version: 1.0\n\n--b\nMerge-Type: list(append)\n\nURL\n--b--\n";
    for wrapped in ["#cloud-config\nruncmd: [curl URL]", "#!/usr/bin/python3\nURL", message] {
        let (given, held) = raw_user_data(wrapped).await;
        assert!(held.starts_with("Content-Type: multipart/mixed"), "{held}");
        assert!(held.find("THE CERTIFICATE").unwrap() < held.find(&given).unwrap());
    }
    let (_, held) = raw_user_data(r#"{"ignition": {"version": "3.0.0"}, "call": "URL"}"#).await;
    let files = held.parse::<serde_json::Value>().unwrap()["storage"]["files"].take();
    assert_eq!(files.as_array().unwrap().len(), 1);
    assert_eq!(files[0]["contents"]["source"], "data:,THE%20CERTIFICATE");
}

#[tokio::test]
async fn raw_user_data_with_no_place_for_the_certificate_is_refused_before_its_server_is_made() {
    let (stack, template) =
        (Stack::new().await.with(at("https://calor.test")), raw("#ps1\niwr URL"));
    let why = "calor's certificate cannot be added";
    assert!(failure(stack.apply(&template).await).contains(why));
    assert!(stack.sandbox.requests().iter().all(|it| !it.path.ends_with("/servers")));
    assert!(stack.refusal(&template).await.contains(why));
}

#[tokio::test]
async fn a_guest_from_before_the_certificate_goes_on_in_plain_http_and_a_secret_for_it_is_warned_of()
 {
    let stack = Stack::new().await;
    stack.up(&one("", "")).await;
    let stack = stack.with(at("https://calor.test"));
    assert!(stack.plan(&one("", "")).await.unwrap().changes.is_empty());
    assert!(stack.warnings(&one("config: {harmless: 1}", "")).await.is_empty());
    let warning = format!("for `step`, a secret goes unencrypted to guests that call {ADDRESS}");
    for template in
        [one("config: {a: {get_param: key}}", ""), one("", "input_values: {a: {get_param: key}}")]
    {
        let template = with_secret(&template);
        assert_eq!(stack.warnings(&template).await, [&*warning]);
        assert_eq!(stack.up(&template).await, ["host install UPDATE"]);
        assert!(stack.warnings(&template).await.is_empty());
    }
    assert_eq!(
        stack.urls().await,
        ["metadata", "signal"].map(|it| format!("{ADDRESS}/guest/{it}/"))
    );
}

#[tokio::test]
async fn only_a_secret_that_a_network_would_carry_in_the_clear_is_warned_of() {
    let template = with_secret(&one("", "input_values: {a: {get_param: key}}"));
    for (address, warnings) in [
        ("http://10.0.0.1", 1),
        ("http://127.0.0.1:80", 0),
        ("http://[::1]:80", 0),
        ("https://a.test", 0),
    ] {
        assert_eq!(Stack::new().await.with(at(address)).warnings(&template).await.len(), warnings);
    }
}

#[tokio::test]
async fn every_plan_that_needs_a_guest_at_another_address_says_so() {
    let stack = Stack::new().await;
    let base = one("", "actions: [CREATE, UPDATE, DELETE]") + HANDLE;
    stack.up(&base).await;
    let stack = stack.with(at("http://new.test"));
    let warning =
        |of| format!("for `{of}`, guests call {ADDRESS}, and calor now answers at http://new.test");
    for version in 1..3 {
        let changed = base.replace("script, ", &format!("script, config: {{v: {version}}}"));
        assert_eq!(stack.warnings(&changed).await, [warning("step")]);
        stack.up(&changed).await;
        assert!(stack.warnings(&changed).await.is_empty());
    }
    stack.up(&base).await;
    let wait = "  wait: {type: 'OS::Heat::WaitCondition', properties: {handle: {get_resource: handle}, timeout: 9}}";
    assert_eq!(stack.warnings(&(base + wait)).await, [warning("wait")]);
    assert_eq!(stack.warnings("").await, [warning("step")]);
}

#[tokio::test]
async fn a_move_waits_for_the_guest_and_takes_to_tls_only_one_that_can_follow() {
    for (is_agent, start, end) in [(true, "https", "#ca=f00d"), (false, "http", "")] {
        let stack = Stack::new().await;
        stack.up(&on_nova()).await;
        stack.poll(is_agent, None).await;
        let stack = stack.with(Callbacks { moves_guests: true, ..at("https://new.test") });
        let changed = on_nova().replace("script, ", "script, config: {v: 2}");
        let plan = stack.plan(&changed).await.unwrap();
        assert_eq!(plan.summary(), "2 to update, 1 to replace");
        let guest = async {
            while stack.poll(is_agent, None).await["os-collect-config"]["is_moving"] != true {
                tokio::time::sleep(std::time::Duration::from_millis(2)).await;
            }
            assert!(stack.runs.lock().unwrap().is_empty());
            stack.poll(is_agent, Some(1)).await;
        };
        outputs(tokio::join!(stack.apply_with(&changed, |_| json!({})), guest).0);
        let urls =
            ["metadata/?move=1", "signal/"].map(|it| format!("{start}://new.test/guest/{it}{end}"));
        assert_eq!(stack.urls().await, urls);
        let stack = stack.with(at("https://new.test"));
        assert!(stack.plan(&changed).await.unwrap().changes.is_empty());
        assert!(stack.warnings(&on_nova()).await.is_empty());
    }
}
