//! Carries the marks of a function's inputs to its result.

use calor_model::Value;

/// The unknown result of a call, if any of `inputs` is unknown even in part.
pub(super) fn unknown_in<'v>(inputs: impl IntoIterator<Item = &'v Value> + Clone) -> Option<Value> {
    Some(marked(inputs.clone().into_iter().find_map(Value::derived_unknown)?, inputs))
}

/// The unknown result of a call, if not even the shape of one of `inputs` is known.
pub(super) fn unknown_among<'v>(
    inputs: impl IntoIterator<Item = &'v Value> + Clone,
) -> Option<Value> {
    inputs.clone().into_iter().any(Value::is_unknown).then(|| unknown_in(inputs)).flatten()
}

/// `result`, secret if any of `inputs` holds a secret.
pub(super) fn marked<'v>(
    result: impl Into<Value>,
    inputs: impl IntoIterator<Item = &'v Value>,
) -> Value {
    inputs.into_iter().fold(result.into(), Value::marked_like)
}
