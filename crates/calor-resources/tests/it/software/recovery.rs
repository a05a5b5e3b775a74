//! An operation that dies at any commit is finished by the next, and no guest runs a step twice.

use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use calor_engine::{Batch, Lease, Message, StoreError};
use serde_json::json;

use super::Stack;

/// Fails its last commit, before or after the store has it.
struct FailingLease {
    lease: Box<dyn Lease>,
    commits_left: AtomicUsize,
    last_one_lands: bool,
}

#[async_trait]
impl Lease for FailingLease {
    async fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let is_last = self.commits_left.fetch_sub(1, Ordering::Relaxed) == 1;
        if !is_last || self.last_one_lands {
            self.lease.commit(batch).await?;
        }
        if is_last { Err(StoreError::Key("killed".into())) } else { Ok(()) }
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        self.lease.receive().await
    }
}

fn steps(version: u8) -> String {
    let step = |name: &str, after: &str| {
        format!(
            "  {name}:
    type: OS::Heat::SoftwareDeploymentGroup
    depends_on: [{after}]
    properties: {{name: {name}, input_values: {{version: {version}}}, servers: {{a: {{get_resource: a}}, b: {{get_resource: b}}}}}}\n"
        )
    };
    let hosts = "resources:\n  a: &host {type: 'OS::Heat::DeployedServer'}\n  b: *host\n";
    [hosts, &step("one", ""), &step("two", "one"), &step("three", "two")].concat()
}

/// Whether the operation had that many commits.
pub(super) async fn dies_at(
    stack: &Stack,
    template: &str,
    commit: usize,
    last_one_lands: bool,
) -> bool {
    let lease = stack.engine.store.lock(&stack.key, "a test").await.unwrap();
    let failing = FailingLease { lease, commits_left: commit.into(), last_one_lands };
    tokio::select! {
        outcome = stack.apply_under(&failing, template) => outcome.is_err(),
        never = stack.play_guests(|_| json!({})) => never,
    }
}

#[tokio::test]
async fn no_step_runs_twice_wherever_calor_dies() {
    for last_one_lands in [false, true] {
        for commit in 1.. {
            let (stack, mut has_died) = (Stack::new().await, false);
            for (template, action) in [(steps(1), "CREATE"), (steps(2), "UPDATE")] {
                has_died |= dies_at(&stack, &template, commit, last_one_lands).await;
                let expected = ["one", "two", "three"]
                    .map(|step| ["a", "b"].map(|host| format!("{host} {step} {action}")));
                let mut runs = stack.up(&template).await;
                runs.chunks_mut(2).for_each(<[String]>::sort);
                assert_eq!(runs, expected.concat(), "at commit {commit}");
            }
            if !has_died {
                assert!(commit > 4);
                break;
            }
        }
    }
}

#[tokio::test]
async fn steps_that_are_ready_together_are_published_together() {
    let hosts: Vec<_> = (0..100).map(|number| format!("h{number}: 'server-{number}'")).collect();
    let step = |name| {
        format!(
            "  {name}: {{type: 'OS::Heat::SoftwareDeploymentGroup', properties: {{name: {name}, servers: {{{}, last: {{get_resource: host}}}}}}}}\n",
            hosts.join(", ")
        )
    };
    let template = [
        "resources:\n  host: {type: 'OS::Heat::DeployedServer'}\n".to_owned(),
        step("c"),
        step("b"),
        step("a"),
    ]
    .concat();
    let stack = Stack::new().await;
    let first_sight = async {
        let host = stack.record("host").await;
        loop {
            match stack.deployments(&host).await.len() {
                0 => tokio::task::yield_now().await,
                count => return count,
            }
        }
    };
    tokio::select! {
        outcome = stack.apply(&template) => panic!("{outcome:?}"),
        count = first_sight => assert_eq!(count, 3),
    }
}
