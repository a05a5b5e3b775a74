//! A rollback undoes what its own operation did, and no more.

use std::collections::HashSet;
use std::time::Duration;

use calor_engine::{Action, Control, EngineError, Goal, Outcome, Phase, Request};
use calor_openstack::collections::VOLUMES;
use calor_simulation::{Harness, crashing};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::{count, held, scenario, stack};

const DISK: &str = "\n  disk: {type: OS::Cinder::Volume, properties: {size: 1}}";
const SLOW: &str = "\n  slow: {type: OS::Heat::TestResource, properties: {wait_secs: 600}}";

/// `body`, and a resource that fails once `after` is done.
fn failing(body: &str, after: &str) -> Request {
    let trap = "type: OS::Heat::TestResource, properties: {fail: true}";
    stack(&format!("{body}\n  trap: {{{trap}, depends_on: {after}}}"))
}

async fn roll_back(harness: &Harness, request: Request) -> Outcome {
    let control = Control { rollback: true, ..Control::default() };
    let outcome = harness.attempt(request, &control).await.unwrap();
    assert_eq!(outcome.stack.status.action, Action::Rollback);
    outcome
}

#[test]
fn a_move_is_taken_back_and_made_again_by_the_next_update() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        let (id, renamed) = (harness.id("disk").await?, DISK.replace("disk", "data"));
        harness.relocate(&"disk".into(), &"data".into()).await?;
        let request = Request { no_destroy: true, ..failing(&renamed, "data") };
        assert!(roll_back(harness, request).await.stack.status.is_complete());
        assert_eq!(harness.id("disk").await?, id);

        harness.up(Request { no_destroy: true, ..stack(&renamed) }).await?;
        assert_eq!(harness.id("data").await?, id);
        harness.up(Request { no_destroy: true, ..Goal::Revision(1).into() }).await?;
        assert_eq!(harness.id("disk").await?, id);
        Ok(())
    });
}

#[test]
fn a_revision_keeps_a_newer_resource_that_was_moved_to_an_address_of_its_own() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        harness.up(stack(&DISK.replace("disk", "data"))).await?;
        let id = harness.id("data").await?;
        harness.relocate(&"data".into(), &"disk".into()).await?;
        harness.up(stack(&format!("{DISK} # again"))).await?;
        harness.up(Request { no_destroy: true, ..Goal::Revision(1).into() }).await?;
        assert_eq!(harness.id("disk").await?, id);
        Ok(())
    });
}

#[test]
fn what_was_imported_is_let_go_of() {
    scenario(async |harness| {
        let session = harness.session()?;
        let volume = session.create(&VOLUMES, json!({"size": 1})).await?;
        let id = volume["id"].as_str().unwrap();
        sleep(Duration::from_secs(5)).await;
        let imports = [("disk".into(), id.to_owned())].into();
        roll_back(harness, Request { imports, ..failing(DISK, "disk") }).await;
        assert!(harness.records().await?.is_empty());
        assert_eq!(held(harness, id)["status"], "available");
        session.remove(&VOLUMES, id).await?;
        sleep(Duration::from_secs(5)).await;
        Ok(())
    });
}

#[test]
fn what_an_earlier_run_made_stays_and_is_reported() {
    scenario(async |harness| {
        harness.attempt(failing(DISK, "disk"), &Control::default()).await?;
        let id = harness.id("disk").await?;
        let outcome = roll_back(harness, failing(DISK, "disk")).await;
        assert!(!held(harness, &id).is_null());
        assert!(outcome.warnings.iter().any(|it| it.message.contains("`disk` stays")));
        Ok(())
    });
}

#[test]
fn a_removed_member_is_given_back() {
    scenario(async |harness| {
        let group = |count, removed| {
            format!(
                "
  shelf:
    type: OS::Heat::ResourceGroup
    properties:
      count: {count}
      removal_policies: [{{resource_list: [{removed}]}}]
      resource_def: {{type: OS::Cinder::Volume, properties: {{size: 1}}}}"
            )
        };
        harness.up(stack(&group(2, ""))).await?;
        let (id, before) = (harness.id("shelf.0").await?, count(harness, "volumes"));
        roll_back(harness, failing(&group(1, "'0'"), "shelf")).await;
        assert_eq!((harness.id("shelf.0").await?, count(harness, "volumes")), (id, before));
        Ok(())
    });
}

#[test]
fn a_volume_that_grew_stays_so_and_stops_nothing_else() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        let (id, networks) = (harness.id("disk").await?, count(harness, "networks"));
        let body = DISK.replace('1', "2") + "\n  net: {type: OS::Neutron::Net}";
        let outcome = roll_back(harness, failing(&body, "[disk, net]")).await;
        assert!(outcome.stack.status.is_complete());
        assert!(outcome.warnings.iter().any(|it| it.message.contains("`size`")));
        assert_eq!(
            (&held(harness, &id)["size"], count(harness, "networks")),
            (&json!(2), networks)
        );
        Ok(())
    });
}

#[test]
fn a_group_goes_back_in_its_batches() {
    scenario(async |harness| {
        let group = |value: &str| {
            format!(
                "
  fleet:
    type: OS::Heat::ResourceGroup
    update_policy: {{rolling_update: {{max_batch_size: 1}}}}
    properties:
      count: 4
      resource_def: {{type: OS::Heat::TestResource, properties: {{value: {value}, wait_secs: 9}}}}"
            )
        };
        harness.up(stack(&group("one"))).await?;
        let control =
            Control { rollback: true, timeout: Duration::from_secs(32), ..Control::default() };
        let outcome = harness.attempt(stack(&group("two")), &control).await?;
        assert_eq!(outcome.stack.status.action, Action::Rollback);

        let events = harness.events().await?;
        let (mut busy, mut most) = (HashSet::new(), 0);
        for event in events.iter().skip_while(|event| event.status.action != Action::Rollback) {
            let member = event.address.as_ref().filter(|it| it.as_str().starts_with("fleet."));
            match (member, event.status.phase) {
                (Some(member), Phase::InProgress) => busy.insert(member),
                (Some(member), _) => busy.remove(member),
                (None, _) => continue,
            };
            most = most.max(busy.len());
        }
        assert_eq!(most, 1);
        Ok(())
    });
}

#[test]
fn a_cancel_outlives_the_process_that_it_was_meant_for() {
    scenario(async |harness| {
        harness.up(stack(" {}")).await?;
        let before = count(harness, "volumes");
        let update = harness.up(stack(&format!("{DISK}{SLOW}")));
        assert!(timeout(Duration::from_secs(60), update).await.is_err());
        harness.cancel(&harness.stack().await?.unwrap(), true).await?;
        let outcome = harness.attempt(Request::default(), &Control::default()).await?;
        assert_eq!(outcome.stack.status, Action::Rollback.complete());
        assert_eq!(count(harness, "volumes"), before);
        Ok(())
    });
}

#[test]
fn the_stored_template_does_not_undo_a_move() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        harness.relocate(&"disk".into(), &"data".into()).await?;
        let plan = harness.plan(Request::default()).await?;
        assert!(matches!(plan.check(), Err(EngineError::PendingMove { .. })));
        Ok(())
    });
}

/// Kills an update that removes `disk` once its deletion is recorded, and before the cloud hears.
async fn kill_before_the_delete(harness: &Harness) -> anyhow::Result<String> {
    for steps in 0.. {
        harness.up(stack(DISK)).await?;
        let id = harness.id("disk").await?;
        let update = harness.up(stack("\n  other: {type: OS::Heat::None}"));
        assert!(crashing(steps, update).await.is_none());
        sleep(Duration::from_secs(5)).await;
        if harness.records().await?.iter().any(|it| it.is_deleting()) {
            assert_eq!(held(harness, &id)["status"], "available");
            return Ok(id);
        }
    }
    unreachable!()
}

#[test]
fn what_a_delete_never_reached_is_kept_by_a_cancel_and_by_the_old_template() {
    scenario(async |harness| {
        let id = kill_before_the_delete(harness).await?;
        harness.cancel(&harness.stack().await?.unwrap(), true).await?;
        let outcome = harness.attempt(Goal::Resume.into(), &Control::default()).await?;
        assert_eq!(outcome.stack.status, Action::Rollback.complete());
        assert_eq!(harness.id("disk").await?, id);

        let id = kill_before_the_delete(harness).await?;
        harness.up(stack(DISK)).await?;
        assert_eq!(harness.id("disk").await?, id);
        Ok(())
    });
}

#[test]
fn a_delete_that_lands_late_is_noticed() {
    scenario(async |harness| {
        let id = kill_before_the_delete(harness).await?;
        let late = async {
            sleep(Duration::from_secs(1)).await;
            anyhow::Ok(harness.session()?.remove(&VOLUMES, &id).await?)
        };
        tokio::try_join!(harness.up(stack(DISK)), late)?;
        assert_ne!(harness.id("disk").await?, id);
        Ok(())
    });
}

#[test]
fn no_destroy_refuses_to_finish_a_rollback_that_deletes() {
    scenario(async |harness| {
        harness.up(stack("\n  other: {type: OS::Heat::None}")).await?;
        let killed = timeout(Duration::from_secs(60), harness.up(stack(&format!("{DISK}{SLOW}"))));
        assert!(killed.await.is_err());
        harness.cancel(&harness.stack().await?.unwrap(), true).await?;
        let plan = harness.plan(Request { no_destroy: true, ..Request::default() }).await?;
        assert!(plan.is_resumed);
        assert!(matches!(plan.check(), Err(EngineError::WouldDestroy(_))));
        Ok(())
    });
}

#[test]
fn a_leftover_outlives_an_update_with_no_template_and_no_review() {
    scenario(async |harness| {
        harness.up(stack("\n  other: {type: OS::Heat::None}")).await?;
        harness.attempt(failing(DISK, "disk"), &Control::default()).await?;
        roll_back(harness, failing(DISK, "disk")).await;
        harness
            .up(Request { heat_rules: true, keeps_template: true, ..Request::default() })
            .await?;
        assert_eq!(count(harness, "volumes"), 1);
        harness.up(Request::default()).await?;
        assert_eq!(count(harness, "volumes"), 0);
        Ok(())
    });
}

#[test]
fn what_a_rollback_retains_is_named() {
    scenario(async |harness| {
        let retained = DISK.replace("properties", "deletion_policy: Retain, properties");
        let outcome = roll_back(harness, failing(&retained, "disk")).await;
        let id = outcome.warnings[0].message.rsplit('`').nth(1).unwrap().to_owned();
        assert_eq!(held(harness, &id)["status"], "available");
        harness.up(Request { imports: [("disk".into(), id)].into(), ..stack(DISK) }).await.map(drop)
    });
}
