//! No input panics the parser or the evaluator, and no error shows the data.

use calor_yaql::{Expression, Limits, Value};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const SECRET: &str = "hunter2";

const OPERANDS: &str = "$ $1 $2 null true 0 1 2 (-1) 0.5 9223372036854775807 (-9223372036854775808) \
    99999999999999999999 float(nan) float(inf) '' 'é' 'aé,b' [] [1,a] {} {a=>$} set(1) range(3) sequence() \
    regex('(é)|') datetime(9999,12,31) timespan(-999999999)";

const OPERATORS: &str = "+ - * / mod < >= = in and or =~ -> . ?.";

/// The names that the library's cases call.
fn function_names() -> Vec<&'static str> {
    let before_brackets = include_str!("cases/library.txt").split('(');
    let mut names: Vec<_> = before_brackets
        .filter_map(|text| text.rsplit(|c: char| !c.is_alphabetic()).next())
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn expressions() -> impl Strategy<Value = String> {
    let names = function_names();
    select(OPERANDS.split(' ').map(String::from).collect::<Vec<_>>()).prop_recursive(
        2,
        8,
        3,
        move |inner| {
            let arguments = prop::collection::vec(inner.clone(), 0..4)
                .prop_map(|arguments| arguments.join(", "));
            let call = (select(names.clone()), arguments)
                .prop_map(|(name, arguments)| format!("{name}({arguments})"));
            let operators = select(OPERATORS.split(' ').collect::<Vec<_>>());
            prop_oneof![
                (inner.clone(), call.clone())
                    .prop_map(|(receiver, call)| format!("{receiver}.{call}")),
                call,
                (inner.clone(), operators, inner.clone())
                    .prop_map(|(a, operator, b)| format!("({a} {operator} {b})")),
                (inner.clone(), inner).prop_map(|(target, key)| format!("{target}[{key}]")),
            ]
        },
    )
}

fn check(source: &str, data: &str) {
    let limits = Limits { steps: 20_000, memory: 1 << 20, depth: 100, ..Limits::default() };
    match Expression::parse(source)
        .map(|expression| expression.evaluate(&Value::from(data), &limits))
    {
        Err(error) => assert!(source.is_char_boundary(error.offset())),
        Ok(Err(error)) => assert!(!format!("{error} {error:?}").contains(SECRET), "{error}"),
        Ok(Ok(_)) => {}
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 800,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text(source in r#"[-a-cuxN0-8$_é'"`\\()\[\]{},.=>?+* \n]{0,12}"#) {
        check(&source, SECRET);
    }

    #[test]
    fn any_expression(source in expressions()) {
        check(&source, SECRET);
    }

    #[test]
    fn any_pattern_or_format(text in r"([-abgPYé0-2\\()\[\]{}<>|?*+^$:!=%., ]|hunter2){0,8}") {
        for source in [
            "regex($).split('aé b')",
            "regex('(a)').replace(ab, $)",
            "$.format(1.5, a)",
            "('{:' + $ + '}').format(-12)",
            "datetime(0).format($)",
            "datetime($)",
            "datetime('12', $)",
        ] {
            check(source, &text);
        }
    }
}
