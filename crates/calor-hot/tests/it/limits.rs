use calor_model::limits::VALUE_DEPTH;

use crate::stack::Stack;

/// A thousand copies of `item`, in a list.
fn thousand(item: &str) -> String {
    format!("[{}]", vec![item; 1000].join(", "))
}

#[test]
fn functions_refuse_before_they_build_too_much() {
    let (letters, long) = (thousand("a"), "x".repeat(100_000));
    let keys: Vec<_> = (0..20_000).map(|number| format!("k{number}: v")).collect();
    for expression in [
        format!(
            "{{repeat: {{for_each: {{A: {letters}, B: {letters}, C: {letters}}}, template: A}}}}"
        ),
        format!("{{repeat: {{for_each: {{x: [{long}]}}, template: {long}}}}}"),
        format!("{{str_replace: {{template: {long}, params: {{x: {long}}}}}}}"),
        format!("{{str_replace_strict: {{template: {long}, params: {{{}}}}}}}", keys.join(", ")),
        format!("{{list_join: [{long}, {letters}]}}"),
        format!("{{str_split: [x, {{list_join: [{}, {letters}]}}]}}", &long[..3000]),
    ] {
        let error = Stack::giving("wallaby", &expression).output().err().unwrap();
        let message = &error.diagnostic.message;
        assert!(
            error.refuses_stack && message.contains("limit"),
            "{}: {message}",
            &expression[..30]
        );
    }
}

#[test]
fn the_deepest_template_fits_a_small_stack() {
    let depth = (VALUE_DEPTH - 4) / 2;
    let calls = format!("{}[a]{}", "{list_concat: [".repeat(depth), "]}".repeat(depth));
    assert_eq!(Stack::giving("wallaby", &calls).output().unwrap().to_string(), r#"["a"]"#);
    let negations = format!("{{if: [{}true{}, a, b]}}", "{not: ".repeat(190), "}".repeat(190));
    assert_eq!(Stack::giving("wallaby", &negations).output().unwrap(), "a".into());
}
