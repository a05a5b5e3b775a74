//! Expressions that would otherwise exhaust time, memory or the stack.

use calor_yaql::{ErrorKind, Expression, Limits, Value};

use crate::evaluate;

/// Runs with the stack that the documentation of `Limits::depth` asks for.
fn on_documented_stack(test: fn()) {
    std::thread::Builder::new()
        .stack_size(Limits::default().depth * 8192)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

fn assert_refused(sources: &[&str], limits: &Limits, reason: &str) {
    for source in sources {
        let error = evaluate(source, &Value::Null, limits).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Limit && error.to_string().contains(reason),
            "{source}: {error}"
        );
    }
}

#[test]
fn endless_work_is_refused() {
    let sources = [
        "sequence()",
        "1.repeat().where(false).first()",
        "range(60).aggregate([$1, $1], 1)",
        "str(range(60).aggregate([$1, $1], 1))",
        "set(range(60).aggregate([$1, $1], 1))",
        "range(60).aggregate([$1, $1], 1) = range(60).aggregate([$1, $1], 1)",
        r"('a' * 30 + '!') =~ `(a+)+\1$`",
        "('a' * 20000) =~ '(?=.*x)a'",
    ];
    assert_refused(&sources, &Limits { steps: 20_000, ..Limits::default() }, "steps");
}

#[test]
fn huge_values_are_refused() {
    let sources = [
        "a * 99999999999999999999",
        "range(99).aggregate($1 + $1, [a])",
        "'{:99999999999}'.format(1)",
    ];
    assert_refused(&sources, &Limits { memory: 1 << 20, ..Limits::default() }, "memory");
    assert_refused(
        &["pow(9, 99999999)", "shiftBitsLeft(1, 99999999999)"],
        &Limits::default(),
        "bits",
    );
}

#[test]
fn deep_evaluation_is_refused() {
    on_documented_stack(|| {
        let sources = [
            "def(f, f()) -> f()",
            "def(f, [1, 2].orderBy(f()).first()) -> f()",
            "def(f, regex(a).replaceBy(a, f())) -> f()",
            "def(f, {a => 1}.mergeWith({a => 1},, f())) -> f()",
            "def(f, dict(a => f())) -> f()",
            "def(f, [1].all(f())) -> f()",
            "range(600).aggregate({a => $1}, 1)",
            "range(600).aggregate($1.select($), [1])",
        ];
        assert_refused(&sources, &Limits::default(), "nesting");
    });
}

#[test]
fn deep_or_long_text_is_refused() {
    on_documented_stack(|| {
        for source in
            ["(", "f(", "{a => ", "-", "1 + ", "a -> "].map(|unit| unit.repeat(9000) + "1")
        {
            assert_eq!(
                Expression::parse(&source).unwrap_err().to_string(),
                "the expression is nested more than 500 deep"
            );
        }
        let error = Expression::parse(&" ".repeat(300_000)).unwrap_err();
        assert_eq!(error.to_string(), "the expression is longer than 262144 bytes");
        let deepest = "{a => ".repeat(498) + "1" + &"}".repeat(498) + ".len()";
        assert_eq!(evaluate(&deepest, &Value::Null, &Limits::default()).unwrap(), Value::Int(1));
    });
}

#[test]
fn deep_intermediate_values_are_freed_without_recursion() {
    for step in ["[$1]", "{a => $1}", "[].select($1)", "[].orderBy($1)", "with($1)"] {
        let source = format!("[range(20000).aggregate({step}, 0)].len()");
        assert_eq!(evaluate(&source, &Value::Null, &Limits::default()).unwrap(), Value::Int(1));
    }
}
