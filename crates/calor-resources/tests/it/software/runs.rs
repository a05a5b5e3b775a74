//! A run that takes its time: its output, what a time-out says of it, and how it is ended.

use std::time::Duration;

use calor_engine::guest::{Sender, Signal, server_key};
use calor_sandbox::Account;
use serde_json::{Value as Json, json};

use super::deployments::one;
use super::{Stack, failure, key_in, outputs};

impl Stack {
    async fn tell_progress(&self, url: &str, body: Json) {
        let progress = Signal::new(Sender::Guest, body.into());
        self.engine.store.signal_store().set_status(&key_in(url), progress).await.unwrap();
    }

    async fn await_event(&self, end: &str) {
        while !self.history().ends_with(end) {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    /// As a held poll does, it reads again only when it is notified.
    async fn await_withdrawal(&self) {
        let host = self.record("host").await;
        let topic = server_key(Account::Member.project_id(), host.physical_id.as_ref().unwrap());
        let listener = self.engine.store.signal_store().notifier().listen(&topic);
        while !self.deployments(&host).await.is_empty() {
            tokio::time::timeout(Duration::from_secs(20), listener.notified()).await.unwrap();
        }
    }
}

#[tokio::test]
async fn output_is_shown_once_as_it_comes_and_without_secrets() {
    let template = "parameters: {key: {type: string, hidden: true, default: \"sword\\nfish\"}}\n"
        .to_owned()
        + &one("", "input_values: {key: {get_param: key}}");
    let stack = Stack::new().await;
    let guest = async {
        let url = stack.awaited_run().await;
        stack.tell_progress(&url, json!({"first_line": 0, "lines": ["\u{1b}[1mone", ""]})).await;
        stack.await_event("step: one").await;
        let lines = ["one", "", "it is sword", "fish, at", &url];
        stack.tell_progress(&url, json!({"first_line": 0, "lines": lines})).await;
        stack.await_event("step: ******").await;
        stack.tell_progress(&url, json!({"first_line": 9, "lines": ["last"]})).await;
        stack.signal(&url, json!({})).await;
    };
    outputs(tokio::join!(stack.apply(&template), guest).0);
    let shown = "one, it is ******, ******, at, ******, (4 lines are left out), last, ";
    assert!(stack.history().replace("\nstep: ", ", ").ends_with(shown), "{}", stack.history());
}

#[tokio::test]
async fn a_time_out_says_when_the_server_last_called_and_whether_it_took_the_run() {
    let ends =
        ["has never called", "and has not taken this run", "and has taken this run", "begun it"];
    for (stage, end) in ends.into_iter().enumerate() {
        let mut stack = Stack::new().await;
        stack.up("resources: {host: {type: 'OS::Heat::DeployedServer'}}").await;
        stack.timeout = Duration::from_millis(1500);
        if stage == 1 {
            stack.poll(false, None).await;
        }
        let guest = async {
            let url = stack.awaited_run().await;
            if stage >= 2 {
                stack.poll(false, None).await;
            }
            if stage == 3 {
                stack.tell_progress(&url, json!({})).await;
                stack.await_withdrawal().await;
                stack.signal(&url, json!({"deploy_called_off": true})).await;
            }
        };
        let template = one("", "");
        let said = failure(tokio::join!(stack.apply(&template), guest).0);
        assert!(said.ends_with(end) && said.contains("last called at 20") == (stage > 0), "{said}");
    }
}

#[tokio::test]
async fn a_run_that_timed_out_is_run_again_only_if_the_guest_has_ended_it() {
    for is_ended in [true, false] {
        let (mut stack, template) = (Stack::new().await, one("", ""));
        stack.timeout = Duration::from_millis(1000);
        let guest = async {
            let url = stack.awaited_run().await;
            stack.tell_progress(&url, json!({})).await;
            stack.await_withdrawal().await;
            let ended = json!({"deploy_status_code": 143, "deploy_called_off": true});
            stack.signal(&url, if is_ended { ended } else { json!({}) }).await;
        };
        failure(tokio::join!(stack.apply(&template), guest).0);
        assert_eq!(stack.history().ends_with("server `host` has ended the run"), is_ended);
        stack.timeout = Duration::from_secs(60);
        let guest = async { stack.signal(&stack.awaited_run().await, json!({})).await };
        let outcome = match is_ended {
            true => tokio::join!(stack.apply(&template), guest).0,
            false => stack.apply(&template).await,
        };
        outputs(outcome);
    }
}

#[tokio::test]
async fn a_time_limit_must_be_a_number() {
    let said = Stack::new().await.refusal(&one("options: {time_limit: soon}", "")).await;
    assert_eq!(
        said,
        "in `config`, the option `time_limit` must be a number of seconds, not \"soon\"\n"
    );
}

#[tokio::test]
async fn a_time_limit_holds_for_a_guest_that_does_not_keep_to_it() {
    let stack = Stack::new().await;
    let guest = async {
        stack.awaited_run().await;
        stack.poll(false, None).await;
        tokio::time::pause();
    };
    let template = one("options: {time_limit: 5}", "");
    let said = failure(tokio::join!(stack.apply(&template), guest).0);
    assert!(said.starts_with("could not create `step`: its time limit of 5 s ran out"), "{said}");
}
