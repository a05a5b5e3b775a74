use crate::stack::{Stack, yaml};

/// Each case is `VERSION | EXPRESSION | RESULT`. The result is a value, `fails: WORDS` when only
/// the output fails, or `refused: WORDS` when the stack does.
const CASES: &str = include_str!("functions.txt");

#[test]
fn functions_give_what_heat_gives() {
    for case in CASES.lines().filter(|line| !line.is_empty()) {
        let [version, expression, result] = case.splitn(3, " | ").collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        match (Stack::giving(version, expression).output(), result.split_once(": ")) {
            (Err(error), Some((outcome @ ("fails" | "refused"), words))) => {
                assert!(
                    error.diagnostic.to_string().contains(words),
                    "{case}\n{}",
                    error.diagnostic
                );
                assert_eq!(error.refuses_stack, outcome == "refused", "{case}");
            }
            (found, _) => assert_eq!(
                found.ok().map(|found| found.to_string()),
                Some(yaml(result).to_string()),
                "{case}"
            ),
        }
    }
}

#[test]
fn cloudformation_has_its_own_functions() {
    let stack = Stack::new(
        r#"{"AWSTemplateFormatVersion": "2010-09-09",
            "Parameters": {"Tier": {"Type": "String", "Default": "gold", "AllowedValues": ["gold"]}},
            "Mappings": {"Tiers": {"gold": {"cores": 8}}},
            "Conditions": {"Cheap": {"Fn::Not": [{"Fn::Equals": [{"Ref": "Tier"}, "gold"]}]}},
            "Outputs": {"it": {"Value": [
                {"Fn::If": ["Cheap", 1, {"Fn::FindInMap": ["Tiers", {"Ref": "Tier"}, "cores"]}]},
                {"Ref": "AWS::StackId"}]}}}"#,
    );
    assert_eq!(stack.output().unwrap(), yaml("[8, 'arn:openstack:heat::team:stacks/shop/1234']"));
}

#[test]
fn only_the_branch_that_is_taken_orders_resources() {
    let stack = Stack::giving(
        "wallaby",
        "[{if: [true, {get_resource: a}, {get_resource: b}]}, {get_attr: [c, d, {get_attr: [e, f]}]}]",
    );
    let mut found = Vec::new();
    stack.0.root.outputs["it"].value.references(&stack, &mut found);
    assert_eq!(
        found.iter().map(|reference| &*reference.resource).collect::<Vec<_>>(),
        ["a", "c", "e"]
    );
}
