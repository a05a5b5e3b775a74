//! Each line of a file in `cases/` is `expression  ==>  outcome`. The outcomes are those of yaql
//! 3.2.0, with Python's `str.format` for `format()`.

use calor_yaql::{Expression, Limits, Value};

fn data() -> Value {
    let record = |key: &str, value: i64| Value::map([("k", Value::from(key)), ("v", value.into())]);
    let nested = Value::map([("x", Value::Null)]);
    Value::map([
        ("l", Value::list([3, 1, 2, 3])),
        ("w", Value::list(["b", "a", "Cc"])),
        ("m", Value::map([("a", Value::Int(1)), ("b", Value::list([1, 2])), ("c", nested)])),
        ("r", Value::list([record("x", 2), record("y", 1), record("x", 3)])),
    ])
}

fn render(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(value) => value.to_string(),
        Value::Int(value) => value.to_string(),
        Value::BigInt(value) => value.to_string(),
        Value::Float(value) => format!("{value:?}"),
        Value::String(text) => serde_json::to_string(&**text).unwrap(),
        Value::Withheld(why) => format!("<{why}>"),
        Value::List(items) => format!("[{}]", join(items.iter().map(render).collect())),
        Value::Map(entries) => {
            format!(
                "{{{}}}",
                join(
                    entries
                        .iter()
                        .map(|(key, value)| render(key) + ": " + &render(value))
                        .collect()
                )
            )
        }
    }
}

fn check(cases: &str) {
    let mut failures = Vec::new();
    for case in cases.lines() {
        let (source, expected) = case.split_once("  ==>  ").unwrap();
        let actual = match Expression::parse(source)
            .map(|parsed| parsed.evaluate(&data(), &Limits::default()))
        {
            Ok(Ok(value)) => render(&value),
            Ok(Err(_)) => "error".to_owned(),
            Err(_) => "syntax error".to_owned(),
        };
        if actual != expected {
            failures.push(format!("{case}, but got {actual}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn language() {
    check(include_str!("cases/language.txt"));
}

#[test]
fn operators() {
    check(include_str!("cases/operators.txt"));
}

#[test]
fn library() {
    check(include_str!("cases/library.txt"));
}

#[test]
fn regex() {
    check(include_str!("cases/regex.txt"));
}

#[test]
fn format() {
    check(include_str!("cases/format.txt"));
}

#[test]
fn dates() {
    check(include_str!("cases/dates.txt"));
}

#[test]
fn what_crashes_python_works_as_documented() {
    check(
        "regex('(?P<digit>[0-9])').search(a7, $digit.value)  ==>  \"7\"\n\
         characters(lowercase => true).len()  ==>  26\n\
         {a => 'x y'.split()}.mergeWith({a => [y, z]}).a  ==>  [\"x\", \"y\", \"z\"]",
    );
}
