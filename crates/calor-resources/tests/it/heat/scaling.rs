//! Scaling groups and their policies.

use calor_engine::{Control, Outcome};
use calor_model::Value;
use calor_resources::scaling::{Verdict, weigh};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Stack, complaints};

/// `group` and `policy` are further properties, and `rest` further resources.
fn template(group: &str, member: &str, policy: &str, rest: &str) -> String {
    format!(
        "resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {{resource: {{type: 'OS::Heat::TestResource', properties: {{{member}}}}}, {group}}}
  policy:
    type: OS::Heat::ScalingPolicy
    properties: {{auto_scaling_group_id: {{get_resource: group}}, {policy}}}
  {rest}
outputs:
  size: {{value: {{get_attr: [group, current_size]}}}}
  by_name: {{value: {{get_attr: [group, outputs, output]}}}}
  listed: {{value: {{get_attr: [group, outputs_list, output]}}}}
  refs: {{value: {{get_attr: [group, refs]}}}}
  first: {{value: {{get_attr: [group, resource.0]}}}}"
    )
}

fn by(change: i32) -> String {
    format!("adjustment_type: change_in_capacity, scaling_adjustment: {change}")
}

fn names(outputs: &Value) -> Vec<&str> {
    outputs["by_name"].entries().keys().map(|name| &**name).collect()
}

impl Stack {
    async fn verdict(&self, seconds_later: i64) -> Verdict {
        let stack = self.engine.store.stack(&self.key).await.unwrap().unwrap();
        let records = self.engine.store.resources(stack.id).await.unwrap();
        let policy = records.iter().find(|record| &*record.name == "policy").unwrap();
        weigh(&stack, &records, policy, Timestamp::now() + SignedDuration::from_secs(seconds_later))
            .unwrap()
    }

    /// How the operation ended, or why there was none.
    async fn signal(&self, seconds_later: i64) -> Result<Outcome, String> {
        let resize = match self.verdict(seconds_later).await {
            Verdict::Resize(resize) => resize,
            Verdict::Ignored(reason) => return Err(reason),
        };
        let lease = self.engine.store.lock(&self.key, "a test").await.unwrap();
        let plan =
            self.engine.plan(&self.key, calor_engine::Goal::Resize(resize).into()).await.unwrap();
        Ok(self.engine.apply(&*lease, plan, &Control::default()).await.unwrap())
    }
}

#[tokio::test]
async fn each_kind_of_adjustment_keeps_within_the_bounds() {
    let cases = [
        (4, "change_in_capacity", "3", 7),
        (4, "change_in_capacity", "30", 12),
        (4, "change_in_capacity", "-30", 1),
        (4, "exact_capacity", "9", 9),
        (4, "exact_capacity", "0", 1),
        (4, "percent_change_in_capacity", "10", 5),
        (4, "percent_change_in_capacity", "-10", 3),
        (5, "percent_change_in_capacity", "50", 7),
        (5, "percent_change_in_capacity", "-50", 3),
        (4, "percent_change_in_capacity", "10, min_adjustment_step: 3", 7),
        (4, "percent_change_in_capacity", "-10, min_adjustment_step: 2", 2),
    ];
    for (from, kind, amount, to) in cases {
        let group = format!("min_size: 1, max_size: 12, desired_capacity: {from}");
        let text = template(
            &group,
            "",
            &format!("adjustment_type: {kind}, scaling_adjustment: {amount}"),
            "",
        );
        let stack = Stack::new();
        assert_eq!(stack.up(&text).await["size"], from.into());
        assert!(stack.signal(0).await.unwrap().succeeded());
        assert!(stack.plan(&text).await.changes.is_empty());
        assert_eq!(stack.up(&text).await["size"], to.into(), "{kind} {amount}");
    }
}

#[tokio::test]
async fn the_oldest_go_first_and_attributes_follow() {
    let stack = Stack::new();
    let text = |change| template("min_size: 2, max_size: 4", "value: hi", &by(change), "");
    stack.up(&text(2)).await;
    stack.signal(0).await.unwrap();
    assert_eq!(stack.signal(0).await.unwrap_err(), "`group` would stay at 4");
    let grown = stack.up(&text(-2)).await;
    stack.signal(0).await.unwrap();
    let shrunk = stack.up(&text(-2)).await;
    assert_eq!(names(&shrunk), ["2", "3"]);
    assert_eq!(shrunk["listed"].to_json(), json!(["hi", "hi"]));
    assert_eq!(shrunk["refs"].items(), &grown["refs"].items()[2..]);
    assert_eq!(shrunk["first"], grown["refs"].items()[2]);
}

#[tokio::test]
async fn an_unhealthy_member_is_not_counted_and_goes_first() {
    let (stack, text) =
        (Stack::new(), template("min_size: 1, max_size: 4, desired_capacity: 4", "", &by(-1), ""));
    let id = stack.apply(&text).await.stack.id;
    let store = &*stack.engine.store;
    let sick = store.resources(id).await.unwrap().into_iter().find(|it| &*it.name == "2").unwrap();
    let lease = store.lock(&stack.key, "a test").await.unwrap();
    calor_engine::mark_health(store, &*lease, &stack.key, sick.id, true, "sick").await.unwrap();
    drop(lease);
    stack.signal(0).await.unwrap();
    assert_eq!(names(&stack.up(&text).await), ["1", "3"]);
}

#[tokio::test]
async fn new_bounds_and_a_new_desired_capacity_overrule_policies() {
    let stack = Stack::new();
    let size = async |group: &str| {
        stack.up(&template(group, "", &by(3), "")).await["size"].as_i64().unwrap()
    };
    assert_eq!(size("min_size: 1, max_size: 9, desired_capacity: 2").await, 2);
    stack.signal(0).await.unwrap();
    assert_eq!(size("min_size: 2, max_size: 8, desired_capacity: 2").await, 5);
    assert_eq!(size("min_size: 2, max_size: 4, desired_capacity: 2").await, 4);
    assert_eq!(size("min_size: 2, max_size: 9, desired_capacity: 3").await, 3);
    assert_eq!(size("min_size: 2, max_size: 9").await, 3);
    assert_eq!(size("min_size: 6, max_size: 9").await, 6);
}

#[tokio::test]
async fn a_cooldown_follows_creation_and_each_resize() {
    let stack = Stack::new();
    stack
        .up(&template(
            "min_size: 1, max_size: 9, cooldown: 600",
            "",
            &(by(1) + ", cooldown: 6000"),
            "",
        ))
        .await;
    assert!(stack.signal(0).await.unwrap_err().contains("cooling down"));
    stack.signal(601).await.unwrap();
    assert!(stack.signal(5000).await.unwrap_err().contains("cooling down"));
    stack.signal(6001).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_rolling_update_keeps_members_in_service() {
    let stack = Stack::new();
    let group = "min_size: 2, max_size: 2, rolling_updates: {min_in_service: 2, pause_time: 5}";
    let text =
        |value| template(group, &format!("value: {value}, update_replace: true"), &by(1), "");
    stack.up(&text("old")).await;
    let outputs = stack.up(&text("new")).await;
    assert_eq!(outputs["by_name"].to_json(), json!({"0": "new", "1": "new"}));
    let order =
        ["2 CREATE_COMPLETE", "1 DELETE_COMPLETE", "0 CREATE_IN_PROGRESS", "2 DELETE_IN_PROGRESS"];
    assert!(order.map(|event| stack.position(&format!("group.{event}"))).is_sorted());
}

#[tokio::test]
async fn a_resize_updates_what_reads_the_group_but_replaces_nothing() {
    let rest = "follower: {type: 'OS::Heat::Value', properties: {value: {get_attr: [group, current_size]}}}
  fragile: {type: 'OS::Heat::RandomString', properties: {length: {get_attr: [group, current_size]}}}";
    let (stack, text) = (Stack::new(), template("min_size: 1, max_size: 9", "", &by(1), rest));
    stack.up(&text).await;
    let id = stack.signal(0).await.unwrap().stack.id;
    let records = stack.engine.store.resources(id).await.unwrap();
    let of = |name: &str| &records.iter().find(|it| &*it.name == name).unwrap().properties;
    assert_eq!((&of("follower")["value"], &of("fragile")["length"]), (&2.into(), &1.into()));
    assert_eq!(stack.plan(&text).await.summary(), "1 to replace");
}

#[tokio::test(start_paused = true)]
async fn the_size_outlives_a_crash() {
    let (stack, text) =
        (Stack::new(), template("min_size: 1, max_size: 9", "wait_secs: 60", &by(2), ""));
    stack.up(&text).await;
    tokio::time::timeout(std::time::Duration::from_millis(1), stack.signal(0)).await.unwrap_err();
    assert!(matches!(stack.verdict(0).await, Verdict::Ignored(_)));
    assert_eq!(names(&stack.up(&text).await), ["0", "1", "2"]);
}

#[test]
fn mistakes_in_scaling_are_found_in_validation() {
    let none = "resource: {type: 'OS::Heat::None'}";
    let cases = [
        ("AutoScalingGroup", format!("{{min_size: 3, max_size: 2, {none}}}"), "cannot be above"),
        (
            "AutoScalingGroup",
            format!("{{min_size: 1, max_size: 2, desired_capacity: 3, {none}}}"),
            "must lie between",
        ),
        (
            "AutoScalingGroup",
            format!("{{min_size: 900000, max_size: 900000, {none}}}"),
            "past the limit",
        ),
        (
            "AutoScalingGroup",
            "{min_size: 1, max_size: 2, resource: {properties: {}}}".into(),
            "needs a `type`",
        ),
        (
            "AutoScalingGroup",
            "{min_size: 1, max_size: 2, resource: {type: 'OS::Heat::Value'}}".into(),
            "needs the property",
        ),
        (
            "ScalingPolicy",
            format!("{{auto_scaling_group_id: a, {}, min_adjustment_step: 2}}", by(1)),
            "percentage",
        ),
        (
            "InstanceGroup",
            "{Size: 1, AvailabilityZones: [a], LaunchConfigurationName: b}".into(),
            "no launch configuration",
        ),
    ];
    for (type_name, properties, expected) in cases {
        let said = complaints(type_name, &properties);
        assert!(said.len() == 1 && said[0].contains(expected), "{properties}: {said:?}");
    }
}
