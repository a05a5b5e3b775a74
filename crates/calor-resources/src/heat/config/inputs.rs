//! The inputs and outputs that a config declares.

use calor_model::schema::ValueType;
use calor_model::{Data, Problem, Step, Value, python};

/// Finds the defaults that are not of their input's type.
pub(super) fn check(inputs: &Value) -> Vec<Problem> {
    let problems = inputs.items().iter().enumerate().filter_map(|(index, input)| {
        let reason = default(input).err()?;
        let path = ["inputs".into(), Step::Index(index), "default".into()];
        let problem =
            Problem::error(path, format!("the default of the input {} {reason}", input["name"]));
        Some(problem.with_hint(format!(
            "change the default, or the input's `type`, which is {}",
            input["type"]
        )))
    });
    problems.collect()
}

/// The input as a guest is told of it.
pub(crate) fn declared_input(input: &Value) -> Value {
    let input = described(input).with("default", default(input).unwrap_or_default());
    if input["replace_on_change"].as_bool() == Some(true) {
        input
    } else {
        input.without("replace_on_change")
    }
}

/// An input or an output with a description, if only an empty one.
pub(super) fn described(entry: &Value) -> Value {
    if entry["description"].is_null() { entry.with("description", "") } else { entry.clone() }
}

fn default(input: &Value) -> Result<Value, String> {
    let given = &input["default"];
    let value_type = match input["type"].as_str() {
        _ if given.as_str() == Some("") => ValueType::Any,
        Some("String") => ValueType::String,
        Some("Number") => ValueType::Number,
        Some("Boolean") => ValueType::Boolean,
        Some("CommaDelimitedList") => ValueType::List,
        Some("Json") => ValueType::Map,
        _ => ValueType::Any,
    };
    let converted = match (value_type, given.data()) {
        (ValueType::List, Data::String(text)) => Value::list(text.split(',')),
        (ValueType::Map, Data::String(_)) => given.clone(),
        (ValueType::Map, Data::List(_)) => {
            given.derived_unknown().unwrap_or_else(|| python::dumps(given).into())
        }
        _ => return value_type.convert(given),
    };
    Ok(converted.marked_like(given))
}
