//! What a mistake tells its author, and what it must not.

use calor_yaql::{ErrorKind, Expression, Limits, Value};

use crate::evaluate;

#[test]
fn syntax_errors_point_at_the_fault() {
    for (source, offset, message) in [
        ("[1, 2", 5, "expected `,` or `]`, found the end of the expression"),
        ("'é' && b", 5, "unexpected character `&`; write `and`"),
        ("a == b", 3, "expected a value, found `=`; equality is tested with a single `=`"),
        ("a and(b)", 2, "expected an operator, found `and(`; put a space before `(`"),
        ("f(a => 1, 2)", 10, "after an argument with `=>`, every argument needs one"),
    ] {
        let error = Expression::parse(source).unwrap_err();
        assert_eq!((error.offset(), error.to_string().as_str()), (offset, message));
    }
}

#[test]
fn evaluation_errors_say_what_to_do() {
    for (source, offset, message) in [
        ("[1].selcet($)", 4, "there is no method `selcet`; did you mean `select`?"),
        (
            "toUpper(a)",
            0,
            "there is no function `toUpper`; it is a method: write `value.toUpper()`",
        ),
        (
            "[1].skip(a)",
            4,
            "`skip` was given (list, string) but takes (collection: iterable, count: int)",
        ),
        (
            "[1].select($ + a)",
            13,
            "`+` cannot be applied to integer and string; convert with `str()`",
        ),
        (
            "range(2)[0]",
            8,
            "lazy sequence cannot be indexed by [integer]; `.toList()` makes a list of it",
        ),
        ("[{}].port", 5, "the dict has no key `port`; `.get(key, default)` allows for that"),
        ("1.assert($ > 2, 'too few')", 2, "assertion failed: too few"),
    ] {
        let error = evaluate(source, &Value::Null, &Limits::default()).unwrap_err();
        assert_eq!((error.offset(), error.to_string().as_str()), (Some(offset), message));
    }
}

#[test]
fn only_the_detail_shows_data() {
    for source in [
        "int($)",
        "{}[$]",
        "regex($ + '(')",
        "datetime($)",
        "call($, [], {})",
        "1.assert(false, $)",
    ] {
        let error = evaluate(source, &"hunter2".into(), &Limits::default()).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
        assert!(error.detail().unwrap().contains("hunter2"), "{source}");
    }
}

#[test]
fn unknown_functions_are_found_without_data() {
    let expression =
        Expression::parse("def(twice, $ * 2) -> [twice(1), 1.twice(), false and lenght($)]")
            .unwrap();
    let found: Vec<_> =
        expression.unknown_functions().into_iter().map(|call| (call.name, call.offset)).collect();
    assert_eq!(found, [("twice".to_owned(), 34), ("lenght".to_owned(), 53)]);
    assert_eq!(Expression::parse("def($.name, 1) -> anything()").unwrap().unknown_functions(), []);
}

#[test]
fn no_result_depends_on_a_withheld_value() {
    let hidden = || Value::Withheld("not yet".into());
    let data = Value::map([("a", Value::from(1)), ("b", hidden()), ("c", Value::list([hidden()]))]);
    let run = |source| evaluate(source, &data, &Limits::default());
    for source in [
        "$",
        "$.b = 1",
        "$.b != null",
        "not $.b",
        "$.get(b, 1)",
        "$[b]",
        "1 in $.c",
        "$.c = [1]",
        "$.c.any()",
        "$.c.flatten().len()",
        "$.c.last()",
        "$.values().any(false)",
        "str($)",
        "[$].b.len()",
        "$.containsValue(2)",
        "set($.c).len()",
        "{b => 1}.mergeWith($).a",
        "$.items().toList().select($[1]).len()",
    ] {
        let result = run(source);
        assert!(
            result.as_ref().is_err_and(|it| it.kind() == ErrorKind::Withheld),
            "{source} gave {result:?}"
        );
    }
    for source in ["$.a = 1", "$.a = 1 or $.b", "$.containsKey(b)", "$.c.len() = 1"] {
        assert_eq!(run(source).unwrap(), Value::Bool(true), "{source}");
    }
}
