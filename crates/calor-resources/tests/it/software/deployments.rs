use std::time::Duration;

use calor_engine::guest::Delivery;
use calor_engine::{Control, StackAction, StackKey};
use calor_resources::{Callback, Callbacks};
use serde_json::json;

use super::{Stack, failure, input, outputs};

const SERVER: &str = "{type: 'OS::Nova::Server', properties: {image: cirros, flavor: m1.tiny, \
                      networks: [{network: private}], user_data_format: SOFTWARE_CONFIG}}";

/// `config` and `deployment` are more properties for each.
pub(super) fn one(config: &str, deployment: &str) -> String {
    format!(
        "resources:
  host: {{type: 'OS::Heat::DeployedServer'}}
  config: {{type: 'OS::Heat::StructuredConfig', properties: {{group: script, {config}}}}}
  step:
    type: OS::Heat::StructuredDeployment
    properties: {{name: install, server: {{get_resource: host}}, config: {{get_resource: config}}, {deployment}}}
"
    )
}

pub(super) fn on_nova() -> String {
    one("", "").replace("{type: 'OS::Heat::DeployedServer'}", SERVER)
}

#[tokio::test]
async fn a_guest_gets_the_derived_config_and_its_answer_becomes_attributes() {
    let template = one(
        "config: {to: {get_input: who}, why: [{get_input: deploy_action}], lost: {get_input: none}},
         inputs: [{name: who, default: true}, {name: count, type: Number}],
         outputs: [{name: result}, {name: unsent}]",
        "input_values: {extra: [1], count: '2'}",
    ) + "outputs: {all: {value: {get_attr: [step]}}, result: {value: {get_attr: [step, result]}},
           unsent: {value: {get_attr: [step, unsent]}}, stray: {value: {get_attr: [step, stray]}}}";
    let stack = Stack::new().await;
    let answer =
        json!({"deploy_stdout": "hi", "deploy_status_code": "0", "result": [4], "stray": 1});
    assert_eq!(
        outputs(stack.apply_with(&template, |_| answer.clone()).await),
        json!({
            "all": {"deploy_stdout": "hi", "deploy_stderr": null, "deploy_status_code": "0"},
            "result": [4], "unsent": null,
            "stray": "could not read `step`: its config declares no output `stray`",
        })
    );
    let derived = stack.deployments(&stack.record("host").await).await.remove(0);
    assert_eq!(derived["config"], json!({"to": "True", "why": ["CREATE"], "lost": null}));
    assert_eq!(
        derived["inputs"].as_array().unwrap()[1..3],
        [
            json!({"name": "count", "description": "", "type": "Number", "default": 0, "value": "2"}),
            json!({"name": "extra", "type": "String", "value": [1]}),
        ]
    );
    assert_eq!(input(&derived, "deploy_resource_name"), "step");
}

#[tokio::test]
async fn what_a_change_runs() {
    let marked = "inputs: [{name: a, replace_on_change: true}]";
    let cases: [(&str, [&str; 2], &[&str]); 6] = [
        ("", ["input_values: {a: 1}", "input_values: {a: 1}"], &[]),
        ("", ["input_values: {a: 1}", "input_values: {a: 2}"], &["UPDATE"]),
        ("", ["actions: [CREATE]", "actions: [CREATE], input_values: {a: 2}"], &[]),
        ("", ["", "signal_transport: HEAT_SIGNAL"], &["CREATE"]),
        (marked, ["input_values: {a: 1}", "input_values: {a: 2}"], &["CREATE"]),
        (marked, ["input_values: {a: 1}", "input_values: {a: 1, b: 2}"], &["UPDATE"]),
    ];
    for (config, [before, after], actions) in cases {
        let stack = Stack::new().await;
        assert_eq!(stack.up(&one(config, before)).await, ["host install CREATE"]);
        let expected: Vec<_> =
            actions.iter().map(|action| format!("host install {action}")).collect();
        assert_eq!(stack.up(&one(config, after)).await, expected, "{after}");
        assert_eq!(stack.deployments(&stack.record("host").await).await.len(), 1);
    }
}

#[tokio::test]
async fn a_component_runs_for_its_own_actions_and_delete_waits_for_a_server_in_nova() {
    let component =
        "SoftwareComponent', properties: {configs: [{tool: script, config: x, actions: [DELETE]}]";
    let template = on_nova().replace("StructuredConfig', properties: {group: script, ", component);
    let stack = Stack::new().await;
    assert!(stack.up(&template).await.is_empty());
    let settings = &stack.record("host").await.attributes["os_collect_config"];
    assert_eq!(
        settings.masked().to_json(),
        json!({"collectors": ["ec2", "request", "local"], "request": {"metadata_url": "******"}})
    );
    assert_eq!(stack.up("").await, ["host install DELETE"]);
}

#[tokio::test]
async fn suspending_and_resuming_run_where_they_are_listed() {
    let stack = Stack::new().await;
    stack.up(&one("", "actions: [RESUME]")).await;
    let (lease, control) =
        (stack.engine.store.lock(&stack.key, "a test").await.unwrap(), Control::default());
    for action in [StackAction::Suspend, StackAction::Resume] {
        let plan =
            stack.engine.plan(&stack.key, calor_engine::Goal::Action(action).into()).await.unwrap();
        tokio::select! {
            outcome = stack.engine.apply(&*lease, plan, &control) => assert!(outcome.unwrap().succeeded()),
            () = stack.play_guests(|_| json!({})) => {}
        }
    }
    assert_eq!(*stack.runs.lock().unwrap(), ["host install RESUME"]);
}

#[tokio::test]
async fn a_late_answer_cannot_complete_the_next_run() {
    let mut stack = Stack::new().await;
    stack.up(&one("", "")).await;
    let first = stack.deployments(&stack.record("host").await).await.remove(0);
    let url = input(&first, "deploy_signal_id").as_str().unwrap();
    assert_eq!(stack.signal(url, json!({"deploy_status_code": 1})).await, Delivery::Full);

    stack.timeout = Duration::from_millis(1500);
    let late = async {
        stack.record_once("step", |record| !record.status.is_complete()).await;
        stack.signal(url, json!({})).await
    };
    let changed = one("config: {new: 1}", "");
    let (outcome, delivery) = tokio::join!(stack.apply(&changed), late);
    assert_eq!(delivery, Delivery::Unknown);
    let said = failure(outcome);
    assert!(said.contains("timed out while waiting for server `host` to run `install` and report to http://calor.test"), "{said}");
}

#[tokio::test]
async fn a_failure_shows_the_end_of_stderr_without_secrets_and_is_run_again() {
    let template = "parameters: {password: {type: string, hidden: true, default: swordfish}}\n"
        .to_owned()
        + &one(
            "outputs: [{name: woe, error_output: true}]",
            "input_values: {p: {get_param: password}}",
        );
    let stack = Stack::new().await;
    let outcome = stack.apply_with(&template, |deployment| {
        let url = input(deployment, "deploy_signal_id").as_str().unwrap();
        let stderr =
            format!("{}\u{1b}[1;31mno swordfish\u{1b}[0m\r\n{url}\n", "noise\n".repeat(50));
        json!({"deploy_status_code": 6, "deploy_stderr": stderr, "woe": "disk"})
    });
    assert_eq!(
        failure(outcome.await),
        format!(
            "could not create `step`: `install` on server `host` failed: it exited with status 6, and it \
             set `woe`: disk; its stderr ends:\n{}  no ******\n  ******",
            "  noise\n".repeat(13)
        )
    );
    let echo = |_: &serde_json::Value| json!({"deploy_stdout": "it is swordfish"});
    assert!(stack.apply_with(&template, echo).await.succeeded());
    assert_eq!(*stack.runs.lock().unwrap(), ["host install CREATE"; 2]);
    assert!(stack.record("step").await.attributes["deploy_stdout"].is_secret());
    assert!(!stack.history().contains("/guest/") && !stack.history().contains("swordfish"));
}

#[tokio::test]
async fn a_group_makes_one_for_each_key_and_rolls() {
    let template = |keys: &[&str], version: u8| {
        let servers: Vec<_> =
            keys.iter().map(|key| format!("{key}: {{get_resource: {key}}}")).collect();
        format!(
            "resources:
  a: &host {{type: 'OS::Heat::DeployedServer'}}
  b: *host
  c: *host
  all:
    type: OS::Heat::SoftwareDeployments
    update_policy: {{rolling_update: {{max_batch_size: 1}}}}
    properties: {{name: step, input_values: {{version: {version}}}, servers: {{{}}}}}
outputs: {{codes: {{value: {{get_attr: [all, deploy_status_codes]}}}}}}",
            servers.join(", ")
        )
    };
    let stack = Stack::new().await;
    assert!(stack.up(&template(&[], 1)).await.is_empty());
    assert_eq!(stack.up(&template(&["a", "b"], 1)).await.len(), 2);
    let rolled = ["c step CREATE", "b step UPDATE", "a step UPDATE"];
    assert_eq!(stack.up(&template(&["a", "b", "c"], 2)).await, rolled);
    let outcome =
        stack.apply_with(&template(&["b"], 3), |_| json!({"deploy_status_code": 0})).await;
    assert_eq!(outputs(outcome), json!({"codes": {"b": 0}}));
    assert!(stack.deployments(&stack.record("a").await).await.is_empty());
}

#[tokio::test]
async fn the_server_and_the_config_may_be_in_another_stack() {
    let base = Stack::new().await;
    base.up(&one("", "")).await;
    let (host, config) = (base.record("host").await, base.record("config").await);
    let [server, config] = [&host, &config].map(|record| record.physical_id.clone().unwrap());
    let app = Stack { key: StackKey { name: "app".into(), ..StackKey::default() }, ..base.clone() };
    let template = format!(
        "resources: {{it: {{type: 'OS::Heat::SoftwareDeployment', properties: {{name: app, server: '{server}', config: '{config}'}}}}}}"
    );
    assert_eq!(app.up(&template).await, ["host app CREATE"]);
    assert!(app.history().contains("waiting for server `host` to run `app`"));
    assert_eq!(base.deployments(&host).await[0]["group"], "script");
    app.up("").await;
    assert_eq!(base.deployments(&host).await.len(), 1);
}

#[tokio::test]
async fn what_could_never_be_answered_is_refused_before_anything_is_made() {
    let stack = Stack::new().await;
    let said = stack.refusal(&on_nova().replace("SOFTWARE_CONFIG", "RAW")).await;
    assert_eq!(said, "`host` takes no deployments, as its `user_data_format` is RAW\n");

    let stack = stack.calling(None);
    let handle = "resources: {it: {type: 'OS::Heat::WaitConditionHandle'}}".to_owned();
    for template in [handle, one("", ""), one("", "signal_transport: NO_SIGNAL")] {
        assert_eq!(
            stack.refusal(&template).await,
            "a guest has to call back for this, and no address is set up for that\n"
        );
    }
    stack.up(&format!("resources: {{host: {SERVER}}}")).await;
    let stack = stack.calling(Some(Callback::Swift));
    assert!(stack.refusal(&on_nova()).await.contains("made with no address to call"));
}

#[tokio::test]
async fn simulated_guests_answer_and_events_say_so() {
    let template = one("outputs: [{name: port, type: Number}, {name: woe, error_output: true}]", "")
        + "  handle: {type: 'OS::Heat::WaitConditionHandle'}
  wait: {type: 'OS::Heat::WaitCondition', properties: {handle: {get_resource: handle}, count: 2, timeout: 60}}
outputs: {port: {value: {get_attr: [step, port]}}, data: {value: {get_attr: [wait, data]}}}";
    let callback = Some(Callback::Endpoint(super::ADDRESS.into()));
    let stack = Stack::new().await.with(Callbacks {
        callback,
        simulated: true,
        avoid_swift: true,
        ..Callbacks::default()
    });
    assert_eq!(
        outputs(stack.apply(&template).await),
        json!({"port": 0, "data": r#"{"1": null, "2": null}"#})
    );
    assert_eq!(stack.history().matches("simulated guest").count(), 3);
}
