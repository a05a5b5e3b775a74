//! Crashes, lost replies and refusals.

use std::time::Duration;

use calor_engine::{Control, Goal, Request};
use calor_openstack::Service;
use calor_sandbox::{Fault, Options};
use calor_simulation::{Harness, Inventory, crashing, simulate};

use crate::{SERVER, count, held, scenario, stack};

const NETWORK: &str = "
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}";

fn down() -> Request {
    Request { goal: Goal::Nothing, ..Request::default() }
}

#[test]
fn after_a_crash_at_any_step_up_goes_on_and_down_removes_everything() {
    for goes_on in [true, false] {
        let mut has_crashed = true;
        for step in 0.. {
            scenario(async |harness| {
                let ports = count(harness, "ports");
                has_crashed = crashing(step, harness.up(stack(SERVER))).await.is_none();
                if goes_on {
                    harness.up(stack(SERVER)).await?;
                    assert_eq!(
                        (count(harness, "servers"), count(harness, "ports")),
                        (1, ports + 1),
                        "step {step}"
                    );
                }
                Ok(())
            });
            if !has_crashed {
                assert!(step > 10);
                break;
            }
        }
    }
}

#[test]
fn a_create_with_no_answer_is_adopted_and_not_sent_again() {
    for fault in [Fault::LostReply, Fault::GatewayTimeout, Fault::Late] {
        scenario(async |harness| {
            harness.sandbox.aim(fault, "POST", "/networks", 1);
            harness.up(stack(NETWORK)).await?;
            let requests = harness.sandbox.requests();
            assert_eq!(
                requests
                    .iter()
                    .filter(|sent| sent.method == "POST" && sent.path.ends_with("/networks"))
                    .count(),
                1
            );
            Ok(())
        });
    }
}

#[test]
fn a_duplicate_that_lands_after_the_second_request_is_swept_away() {
    simulate(async {
        let harness =
            Harness::new(Options { late_by: Duration::from_secs(5), ..Options::default() })?;
        let before = Inventory::of(&harness.sandbox)?;
        harness.sandbox.aim(Fault::Late, "POST", "/networks", 1);
        let slow = "\n  slow: {type: OS::Heat::TestResource, properties: {wait_secs: 10}}";
        harness.up(stack(&format!("{NETWORK}{slow}"))).await?;
        assert!(
            harness
                .events()
                .await?
                .iter()
                .any(|event| event.reason.contains("which an unanswered request made"))
        );
        assert_eq!(Inventory::of(&harness.sandbox)?.since(&before)?.all("networks").count(), 1);
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_port_made_for_a_server_that_was_refused_is_not_leaked() {
    scenario(async |harness| {
        let ports = count(harness, "ports");
        harness.sandbox.aim(Fault::Quota, "POST", "/servers", 1);
        assert!(!harness.attempt(stack(SERVER), &Control::default()).await?.succeeded());
        assert_eq!(count(harness, "ports"), ports + 1);
        Ok(())
    });
}

#[test]
fn a_refusal_gives_the_address_the_line_the_clouds_words_and_the_request() {
    scenario(async |harness| {
        harness.sandbox.aim(Fault::Quota, "POST", "/subnets", 1);
        let outcome = harness.attempt(stack(NETWORK), &Control::default()).await?;
        let [failure] = outcome.failures.as_slice() else { panic!("{:?}", outcome.failures) };
        let text = failure.to_string();
        assert!(text.starts_with("<template>:4: could not create `subnet`"), "{text}");
        assert!(text.to_lowercase().contains("quota") && text.contains("req-"), "{text}");
        Ok(())
    });
}

#[test]
fn what_was_deleted_by_hand_is_no_error() {
    scenario(async |harness| {
        harness.up(stack(NETWORK)).await?;
        harness
            .session()?
            .delete(Service::Network, ["networks", &harness.id("net").await?])
            .send()
            .await?;
        Ok(())
    });
}

#[test]
fn a_blocked_delete_names_the_holder_spares_no_other_branch_and_can_be_run_again() {
    scenario(async |harness| {
        harness.up(stack(&format!("{NETWORK}{SERVER}"))).await?;
        let other = Harness::on(harness.sandbox.clone(), "other", 1);
        other
            .up(stack(&format!(
                "\n  port: {{type: OS::Neutron::Port, properties: {{network: {}}}}}",
                harness.id("net").await?
            )))
            .await?;

        let outcome = harness.attempt(down(), &Control::default()).await?;
        assert_eq!(outcome.stack.status.to_string(), "DELETE_FAILED");
        assert!(
            outcome.stack.reason.contains(&other.id("port").await?),
            "{}",
            outcome.stack.reason
        );
        assert_eq!(count(harness, "servers"), 0);

        // What could not be deleted is still recorded, and can be wanted again.
        let subnet = harness.id("subnet").await?;
        harness.up(stack(NETWORK)).await?;
        assert_eq!(held(harness, &harness.id("subnet").await?)["id"], subnet);
        other.down().await
    });
}

#[test]
fn a_second_state_does_not_build_a_duplicate_of_the_stack() {
    scenario(async |harness| {
        harness.up(stack(NETWORK)).await?;
        let colleague = Harness::on(harness.sandbox.clone(), &harness.key.name, 1);
        let error = colleague.plan(stack(NETWORK)).await.err().unwrap().to_string();
        assert!(
            error.starts_with("the cloud already holds resources of a stack `stack`"),
            "{error}"
        );
        Ok(())
    });
}
