use calor_engine::{Catalog, Group, TypeKind};
use calor_model::{Diagnostic, Expr, Name, Span, Value};
use calor_resources::Resources;
use serde_json::{Value as Json, json};

use super::{Stack, diagnostics};

fn group(properties: &str, value: &str, update_policy: &str) -> String {
    format!(
        "resources:
  fleet:
    type: OS::Heat::ResourceGroup
    update_policy: {{{update_policy}}}
    properties: {{{properties}, resource_def: {{type: 'OS::Heat::TestResource', properties: {{value: '{value}'}}}}}}
outputs:
  values: {{value: {{get_attr: [fleet, attributes, output]}}}}
  refs: {{value: {{get_attr: [fleet, refs_map]}}}}
  removed: {{value: {{get_attr: [fleet, removed_rsrc_list]}}}}"
    )
}

#[tokio::test]
async fn members_are_removed_by_name_or_reference_and_return_only_in_update_mode() {
    let stack = Stack::new();
    let up = async |properties: &str| stack.up(&group(properties, "n%index%", "")).await;
    let first = up("count: 3, removal_policies: [{resource_list: [1]}]").await;
    assert_eq!(first["values"], json!({"0": "n0", "2": "n2", "3": "n3"}).into());

    let by_reference =
        format!("count: 2, removal_policies: [{{resource_list: [{}]}}]", first["refs"]["0"]);
    let second = up(&by_reference).await;
    assert_eq!(second["removed"], json!(["0", "1"]).into());
    assert_eq!(second["refs"], first["refs"].without("0"));

    assert_eq!(up("count: 3").await["values"], json!({"2": "n2", "3": "n3", "4": "n4"}).into());

    let last = up(&format!(
        "count: 3, removal_policies_mode: update, removal_policies: [{{resource_list: [{}]}}]",
        first["refs"]["2"]
    ))
    .await;
    assert_eq!(last["values"], json!({"0": "n0", "1": "n1", "3": "n3"}).into());
}

#[tokio::test(start_paused = true)]
async fn a_group_rolls_behind_a_temporary_member() {
    let policy =
        "batch_create: {pause_time: 5}, rolling_update: {min_in_service: 2, pause_time: 5}";
    let stack = Stack::new();
    stack.up(&group("count: 2", "old", policy)).await;
    assert!(
        stack.position("fleet.0 CREATE_COMPLETE") < stack.position("fleet.1 CREATE_IN_PROGRESS")
    );

    let outputs = stack.up(&group("count: 2", "new", policy)).await;
    assert_eq!(outputs["values"], json!({"0": "new", "1": "new"}).into());
    let order = [
        "2 CREATE_COMPLETE",
        "1 UPDATE_IN_PROGRESS",
        "1 UPDATE_COMPLETE",
        "0 UPDATE_IN_PROGRESS",
        "0 UPDATE_COMPLETE",
        "2 DELETE_COMPLETE",
    ];
    assert!(order.map(|event| stack.position(&format!("fleet.{event}"))).is_sorted());
}

#[tokio::test]
async fn a_chain_makes_its_members_in_turn() {
    let template = "
resources:
  chain:
    type: OS::Heat::ResourceChain
    properties:
      resources: ['OS::Heat::Value', 'OS::Heat::None', 'OS::Heat::Value']
      resource_properties: {value: '%index%'}
outputs:
  values: {value: {get_attr: [chain, value]}}";
    let stack = Stack::new();
    assert_eq!(stack.up(template).await["values"], json!(["%index%", null, "%index%"]).into());
    assert!(
        stack.position("chain.1 CREATE_COMPLETE") < stack.position("chain.2 CREATE_IN_PROGRESS")
    );
}

#[tokio::test]
async fn a_count_may_wait_for_another_resource() {
    let source = "  digit: {type: 'OS::Heat::RandomString', properties: {length: 1, character_classes: [], character_sequences: [{sequence: '2'}]}}";
    let template = group("count: {get_attr: [digit, value]}", "n%index%", "")
        .replace("outputs:", &format!("{source}\noutputs:"));
    assert_eq!(Stack::new().up(&template).await["values"], json!({"0": "n0", "1": "n1"}).into());
}

#[test]
fn a_wrong_attribute_refuses_the_stack_and_a_missing_member_fails_only_its_output() {
    let cases = [
        ("colour", true),
        ("attributes, colour", true),
        ("resource.1.colour", true),
        ("resource.7.output", false),
        ("attributes", false),
    ];
    for (path, is_error) in cases {
        let template = format!(
            "{}\n  odd: {{value: {{get_attr: [fleet, {path}]}}}}",
            group("count: 2", "x", "")
        );
        let said: Vec<_> = diagnostics(&template).iter().map(Diagnostic::is_error).collect();
        assert_eq!(said, [is_error], "{path}");
    }
}

#[tokio::test]
async fn all_of_a_groups_attributes_are_those_that_need_no_path() {
    let template = group("count: 0", "x", "") + "\n  all: {value: {get_attr: [fleet]}}";
    assert_eq!(
        Stack::new().up(&template).await["all"],
        json!({"refs": [], "refs_map": {}, "removed_rsrc_list": []}).into()
    );
}

/// The batches that take `existing` members to `count` changed ones. Temporary members have a `+`.
fn rolling(existing: usize, count: usize, policy: Json) -> String {
    let Some(TypeKind::Group(kind)) = Resources::offline().kind("OS::Heat::ResourceGroup") else {
        panic!("it is a group")
    };
    let properties = |type_name: &str| {
        kind.schema()
            .check(&json!({"count": count, "resource_def": {"type": type_name}}).into())
            .value
    };
    let existing: Vec<(Name, Value)> =
        (0..existing).map(|index| (index.to_string().into(), Value::NULL)).collect();
    let group = Group {
        properties: &properties("New"),
        given: &Value::NULL,
        written: &Expr::literal(Span::default(), Value::NULL),
        span: &Span::default(),
        update_policy: &json!({"rolling_update": policy}).into(),
        old_properties: &properties("Old"),
        data: &Value::NULL,
        existing: &existing,
        unsound: &[],
        attempted: &[],
        is_edited: false,
        expendable: &[],
        peers: &Alone,
        room: 100,
        most_resources: 100,
        resets_size: false,
    };
    let expansion = kind.expand(&group).unwrap();
    let label = |name: &Name| {
        format!("{}{name}", if expansion.temporary.contains(name) { "+" } else { "" })
    };
    let batches =
        expansion.batches.iter().map(|batch| batch.iter().map(label).collect::<Vec<_>>().join(" "));
    batches.collect::<Vec<_>>().join(", ")
}

#[test]
fn batches_keep_enough_members_in_service() {
    // Members before and after, the batch size, the fewest in service.
    let cases = [
        (5, 5, 2, 0, "4 3, 2 1, 0"),
        (3, 3, 2, 2, "+3 2, 1 0"),
        (2, 2, 5, 9, "+2 +3, 1 0"),
        (2, 5, 2, 0, "2 3, 4 1, 0"),
        (2, 3, 3, 1, "2 +3 1, 0"),
        (4, 2, 1, 2, "1, 0"),
        (0, 3, 2, 3, "0 1, 2"),
        (3, 0, 1, 1, ""),
    ];
    for (existing, count, size, in_service, expected) in cases {
        assert_eq!(
            rolling(existing, count, json!({"max_batch_size": size, "min_in_service": in_service})),
            expected
        );
    }
}

struct Alone;

impl calor_engine::Peers for Alone {
    fn named_by(&self, _: &Value) -> Option<calor_engine::Peer> {
        None
    }
}
