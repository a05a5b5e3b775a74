//! What is another's, or not known to be the stack's, is left alone; and a killed operation goes on
//! as what it was.

use std::time::Duration;

use calor_engine::{Control, Goal, Request, Snapshot, StackAction};
use calor_model::Value;
use calor_simulation::Harness;
use tokio::time::timeout;

use crate::{count, held, scenario, stack, stack_with};

const DISK: &str = "\n  disk: {type: OS::Cinder::Volume, properties: {size: 1}}";
const POOL: &str = "
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 9
      resource: {type: OS::Cinder::Volume, properties: {size: 1}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1";
const MINUTE: Duration = Duration::from_secs(60);

async fn snapshot(harness: &Harness) -> anyhow::Result<Snapshot> {
    let stack = harness.stack().await?.unwrap();
    let snapshot = harness.engine()?.record_snapshot(&stack, None, Value::NULL).await?;
    harness.up(Goal::Action(StackAction::Snapshot(snapshot.id)).into()).await?;
    Ok(snapshot)
}

#[test]
fn an_id_that_a_record_holds_is_not_imported() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        let id = harness.id("disk").await?;
        let mut other = Harness::on(harness.sandbox.clone(), "other", 1);
        other.store = harness.store.clone();
        let refusal = other.import(stack(DISK), &"disk".into(), &id).await.unwrap_err();
        assert!(refusal.to_string().contains("not valid"), "{refusal}");

        let twice = stack(&format!("{DISK}{}", DISK.replace("disk", "copy")));
        let imports = [("copy".into(), id)].into();
        let refusal = harness.plan(Request { imports, ..twice }).await.err().unwrap();
        assert!(refusal.to_string().contains("already in the stack, as `disk`"), "{refusal}");
        Ok(())
    });
}

#[test]
fn a_deletion_policy_waits_for_the_resource_that_it_reads() {
    scenario(async |harness| {
        let body = "
  disk: {type: OS::Cinder::Volume, deletion_policy: {get_attr: [policy, value]}, properties: {size: 1}}
  policy: {type: OS::Heat::Value, properties: {value: Retain}}";
        harness.up(stack(body)).await?;
        let id = harness.id("disk").await?;
        harness.down().await?;
        assert!(!held(harness, &id).is_null());
        let imports = [("disk".into(), id)].into();
        harness.up(Request { imports, ..stack(DISK) }).await.map(drop)
    });
}

#[test]
fn a_hook_still_holds_after_a_kill() {
    scenario(async |harness| {
        let hooks = "resource_registry: {resources: {disk: {hooks: post-create}}}";
        let body = format!("{DISK}\n  net: {{type: OS::Neutron::Net, depends_on: disk}}");
        let before = count(harness, "networks");
        for _ in 0..2 {
            let up = harness.up(stack_with(&body, &[("environment.yaml", hooks)]));
            assert!(timeout(MINUTE, up).await.is_err());
            assert_eq!(count(harness, "networks"), before);
        }
        Ok(())
    });
}

#[test]
fn an_update_after_a_resize_is_resumed_as_an_update() {
    scenario(async |harness| {
        let body = |value: &str, wait: u32| {
            format!(
                "{POOL}
  slow: {{type: OS::Heat::TestResource, properties: {{value: {value}, wait_secs: {wait}}}}}
  app: {{type: OS::Heat::TestResource, depends_on: slow, properties: {{update_replace_value: {value}}}}}"
            )
        };
        harness.up(stack(&body("one", 0))).await?;
        harness.up(harness.resize_request("grow").await?.unwrap()).await?;
        let before = harness.id("app").await?;
        assert!(timeout(MINUTE, harness.up(stack(&body("two", 100)))).await.is_err());
        harness.up(Goal::Resume.into()).await?;
        assert_ne!(harness.id("app").await?, before);
        Ok(())
    });
}

#[test]
fn a_snapshot_is_restored_after_its_group_has_grown_and_goes_with_the_stack() {
    scenario(async |harness| {
        harness.up(stack(POOL)).await?;
        let id = snapshot(harness).await?.id;
        harness.up(harness.resize_request("grow").await?.unwrap()).await?;
        harness.up(Goal::Restore(id).into()).await?;
        assert_eq!(count(harness, "backups"), 1);

        let plan = harness.plan(Goal::Nothing.into()).await?;
        assert!(plan.warnings[0].message.contains("snapshot is deleted too"));
        assert!(harness.apply(plan, &Control::default()).await?.succeeded());
        tokio::time::sleep(MINUTE).await;
        Ok(())
    });
}

#[test]
fn forgetting_takes_the_marker_off() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        let id = harness.id("disk").await?;
        assert!(held(harness, &id).to_string().contains("calor-"));
        assert!(harness.forget(&"disk".into()).await?.warnings.is_empty());
        assert!(!held(harness, &id).to_string().contains("calor-"));
        harness.import(stack(DISK), &"disk".into(), &id).await
    });
}

#[test]
fn a_restore_spares_what_was_imported_after_its_snapshot() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        let snapshot = snapshot(harness).await?.id;
        let mut other = Harness::on(harness.sandbox.clone(), "other", 1);
        other.store = harness.store.clone();
        other.up(stack(DISK)).await?;
        let (old, new) = (harness.id("disk").await?, other.id("disk").await?);
        other.forget(&"disk".into()).await?;

        let both = || stack(&format!("{DISK}{}", DISK.replace("disk", "extra")));
        harness.import(both(), &"extra".into(), &new).await?;
        let refusal = harness.plan(Goal::Restore(snapshot).into()).await.err().unwrap();
        assert!(refusal.to_string().contains("`extra` was imported after"), "{refusal}");

        harness.forget(&"extra".into()).await?;
        harness.forget(&"disk".into()).await?;
        harness.import(both(), &"disk".into(), &new).await?;
        let refusal = harness.plan(Goal::Restore(snapshot).into()).await.err().unwrap();
        assert!(refusal.to_string().contains("`disk` was imported after"), "{refusal}");
        harness.import(both(), &"extra".into(), &old).await?;
        harness.down().await?;
        tokio::time::sleep(MINUTE).await;
        Ok(())
    });
}

#[test]
fn nothing_is_imported_into_an_unfinished_delete() {
    scenario(async |harness| {
        let hooks = "resource_registry: {resources: {net: {hooks: pre-delete}}}";
        let body = format!("{DISK}\n  net: {{type: OS::Neutron::Net}}");
        harness.up(stack_with(&body, &[("environment.yaml", hooks)])).await?;
        let id = harness.id("disk").await?;
        harness.forget(&"disk".into()).await?;
        assert!(timeout(MINUTE, harness.down()).await.is_err());
        let refusal = harness.import(stack(&body), &"disk".into(), &id).await.unwrap_err();
        assert!(refusal.to_string().contains("DELETE_IN_PROGRESS"), "{refusal}");
        harness
            .up(Request { imports: [("disk".into(), id)].into(), ..stack(&body) })
            .await
            .map(drop)
    });
}

#[test]
fn a_resource_that_becomes_external_under_another_name_is_not_called_deleted() {
    scenario(async |harness| {
        harness.up(stack(DISK)).await?;
        let id = harness.id("disk").await?;
        let external = stack(&format!("\n  data: {{type: OS::Cinder::Volume, external_id: {id}}}"));
        harness.up(Request { no_destroy: true, ..external }).await?;
        assert_eq!(held(harness, &id)["status"], "available");
        harness.up(stack(&DISK.replace("disk", "data"))).await.map(drop)
    });
}
