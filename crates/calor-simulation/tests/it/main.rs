//! The engine's promises, checked by what the sandbox holds.
#![expect(clippy::unwrap_used, reason = "a test may panic")]

mod controls;
mod costs;
mod drift;
mod fencing;
mod fit;
mod fit_in_use;
mod histories;
mod looks;
mod ordering;
mod ownership;
mod plans;
mod recovery;
mod regions;
mod replacement;
mod rollbacks;

use calor_engine::{Plan, Request};
use calor_sandbox::Options;
use calor_simulation::{Harness, Inventory, goal, simulate};
use serde_json::Value;

/// Runs `test` on a fresh cloud. Then the stack is deleted, and must leave nothing behind.
fn scenario(test: impl AsyncFnOnce(&Harness) -> anyhow::Result<()>) {
    simulate(async {
        let harness = Harness::new(Options::default())?;
        let before = Inventory::of(&harness.sandbox)?;
        test(&harness).await?;
        harness.down().await?;
        assert_eq!(Inventory::of(&harness.sandbox)?.since(&before)?.lines()?, Vec::<String>::new());
        Ok(())
    })
    .unwrap();
}

/// `body` is the `resources` section and whatever follows it.
fn stack(body: &str) -> Request {
    stack_with(body, &[])
}

fn stack_with(body: &str, files: &[(&str, &str)]) -> Request {
    goal(&template(body), files)
}

fn template(body: &str) -> String {
    format!("heat_template_version: wallaby\nresources:{body}\n")
}

/// A resource as the cloud has it, or null.
fn held(harness: &Harness, id: &str) -> Value {
    Inventory::of(&harness.sandbox).unwrap().get(id).cloned().unwrap_or_default()
}

fn count(harness: &Harness, kind: &str) -> usize {
    Inventory::of(&harness.sandbox).unwrap().all(kind).count()
}

/// A line for each change: `?` if it is not certain, `!` if it loses data.
fn told(plan: &Plan) -> String {
    let line = |change: &calor_engine::Change| {
        let marks = [(!change.certain, "?"), (change.loses_data, "!")]
            .map(|(is, mark)| if is { mark } else { "" });
        let reasons: Vec<_> = change.reasons.iter().map(ToString::to_string).collect();
        format!(
            "{}{} {}: {}\n",
            change.action.name(),
            marks.concat(),
            change.address,
            reasons.join("; ")
        )
    };
    plan.changes.iter().map(line).collect()
}

/// Where the first event with this address and status stands among the stack's events.
async fn moment(harness: &Harness, address: &str, status: &str) -> usize {
    let is_it = |event: &calor_engine::Event| {
        event.address.as_ref().is_some_and(|at| at.as_str() == address)
            && event.status.to_string() == status
    };
    harness
        .events()
        .await
        .unwrap()
        .iter()
        .position(is_it)
        .unwrap_or_else(|| panic!("`{address}` was never {status}"))
}

const SERVER: &str = "
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      user_data_format: RAW
      user_data: first
      networks: [{subnet: private-subnet}]";
