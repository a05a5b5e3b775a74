//! Tests of the public interface.
#![expect(clippy::unwrap_used, reason = "a failed unwrap in a helper is a failed test")]

mod cases;
mod errors;
mod limits;
mod properties;

use calor_yaql::{EvalError, Expression, Limits, Value};

fn evaluate(source: &str, data: &Value, limits: &Limits) -> Result<Value, EvalError> {
    Expression::parse(source).unwrap().evaluate(data, limits)
}
