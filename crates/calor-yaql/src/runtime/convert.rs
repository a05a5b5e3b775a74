//! The border between the caller's values and run-time objects.

use num_bigint::BigInt;

use super::{Cursor, Entries, Key, Machine, Mutability, Object, number};
use crate::Value;
use crate::error::{EvalError, Result};

pub(crate) fn import(machine: &Machine, value: &Value) -> Result<Object> {
    Ok(match value {
        Value::Null => Object::Null,
        Value::Bool(value) => Object::Bool(*value),
        Value::Int(value) => Object::Int(*value),
        Value::BigInt(value) => number::bounded(machine, BigInt::clone(value))?,
        Value::Float(value) => Object::Float(*value),
        Value::String(text) => Object::String(text.clone()),
        Value::Withheld(why) => Object::Withheld(why.clone()),
        Value::List(items) => return import_list(machine, items),
        Value::Map(entries) => return import_map(machine, entries),
    })
}

fn import_list(machine: &Machine, values: &[Value]) -> Result<Object> {
    let _level = machine.descend()?;
    machine.spend(values.len())?;
    let mut items = Vec::with_capacity(values.len());
    for value in values {
        items.push(import(machine, value)?);
    }
    machine.tuple(items)
}

fn import_map(machine: &Machine, values: &[(Value, Value)]) -> Result<Object> {
    let _level = machine.descend()?;
    let mut entries = Entries::new();
    for (key, value) in values {
        entries.insert(Key::new(machine, import(machine, key)?)?, import(machine, value)?);
    }
    machine.dict(Mutability::Frozen, entries)
}

/// Shared parts are paid for each time they appear, since whoever prints the result will pay too.
pub(crate) fn export(machine: &Machine, object: &Object) -> Result<Value> {
    let _level = machine.descend()?;
    match object {
        Object::Dict(_, entries) => {
            let mut values = Vec::with_capacity(entries.len());
            for (key, value) in entries.iter() {
                values.push((export_scalar(machine, &key.object())?, export(machine, value)?));
            }
            Ok(Value::Map(values.into()))
        }
        _ if object.is_iterable() => {
            let export_item = if object.is_set() { export_scalar } else { export };
            let (mut items, mut values) = (Cursor::over(object)?, Vec::new());
            while let Some(item) = items.next(machine)? {
                values.push(export_item(machine, &item)?);
            }
            Ok(Value::List(values.into()))
        }
        _ => export_scalar(machine, object),
    }
}

fn export_scalar(machine: &Machine, object: &Object) -> Result<Value> {
    machine.allocate::<Value>(1)?;
    object.readable()?;
    let problem = match object {
        Object::Null => return Ok(Value::Null),
        Object::Bool(value) => return Ok(Value::Bool(*value)),
        Object::Int(value) => return Ok(Value::Int(*value)),
        Object::BigInt(value) => {
            return machine.spend(number::words(value)).map(|()| Value::BigInt(value.clone()));
        }
        Object::Float(value) => return Ok(Value::Float(*value)),
        Object::String(text) => {
            return machine.allocate::<u8>(text.len()).map(|()| Value::String(text.clone()));
        }
        Object::DateTime(time) => return Ok(time.without_zone().into()),
        Object::Timespan(_) => "a timespan cannot be a result; take a property such as `.seconds`",
        Object::Regex(_) => "a regex cannot be a result",
        Object::Context(_) => "a context cannot be a result; follow it with `->` and an expression",
        _ => {
            "in a result, a collection cannot be a dict's key or a set's member; call `.toList()` on a set or `.items()`"
        }
    };
    Err(EvalError::value(problem))
}
