//! Random expressions, most of them wrong.

use calor_model::Value;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::stack::{HEADER, Stack};

const HOLE: &str = "HOLE";

const LEAVES: &[&str] = &[
    "a", "é", "''", "'a,b'", "md5", "0", "-1", "1.5", "true", "null", "[]", "{}", "[a, b]",
    "{a: b}", "ports", HOLE, HOLE,
];

/// Each `_` takes an argument.
const SHAPES: &[&str] = &[
    "[_, _]",
    "{a: _}",
    "{get_param: [ports, _]}",
    "{list_join: [_, [_, _]]}",
    "{list_join: [a, _]}",
    "{str_replace: {template: _, params: {a: _}}}",
    "{str_replace_vstrict: {template: a, params: _}}",
    "{str_split: [_, _]}",
    "{str_split: [a, _, _]}",
    "{repeat: {for_each: {a: [_, b]}, template: _}}",
    "{repeat: {for_each: {a: _, b: _}, template: {a: b}, permutations: false}}",
    "{digest: [md5, _]}",
    "{map_merge: [_, _]}",
    "{map_replace: [_, {keys: {a: _}, values: _}]}",
    "{list_concat: [_, _]}",
    "{list_concat_unique: [[_], _]}",
    "{filter: [[_], [_, a]]}",
    "{contains: [_, _]}",
    "{make_url: {host: _, query: {a: _}}}",
    "{yaql: {expression: $.data, data: _}}",
    "{if: [true, _]}",
    "{if: [false, _]}",
];

const KEYS: &[&str] = &[
    "parameters",
    "resources",
    "outputs",
    "conditions",
    "parameter_groups",
    "parameter_defaults",
    "resource_registry",
    "a",
    "type",
    "default",
    "constraints",
    "length",
    "min",
    "properties",
    "depends_on",
    "condition",
    "value",
    "hooks",
    "get_param",
    "get_attr",
    "get_file",
    "if",
    "not",
];

fn expressions() -> impl Strategy<Value = String> {
    select(LEAVES).prop_map(String::from).prop_recursive(3, 12, 3, |inner| {
        (select(SHAPES), prop::array::uniform3(inner)).prop_map(|(shape, arguments)| {
            let marked = shape.replace(" _", " \0").replace("[_", "[\0");
            arguments.iter().fold(marked, |text, argument| text.replacen('\0', argument, 1))
        })
    })
}

fn trees() -> impl Strategy<Value = String> {
    select(&["a", "string", "main.yaml", "1", "null", "true"][..]).prop_map(String::from).prop_recursive(5, 30, 3, |inner| {
        let entry = (select(KEYS), inner.clone()).prop_map(|(key, value)| format!("{key}: {value}"));
        prop_oneof![
            1 => prop::collection::vec(inner, 0..3).prop_map(|items| format!("[{}]", items.join(", "))),
            4 => prop::collection::vec(entry, 0..4).prop_map(|entries| format!("{{{}}}", entries.join(", "))),
        ]
    })
}

/// Whether `early` is `late` with some parts not yet known.
fn predicts(early: &Value, late: &Value) -> bool {
    match (early.is_known(), early.is_unknown()) {
        (true, _) => early == late,
        (_, true) => true,
        _ => {
            early.entries().keys().eq(late.entries().keys())
                && early.children().count() == late.children().count()
                && early.children().zip(late.children()).all(|(early, late)| predicts(early, late))
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_secret_never_shows(expression in expressions()) {
        let result = Stack::giving("wallaby", &expression.replace(HOLE, "{get_param: password}")).output();
        let shown = format!("{result:?}");
        prop_assert!(!shown.contains("hunter"), "{shown}");
    }

    #[test]
    fn what_is_known_early_stays_true(expression in expressions(), value in select(&["a", "b", "1", "null", "[a]", "{a: b}"][..])) {
        let with = |filling| Stack::giving("wallaby", &expression.replace(HOLE, filling)).output();
        if let Ok(late) = with(&format!("{{if: [true, {value}]}}")) {
            let early = with("{get_attr: [server, name]}");
            prop_assert!(early.as_ref().is_ok_and(|early| predicts(early, &late)), "{early:?} became {late}");
        }
    }

    #[test]
    fn any_tree_compiles_to_placed_diagnostics(section in select(&KEYS[..5]), template in trees(), environment in trees()) {
        let template = format!("{HEADER}{section}: {template}");
        let stack = Stack::of(&[("main.yaml", &template), ("env.yaml", &environment)], &[]);
        prop_assert!(stack.diagnostics().all(|found| found.span.position().is_some()));
    }
}
